import { judgePod, lastChangeOf, type Pod } from "./pod.ts";
import { current, STARTING, starting, type Verdict, worst } from "./result.ts";

/** What Deployments, StatefulSets and DaemonSets have in common, once their own rules are applied. */
export interface Rollout {
  name: string;
  /** Whether the controller's counts say that it is done. */
  complete: boolean;
  wanted: number;
  /** Undefined where the pods were not read. */
  pods: readonly Pod[] | undefined;
  /** Whether the pod is one that the current spec asks for. */
  counts(pod: Pod): boolean;
  /** What the controller says is in its way. */
  obstacle?: Verdict;
}

export function judgeRollout({ name, complete, wanted, pods = [], counts, obstacle }: Rollout, now: number): Verdict {
  const hasEnded = (pod: Pod): boolean => pod.status?.phase === "Failed" || pod.status?.phase === "Succeeded";
  const running = pods.filter((pod) => !hasEnded(pod) && !pod.metadata.deletionTimestamp);
  const fresh = running.filter(counts);
  // An evicted pod lingers for days. It matters only until it has been replaced.
  const unreplaced = running.length < wanted ? pods.filter((pod) => pod.status?.phase === "Failed" && counts(pod)) : [];
  const verdicts = [...fresh, ...unreplaced].map((pod) => judgePod(pod, now));
  const ready = verdicts.filter(({ state }) => state === "current").length;
  const trouble = worst(verdicts);
  const since = pods.reduce((newest, pod) => Math.max(newest, lastChangeOf(pod)), 0);
  if (trouble.state !== "current") return { ...trouble, ready, since };
  if (complete) return current(wanted);

  // A broken pod of an earlier spec is no fault of this one, but it can hold a StatefulSet's rollout up.
  const old = worst(running.filter((pod) => !counts(pod)).map((pod) => judgePod(pod, now)));
  const inTheWay =
    old.state === "failing" ? starting(old.reason, `${name} has not replaced ${old.message}`) : undefined;
  return { ...(obstacle ?? inTheWay ?? starting(STARTING, `${name} is rolling out`)), ready, since };
}
