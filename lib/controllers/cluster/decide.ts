// Decides one cluster's writes, in an order that is safe to stop after any step.

import { FINALIZERS } from "../../api/names.ts";
import { fullName, refOf } from "../../api/object.ts";
import type { TargetClusterStatus } from "../../api/target-cluster.ts";
import { finalizerWrite } from "../../engine/contract/finalizer.ts";
import type { Action, Decision, WriteErrors } from "../../engine/contract/reconciler.ts";
import { writeErrorKey } from "../../engine/contract/reconciler.ts";
import { pollMs } from "../../engine/contract/requeue.ts";
import { statusWrite } from "../../engine/contract/status.ts";
import { mergeValues } from "../../render/values.ts";
import { assessAddons } from "./addons/assess.ts";
import type { Assessment, DecisionContext, Writes } from "./addons/assessment.ts";
import { addonRef, pinWrite } from "./addons/assessment.ts";
import { writeErrorBlocker } from "./addons/conflicts.ts";
import { deadlineOf } from "./addons/health.ts";
import { addonWrites } from "./addons/status.ts";
import { assessChangedCluster, identityWrite } from "./identity/decide.ts";
import type { ClusterSnapshot } from "./snapshot.ts";
import { clusterStatusOf } from "./status.ts";
import { decideTrial } from "./trial/decide.ts";

const FLUX_POLL_MS = 8000;

export function decideCluster(given: ClusterSnapshot, now: number, writeErrors: WriteErrors): Decision {
  const { cluster } = given;
  // Without its finalizer, a deleted cluster would leave behind whatever is written now.
  const snapshot = { ...given, gate: writeErrorBlocker([cluster.ref], { writeErrors }) ?? given.gate };
  const context = { snapshot, now, writeErrors };
  const { identity } = snapshot;
  const changed = identity?.is === "changed" ? assessChangedCluster(identity, context) : undefined;
  const assessments = (changed?.assessments ?? assessAddons(context)).map((each) => withRefusedRecord(each, context));
  const trials = snapshot.assigned.flatMap((assigned) => {
    const trial = decideTrial(assigned, assessments, context);
    return trial ? { ...trial, blueprint: fullName(assigned.blueprint) } : [];
  });
  const pins = snapshot.assigned.flatMap((assigned) => pinWrite(assigned, assigned.newPins));
  const writesAt = (step: keyof Writes): Action[] => assessments.flatMap(({ writes }) => writes?.[step] ?? []);
  const prerequisites = snapshot.addons.some((addon) => addon.prerequisites)
    ? [writesAt("namespace"), writesAt("secrets")].map(withoutRepeats)
    : [];
  const records = assessments.map((assessment) => ({
    isInventory: isRecordedFirst(assessment),
    ...addonWrites(assessment, snapshot, now),
  }));
  const objects = (isInventory: boolean): Action[] =>
    records.filter((record) => record.isInventory === isInventory).flatMap(({ object }) => object);

  const remaining = assessments.filter(({ isGone }) => !isGone);
  const status = clusterStatusOf(
    snapshot,
    remaining,
    new Map(trials.map(({ blueprint, proof }) => [blueprint, proof])),
    now,
  );
  const isFinished = cluster.isDeleted && remaining.length === 0;
  return {
    steps: [
      cluster.isDeleted
        ? []
        : asOnePatch([
            ...finalizerWrite(cluster, FINALIZERS.cluster, true),
            ...(identity?.is === "first" ? [identityWrite(snapshot, identity)] : []),
            ...trials.flatMap(({ baselineWrite }) => baselineWrite ?? []),
          ]),
      // A baseline, a pin or an inventory is recorded before anything that it is about is written.
      [...pins, ...sourceWrites(snapshot), ...objects(true), ...writesAt("prepare")],
      ...prerequisites,
      writesAt("first"),
      [...withoutRepeats(writesAt("second")), ...objects(false), ...trials.flatMap(({ requests }) => requests ?? [])],
      [...writesAt("confirm"), ...(changed?.move ?? [])],
      records.flatMap((record) => record.status),
      // The cluster goes last: whoever waits on it then finds the Addons in agreement.
      isFinished ? finalizerWrite(cluster, FINALIZERS.cluster, false) : statusWrite(cluster, status),
    ],
    // A whole fleet gets its releases before any gets its status.
    canWaitFrom: !changed && onlyMakesReleases(writesAt) ? 3 + prerequisites.length : undefined,
    requeueAfterMs: soonest([
      requeueAfterMs(remaining, status, now),
      changed?.move.length || hasLearntVersion(snapshot) ? 0 : undefined,
      ...trials.map((trial) => trial.requeueAfterMs),
      // A soak needs unbroken health, and so someone who looks.
      trials.length > 0 ? pollFor(remaining, now - Date.parse(status.since)) : undefined,
    ]),
  };
}

