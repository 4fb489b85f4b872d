import { fullName } from "../../../api/object.ts";
import { phaseStatusOf, unhealthy } from "../../../api/phases.ts";
import { traitsOf } from "../../../api/reasons.ts";
import type { Cause, PhaseStatus } from "../../../api/status.ts";
import type { Baseline } from "../../../api/trial.ts";
import { statusMessage } from "../../../engine/contract/status.ts";
import { TARGET_UNREACHABLE } from "../../../target/target.ts";
import type { Assessment, DecisionContext } from "../addons/assessment.ts";
import type { AddonView, AssignedRevision, Trial } from "../snapshot.ts";

/** A changed addon's pod that fails for this long fails the trial, whatever the addon's timeout. */
const FAILING_MS = 60_000;

export interface Subjects {
  /** The changed addons that this cluster can try. */
  tried: Assessment[];
  /** The changed addons that were broken before, and still are. */
  stillBroken: Assessment[];
  /** The other addons that were Available. */
  neighbours: Assessment[];
  conflict?: Cause;
}

/** Nothing can be written for it until a person changes this cluster. */
export function isIdle(assessment: Assessment): boolean {
  const { taken, rival } = assessment.addon;
  return !!taken || (!!rival && !rival.adoption) || (assessment.root ?? assessment).reason === "DependencyOff";
}

export function subjectsOf(
  { blueprint }: AssignedRevision,
  { admission }: Trial,
  baseline: Baseline | undefined,
  assessments: readonly Assessment[],
  { snapshot, now }: DecisionContext,
): Subjects {
  const was = (list: "available" | "broken", { addon }: Assessment): boolean => !!baseline?.[list].includes(addon.name);
  const isChanged = ({ addon }: Assessment): boolean =>
    !!addon.desired &&
    fullName(addon.desired.blueprint) === fullName(blueprint) &&
    admission.changed.includes(addon.name);
  const staysBroken = (each: Assessment): boolean =>
    was("broken", each) && (!!failureOf(each, now) || !traitsOf(each).hasDeadline);
  const needsTenderToReach = ({ reason, health }: Assessment): boolean =>
    reason === TARGET_UNREACHABLE && !health && !snapshot.gate;
  const cannotBeTried = (each: Assessment): boolean =>
    (each.root && staysBroken(each.root)) ||
    (!was("available", each) &&
      (isIdle(each) || needsTenderToReach(each) || (staysBroken(each) && !failureOf(each, now))));

  const changed = assessments.filter((each) => isChanged(each) && !cannotBeTried(each));
  const lost = snapshot.conflicts.find(
    (conflict) => fullName(conflict.blueprint) === fullName(blueprint) && admission.changed.includes(conflict.addon),
  );
  return {
    tried: changed.filter((each) => !staysBroken(each)),
    stillBroken: changed.filter(staysBroken),
    neighbours: assessments.filter((each) => each.addon.desired && was("available", each) && !changed.includes(each)),
    conflict: lost && { ...unhealthy("Conflict", lost.message), addon: lost.addon },
  };
}

export function causeOf(status: PhaseStatus, { name }: AddonView): Cause {
  return { ...phaseStatusOf(status), message: statusMessage(status.message), addon: name };
}

/** Why a changed addon counts as broken. */
export function failureOf(assessment: Assessment, now: number): Cause | undefined {
  const { phase, health, addon } = assessment;
  if (phase === "Unhealthy") return causeOf(assessment, addon);
  const failingMs = now - Date.parse(health?.failingSince ?? "");
  return health && failingMs >= FAILING_MS ? causeOf(unhealthy(health.reason, health.message), addon) : undefined;
}

/** Why a neighbour counts as broken. One that another change is replacing is judged by what runs. */
export function harmTo({ health, addon }: Assessment): Cause | undefined {
  return health?.phase === "Unhealthy" ? causeOf(health, addon) : undefined;
}
