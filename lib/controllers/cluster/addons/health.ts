// Turns what Flux and the target show into an addon's phase, with a memory of earlier reconciles.

import type { Health } from "../../../api/addon.ts";
import { durationMs } from "../../../api/fields.ts";
import { available, phaseStatusOf, progressing, suspended, unhealthy, waiting } from "../../../api/phases.ts";
import type { PhaseStatus } from "../../../api/status.ts";
import { statusMessage } from "../../../engine/contract/status.ts";
import type { Trouble } from "../../../flux/release-state.ts";
import type { CheckOptions } from "../../../target/health/checker.ts";
import type { HealthReport } from "../../../target/health/release.ts";
import { STARTING } from "../../../target/health/result.ts";
import type { RunningAddon } from "../snapshot.ts";

export const APPLYING: Trouble = { reason: "Applying", message: "Flux is applying the release" };

/** The health of a release that has just been written. */
export function freshHealth(digest: string, now: number): Health {
  return {
    ...progressing(APPLYING.reason, APPLYING.message),
    digest,
    wasAvailable: false,
    progress: { ready: 0, at: new Date(now).toISOString() },
  };
}

/** During a rollout every pod is read, since a restart shows in no workload's counts. */
export function checkOptionsFor(
  health: Health | undefined,
  digest: string,
  { now, isInRollout }: { now: number; isInRollout: boolean },
): CheckOptions {
  const wasAvailable = health?.digest === digest && health.phase === "Available";
  return { now, allowsScaling: wasAvailable, trustsCounts: wasAvailable && !isInRollout };
}

/** How the running release is doing. What was known of an earlier spec does not count. */
export function addonHealthOf(observed: RunningAddon, previous: Health | undefined, now: number): Health {
  const before = previous?.digest === observed.digest ? previous : undefined;
  const { progress, scaling, ...phaseStatus } = check(observed, before, now);
  const pods = observed.targetState.healthReport;
  const isAvailable = phaseStatus.phase === "Available";
  // A pod between two crashes is not failing at that moment, so only progress ends the count.
  const isStanding = progress ? progress.at === before?.progress?.at : pods?.state === "failing";
  const stillFailing = isStanding ? before?.failingSince : undefined;
  return {
    ...phaseStatus,
    message: statusMessage(phaseStatus.message),
    digest: observed.digest,
    wasAvailable: isAvailable || (before?.wasAvailable ?? false),
    progress,
    failingSince: stillFailing ?? (pods?.state === "failing" ? new Date(now).toISOString() : undefined),
    restarts: pods?.restarts ?? before?.restarts,
    scaling,
  };
}

/** When it turns Unhealthy unless something moves. */
export function deadlineOf({ phase, progress }: Health, timeout: string): number | undefined {
  return phase === "Progressing" && progress ? Date.parse(progress.at) + durationMs(timeout) : undefined;
}

type PhaseWithProgress = PhaseStatus & Pick<Health, "progress" | "scaling">;

function check(observed: RunningAddon, before: Health | undefined, now: number): PhaseWithProgress {
  const { state, targetState } = observed;
  if (state.is === "deleting") {
    return {
      phase: "Removing",
      reason: "ReleaseDeleted",
      message: "its HelmRelease was deleted, and Flux is uninstalling it",
    };
  }
  const pods = targetState.healthReport?.blind ? undefined : targetState.healthReport;
  if (state.is === "suspended") {
    return pods?.state === "failing"
      ? unhealthy(pods.reason, pods.message)
      : suspended("its HelmRelease is suspended: `flux resume helmrelease` lets it go on");
  }
  // Flux's status replaces a check of the pods only if Flux waited for them and can still reach the cluster.
  const fluxLostTouch = state.is === "applied" && state.trouble && targetState.accessError;
  if (!pods && (!observed.fluxWaits || fluxLostTouch)) return { ...blindness(targetState), progress: before?.progress };
  if (state.is === "failed") return failure(state.trouble, pods);
  if (state.is !== "applied" || (pods && pods.state !== "current")) return unsettled(observed, pods, before, now);
  return pods ? upOrScaling(observed, pods, before, now) : available("Flux reports it ready");
}

/** Scaling is not breakage, until one and the same pod has been awaited for the whole timeout. */
function upOrScaling(
  observed: RunningAddon,
  pods: HealthReport,
  before: Health | undefined,
  now: number,
): PhaseWithProgress {
  if (!pods.scaling) return available("all that it installed is ready");
  const { of, ...trouble } = pods.scaling;
  const scaling = before?.scaling?.of === of ? before.scaling : { of, since: new Date(now).toISOString() };
  if (now - Date.parse(scaling.since) < durationMs(observed.timeout))
    return { ...available(`it serves, and is scaling: ${trouble.message}`), scaling };
  return {
    ...timedOut(observed, trouble),
    progress: { ready: pods.ready + 1, at: scaling.since },
  };
}

function blindness({ accessError, healthReport }: RunningAddon["targetState"]): PhaseStatus {
  return (
    accessError ??
    waiting(
      "WorkloadsUnchecked",
      `Tender may not read ${healthReport?.unchecked.join(", ")} on the cluster: allow it, or set readiness: Flux`,
    )
  );
}

/** Flux says that it timed out. The pod says why. */
function failure({ reason, message }: Trouble, pods: HealthReport | undefined): PhaseStatus {
  return unhealthy(
    reason,
    pods && pods.state !== "current" && pods.reason !== "ObjectMissing" ? `${pods.message}; ${message}` : message,
  );
}

function unsettled(
  observed: RunningAddon,
  pods: HealthReport | undefined,
  before: Health | undefined,
  now: number,
): PhaseWithProgress {
  const isApplied = observed.state.is === "applied";
  const ready = (isApplied ? 1 : 0) + (isApplied || observed.fluxWaits ? (pods?.ready ?? 0) : 0);
  const standing = before?.progress && ready <= before.progress.ready ? before.progress : undefined;
  const progress = standing ?? { ready, at: new Date(now).toISOString() };
  const { reason, message } = causeOf(observed, pods);
  const isFailing = pods?.state === "failing";

  if (isFailing && before?.wasAvailable) return { ...unhealthy(reason, message), progress };
  if (now - Date.parse(progress.at) >= durationMs(observed.timeout))
    return { ...timedOut(observed, { reason, message }), progress };
  // Only progress ends Unhealthy. A pod between two crashes, or Flux between two retries, is not progress.
  if (before?.phase === "Unhealthy" && (standing || !isApplied)) return { ...phaseStatusOf(before), progress };
  return { ...progressing(reason, message), progress };
}

function timedOut({ unseen, timeout }: RunningAddon, { reason, message }: Trouble): PhaseStatus {
  if (unseen)
    return unhealthy("FluxSilent", `Flux has not taken the release up in ${timeout}: \`tender explain\` says why`);
  return unhealthy(reason === STARTING ? "Timeout" : reason, `${message} (no progress for ${timeout})`);
}

function causeOf({ state, fluxWaits }: RunningAddon, pods: HealthReport | undefined): Trouble {
  if (state.is === "pending" && state.trouble) return state.trouble;
  if (!pods || pods.state === "current") return APPLYING;
  // Before a quick apply is reported, pods that merely start are no news.
  return state.is === "applied" || fluxWaits || pods.reason !== STARTING ? pods : APPLYING;
}
