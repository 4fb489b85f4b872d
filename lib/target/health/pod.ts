// The health of one pod.

import type { CoreV1Event, V1Container, V1ContainerStatus, V1Pod } from "@kubernetes/client-node";
import { conditionOf, fullName } from "../../api/object.ts";
import { type Container, checkContainer, probationMsOf } from "./container.ts";
import type { ProbeFailure } from "./events.ts";
import { about, type CheckResult, current, failing, type Live, STARTING, starting, timeOf, worst } from "./result.ts";

/** A pod, with what its Events say where only they can tell why it is stuck. */
export type Pod = Live<V1Pod> & {
  lastEvent?: Pick<CoreV1Event, "type" | "reason" | "message">;
  probeFailures?: ProbeFailure[];
};

/** How far an API server's clock is trusted to agree with Tender's. */
const SKEW_MS = 30_000;

export function checkPod(pod: Pod, now: number): CheckResult {
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const container = [...initContainerStatuses, ...containerStatuses].find(({ ready }) => !ready)?.name;
  return about(judgePod(pod, now), { ...pod, kind: "Pod" }, container);
}

function judgePod(pod: Pod, now: number): CheckResult {
  const name = `pod ${fullName(pod.metadata)}`;
  const { status } = pod;
  if (pod.metadata.deletionTimestamp) return starting(STARTING, `${name} is shutting down`);
  if (status?.phase === "Succeeded") return current();
  if (status?.phase === "Failed") return failing("PodFailed", `${name} failed: ${whyFailed(pod)}`);

  const scheduled = conditionOf(status, "PodScheduled");
  if (scheduled?.status === "False" && scheduled.reason === "Unschedulable") {
    return failing("Unschedulable", `${name} cannot be scheduled: ${scheduled.message}`);
  }
  const containers = worst(containersOf(pod, now).map(checkContainer));
  if (containers.state !== "current") return containers;
  if (isReady(pod)) return { ...current(), probation: containers.probation };
  return byEvent(name, pod) ?? starting(STARTING, `${name} is not ready yet`);
}

function containersOf(pod: Pod, now: number): Container[] {
  const { metadata, spec, status, probeFailures = [] } = pod;
  const of = (role: string, statuses: V1ContainerStatus[] = [], specs: V1Container[] = []): Container[] =>
    statuses.map((each) => {
      const own = specs.find(({ name }) => name === each.name);
      return {
        name: `pod ${fullName(metadata)}: ${role} ${each.name}`,
        status: each,
        spec: own,
        isService: (own?.restartPolicy ?? (role === "container" && spec?.restartPolicy)) === "Always",
        quietMs: quietMsOf(pod, now),
        podStartedAt: timeOf(status?.startTime),
        probeFailures: probeFailures.filter(({ container }) => container === each.name),
      };
    });
  return [
    ...of("init container", status?.initContainerStatuses, spec?.initContainers),
    ...of("container", status?.containerStatuses, spec?.containers),
  ];
}

/** The API server stamps each write of a status, so this holds whatever the node's clock says. */
export function quietMsOf({ metadata }: Pod, now: number): number {
  const writes = metadata.managedFields?.filter(({ subresource }) => subresource === "status") ?? [];
  return writes.length > 0 ? Math.max(0, now - Math.max(...writes.map(({ time }) => timeOf(time))) - SKEW_MS) : 0;
}

export function lastChangeOf({ metadata, status }: Pod): number {
  return timeOf(conditionOf(status, "Ready")?.lastTransitionTime ?? metadata.creationTimestamp);
}

export function isReady(pod: Pod): boolean {
  return conditionOf(pod.status, "Ready")?.status === "True";
}

/** A volume that cannot be mounted shows only in Events, and so does a probe that fails. */
export function needsEvents(pod: Pod, now: number): boolean {
  const containers = containersOf(pod, now);
  const isUncreated = ({ status }: Container): boolean =>
    /^(ContainerCreating|PodInitializing)$/.test(status.state?.waiting?.reason ?? "");
  const mayFailProbe = (container: Container): boolean => {
    const { status, spec, quietMs } = container;
    if (status.state?.running && !status.ready && (spec?.readinessProbe ?? spec?.startupProbe)) return true;
    const hasEnded = status.ready
      ? probationMsOf(container) > quietMs
      : status.restartCount > 0 || !!status.state?.terminated;
    return hasEnded && !!(spec?.livenessProbe ?? spec?.startupProbe);
  };
  return (
    (pod.status?.phase === "Pending" && !!pod.spec?.nodeName && containers.every(isUncreated)) ||
    containers.some(mayFailProbe)
  );
}

function byEvent(name: string, { lastEvent }: Pod): CheckResult | undefined {
  if (lastEvent?.type !== "Warning" || !lastEvent.reason) return undefined;
  const { reason, message = "" } = lastEvent;
  // A CSI driver that is "not found in the list" is only starting, as on every new node.
  if (reason === "FailedMount" && /not found(?! in the list)|non-existent/.test(message))
    return failing(reason, `${name}: ${message}`);
  // Each try at a sandbox has a new id.
  return starting(reason, `${name}: ${message.replace(/ ?"?[0-9a-f]{64}"?/g, "")}`);
}

function whyFailed({ status }: Pod): string {
  if (status?.reason) return [status.reason, status.message].filter(Boolean).join(": ");
  const all = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  const ended = all.find(({ state }) => state?.terminated?.exitCode);
  return ended
    ? `container ${ended.name} ended with exit code ${ended.state?.terminated?.exitCode}`
    : "no reason given";
}

export function restartsOf({ status }: Pod): number {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])].reduce(
    (sum, { restartCount }) => sum + restartCount,
    0,
  );
}

/** The Ready condition of a pod that has never been ready dates from before its containers started. */
export function hasNeverServed(pod: Pod): boolean {
  const starts = (pod.status?.containerStatuses ?? []).flatMap(({ state }) =>
    state?.running ? timeOf(state.running.startedAt) : [],
  );
  return restartsOf(pod) === 0 && !isReady(pod) && (starts.length === 0 || lastChangeOf(pod) <= Math.max(...starts));
}
