// Plans one step of a rollout: which clusters are admitted to the desired revision now, and whether it halts.

import { fullName } from "../../../api/object.ts";
import { type RolloutSpec, type RolloutStatus, type Stage, stagesOf } from "../../../api/rollout.ts";
import { isOnTrial } from "../../../api/trial.ts";
import { closedUntil } from "../../../api/windows.ts";
import type { RolloutProgress } from "../snapshot.ts";
import { admit, slotCount, tally } from "./admit.ts";
import {
  type Goal,
  hasPassed,
  hasRevision,
  holdsSlot,
  isReturning,
  type Member,
  type Placement,
  placed,
} from "./members.ts";
import { admitted, isFailedFirstInstall, placementWithoutTurn } from "./placement.ts";
import { firstOpenStage } from "./stages.ts";
import { type RolloutBlocker, type RolloutCounts, rolloutStatusOf } from "./status.ts";

export type Progress = Required<Pick<RolloutProgress, "passed" | "promoted" | "proved">>;

export interface RolloutInput extends Goal, Progress {
  members: readonly Member[];
  settings: RolloutSpec;
}

export interface RolloutPlan {
  /** For every member, by its full name. */
  placements: Map<string, Placement>;
  /** What the Blueprint must remember of this revision. */
  progress: Progress;
  status: RolloutStatus;
  /** The first cluster that the revision broke. */
  firstFailed?: Member;
  requeueAt?: number;
}

export function planRollout(input: RolloutInput, now: number): RolloutPlan {
  const { desired, settings, isReturn, passed, promoted, proved } = input;
  const members = placeWithoutTurn(input);
  const failed = failuresOf(members, input);
  const isHalted = failed.length > (settings.maxFailures ?? 0);

  const opensAt = ownWindowsOf(members, input, now);
  const isSkipped = (member: Member): boolean => opensAt.has(member) || isUnavailable(member);
  const stages = isReturn ? [{ name: "", soakMs: 0, isManual: false }] : stagesOf(settings);
  const { index, blocker } = firstOpenStage(members, stages, { ...input, isSkipped }, now);
  const lastOpen = blocker?.state === "AwaitingPromotion" ? index - 1 : index;
  const waiting = members.filter((member) => !hasRevision(member, desired) && member.stage <= lastOpen);
  const due = waiting.filter((member) => hasSpoken(member) && !opensAt.has(member) && !isLeftOut(member));
  const { ready, closed } = withinWindows(due, input, now);

  const nextOpening = waiting.reduce(
    (first, member) => Math.min(first, opensAt.get(member) ?? first),
    Number.POSITIVE_INFINITY,
  );
  const ownWindow: RolloutBlocker | undefined =
    blocker?.state === "Blocked" && Number.isFinite(nextOpening)
      ? { state: "WindowClosed", until: nextOpening }
      : undefined;
  const stop: RolloutBlocker | undefined = isHalted ? { state: "Halted" } : (closed ?? ownWindow);
  const proofs = proofsOf(members, input);
  const chosen = stop || mustWait(members, input) ? new Map() : admitDue(ready, members, proofs, input);
  const after = members.map((member) => chosen.get(member) ?? member);

  const reached = stop ?? blocker;
  const requeueAt = Math.min(nextOpening, reached?.until && reached.until > now ? reached.until : nextOpening);
  return {
    placements: new Map(
      after.map((member) => [fullName(member), { revision: member.assigned, admission: member.admission }]),
    ),
    progress: isHalted
      ? { passed, promoted, proved }
      : progressAfter(input, stages.slice(0, -1).slice(0, index), proofs),
    status: rolloutStatusOf(reached, stages[index], countsOf(after, input, isSkipped), failed),
    firstFailed: failed[0],
    requeueAt: Number.isFinite(requeueAt) ? requeueAt : undefined,
  };
}

function progressAfter(
  input: RolloutInput,
  stagesPassed: readonly Stage[],
  proofs: ReadonlyMap<string, number>,
): Progress {
  return {
    passed: input.isReturn ? input.passed : stagesPassed.map(({ name }) => name),
    promoted: input.promoted,
    proved: [...new Set([...input.proved, ...proofs.keys()])].sort(),
  };
}

function placeWithoutTurn(input: RolloutInput): Member[] {
  const rules = {
    ...input,
    worksSomewhere: new Set(input.members.flatMap(({ report }) => report?.available ?? [])),
  };
  return input.members.map((member) =>
    placed(input.isReturn ? { ...member, stage: 0 } : member, placementWithoutTurn(member, rules)),
  );
}

function failuresOf(members: readonly Member[], { desired }: Goal): Member[] {
  const updated = members.filter((member) => hasRevision(member, desired));
  const failed = updated.filter(({ admission }) => admission?.state === "failed");
  // A first install that has reached every cluster, and works on one, has nothing left to halt.
  if (updated.length === members.length && failed.every(isFailedFirstInstall) && updated.some(hasPassed)) return [];
  // One cluster that goes silent after it has passed may have its own reasons. When most do, the revision is to blame.
  const passed = updated.filter(({ admission, proof }) => isOnTrial(admission) && proof?.hasPassed && proof.proved);
  const lost = passed.filter(({ proof }) => proof?.state === "Lost");
  return lost.length * 2 > passed.length ? [...failed, ...lost] : failed;
}

