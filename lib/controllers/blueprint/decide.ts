// Decides a Blueprint's writes: its revision, each cluster's assignment and grants, and its status.

import { isDeepStrictEqual } from "node:util";
import { kinds } from "../../api/kinds.ts";
import {
  ANNOTATIONS,
  admissionAnnotation,
  assignmentAnnotation,
  baselineAnnotation,
  FINALIZERS,
  grantAnnotation,
} from "../../api/names.ts";
import { fullName, type Named } from "../../api/object.ts";
import { trialId } from "../../api/trial.ts";
import { finalizerWrite } from "../../engine/contract/finalizer.ts";
import type { Action, Decision, WriteErrors } from "../../engine/contract/reconciler.ts";
import { statusWrite } from "../../engine/contract/status.ts";
import type { RollbackPin } from "../../render/revision.ts";
import { asStored } from "../../util/data.ts";
import { type Approvals, decideApprovals } from "./approvals.ts";
import { memberOf, type Placement } from "./rollout/members.ts";
import { type Progress, planRollout, type RolloutPlan } from "./rollout/plan.ts";
import { failureCauseOf } from "./rollout/status.ts";
import { type BlueprintSnapshot, type BlueprintView, type ClusterView, lastFinishedOf } from "./snapshot.ts";
import { blueprintStatusOf, rollbackMessage } from "./status.ts";

/** Besides those that a cluster runs, and the last that finished. */
const KEPT_REVISIONS = 10;
const RETRY_REFUSED_MS = 30_000;

export function decideBlueprint(snapshot: BlueprintSnapshot, now: number, writeErrors: WriteErrors): Decision {
  const { key, blueprint, desired, revisions, clusters } = snapshot;
  const isRefused = Object.keys(writeErrors).length > 0;
  const isStored = revisions.some(({ name }) => name === desired);
  const store: Action[] =
    desired && !isStored ? [{ do: "ensure", ref: revisionRef(key, desired), body: { sealed: desired } }] : [];
  const approvals = blueprint && !blueprint.isLeavingWithTender ? decideApprovals(clusters, blueprint, now) : undefined;
  const rollout = rolloutOf(snapshot, now);
  const assign = (isRefused ? [] : clusters).flatMap((cluster) =>
    clusterWrite(key, cluster, placementOf(cluster, snapshot, rollout), approvals),
  );
  const isOver = !isRefused && hasEnded(snapshot);
  const status = (view: BlueprintView): Action[] =>
    statusWrite(view, blueprintStatusOf(snapshot, view, { now, writeErrors, approvals, rollout }));
  return {
    steps: [
      blueprint && !blueprint.isDeleted ? finalizerWrite(blueprint, FINALIZERS.blueprint, true) : [],
      [...store, ...memoryWrite(snapshot, approvals, rollout)],
      assign,
      [...finishWrite(snapshot, rollout), ...prune(snapshot, isOver)],
      (blueprint && (isOver ? finalizerWrite(blueprint, FINALIZERS.blueprint, false) : status(blueprint))) ?? [],
    ],
    requeueAfterMs: isRefused ? RETRY_REFUSED_MS : followUpMs(snapshot, rollout, now),
  };
}

export function isReturn({ blueprint, desired, revisions }: BlueprintSnapshot): boolean {
  const isPinnedToProven =
    blueprint?.pin === "holds" && revisions.some(({ name, finished }) => name === desired && finished > 0);
  return isPinnedToProven || desired === lastFinishedOf(revisions)?.name;
}

