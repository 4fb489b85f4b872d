// The text of `tender explain`: one finding for each root cause, with those that it blocks as a tree.

import { styleText } from "node:util";
import type { Blueprint } from "../../api/blueprint.ts";
import { fullName, type Named } from "../../api/object.ts";
import type { PhaseStatus } from "../../api/status.ts";
import { type Examined, rootCauseKey, type Survey } from "../../controllers/heal/survey.ts";
import { groupBy } from "../../util/data.ts";
import { compareText, count, oneLine, someOf } from "../../util/strings.ts";
import { haltAdvice } from "./fleet.ts";

export type PendingAddon = Named & PhaseStatus;

type Logs = ReadonlyMap<string, string[]>;

const MAX_TREE_DEPTH = 20;

export function printExplanation(
  { releases, busy, halted = [] }: Survey & { halted?: Blueprint[] },
  addons: readonly PendingAddon[],
  logs: Logs = new Map(),
): string {
  const troubled = releases.filter(({ root }) => root).sort((a, b) => compareText(a.id, b.id));
  const known = new Set(troubled.map(({ id }) => id));
  const parentOf = ({ evidence: { blockage }, diagnosis }: Examined): string =>
    diagnosis.cause === "DependencyNotReady" && blockage?.is === "waiting" && known.has(blockage.on) ? blockage.on : "";
  const children = groupBy(troubled, parentOf);
  const needsPerson = (group: Examined[]): boolean => group.some(({ remediation }) => remediation.action === "Person");
  const findings = [...groupBy(children.get("") ?? [], rootCauseKey).values()].sort(
    (a, b) => Number(needsPerson(b)) - Number(needsPerson(a)),
  );

  const sections = [
    ...halted.map(printHalt),
    ...findings.map((group) => printFinding(group, children, logs)),
    ...[...groupBy(addons, ({ namespace, message }) => `${namespace} ${message}`).values()].map(printAddons),
    ...[...busy.values()].map(
      (holders) => `All of Flux's workers are held by releases that wait: ${oneLine(someOf(holders, 8))}.`,
    ),
  ];
  const people = findings.filter(needsPerson).length;
  const causes = findings.length > 0 ? ` ${count(findings.length, "root cause")}, ${people} for a person.` : "";
  const halts = halted.length > 0 ? ` A person must see to ${count(halted.length, "halted rollout")}.` : "";
  const pending = addons.length > 0 ? ` ${count(addons.length, "Addon")} not Available.` : "";
  return [
    ...sections,
    `${releases.length - troubled.length} of ${count(releases.length, "release")} healthy.${causes}${pending}${halts}`,
  ].join("\n\n");
}

function printHalt({ metadata, status }: Blueprint): string {
  return [
    `${styleText("bold", oneLine(`Blueprint ${fullName(metadata)}`))}: ${styleText("red", "RolloutHalted")}`,
    `  ${oneLine(`Revision ${status?.revision} has ${status?.rollout?.message}`)}`,
    `  ${styleText("red", "Person")}: ${oneLine(haltAdvice(metadata))}`,
  ].join("\n");
}

function printFinding(group: readonly Examined[], children: ReadonlyMap<string, Examined[]>, logs: Logs): string {
  const first = group.find(({ remediation }) => remediation.action === "Person") ?? group[0];
  if (!first) return "";
  const { diagnosis, remediation } = first;
  const title = group.length === 1 ? first.id : count(group.length, "release");
  const colour = remediation.action === "Person" ? "red" : "yellow";
  return [
    `${styleText("bold", title)}: ${styleText(colour, diagnosis.cause)}`,
    `  ${oneLine(diagnosis.summary)}`,
    ...(logs.get(first.id) ?? []).map((line) => `    │ ${oneLine(line)}`),
    `  ${styleText(colour, remediation.action)}: ${oneLine(remediation.advice)}`,
    ...tree(group.length === 1 ? (children.get(first.id) ?? []) : group, children, "  "),
  ].join("\n");
}

function tree(branches: readonly Examined[], children: ReadonlyMap<string, Examined[]>, indent: string): string[] {
  if (indent.length > 3 * MAX_TREE_DEPTH && branches.length > 0) return [`${indent}└─ …`];
  return branches.flatMap(({ id }, index) => {
    const isLast = index === branches.length - 1;
    return [
      `${indent}${isLast ? "└─" : "├─"} ${id}`,
      ...tree(children.get(id) ?? [], children, indent + (isLast ? "   " : "│  ")),
    ];
  });
}

function printAddons(group: readonly PendingAddon[]): string {
  const [{ phase, reason, message } = { phase: "", reason: "", message: "" }] = group;
  const title = `Addon${group.length === 1 ? "" : "s"} ${someOf(group.map(fullName), 5)}`;
  return `${styleText("bold", oneLine(title))}: ${oneLine(`${phase}, ${reason}`)}\n  ${oneLine(message)}`;
}
