// The text of `tender diff`, for a terminal or a pull request.
import prettyMilliseconds from "pretty-ms";
import { count, oneLine, someOf } from "../../util/strings.ts";
import type { FieldChange } from "../diff/fields.ts";
import type { Order } from "../diff/order.ts";
import type { Group, Preview } from "../diff/preview.ts";

const SECTIONS: [title: string, changes: Group["change"][]][] = [
  ["Changes", ["install", "update", "rename", "adopt"]],
  ["Removals", ["uninstall", "orphan"]],
  ["Reinstalls", ["reinstall"]],
  ["Not written", ["blocked"]],
];

const NO_CHANGE = "No addon would change.";
/** GitHub refuses a comment of more than 65,536 characters. */
const MAX_COMMENT = 60_000;

function sectionsOf({ groups, orders, notes }: Preview): { title: string; blocks: string[][] }[] {
  const sections = SECTIONS.map(([title, changes]) => ({
    title,
    blocks: groups.filter(({ change }) => changes.includes(change)).map(printGroup),
  }));
  return [
    { title: "Warnings", blocks: notes.map((note) => [oneLine(note)]) },
    ...sections,
    { title: "Order", blocks: groups.length > 0 ? orders.map(printOrder) : [] },
  ].filter(({ blocks }) => blocks.length > 0);
}

function leadOf({ groups }: Preview): string[] {
  return groups.length === 0 ? [NO_CHANGE] : [];
}

export function printPreview(preview: Preview): string {
  const sections = sectionsOf(preview).map(({ title, blocks }) =>
    [title, ...blocks.flat().map((line) => `  ${line}`)].join("\n"),
  );
  return [...leadOf(preview), ...sections].join("\n\n");
}

/** All that comes from files or clusters stands in code blocks, where it can be no link, mention or markup. */
export function printComment(preview: Preview): string {
  const sections = sectionsOf(preview);
  const share = MAX_COMMENT / sections.flatMap(({ blocks }) => blocks).length;
  const fenced = (block: string[]): string => {
    let size = 0;
    const lines = block
      .map((line) => line.replace(/^ +(?=[-+~] )/, ""))
      .filter((line, index) => {
        size += line.length + 1;
        return index === 0 || size < share - 100;
      });
    const rest =
      block.length > lines.length
        ? [`… and ${count(block.length - lines.length, "more line")}: run tender diff to see them`]
        : [];
    const fence = "`".repeat(Math.max(2, ...(lines.join().match(/`+/g) ?? []).map(({ length }) => length)) + 1);
    return [`${fence}diff`, ...lines, ...rest, fence].join("\n");
  };
  return [
    "## Tender",
    ...leadOf(preview),
    ...sections.flatMap(({ title, blocks }) => [`### ${title}`, ...blocks.map(fenced)]),
  ].join("\n\n");
}

function printGroup({ addon, change, held, summary, fields, clusters, objects }: Group): string[] {
  const verb = change === "update" || change === "blocked" ? "" : change;
  const subject = summary && (change === "reinstall" || change === "blocked") ? `${addon}:` : addon;
  const title = [`${count(clusters.length, "cluster")}:`, verb, subject, summary, held ? "(needs approval)" : ""]
    .filter(Boolean)
    .join(" ");
  return [
    oneLine(title),
    ...[
      `on ${someOf(clusters, 5)}`,
      ...fields.map(printField),
      ...(objects
        ? [
            `${objects.length > 0 ? "its objects" : "no object would change"} on ${clusters[0]}`,
            ...objects.map(printField),
          ]
        : []),
    ].map((line) => `  ${oneLine(line)}`),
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
  const waits = [
    ...(leastSeconds > 0 ? [`takes at least ${prettyMilliseconds(leastSeconds * 1000)}`] : []),
    ...(hasWindows && !isReturn ? ["waits for its windows"] : []),
  ];
  return [
    `Blueprint ${blueprint} ${way} revision ${revision}.${waits.length > 0 ? ` That ${waits.join(", and ")}.` : ""}`,
    ...lines.map((line) => `  ${line}`),
  ];
}
