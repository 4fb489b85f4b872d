// Pods that look ready may have to stay up before that counts. This times them, by Tender's own clock.
import type { Health } from "../../../api/addon.ts";
import { statusMessage } from "../../../engine/contract/status.ts";
import type { Probation } from "../../../target/health/result.ts";
import type { RunningAddon } from "../snapshot.ts";

type Timer = NonNullable<Health["probation"]>;

export function probationEnd({ since, seconds }: Timer): number {
  return Date.parse(since) + seconds * 1000;
}

/** The addon as it counts now, and the timer to keep until it is Available. */
export function withProbation(
  observed: RunningAddon,
  before: Health | undefined,
  now: number,
): { observed: RunningAddon; probation?: Timer } {
  const pods = observed.targetState.healthReport;
  if (pods?.state !== "current" || observed.state.is !== "applied") {
    // The longest failed run, and how it ended, are remembered while a pod is down.
    const crash = pods?.state === "failing" ? { message: statusMessage(pods.message) } : {};
    return { observed, probation: before?.probation && { ...before.probation, ...crash, of: undefined } };
  }
  if (!pods.probation) return { observed };
  const { reason, restartedAt, isLoop } = pods.probation;
  const hasRestartedAnew =
    restartedAt !== undefined && (pods.restarts ?? 0) > (before?.restarts ?? Number.POSITIVE_INFINITY);
  if (before?.phase === "Available" && !hasRestartedAnew) return { observed };

  const probation = timerFor(pods.probation, before, now);
  if (now >= probationEnd(probation)) return { observed, probation };
  const state = isLoop ? "failing" : "starting";
  const healthReport = { ...pods, state, reason, message: probation.message, scaling: undefined } as const;
  return { observed: { ...observed, targetState: { healthReport } }, probation };
}

function timerFor(
  { of, ms, reason, message, restartedAt, isVague }: Probation,
  before: Health | undefined,
  now: number,
): Timer {
  const earlier = before?.probation;
  return {
    of,
    since: earlier?.of === of ? earlier.since : new Date(now).toISOString(),
    seconds: Math.max(Math.ceil(ms / 1000), restartedAt === undefined ? 0 : (earlier?.seconds ?? 0)),
    message: isVague && earlier && before.reason === reason ? earlier.message : statusMessage(message),
  };
}
