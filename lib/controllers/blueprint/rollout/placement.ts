// The moves that need no turn: joins, repairs, and keeping each cluster's admission up to date.
import type { RolloutSpec } from "../../../api/rollout.ts";
import { type Admission, isOnTrial } from "../../../api/trial.ts";
import { type Goal, hasPassed, type Member, type Placement } from "./members.ts";

export interface PlacementRules extends Goal {
  settings: RolloutSpec;
  /** The addons that are Available on some cluster. One that is broken on a single cluster is that cluster's fault. */
  worksSomewhere: ReadonlySet<string>;
}

/** Whether these settings make a Blueprint's first revision a rollout even on empty clusters. */
export function stagesFirstRevision({ stages, maxUpdate, windows }: RolloutSpec): boolean {
  return !!stages?.length || maxUpdate !== undefined || !!windows?.length;
}

export function placementWithoutTurn(member: Member, rules: PlacementRules): Placement {
  const { assigned, admission, standing, report } = member;
  const stays = { revision: assigned, admission };
  if (isOnTrial(admission)) return onTrial(member, admission, rules);
  if (standing === "unknown") return stays;
  if (member.proof?.state === "Occupied" && !rules.lastFinished) return join(member, rules);
  const hasNothing = !report?.hasReleases;
  if (hasNothing && (!assigned || admission || (standing === "skipped" && assigned !== rules.desired)))
    return join(member, rules);
  if (!admission) return stays;
  if (assigned === rules.lastFinished) return { revision: assigned };
  // A first install that broke gets its fix at once, where that touches nothing that works.
  const harmsNothing = member.changes?.changed.every((name) => !report?.available?.includes(name));
  return assigned !== rules.desired && !rules.lastFinished && harmsNothing ? join(member, rules) : stays;
}

/** A cluster with nothing of this Blueprint gets the last finished revision, or else takes part in the first. */
function join({ assigned, admission, changes, proof }: Member, rules: PlacementRules): Placement {
  const { desired, lastFinished, isReturn, settings } = rules;
  if (lastFinished) return { revision: isReturn ? desired : lastFinished };
  const isQueued = admission
    ? admission.state === "queued" || proof?.state === "Occupied"
    : stagesFirstRevision(settings);
  const state = isQueued ? "queued" : "joining";
  if (assigned === desired && admission?.state === state) return { revision: assigned, admission };
  return { revision: desired, admission: { v: 1, state, changed: unprovenAfter(admission, changes) } };
}

/** The addons that the desired revision changes, with those that are still unproven from the last admission. */
function unprovenAfter(admission: Admission | undefined, changes: Member["changes"]): string[] {
  const carried = admission?.changed.filter((name) => !changes?.removed.includes(name)) ?? [];
  return [...new Set([...carried, ...(changes?.changed ?? [])])].sort();
}

function onTrial(member: Member, admission: Admission, rules: PlacementRules): Placement {
  const { assigned, proof } = member;
  const inState = (state: Admission["state"]): Placement => ({
    revision: assigned,
    admission: state === admission.state ? admission : { ...admission, state },
  });
  // It was unreachable before its turn, and nothing has been written to it.
  if (proof?.state === "Unreachable" && admission.state === "trial" && admission.from !== undefined)
    return admission.from ? { revision: admission.from } : inState("queued");

  const outcome = outcomeOf(member, admission, rules);
  const isOver =
    outcome === "passed" || outcome === "excused" || proof?.state === "Lost" || isFailedFirstInstall(member);
  if (assigned === rules.lastFinished && isOver) return { revision: assigned };
  if (outcome !== "failed") return inState(admission.state === "failed" ? "trial" : admission.state);
  return assigned === rules.desired ? inState("failed") : repair(member, admission, rules);
}

/** `excused` is damage that a bad revision left behind. It must not stop the others on their way back. */
function outcomeOf(
  member: Member,
  { state }: Admission,
  { isReturn, desired, worksSomewhere }: PlacementRules,
): "passed" | "failed" | "excused" | undefined {
  const { proof, assigned } = member;
  if (proof?.state === "Failed" || proof?.stillBroken?.some((name) => !worksSomewhere.has(name)))
    return state === "repair" && isReturn && assigned === desired ? "excused" : "failed";
  if (hasPassed(member)) return "passed";
  return state === "failed" ? "failed" : undefined;
}

/** A broken cluster gets the next revision at once. One that leaves the suspects as they are leaves the halt too. */
function repair({ changes }: Member, admission: Admission, { desired, isReturn }: Goal): Placement {
  const state = isReturn || replacesSuspects(admission, changes) ? "repair" : "failed";
  return { revision: desired, admission: { v: 1, state, changed: unprovenAfter(admission, changes) } };
}

function replacesSuspects({ changed }: Admission, changes: Member["changes"]): boolean {
  return changed.some((name) => changes?.changed.includes(name) || changes?.removed.includes(name));
}

/** It had nothing to lose, and there is no earlier revision to go back to. */
export function isFailedFirstInstall({ admission, proof }: Member): boolean {
  return admission?.state === "failed" && admission.from === "" && !!proof?.wasEmpty;
}

/** The placement of a member that is given its turn. */
export function admitted(member: Member, desired: string): Placement {
  const { admission, assigned = "", changes, proof } = member;
  const unproven = proof?.hasPassed ? undefined : admission;
  const changed = unprovenAfter(unproven, changes);
  if (isOnTrial(unproven)) {
    const state = unproven.state === "repair" || replacesSuspects(unproven, changes) ? "repair" : "trial";
    return { revision: desired, admission: { v: 1, state, changed } };
  }
  const from = admission?.state === "queued" ? "" : assigned;
  return { revision: desired, admission: { v: 1, state: "trial", changed, from } };
}
