// The health of Deployments, StatefulSets and Jobs.

import type { V1Deployment, V1Job, V1ReplicaSet, V1StatefulSet } from "@kubernetes/client-node";
import { conditionOf, type KubeObject } from "../../api/object.ts";
import { withoutPodName } from "./events.ts";
import { checkPod, type Pod } from "./pod.ts";
import { checkReplicas, refusedPods } from "./replicas.ts";
import {
  type CheckContext,
  type CheckResult,
  current,
  failing,
  type Live,
  nameOf,
  STARTING,
  starting,
  worst,
} from "./result.ts";

export const JOB_FAILED = "JobFailed";
const REVISION = "deployment.kubernetes.io/revision";

export function isOwnedBy(object: KubeObject, owner: KubeObject): boolean {
  return object.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
}

/** `pods` are those that its selector matches; undefined where they were not read. */
export function checkDeployment(
  deployment: Live<V1Deployment>,
  { pods, replicaSets }: { pods?: readonly Pod[]; replicaSets?: readonly Live<V1ReplicaSet>[] },
  context: CheckContext,
): CheckResult {
  const { spec, status = {}, metadata } = deployment;
  const name = nameOf(deployment);
  const desired = spec?.replicas ?? 1;
  const { replicas = 0, updatedReplicas = 0, availableReplicas = 0 } = status;
  const owned = replicaSets?.filter((each) => isOwnedBy(each, deployment));
  const newest = owned?.filter((each) => each.metadata.annotations?.[REVISION] === metadata.annotations?.[REVISION]);
  const blocked = conditionOf(status, "ReplicaFailure");
  return checkReplicas(
    {
      name,
      desired,
      // A paused one will never update, so the pods that it has are all that can be asked of it.
      complete: spec?.paused
        ? availableReplicas >= Math.min(replicas, desired)
        : replicas === desired && updatedReplicas === desired && availableReplicas >= desired,
      pods: pods?.filter((pod) => owned?.some((replicaSet) => isOwnedBy(pod, replicaSet)) ?? true),
      counts: (pod) => !!spec?.paused || (newest?.some((replicaSet) => isOwnedBy(pod, replicaSet)) ?? true),
      blocker:
        blocked?.status === "True" ? refusedPods(name, withoutPodName(blocked.message ?? ""), replicas > 0) : undefined,
    },
    context,
  );
}

export function checkStatefulSet(
  set: Live<V1StatefulSet>,
  pods: readonly Pod[] | undefined,
  context: CheckContext,
): CheckResult {
  const desired = set.spec?.replicas ?? 1;
  const { replicas = 0, readyReplicas = 0, updatedReplicas = 0, updateRevision } = set.status ?? {};
  const strategy = set.spec?.updateStrategy;
  const heldBack = strategy?.type === "OnDelete" ? desired : (strategy?.rollingUpdate?.partition ?? 0);
  const ordinal = (pod: Pod): number => Number(pod.metadata.name.split("-").at(-1)) - (set.spec?.ordinals?.start ?? 0);
  return checkReplicas(
    {
      name: nameOf(set),
      desired,
      complete: replicas === desired && readyReplicas >= desired && updatedReplicas >= desired - heldBack,
      pods: pods?.filter((pod) => isOwnedBy(pod, set)),
      counts: (pod) => ordinal(pod) < heldBack || pod.metadata.labels?.["controller-revision-hash"] === updateRevision,
      pinsPods: set.spec?.podManagementPolicy !== "Parallel",
    },
    context,
  );
}

/** Unlike kstatus, which is content with a Job that has merely started. */
export function checkJob(job: Live<V1Job>, pods: readonly Pod[] | undefined, now: number): CheckResult {
  if (conditionOf(job.status, "Complete")?.status === "True" || job.spec?.suspend) return current();
  const own = (pods ?? []).filter((pod) => isOwnedBy(pod, job));
  const trouble = worst(own.map((pod) => checkPod(pod, now)));
  const failed = ["Failed", "FailureTarget"]
    .map((type) => conditionOf(job.status, type))
    .find((each) => each?.status === "True");
  if (failed) {
    const detail = trouble.state === "failing" ? trouble.message : failed.message;
    return { ...failing(JOB_FAILED, `${nameOf(job)} failed (${failed.reason}): ${detail}`), about: trouble.about };
  }
  const result = trouble.state === "current" ? starting(STARTING, `${nameOf(job)} has not finished`) : trouble;
  return { ...result, ready: job.status?.succeeded ?? 0 };
}
