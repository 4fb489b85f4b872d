// The health of one pod.
import type { CoreV1Event, V1ContainerStatus, V1Pod } from "@kubernetes/client-node";
import { conditionOf, fullName } from "../../api/object.ts";
import { type CheckResult, current, failing, type Live, STARTING, starting, timeOf, worst } from "./result.ts";

/** A pod, with its newest Event where only that can say why it is stuck. */
export type Pod = Live<V1Pod> & { lastEvent?: Pick<CoreV1Event, "type" | "reason" | "message"> };

const PULL_ERRORS = ["ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", "SignatureValidationFailed"];
const CONFIGURATION_ERRORS = [
  "CreateContainerConfigError",
  "CreateContainerError",
  "RunContainerError",
  "InvalidImageName",
  "ErrImageNeverPull",
  "ImageInspectError",
];

/** A container that has crashed this often, each time soon after its start, is in a loop. */
const LOOP_RESTARTS = 2;
const SHORT_RUN_MS = 10 * 60_000;
/** With no readiness probe, a looping container is ready each time it starts. It must stay up this long. */
const PROVEN_AFTER_MS = 10_000;

export function checkPod(pod: Pod, now: number): CheckResult {
  const name = `pod ${fullName(pod.metadata)}`;
  const { status } = pod;
  if (pod.metadata.deletionTimestamp) return starting(STARTING, `${name} is shutting down`);
  if (status?.phase === "Succeeded") return current();
  if (status?.phase === "Failed") return failing("PodFailed", `${name} failed: ${whyFailed(pod)}`);

  const scheduled = conditionOf(status, "PodScheduled");
  if (scheduled?.status === "False" && scheduled.reason === "Unschedulable") {
    return failing("Unschedulable", `${name} cannot be scheduled: ${scheduled.message}`);
  }
  const containers = worst([
    ...(status?.initContainerStatuses ?? []).map((each) => checkContainer(`${name}: init container`, each, now)),
    ...(status?.containerStatuses ?? []).map((each) => checkContainer(`${name}: container`, each, now)),
  ]);
  if (containers.state !== "current") return containers;
  if (isReady(pod)) return current();
  return byEvent(name, pod) ?? starting(STARTING, `${name} is not ready yet`);
}

export function lastChangeOf({ metadata, status }: Pod): number {
  return timeOf(conditionOf(status, "Ready")?.lastTransitionTime ?? metadata.creationTimestamp);
}

export function isReady(pod: Pod): boolean {
  return conditionOf(pod.status, "Ready")?.status === "True";
}

/** A volume that cannot be mounted shows only in Events: the pod just stays in ContainerCreating. */
export function needsEvents(pod: Pod): boolean {
  const all = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])];
  const uncreated = ({ state }: V1ContainerStatus): boolean =>
    /^(ContainerCreating|PodInitializing)$/.test(state?.waiting?.reason ?? "");
  return pod.status?.phase === "Pending" && !!pod.spec?.nodeName && all.every(uncreated);
}

function byEvent(name: string, { lastEvent }: Pod): CheckResult | undefined {
  if (lastEvent?.type !== "Warning" || !lastEvent.reason) return undefined;
  const { reason, message = "" } = lastEvent;
  if (reason === "FailedMount" && /not found|non-existent/.test(message)) return failing(reason, `${name}: ${message}`);
  // Each try at a sandbox has a new id.
  return starting(reason, `${name}: ${message.replace(/ ?"?[0-9a-f]{64}"?/g, "")}`);
}

function checkContainer(subject: string, container: V1ContainerStatus, now: number): CheckResult {
  const name = `${subject} ${container.name}`;
  const { reason = "", message } = container.state?.waiting ?? {};
  // The kubelet alternates between these reasons, and the status must not follow it.
  if (PULL_ERRORS.includes(reason)) return failing("ImagePullBackOff", `${name} cannot pull image ${container.image}`);
  if (CONFIGURATION_ERRORS.includes(reason)) return failing(reason, `${name}: ${message ?? reason}`);
  if (reason !== "CrashLoopBackOff" && !isLooping(container, now)) return current();
  const exit = container.state?.terminated ?? container.lastState?.terminated;
  const how = exit?.reason === "OOMKilled" ? "out of memory" : `exit code ${exit?.exitCode ?? "unknown"}`;
  return failing("CrashLoopBackOff", `${name} keeps crashing (${how})`);
}

/** The parts of a crash loop in which the kubelet does not call it one: just started, and just ended. */
function isLooping({ restartCount, state, lastState, ready }: V1ContainerStatus, now: number): boolean {
  const last = lastState?.terminated;
  if (restartCount < LOOP_RESTARTS || !last) return false;
  if (timeOf(last.finishedAt) - timeOf(last.startedAt) > SHORT_RUN_MS) return false;
  if (state?.terminated) return !ready && state.terminated.exitCode !== 0;
  return !!state?.running && now - timeOf(state.running.startedAt) < PROVEN_AFTER_MS;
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
