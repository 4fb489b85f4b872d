// Which clusters take the wanted revision now.

import { fullName } from "../../../api/object.ts";
import type { RolloutSpec, RolloutStatus } from "../../../api/rollout.ts";
import { closedUntil } from "../../../api/windows.ts";
import type { Mark } from "../snapshot.ts";
import { type Member, type Stage, slotCount, stagesOf } from "./members.ts";
import { type RolloutBlocker, type RolloutCounts, rolloutStatusOf } from "./status.ts";

export interface RolloutInput {
  members: readonly Member[];
  desired: string;
  lastFinished?: string;
  /** The way back to a revision that finished: it skips stages and windows, and keeps to maxUpdate. */
  isReturn: boolean;
  /** Revisions that finished before the wanted one. A cluster on one is a latecomer, and not on its way back. */
  superseded: readonly string[];
  /** The stages that have passed at this revision. */
  passed: readonly string[];
  settings: RolloutSpec;
}

export interface Placement {
  revision?: string;
  mark?: Mark;
}

export interface RolloutPlan {
  /** For every member, by its full name. */
  placements: Map<string, Placement>;
  passed: string[];
  status: RolloutStatus;
  /** That of the first cluster that the revision broke. */
  failureReason?: string;
  requeueAt?: number;
}

export function planRollout(input: RolloutInput, now: number): RolloutPlan {
  const { members, desired, settings, isReturn } = input;
  const placed = members.map((member) => ({
    ...settle(member, ownPlacement(member, input)),
    stage: isReturn ? 0 : member.stage,
  }));
  const failed = placed.filter(({ assigned, mark }) => assigned === desired && mark === "failed");
  const isHalted = failed.length > (settings.maxFailures ?? 0);

  const stages = isReturn ? [{ name: "", soakMs: 0 }] : stagesOf(settings);
  const { index, blocker } = firstOpenStage(placed, stages, input, now);
  const due = placed.filter((member) => wantsTurn(member, desired) && member.stage <= index);
  const { ready, closed } = withinWindows(due, input, now);
  const stop: RolloutBlocker | undefined = isHalted ? { state: "Halted" } : closed;
  // One that has not reported could be about to say that it is broken.
  const isUnsure = placed.some(({ mark, standing }) => mark && standing === "unknown");
  const admitted = new Set(stop || isUnsure ? [] : admit(ready, placed, input));
  const after = placed.map((member) => (admitted.has(member) ? settle(member, admission(member, desired)) : member));

  const reached = stop ?? blocker;
  return {
    placements: new Map(after.map((member) => [fullName(member), { revision: member.assigned, mark: member.mark }])),
    passed:
      isHalted || isReturn
        ? [...input.passed]
        : stages
            .slice(0, -1)
            .slice(0, index)
            .map(({ name }) => name),
    status: rolloutStatusOf(reached, stages[index], countsOf(after, desired), failed),
    failureReason: failed[0]?.report?.cause?.reason,
    requeueAt: reached?.until,
  };
}

function withinWindows(
  due: readonly Member[],
  { isReturn, superseded, settings }: RolloutInput,
  now: number,
): { ready: readonly Member[]; closed?: RolloutBlocker } {
  const returning = due.filter(({ assigned }) => isReturn && assigned && !superseded.includes(assigned));
  if (returning.length > 0 || due.length === 0) return { ready: returning };
  const until = closedUntil(settings.windows, now);
  return until === undefined ? { ready: due } : { ready: [], closed: { state: "WindowClosed", until } };
}

/** One that is skipped while on trial may be so because of that revision, and only the next can free it. */
function wantsTurn({ assigned, standing, mark }: Member, desired: string): boolean {
  return assigned !== desired && standing !== "unknown" && (standing !== "skipped" || !!mark);
}

function admission({ standing, mark }: Member, revision: string): Placement {
  if (standing === "failing") return { revision };
  return { revision, mark: standing === "stuck" && (mark ?? "stuck") === "stuck" ? "stuck" : "trial" };
}

/** The member as it will be once placed. */
function settle(member: Member, { revision, mark }: Placement): Member {
  return {
    ...member,
    assigned: revision,
    mark,
    standing: revision === member.assigned ? member.standing : "progressing",
  };
}

