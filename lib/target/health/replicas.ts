// The health rule that Deployments, StatefulSets and DaemonSets share.
import { checkPod, hasNeverServed, lastChangeOf, type Pod, restartsOf } from "./pod.ts";
import { type CheckContext, type CheckResult, current, failing, STARTING, starting, timeOf, worst } from "./result.ts";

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
  /** Whether the controller waits for a broken pod of an earlier spec, and so never replaces it. */
  pinsPods?: boolean;
}

export function checkReplicas(
  { name, complete, desired, pods = [], counts, blocker, pinsPods }: Replicas,
  { now, allowsScaling }: CheckContext,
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
  const restarts = pods.length > 0 ? fresh.reduce((sum, pod) => sum + restartsOf(pod), 0) : undefined;
  if (complete && trouble.state === "current") return { ...current(desired), restarts, probation: trouble.probation };
  const scaling =
    allowsScaling && !blocker && unreplaced.length === 0 ? scalingOf(name, running, desired, now) : undefined;
  if (scaling) {
    const { probation } = worst(results.filter(({ state }) => state === "current"));
    return { ...current(ready), restarts, scaling, probation };
  }
  if (trouble.state !== "current") return { ...trouble, ready, since, restarts };

  // A broken pod of an earlier spec is no fault of this one, but it can hold a StatefulSet's rollout up.
  const old = worst(running.filter((pod) => !counts(pod)).map((pod) => checkPod(pod, now)));
  const inTheWay = old.state === "failing" ? unreplacedPod(name, old, pinsPods) : undefined;
  return { ...(blocker ?? inTheWay ?? starting(STARTING, `${name} is rolling out`)), ready, since };
}

function unreplacedPod(name: string, { reason, message, about }: CheckResult, isPinned = false): CheckResult {
  const result = starting(reason, `${name} has not replaced ${message}`);
  return { ...result, about: about && isPinned ? { ...about, isPinned } : about };
}

/** Pods that the API server refuses are a failure, unless others serve. */
export function refusedPods(name: string, why: string, hasPods: boolean): CheckResult {
  return (hasPods ? starting : failing)("FailedCreate", `${name}: ${why}`);
}

/** A workload is only scaling if some pod serves, and every pod that does not is new and shows no error of its own. */
function scalingOf(name: string, running: readonly Pod[], desired: number, now: number): CheckResult["scaling"] {
  const waiting = running
    .map((pod) => ({ pod, ...checkPod(pod, now) }))
    .filter(({ state }) => state !== "current")
    .sort((a, b) => timeOf(a.pod.metadata.creationTimestamp) - timeOf(b.pod.metadata.creationTimestamp));
  const isOnItsWay = waiting.every(
    ({ pod, state, reason }) => (state === "starting" || reason === "Unschedulable") && hasNeverServed(pod),
  );
  if (!isOnItsWay || (desired > 0 && waiting.length === running.length)) return undefined;
  const [oldest] = waiting;
  return oldest
    ? { of: oldest.pod.metadata.name, reason: oldest.reason, message: oldest.message }
    : { of: name, reason: STARTING, message: `${name} has not reached its number of pods` };
}
