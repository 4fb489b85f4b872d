// The health rule that Deployments, StatefulSets and DaemonSets share.
import { checkPod, lastChangeOf, type Pod } from "./pod.ts";
import { type CheckResult, current, STARTING, starting, worst } from "./result.ts";

/** What Deployments, StatefulSets and DaemonSets have in common, once their own rules are applied. */
export interface Replicas {
  name: string;
  /** Whether the controller's counts say that it is done. */
  complete: boolean;
  desired: number;
  /** Undefined where the pods were not read. */
  pods: readonly Pod[] | undefined;
  /** Whether the pod is one that the current spec asks for. */
  counts(pod: Pod): boolean;
  /** What the controller says is in its way. */
  blocker?: CheckResult;
}

export function checkReplicas(
  { name, complete, desired, pods = [], counts, blocker }: Replicas,
  now: number,
): CheckResult {
  const hasEnded = (pod: Pod): boolean => pod.status?.phase === "Failed" || pod.status?.phase === "Succeeded";
  const running = pods.filter((pod) => !hasEnded(pod) && !pod.metadata.deletionTimestamp);
  const fresh = running.filter(counts);
  // An evicted pod lingers for days. It matters only until it has been replaced.
  const unreplaced =
    running.length < desired ? pods.filter((pod) => pod.status?.phase === "Failed" && counts(pod)) : [];
  const results = [...fresh, ...unreplaced].map((pod) => checkPod(pod, now));
  const ready = results.filter(({ state }) => state === "current").length;
  const trouble = worst(results);
  const since = pods.reduce((newest, pod) => Math.max(newest, lastChangeOf(pod)), 0);
  if (trouble.state !== "current") return { ...trouble, ready, since };
  if (complete) return current(desired);

  // A broken pod of an earlier spec is no fault of this one, but it can hold a StatefulSet's rollout up.
  const old = worst(running.filter((pod) => !counts(pod)).map((pod) => checkPod(pod, now)));
  const inTheWay =
    old.state === "failing" ? starting(old.reason, `${name} has not replaced ${old.message}`) : undefined;
  return { ...(blocker ?? inTheWay ?? starting(STARTING, `${name} is rolling out`)), ready, since };
}