function rolloutOf(snapshot: BlueprintSnapshot, now: number): RolloutPlan | undefined {
  const { blueprint, desired, revisions, clusters } = snapshot;
  if (!blueprint || !desired || blueprint.suspended) return undefined;
  // A rollback must still work while the spec is invalid.
  if (blueprint.problems.length > 0 && !(blueprint.pin === "holds" && isReturn(snapshot))) return undefined;
  const finishedAs = revisions.find(({ name }) => name === desired)?.finished ?? 0;
  const input = {
    members: clusters.filter(({ selected }) => selected).map(memberOf),
    desired,
    lastFinished: lastFinishedOf(revisions)?.name,
    isReturn: isReturn(snapshot),
    superseded: revisions.filter(({ finished }) => finished > 0 && finished < finishedAs).map(({ name }) => name),
    ...progressOf(blueprint, desired),
    // The windows of an invalid spec may be what is wrong with it.
    settings: blueprint.problems.length > 0 ? { ...blueprint.rollout, windows: [] } : blueprint.rollout,
  };
  return planRollout(input, now);
}

/** A promotion that names no stage is for the first manual one. One that names a stage covers those before it too. */
function progressOf({ progress, promotion = "", rollout }: BlueprintView, desired: string): Progress {
  const { passed = [], promoted = [], proved = [] } = progress?.revision === desired ? progress : {};
  const manual = rollout.stages?.filter(({ approval }) => approval === "Manual").map(({ name }) => name) ?? [];
  const [revision, stage = manual[0] ?? ""] = promotion.trim().split("/");
  const named = revision === desired ? manual.slice(0, manual.indexOf(stage) + 1) : [];
  return { passed, promoted: [...new Set([...promoted, ...named])], proved };
}

function placementOf(
  cluster: ClusterView,
  { blueprint, desired, revisions }: BlueprintSnapshot,
  rollout: RolloutPlan | undefined,
): Placement {
  if (!blueprint || blueprint.isDeleted) return {};
  if (rollout) return rollout.placements.get(fullName(cluster)) ?? {};
  // An invalid spec moves no cluster, but one may still join at the last good revision.
  const isJoining =
    !blueprint.suspended &&
    cluster.selected &&
    !cluster.assigned &&
    cluster.hasReported &&
    !cluster.report?.hasReleases;
  return {
    revision: isJoining ? (lastFinishedOf(revisions)?.name ?? desired) : cluster.assigned,
    admission: cluster.admission,
  };
}

function clusterWrite(
  key: Named,
  cluster: ClusterView,
  { revision, admission }: Placement,
  approvals: Approvals | undefined,
): Action[] {
  const { namespace, name, version, assigned, granted, migratedBaseline } = cluster;
  const grants = (approvals ? (approvals.grantsFor(cluster) ?? granted) : []).join();
  const isPlaced = revision === assigned && isDeepStrictEqual(admission, cluster.admission) && !migratedBaseline;
  if (isPlaced && grants === granted.join()) return [];
  const migrated = migratedBaseline &&
    cluster.admission && { v: 1, of: trialId(assigned, cluster.admission), available: migratedBaseline, broken: [] };
  const annotations = asStored({
    [assignmentAnnotation(key, namespace)]: revision ?? null,
    [admissionAnnotation(key, namespace)]: admission ? JSON.stringify(admission) : null,
    // The cluster writes its own baseline, which is kept for as long as its admission.
    [baselineAnnotation(key, namespace)]: admission ? JSON.stringify(migrated) : null,
    [grantAnnotation(key, namespace)]: grants || null,
  });
  return [
    {
      do: "patch",
      ref: { ...kinds.targetCluster, namespace, name },
      patch: { metadata: { annotations } },
      precondition: version,
    },
  ];
}

