// The health of one container. Its words stay the same while the kubelet goes round its own reasons.
import type { V1Container, V1ContainerStateTerminated, V1ContainerStatus } from "@kubernetes/client-node";
import type { ProbeFailure } from "./events.ts";
import { type CheckResult, current, failing, type Probation, STARTING, starting, timeOf } from "./result.ts";

const PULL_ERRORS = ["ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", "SignatureValidationFailed"];
const CONFIGURATION_ERRORS = [
  "CreateContainerConfigError",
  "CreateContainerError",
  "InvalidImageName",
  "ErrImageNeverPull",
  "ImageInspectError",
];

/** A container that has ended this often, each time soon after its start, is in a loop. */
const LOOP_RESTARTS = 2;
/** The kubelet too forgets a crash after a run of this length. */
const SHORT_RUN_MS = 10 * 60_000;
/** With no readiness probe, a container is ready each time that it starts. */
export const SETTLING_MS = 10_000;

export interface Container {
  /** As in "pod a/b: container c". */
  name: string;
  status: V1ContainerStatus;
  spec?: V1Container;
  /** Whether it is meant to keep running, so that even exit code 0 is a crash. */
  isService: boolean;
  /** How long its pod's status is known to have stood still. */
  quietMs: number;
  /** By its node's clock. */
  podStartedAt: number;
  probeFailures: readonly ProbeFailure[];
}

export function checkContainer(container: Container): CheckResult {
  const { name, status } = container;
  const { reason = "", message } = status.state?.waiting ?? {};
  if (PULL_ERRORS.includes(reason)) return failing("ImagePullBackOff", `${name} cannot pull image ${status.image}`);
  if (CONFIGURATION_ERRORS.includes(reason)) return failing(reason, `${name}: ${message ?? reason}`);

  const exit = status.state?.terminated ?? status.lastState?.terminated;
  if (reason === "RunContainerError" || (!status.state?.running && isStartError(exit)))
    return failing("RunContainerError", `${name} cannot start: ${startErrorOf(exit?.message ?? message)}`);
  if (reason === "CrashLoopBackOff") return crashOf(container, exit, true);
  if (status.state?.running) return whileRunning(container);
  return exit ? afterExit(container, exit) : current();
}

function afterExit(container: Container, exit: V1ContainerStateTerminated): CheckResult {
  const hasRestarted = container.status.restartCount > 0;
  const hasCrashed = container.isService || (exit.exitCode !== 0 && hasRestarted);
  return hasCrashed ? crashOf(container, exit, hasRestarted && isShort(exit)) : current();
}

/** How long it must stay up, where it has restarted after a short run. */
export function probationMsOf({ status, podStartedAt }: Container): number {
  const { restartCount, lastState, state } = status;
  // The kubelet at times forgets the last run. The runs then took no longer, on average, than this.
  const meanMs = (timeOf(state?.running?.startedAt) - podStartedAt) / restartCount;
  const runMs = lastState?.terminated ? runMsOf(lastState.terminated) : Math.max(0, Math.round(meanMs));
  return restartCount > 0 && runMs <= SHORT_RUN_MS ? 2 * runMs + SETTLING_MS : 0;
}

function whileRunning(container: Container): CheckResult {
  const { name, status, spec, isService, quietMs } = container;
  const ms = probationMsOf(container);
  const crash = ms > quietMs && crashOf(container, status.lastState?.terminated, status.restartCount >= LOOP_RESTARTS);
  if (!status.ready) return crash || (isService ? unready(container) : current());
  const [state, reason, message] = crash
    ? [crash.state, crash.reason, crash.message]
    : ["starting", STARTING, `${name} has no readiness probe, and must stay up for ${SETTLING_MS / 1000} s`];
  const mustSettle = isService && !!spec && !spec.readinessProbe && quietMs < SETTLING_MS;
  if (!crash && !mustSettle) return current();
  const probation: Probation = {
    of: `${name} ${status.restartCount}`,
    ms: crash ? ms : SETTLING_MS,
    reason,
    message,
    isLoop: state === "failing" || undefined,
    isVague: (crash && !status.lastState?.terminated) || undefined,
    restartedAt: crash ? timeOf(status.state?.running?.startedAt) : undefined,
  };
  return { ...current(), probation };
}

function unready({ name, spec, status, probeFailures }: Container): CheckResult {
  const probe = spec?.startupProbe && !status.started ? "startup" : "readiness";
  const failure = probeFailures.find((each) => each.probe === probe);
  if (failure) return starting("ProbeFailing", `${name} fails its ${probe} probe: ${failure.detail}`);
  return spec?.[`${probe}Probe`] ? starting(STARTING, `${name} has not passed its ${probe} probe`) : current();
}

function crashOf(
  { name, probeFailures }: Container,
  exit: V1ContainerStateTerminated | undefined,
  isLoop: boolean,
): CheckResult {
  const isOutOfMemory = exit?.reason === "OOMKilled";
  const killer = isOutOfMemory ? undefined : probeFailures.find(({ hasKilled }) => hasKilled);
  const how = isOutOfMemory ? "out of memory" : `exit code ${exit?.exitCode ?? "unknown"}`;
  const byProbe = killer && `killed by its ${killer.probe} probe: ${killer.detail}`;
  return isLoop
    ? failing("CrashLoopBackOff", `${name} ${byProbe ? `keeps being ${byProbe}` : `keeps crashing (${how})`}`)
    : starting("Restarted", `${name} ${byProbe ? `was ${byProbe}` : `has crashed once (${how})`}`);
}

/** Both times are the node's, so the length is right even where its clock is not. */
function runMsOf({ startedAt, finishedAt }: V1ContainerStateTerminated): number {
  return timeOf(startedAt) > 0 ? Math.max(0, timeOf(finishedAt) - timeOf(startedAt)) : 0;
}

function isShort(exit: V1ContainerStateTerminated): boolean {
  return runMsOf(exit) <= SHORT_RUN_MS;
}

function isStartError(exit: V1ContainerStateTerminated | undefined): boolean {
  return exit?.reason === "StartError" || exit?.reason === "ContainerCannotRun";
}

/** The runtime's own words come after those of each layer above it. */
function startErrorOf(message = "the runtime gives no reason"): string {
  return message
    .replace(/^.*(unable to start container process|error during container init): /s, "")
    .replace(/: unknown$/, "");
}
