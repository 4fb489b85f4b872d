// Pods that look ready may have to stay up before that counts. This times them, by Tender's own clock.
import type { Health } from "../../../api/addon.ts";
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
  const earlier = before?.probation;
  // The longest failed run is remembered while a pod is down.
  if (pods?.state !== "current" || observed.state.is !== "applied")
    return { observed, probation: earlier && { ...earlier, of: undefined } };
  if (!pods.probation) return { observed };

  const { of, ms, reason, message, restartedAt, isLoop } = pods.probation;
  const hasCrashed = restartedAt !== undefined;
  const hasCrashedAnew = hasCrashed && (pods.restarts ?? 0) > (before?.restarts ?? Number.POSITIVE_INFINITY);
  if (before?.phase === "Available" && !hasCrashedAnew) return { observed };

  const probation = {
    of,
    since: earlier?.of === of ? earlier.since : new Date(now).toISOString(),
    seconds: Math.max(Math.ceil(ms / 1000), hasCrashed ? (earlier?.seconds ?? 0) : 0),
  };
  if (now >= probationEnd(probation)) return { observed, probation };
  const healthReport = {
    ...pods,
    state: isLoop ? "failing" : "starting",
    reason,
    message,
    scaling: undefined,
  } as const;
  return { observed: { ...observed, targetState: { healthReport } }, probation };
}
