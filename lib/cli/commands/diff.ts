// `tender diff`.

import { Command } from "commander";
import prettyMilliseconds from "pretty-ms";
import { count, oneLine, someOf } from "../../util/strings.ts";
import { clientsOf } from "../clients.ts";
import type { FieldChange } from "../diff/fields.ts";
import type { Order } from "../diff/order.ts";
import { type Preview, preview } from "../diff/preview.ts";
import { EXIT_FOUND } from "../errors.ts";
import {
  type ClusterFlags,
  collect,
  openHub,
  outputOption,
  printData,
  requireInstalled,
  withClusterFlags,
} from "../flags.ts";
import { definitionsOf } from "../input/definitions.ts";
import { readObjects } from "../input/files.ts";
import { withProgress } from "../output/progress.ts";

type Group = Preview["groups"][number];

const SECTIONS: [title: string, changes: Group["change"][]][] = [
  ["Changes", ["install", "update", "rename", "adopt"]],
  ["Removals", ["uninstall", "orphan"]],
  ["Reinstalls", ["reinstall"]],
  ["Not written", ["blocked"]],
];

export function diffCommand(): Command {
  return withClusterFlags(new Command("diff"))
    .description("show what applying these Blueprints and TargetClusters would change across the fleet; it only reads")
    .requiredOption(
      "-f, --filename <path>",
      "a file, a folder, or - for standard input; repeat it for several",
      collect,
    )
    .option("-n, --namespace <name>", "the namespace of objects that name none (default: the context's)")
    .addOption(outputOption())
    .action(async (flags: ClusterFlags & { filename: string[]; namespace?: string; output?: string }) => {
      const hub = openHub(flags);
      const { blueprints, clusters } = definitionsOf(
        await readObjects(flags.filename),
        flags.namespace ?? hub.namespace,
      );
      if (blueprints.length + clusters.length === 0)
        throw new Error("the files hold no Blueprint and no TargetCluster");
      await requireInstalled(hub);
      const result = await withProgress("Working out each cluster", () =>
        preview(clientsOf(hub), [...blueprints, ...clusters], Date.now()),
      );
      if (result.groups.length > 0) process.exitCode = EXIT_FOUND;
      process.stdout.write(flags.output ? printData(flags.output, result) : `${printPreview(result)}\n`);
    });
}

function printPreview({ groups, orders }: Preview): string {
  if (groups.length === 0) return "No addon would change.";
  const sections = SECTIONS.map(([title, changes]) => ({
    title,
    lines: groups.filter(({ change }) => changes.includes(change)).flatMap(printGroup),
  }));
  return [...sections, { title: "Order", lines: orders.flatMap(printOrder) }]
    .filter(({ lines }) => lines.length > 0)
    .map(({ title, lines }) => [title, ...lines.map((line) => `  ${line}`)].join("\n"))
    .join("\n\n");
}

function printGroup({ addon, change, held, summary, fields, clusters }: Group): string[] {
  const verb = change === "update" || change === "blocked" ? "" : change;
  const subject = summary && (change === "reinstall" || change === "blocked") ? `${addon}:` : addon;
  const title = [`${count(clusters.length, "cluster")}:`, verb, subject, summary, held ? "(needs approval)" : ""]
    .filter(Boolean)
    .join(" ");
  return [
    oneLine(title),
    ...[`on ${someOf(clusters, 5)}`, ...fields.map(printField)].map((line) => `  ${oneLine(line)}`),
  ];
}

function printField({ path, from, to }: FieldChange): string {
  if (from === undefined) return `+ ${path}: ${to}`;
  return to === undefined ? `- ${path}: ${from}` : `~ ${path}: ${from} → ${to}`;
}

function printOrder({ blueprint, revision, stages, isReturn, hasWindows, leastSeconds }: Order): string[] {
  const lines = stages.flatMap(({ name, clusters, waves, soak, isManual, untried }) => {
    const parts = [
      isManual && "waits for promotion",
      count(clusters, "cluster") + (waves.length > 1 ? ` in waves of ${someOf(waves.map(String), 12)}` : ""),
      soak && `soaks for ${soak}`,
    ];
    const warning = `warning: ${someOf(untried)} would change on no cluster of ${name}, so that stage proves nothing about it`;
    return [`${name}: ${parts.filter(Boolean).join(", then ")}`, ...(untried.length > 0 ? [warning] : [])];
  });
  const way = isReturn ? "goes back to" : "rolls out";
  const windows = hasWindows && !isReturn ? ", and waits for its windows" : "";
  const time = prettyMilliseconds(leastSeconds * 1000);
  return [
    `Blueprint ${blueprint} ${way} revision ${revision}. That takes at least ${time}${windows}.`,
    ...lines.map((line) => `  ${line}`),
  ];
}