function hasLearntVersion({ gate, kubernetesVersion }: ClusterSnapshot): boolean {
  return gate?.reason === "VersionUnknown" && !!kubernetesVersion;
}

function onlyMakesReleases(writesAt: (step: keyof Writes) => Action[]): boolean {
  return writesAt("first").some(({ on }) => !on) && [...writesAt("second"), ...writesAt("confirm")].length === 0;
}

/** Only its Addon tells what Tender may have made for it. */
function isRecordedFirst({ addon, manifest, prepared, isGone }: Assessment): boolean {
  return !isGone && !!(manifest ?? prepared ?? addon.desired?.release?.isKustomization);
}

/** Addons that share a namespace or a Secret ask for the same write. */
function withoutRepeats(actions: readonly Action[]): Action[] {
  return [
    ...new Map(actions.map((action) => [`${action.do} ${writeErrorKey(action.ref, action.on)}`, action])).values(),
  ];
}

function sourceWrites(snapshot: ClusterSnapshot): Action[] {
  const { cluster, gate, sourcesToCreate, sourcesToUpdate = [], sourcesToRepoint = [] } = snapshot;
  if (cluster.suspended || gate?.phase === "Unhealthy") return [];
  const repointed = sourcesToRepoint.map(({ repository: name, ...each }) => ({
    ...each,
    spec: { sourceRef: { name } },
  }));
  return [
    ...sourcesToCreate.map((body): Action => ({ do: "ensure", ref: refOf(body), body })),
    ...[...sourcesToUpdate, ...repointed].map(
      ({ ref, version, spec }): Action => ({ do: "patch", ref, precondition: version, patch: { spec } }),
    ),
  ];
}

/** An addon that has no Addon to show for it is not well, whatever runs. */
function withRefusedRecord(assessment: Assessment, context: DecisionContext): Assessment {
  const refusal = writeErrorBlocker([addonRef(assessment.addon, context.snapshot)], context);
  return refusal ? { ...assessment, ...refusal, root: undefined, isGone: false } : assessment;
}

/** Patches of one object in one step would conflict with each other. */
function asOnePatch(actions: Action[]): Action[] {
  const [first] = actions;
  const patches = actions.flatMap((action) => (action.do === "patch" ? [action.patch] : []));
  return first?.do === "patch" ? [{ ...first, patch: patches.reduce(mergeValues) }] : actions;
}

function soonest(delays: readonly (number | undefined)[]): number | undefined {
  const given = delays.filter((delay) => delay !== undefined);
  return given.length > 0 ? Math.min(...given) : undefined;
}

/** Flux's next report is an event, so a cluster that waits for nothing else needs few looks. */
function pollFor(assessments: readonly Assessment[], quietMs: number): number {
  const awaited = assessments.filter(({ phase }) => phase !== "Available").map((each) => each.root ?? each);
  const awaitsFlux = ({ reason, addon: { desired, observed } }: Assessment): boolean =>
    reason === "ChartPending" || (reason === "Applying" && !!desired?.release && !observed?.fluxWaits);
  return Math.max(pollMs(quietMs), awaited.length > 0 && awaited.every(awaitsFlux) ? FLUX_POLL_MS : 0);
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
    return (health && timeout && deadlineOf(health, timeout, now)) || [];
  });
  return Math.min(pollFor(assessments, quietMs), ...deadlines.map((deadline) => deadline - now));
}
