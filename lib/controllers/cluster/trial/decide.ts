// A cluster's side of a rollout: it records a baseline before a revision changes anything, and judges what changed.

import { baselineAnnotation } from "../../../api/names.ts";
import { fullName } from "../../../api/object.ts";
import { traitsOf } from "../../../api/reasons.ts";
import { type Baseline, isOnTrial, type Proof, trialId } from "../../../api/trial.ts";
import type { Action } from "../../../engine/contract/reconciler.ts";
import { statusMessage } from "../../../engine/contract/status.ts";
import { TARGET_UNREACHABLE } from "../../../target/target.ts";
import { healthOf } from "../addons/assess.ts";
import type { Assessment, DecisionContext } from "../addons/assessment.ts";
import type { AssignedRevision, ClusterSnapshot, Trial } from "../snapshot.ts";
import { type ProofDecision, prove } from "./proof.ts";
import { subjectsOf } from "./subjects.ts";

export interface TrialDecision extends ProofDecision {
  /** It must land before any addon is written. */
  baselineWrite?: Action;
}

/** Undefined for a cluster that has nothing to prove, or has not been given its turn. */
export function decideTrial(
  assigned: AssignedRevision,
  assessments: readonly Assessment[],
  context: DecisionContext,
): TrialDecision | undefined {
  const { snapshot } = context;
  const { trial, revision, blueprint } = assigned;
  if (!trial || trial.admission.state === "queued") return undefined;
  const of = trialId(revision, trial.admission);
  if (trial.isOccupied)
    return { proof: { of, state: "Occupied", message: "it is not empty, so it waits for its turn" } };

  if (trial.baseline?.of === of) return decideProof(assigned, trial, trial.baseline, assessments, context);

  const closed = notYetBegun(assigned, snapshot);
  // It went silent during an earlier trial, and this revision carries the same suspects on.
  const { state, from } = trial.admission;
  if (closed?.state === "Unreachable" && trial.baseline && state === "trial" && from === undefined)
    return decideProof(assigned, trial, trial.baseline, assessments, context);
  if (closed) return { proof: { of, ...closed } };
  if (!isOnTrial(trial.admission) || trial.admission.changed.length === 0)
    return decideProof(assigned, trial, undefined, assessments, context);

  const baseline = baselineNow(of, trial, earlierProof(assigned, snapshot), context);
  const { ref, version: precondition, namespace } = snapshot.cluster;
  const annotations = { [baselineAnnotation(blueprint, namespace)]: JSON.stringify(baseline) };
  return {
    ...decideProof(assigned, trial, baseline, assessments, context),
    baselineWrite: { do: "patch", ref, precondition, patch: { metadata: { annotations } } },
  };
}

/** A trial begins only once its addons can be written. */
function notYetBegun(assigned: AssignedRevision, { gate, cluster }: ClusterSnapshot): Omit<Proof, "of"> | undefined {
  if (gate)
    return {
      state: gate.reason === TARGET_UNREACHABLE ? "Unreachable" : "Waiting",
      message: statusMessage(gate.message),
    };
  return cluster.suspended || assigned.suspended ? { state: "Waiting", message: "it is suspended" } : undefined;
}

function earlierProof({ blueprint }: AssignedRevision, { cluster }: ClusterSnapshot): Proof | undefined {
  return cluster.status?.blueprints?.find((report) => fullName(report) === fullName(blueprint))?.proof;
}

function decideProof(
  assigned: AssignedRevision,
  trial: Trial,
  baseline: Baseline | undefined,
  assessments: readonly Assessment[],
  context: DecisionContext,
): ProofDecision {
  const [of, earlier] = [trialId(assigned.revision, trial.admission), earlierProof(assigned, context.snapshot)];
  const subjects = subjectsOf(assigned, trial, baseline, assessments, context);
  const { proof, ...rest } = prove(subjects, trial, earlier?.of === of ? earlier : { of }, context);
  const wasEmpty = baseline?.available.length === 0 || undefined;
  return { ...rest, proof: { ...proof, message: statusMessage(proof.message), wasEmpty } };
}

/** What an unproven earlier trial found Available still counts, or the damage that it did would be excused now. */
function baselineNow(of: string, trial: Trial, earlier: Proof | undefined, context: DecisionContext): Baseline {
  const carried = earlier?.state === "Passed" ? undefined : trial.baseline;
  const states = context.snapshot.addons.map((addon) => ({ addon, health: healthOf(addon, context) }));
  const names = (some: typeof states): string[] => some.map(({ addon }) => addon.name);
  const available = new Set([
    ...(carried?.available ?? []),
    ...names(states.filter(({ health }) => health?.phase === "Available")),
  ]);
  const broken = states.filter(({ addon, health }) => {
    const before = health ?? addon.record?.status;
    return !available.has(addon.name) && (health?.failingSince || (before && !traitsOf(before).hasDeadline));
  });
  // An addon that an unproven trial added was not broken before that trial.
  const wasBroken = (name: string): boolean => !carried || carried.broken.includes(name);
  return { v: 1, of, available: [...available].sort(), broken: names(broken).filter(wasBroken).sort() };
}