/** What needs no turn: a join, a repair, and the keeping of marks. */
function ownPlacement(member: Member, input: RolloutInput): Placement {
  const { assigned, standing, report } = member;
  const { desired, lastFinished, isReturn } = input;
  const isEmpty = standing !== "unknown" && !report?.hasReleases;
  if (isEmpty && (!assigned || (standing === "skipped" && assigned !== desired)))
    return { revision: isReturn ? desired : (lastFinished ?? desired) };
  const mark = markOf(member, input);
  return mark === "failed" && assigned !== desired
    ? { revision: desired, mark: "repair" }
    : { revision: assigned, mark };
}

function markOf(
  { assigned, mark, standing }: Member,
  { desired, lastFinished, isReturn }: RolloutInput,
): Mark | undefined {
  if (!mark) return undefined;
  if (standing === "healthy") return assigned === lastFinished ? undefined : "trial";
  if (mark === "stuck" && standing === "stuck" && assigned === lastFinished) return undefined;
  // What a bad revision left broken must not stop the others on their way back.
  const isOldDamage = mark === "repair" && isReturn && assigned === desired;
  return standing === "failing" && !isOldDamage ? "failed" : mark;
}

function isPending({ assigned, standing }: Member, desired: string): boolean {
  return assigned !== desired && standing !== "skipped";
}

/** A wait with no deadline at an earlier revision gives its slot up, or it could keep the fix from starting. */
function holdsSlot({ assigned, mark, standing }: Member, desired: string): boolean {
  if (!mark || mark === "failed") return false;
  if (standing === "stuck") return assigned === desired && mark !== "stuck";
  return standing === "progressing" || standing === "unknown";
}

/** One that is broken already needs no slot, and one that holds a slot keeps it. */
function admit(due: readonly Member[], all: readonly Member[], { desired, settings }: RolloutInput): Member[] {
  const needsSlot = (member: Member): boolean => member.standing !== "failing" && !holdsSlot(member, desired);
  const free = slotCount(settings, all.length) - all.filter((member) => holdsSlot(member, desired)).length;
  const inLine = due.filter(needsSlot).sort((a, b) => a.stage - b.stage);
  return [...due.filter((member) => !needsSlot(member)), ...inLine.slice(0, Math.max(0, free))];
}

function firstOpenStage(
  members: readonly Member[],
  stages: readonly Stage[],
  input: RolloutInput,
  now: number,
): { index: number; blocker?: RolloutBlocker } {
  const { desired, passed, isReturn } = input;
  for (const [index, { name, soakMs }] of stages.entries()) {
    const isLast = index === stages.length - 1;
    if (!isLast && passed.includes(name)) continue;
    // The last answers for latecomers to the others too.
    const own = members.filter(({ stage }) => stage === index || isLast);
    const needsWitness = isLast
      ? !isReturn
      : members.some(({ stage, assigned }) => stage > index && assigned !== desired);
    const blocker = blockerOf(own, { desired, soakMs, needsWitness }, now);
    if (blocker) return { index, blocker };
  }
  return { index: stages.length };
}

function blockerOf(
  members: readonly Member[],
  { desired, soakMs, needsWitness }: { desired: string; soakMs: number; needsWitness: boolean },
  now: number,
): RolloutBlocker | undefined {
  if (members.some((member) => isPending(member, desired) || holdsSlot(member, desired))) return { state: "Updating" };
  const updated = members.filter(({ assigned }) => assigned === desired);
  const healthy = updated.filter(({ standing }) => standing === "healthy");
  if (healthy.length === 0) {
    const isComing = updated.some(({ standing }) => standing === "progressing" || standing === "unknown");
    return needsWitness ? { state: isComing ? "Updating" : "Blocked" } : undefined;
  }
  const until =
    healthy.reduce((latest, { report }) => Math.max(latest, Date.parse(report?.healthySince ?? "") || 0), 0) + soakMs;
  return soakMs > 0 && now < until ? { state: "Soaking", until } : undefined;
}

function countsOf(members: readonly Member[], desired: string): RolloutCounts {
  const counts = { updated: 0, inFlight: 0, pending: 0, skipped: 0, failed: 0 };
  for (const member of members) {
    if (member.assigned === desired && member.mark === "failed") counts.failed++;
    else if (holdsSlot(member, desired)) counts.inFlight++;
    else if (member.standing === "skipped") counts.skipped++;
    else counts[member.assigned === desired ? "updated" : "pending"]++;
  }
  return counts;
}
