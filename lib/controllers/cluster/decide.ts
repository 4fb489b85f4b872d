// Decides one cluster's writes, in an order that is safe to stop after any step.
import { FINALIZERS } from "../../api/names.ts";
import { refOf } from "../../api/object.ts";
import type { TargetClusterStatus } from "../../api/target-cluster.ts";
import { finalizerWrite } from "../../engine/contract/finalizer.ts";
import type { Action, Decision, WriteErrors } from "../../engine/contract/reconciler.ts";
import { pollMs } from "../../engine/contract/requeue.ts";
import { statusWrite } from "../../engine/contract/status.ts";
import { assessAddons } from "./addons/assess.ts";
import type { Assessment, Writes } from "./addons/assessment.ts";
import { writeErrorBlocker } from "./addons/conflicts.ts";
import { deadlineOf } from "./addons/health.ts";
import { addonWrites } from "./addons/status.ts";
import type { ClusterSnapshot } from "./snapshot.ts";
import { clusterStatusOf } from "./status.ts";

export function decideCluster(given: ClusterSnapshot, now: number, writeErrors: WriteErrors): Decision {
  const { cluster } = given;
  // Without its finalizer, a deleted cluster would leave behind whatever is written now.
  const snapshot = { ...given, gate: writeErrorBlocker([cluster.ref], { writeErrors }) ?? given.gate };
  const assessments = assessAddons({ snapshot, now, writeErrors });
  const mayFetch = !cluster.suspended && snapshot.gate?.phase !== "Unhealthy";
  const sources = (mayFetch ? snapshot.sourcesToCreate : []).map(
    (body): Action => ({ do: "ensure", ref: refOf(body), body }),
  );
  const writesAt = (step: keyof Writes): Action[] => assessments.flatMap(({ writes }) => writes?.[step] ?? []);
  const records = assessments.map((assessment) => ({
    isInventory: !!assessment.manifest && !assessment.isGone,
    ...addonWrites(assessment, snapshot, now),
  }));
  const objects = (isInventory: boolean): Action[] =>
    records.filter((record) => record.isInventory === isInventory).flatMap(({ object }) => object);

  const remaining = assessments.filter(({ isGone }) => !isGone);
  const status = clusterStatusOf(snapshot, remaining, now);
  const isFinished = cluster.isDeleted && remaining.length === 0;
  return {
    steps: [
      cluster.isDeleted ? [] : finalizerWrite(cluster, FINALIZERS.cluster, true),
      // An inventory is recorded before its objects are applied. A release comes before its Addon.
      [...sources, ...objects(true), ...writesAt("prepare")],
      writesAt("first"),
      [...writesAt("second"), ...objects(false)],
      writesAt("confirm"),
      records.flatMap((record) => record.status),
      // The cluster goes last: whoever waits on it then finds the Addons in agreement.
      isFinished ? finalizerWrite(cluster, FINALIZERS.cluster, false) : statusWrite(cluster, status),
    ],
    // A whole fleet gets its releases before any gets its status.
    canWaitFrom:
      writesAt("first").some(({ on }) => !on) && [...writesAt("second"), ...writesAt("confirm")].length === 0
        ? 3
        : undefined,
    // A soak needs unbroken health, and so someone who looks.
    requeueAfterMs:
      requeueAfterMs(remaining, status, now) ??
      (cluster.isInRollout ? pollMs(now - Date.parse(status.since)) : undefined),
  };
}

/** No event announces a gate that opens, or anything on a remote target. */
function requeueAfterMs(
  assessments: readonly Assessment[],
  status: TargetClusterStatus,
  now: number,
): number | undefined {
  // Drift was corrected, or something pruned, and what came of that is not seen yet.
  if (
    assessments.some(({ phase, writes }) => phase === "Available" && (writes?.first?.length || writes?.second?.length))
  )
    return pollMs(now - Date.parse(status.since));
  const isAtRest = ({ phase, reason }: { phase: string; reason: string }): boolean =>
    phase === "Suspended" || reason === "RemovalHeld";
  if (status.causes.every(isAtRest)) return undefined;
  const changes = assessments.flatMap(({ addon: { record }, phase, reason, health }) => {
    const isSame = record?.status?.phase === phase && record.status.reason === reason;
    return [
      isSame ? Date.parse(record.status?.since ?? "") : now,
      health?.progress ? Date.parse(health.progress.at) : 0,
    ];
  });
  const quietMs = now - Math.max(Date.parse(status.since), ...changes);
  const deadlines = assessments.flatMap(({ health, addon: { observed, desired } }) => {
    const timeout = observed?.timeout ?? desired?.manifest?.timeout;
    return (health && timeout && deadlineOf(health, timeout)) || [];
  });
  return Math.min(pollMs(quietMs), ...deadlines.map((deadline) => deadline - now));
}
