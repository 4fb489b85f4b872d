// `tender diff`.

import { Command } from "commander";
import { sourceRef } from "../../flux/source-state.ts";
import type { Source } from "../../flux/types.ts";
import { orUnknown } from "../../kube/reader.ts";
import { ChartChecker, sourcesAmong } from "../charts/checker.ts";
import { clientsOf } from "../clients.ts";
import { preview } from "../diff/preview.ts";
import { EXIT_FOUND } from "../errors.ts";
import { type ClusterFlags, openHub, outputOption, printData, requireInstalled, withClusterFlags } from "../flags.ts";
import { definitionsOf } from "../input/definitions.ts";
import { type FileFlags, withFileFlags } from "../input/files.ts";
import { readObjects } from "../input/objects.ts";
import { printComment, printPreview } from "../output/preview.ts";
import { withProgress } from "../output/progress.ts";

type Flags = ClusterFlags & FileFlags & { namespace?: string; output?: string; charts?: boolean };

export function diffCommand(): Command {
  return withFileFlags(withClusterFlags(new Command("diff")), "Blueprints and TargetClusters", { isRequired: true })
    .description("show what applying these Blueprints and TargetClusters would change across the fleet; it only reads")
    .option("-n, --namespace <name>", "the namespace of objects that name none (default: the context's)")
    .option("--charts", "check each changed chart with your helm, and show the change in its objects")
    .addOption(outputOption("markdown"))
    .action(diff);
}

async function diff(flags: Flags): Promise<void> {
  const hub = openHub(flags);
  const [{ objects }, namespace] = [await readObjects(flags), flags.namespace ?? hub.namespace];
  const { blueprints, clusters } = definitionsOf(objects, namespace);
  if (blueprints.length + clusters.length === 0) throw new Error("the files hold no Blueprint and no TargetCluster");
  await requireInstalled(hub);
  const inFiles = sourcesAmong(
    objects.map(({ object }) => object),
    namespace,
  );
  const charts = flags.charts
    ? new ChartChecker(async (id) => (await inFiles(id)) ?? orUnknown(() => hub.client.get<Source>(sourceRef(id))))
    : undefined;
  const result = await withProgress("Working out each cluster", () =>
    preview(clientsOf(hub), [...blueprints, ...clusters], Date.now(), charts),
  ).finally(() => charts?.close());
  if (result.groups.length > 0) process.exitCode = EXIT_FOUND;
  if (flags.output === "markdown") console.log(printComment(result));
  else process.stdout.write(flags.output ? printData(flags.output, result) : `${printPreview(result)}\n`);
}