/** One that has only just been assigned may be about to say that it is gated, and would then keep a slot for ever. */
function hasSpoken({ standing, assigned, admission, report }: Member): boolean {
  return standing !== "unknown" && (!assigned || report?.revision === assigned || isOnTrial(admission));
}

/** It is gated, suspended or unreachable. */
function isUnavailable({ standing, proof }: Member): boolean {
  return standing === "skipped" || proof?.state === "Unreachable";
}

/** A cluster that became unavailable during its trial still gets the next revision, because that may be the fix. */
function isLeftOut(member: Member): boolean {
  return isUnavailable(member) && (!isOnTrial(member.admission) || !!member.proof?.hasPassed);
}

/** When each cluster's own maintenance window opens, for those that need a turn while it is closed. */
function ownWindowsOf(members: readonly Member[], goal: Goal, now: number): Map<Member, number> {
  const known = new Map<string, number | undefined>();
  return new Map(
    members.flatMap((member) => {
      if (!member.windows || hasRevision(member, goal.desired) || isReturning(member, goal)) return [];
      const id = JSON.stringify(member.windows);
      if (!known.has(id)) known.set(id, closedUntil(member.windows, now));
      const until = known.get(id);
      return until === undefined ? [] : [[member, until] as const];
    }),
  );
}

function withinWindows(
  due: readonly Member[],
  input: RolloutInput,
  now: number,
): { ready: readonly Member[]; closed?: RolloutBlocker } {
  const returning = due.filter((member) => isReturning(member, input));
  if (returning.length > 0 || due.length === 0) return { ready: returning };
  const until = closedUntil(input.settings.windows, now);
  return until === undefined ? { ready: due } : { ready: [], closed: { state: "WindowClosed", until } };
}

/** A cluster that has not reported may be about to say that it is broken, and a fix is tried first where it is needed. */
function mustWait(members: readonly Member[], goal: Goal): boolean {
  const triesFix = (member: Member): boolean =>
    member.admission?.state === "repair" && member.assigned === goal.desired && member.proof?.state !== "Waiting";
  return members.some(
    (member) =>
      (isOnTrial(member.admission) && member.standing === "unknown") ||
      (!goal.isReturn && triesFix(member) && holdsSlot(member, goal)),
  );
}

/** On how many clusters each addon has been proved at this revision. An install on an empty cluster needs no turn, and earns none. */
function proofsOf(members: readonly Member[], { desired }: Goal): Map<string, number> {
  const passed = members.filter(
    (member) => member.assigned === desired && isOnTrial(member.admission) && hasPassed(member),
  );
  return tally(passed.flatMap(({ proof }) => proof?.proved ?? []));
}

/** Each admitted member, and what it becomes. */
function admitDue(
  due: readonly Member[],
  all: readonly Member[],
  proofs: ReadonlyMap<string, number>,
  input: RolloutInput,
): Map<Member, Member> {
  const { desired, settings, isReturn, proved } = input;
  const addonsOf = ({ admission, report }: Member): string[] =>
    admission?.changed.filter((name) => !report?.idle?.includes(name)) ?? [];
  const isSound = ({ standing }: Member): number => Number(standing === "healthy");
  const candidates = due
    // A sound cluster goes first, since a broken one may be unable to prove anything.
    .toSorted((a, b) => a.stage - b.stage || isSound(b) - isSound(a))
    .map((member) => {
      const next = placed(member, admitted(member, desired));
      // An addon that is idle now may be set free by this very revision, so it still needs a slot.
      const addons = addonsOf(next).length > 0 ? addonsOf(next) : (next.admission?.changed ?? []);
      const isTrusted = isReturning(member, input) || (isReturn && addons.every((name) => proved.includes(name)));
      return { member, next, addons, isTrusted, hasSlot: holdsSlot(member, input) };
    });
  const inFlight = all.filter((member) => holdsSlot(member, input));
  const chosen = admit(candidates, {
    freeSlots: slotCount(settings, all.length) - inFlight.length,
    inFlight: inFlight.filter((member) => !due.includes(member)).map(({ admission }) => admission?.changed ?? []),
    proofs: settings.maxUpdate === undefined ? proofs : undefined,
  });
  return new Map(chosen.map(({ member, next }) => [member, next]));
}

function countsOf(members: readonly Member[], goal: Goal, isSkipped: (member: Member) => boolean): RolloutCounts {
  const counts = { updated: 0, inFlight: 0, pending: 0, skipped: 0, failed: 0 };
  const failed = new Set(failuresOf(members, goal));
  for (const member of members) {
    if (failed.has(member)) counts.failed++;
    else if (holdsSlot(member, goal)) counts.inFlight++;
    else if (isSkipped(member)) counts.skipped++;
    else counts[hasRevision(member, goal.desired) ? "updated" : "pending"]++;
  }
  return counts;
}
