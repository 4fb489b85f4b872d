// The health of a DaemonSet.
import type { V1DaemonSet, V1Node } from "@kubernetes/client-node";
import { conditionOf } from "../../api/object.ts";
import { someOf } from "../../util/strings.ts";
import { isReady, type Pod } from "./pod.ts";
import { checkReplicas } from "./replicas.ts";
import { type CheckContext, type CheckResult, current, type Live, nameOf, starting, timeOf } from "./result.ts";
import { isOwnedBy } from "./workloads.ts";

/** A DaemonSet's counts lag a new node, and until they follow, it seems to want no pod there. */
const NODE_NOTICED_MS = 5000;

type Node = Live<V1Node>;

/** `pods` and `nodes` are undefined where they were not read. */
export function checkDaemonSet(
  set: Live<V1DaemonSet>,
  { pods, nodes }: { pods?: readonly Pod[]; nodes?: readonly Node[] },
  context: CheckContext,
): CheckResult {
  const { now, changedAt } = context;
  const name = nameOf(set);
  const {
    desiredNumberScheduled: desired = 0,
    numberAvailable = 0,
    updatedNumberScheduled = 0,
    numberMisscheduled = 0,
  } = set.status ?? {};
  if (desired === 0) {
    const hasNodes = nodes?.some(({ metadata }) => now - timeOf(metadata.creationTimestamp) >= NODE_NOTICED_MS);
    return hasNodes ? current(0) : starting("NoNodes", `${name} has no node to run on`);
  }

  const onDelete = set.spec?.updateStrategy?.type === "OnDelete";
  const own = pods?.filter((pod) => isOwnedBy(pod, set));
  const counts = onDelete || updatedNumberScheduled >= desired ? () => true : updatedAmong(own ?? [], set);
  const complete = numberAvailable >= desired && (onDelete || updatedNumberScheduled >= desired);

  const silent = new Set(nodes?.filter((node) => wasSilentAt(node, changedAt)).map(({ metadata }) => metadata.name));
  const silentNodes = [...new Set(own?.map(nodeOf).filter((node) => silent.has(node)))].sort();
  if (!own || silentNodes.length === 0) return checkReplicas({ name, desired, complete, pods: own, counts }, context);

  // The counts include the silent nodes and will never add up, so go by the pods on the others.
  const reachable = own.filter((pod) => !silent.has(nodeOf(pod)));
  const everyNodeHasOne = new Set(own.map(nodeOf)).size - numberMisscheduled >= desired;
  const result = checkReplicas(
    {
      name,
      desired: desired - silentNodes.length,
      complete: everyNodeHasOne && reachable.length > 0 && reachable.every((pod) => counts(pod) && isReady(pod)),
      pods: reachable,
      counts,
      blocker: starting(
        "SilentNodes",
        `${name} has not rolled out, and has pods on silent nodes: ${someOf(silentNodes)}`,
      ),
    },
    context,
  );
  return { ...result, silentNodes };
}

/** As for its controller, the hash counts too: after a revert, pods that were never replaced keep an old generation. */
function updatedAmong(pods: readonly Pod[], set: Live<V1DaemonSet>): (pod: Pod) => boolean {
  const generation = set.metadata.annotations?.["deprecated.daemonset.template.generation"];
  const isOfGeneration = ({ metadata }: Pod): boolean => metadata.labels?.["pod-template-generation"] === generation;
  const hashOf = (pod?: Pod): string | undefined => pod?.metadata.labels?.["controller-revision-hash"];
  const hash = hashOf(pods.find(isOfGeneration));
  return (pod) => isOfGeneration(pod) || (!!hash && hashOf(pod) === hash);
}

/** NotReady is not silent: every node is NotReady until its CNI runs. */
function wasSilentAt(node: Node, time: number): boolean {
  const ready = conditionOf(node.status, "Ready");
  return ready?.status === "Unknown" && timeOf(ready.lastTransitionTime) <= time;
}

/** Until it is scheduled, a DaemonSet's pod names its node by affinity. */
function nodeOf({ spec }: Pod): string {
  const terms = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  return spec?.nodeName ?? terms?.[0]?.matchFields?.[0]?.values?.[0] ?? "";
}
