// Records of format 1, which version 0.1.0 wrote.

import { kinds } from "../../api/kinds.ts";
import { ANNOTATIONS } from "../../api/names.ts";
import type { JournalRecord, RecordedDecision } from "./record.ts";

type RecordedAction = RecordedDecision["steps"][number][number] & { patch?: { metadata?: { annotations?: object } } };

const ADDED_SINCE: string[] = [ANNOTATIONS.rollout, ANNOTATIONS.finished, ANNOTATIONS.uninstall, ANNOTATIONS.putBack];

/** Whether the record lacks what today's rollouts and health rules rest on: admissions, proofs and restarts. */
export function isReplayedInPart({ v, message }: JournalRecord): boolean {
  return v === 1 && (message.kind === "Blueprint" || message.kind === "TargetCluster");
}

/** The writes that such a record can still be held to: all but status, timers and the steps of a rollout. */
export function comparablePart({ steps }: RecordedDecision): RecordedDecision {
  const isRolloutStep = ({ ref, patch }: RecordedAction): boolean =>
    Object.keys(patch?.metadata?.annotations ?? {}).some(
      (key) => ref.kind === kinds.targetCluster.kind || ADDED_SINCE.includes(key),
    );
  const kept = steps.map((step) => step.filter((action) => action.do !== "report" && !isRolloutStep(action)));
  // An inventory did not say then who had created an object.
  return JSON.parse(JSON.stringify({ steps: kept }, (key, value) => (key === "origin" ? undefined : value)));
}