/** What the Blueprint must remember, written before anything that rests on it. */
function memoryWrite(
  snapshot: BlueprintSnapshot,
  approvals: Approvals | undefined,
  rollout: RolloutPlan | undefined,
): Action[] {
  const { blueprint, desired } = snapshot;
  if (!blueprint) return [];
  const lists = Object.entries(rollout?.progress ?? {}).filter(([, names]) => names.length > 0);
  const progress = lists.length > 0 ? { v: 1, revision: desired, passed: [], ...Object.fromEntries(lists) } : undefined;
  const pin = automaticRollback(snapshot, rollout);
  const annotations = asStored({
    [ANNOTATIONS.removals]:
      approvals && approvals.ledger !== blueprint.ledger ? JSON.stringify(approvals.ledger) : undefined,
    [ANNOTATIONS.rollout]:
      rollout && !isDeepStrictEqual(progress, blueprint.progress) ? (JSON.stringify(progress) ?? null) : undefined,
    [ANNOTATIONS.rollback]: JSON.stringify(pin) ?? (blueprint.pin === "lapsed" ? null : undefined),
  });
  return Object.keys(annotations).length > 0
    ? [
        {
          do: "patch",
          ref: blueprint.ref,
          precondition: blueprint.version,
          patch: { metadata: { annotations } },
          event: pin?.failed && {
            type: "Warning",
            reason: "RolledBack",
            message: rollbackMessage(pin.revision, pin.failed),
          },
        },
      ]
    : [];
}

/** The pin that `onFailure: Rollback` sets when a rollout halts. A pin that a person has set is left alone. */
function automaticRollback(
  { blueprint, desired, revisions }: BlueprintSnapshot,
  rollout: RolloutPlan | undefined,
): RollbackPin | undefined {
  const revision = lastFinishedOf(revisions)?.name;
  const broken = rollout?.status.state === "Halted" ? rollout.firstFailed : undefined;
  const isWanted = blueprint?.rollout.onFailure === "Rollback" && blueprint.pin !== "holds";
  if (!isWanted || !broken || !blueprint.ofSpec || !desired || !revision || revision === desired) return undefined;
  const { reason = "Halted", addon } = failureCauseOf(broken) ?? {};
  return {
    v: 1,
    revision,
    over: blueprint.ofSpec.over,
    failed: { revision: desired, cluster: broken.name, reason, addon },
  };
}

function finishWrite({ key, desired, revisions }: BlueprintSnapshot, rollout: RolloutPlan | undefined): Action[] {
  const [revision, last] = [revisions.find(({ name }) => name === desired), lastFinishedOf(revisions)];
  if (rollout?.status.state !== "Finished" || !revision || revision === last) return [];
  const annotations = { [ANNOTATIONS.finished]: String((last?.finished ?? 0) + 1) };
  return [
    {
      do: "patch",
      ref: revisionRef(key, revision.name),
      precondition: revision.version,
      patch: { metadata: { annotations } },
    },
  ];
}

/** No event announces the end of a soak, a window, or that a revision has finished and the marks can go. */
function followUpMs(snapshot: BlueprintSnapshot, rollout: RolloutPlan | undefined, now: number): number | undefined {
  if (rollout?.status.state === "Finished" && snapshot.desired !== lastFinishedOf(snapshot.revisions)?.name) return 0;
  return rollout?.requeueAt === undefined ? undefined : rollout.requeueAt - now;
}

function revisionRef({ namespace }: Named, name: string): Action["ref"] {
  return { ...kinds.controllerRevision, namespace, name };
}

/** A cluster stops reporting on a Blueprint once it has nothing of it left. */
function hasEnded({ blueprint, clusters }: BlueprintSnapshot): boolean {
  if (!blueprint || blueprint.isLeavingWithTender) return true;
  return blueprint.isDeleted && clusters.every(({ assigned, report }) => !assigned && !report);
}

function prune({ key, blueprint, desired, revisions, clusters }: BlueprintSnapshot, isOver: boolean): Action[] {
  // A Blueprint that is missing, as while a hub is being restored, may come back to the revisions that clusters name.
  const inUse = new Set([desired, lastFinishedOf(revisions)?.name, ...clusters.map(({ assigned }) => assigned)]);
  const isAwaited = !blueprint && clusters.length > 0;
  const spare =
    isOver && !isAwaited ? revisions : revisions.filter(({ name }) => !inUse.has(name)).slice(KEPT_REVISIONS);
  return spare.map(({ name, version }) => ({ do: "delete", ref: revisionRef(key, name), precondition: version }));
}
