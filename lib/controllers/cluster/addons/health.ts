// Turns what Flux and the target show into an addon's phase, with a memory of earlier reconciles.

import type { Health } from "../../../api/addon.ts";
import { durationMs } from "../../../api/fields.ts";
import { available, phaseStatusOf, progressing, suspended, unhealthy, waiting } from "../../../api/phases.ts";
import type { PhaseStatus } from "../../../api/status.ts";
import { statusMessage } from "../../../engine/contract/status.ts";
import { isUnderWay, type Trouble } from "../../../flux/release-state.ts";
import type { CheckOptions } from "../../../target/health/checker.ts";
import type { LargeReads } from "../../../target/health/large-reads.ts";
import type { HealthReport } from "../../../target/health/release.ts";
import { STARTING } from "../../../target/health/result.ts";
import type { RunningAddon } from "../snapshot.ts";
import { probationEnd, withProbation } from "./probation.ts";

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

/** What the checks of all of a cluster's addons share. */
export interface HealthContext {
  now: number;
  isProving: boolean;
  largeReads: LargeReads;
}

/** While a cluster proves a revision every pod is read, since a restart shows in no workload's counts. */
export function checkOptionsFor(
  health: Health | undefined,
  digest: string,
  { now, isProving, largeReads }: HealthContext,
): CheckOptions {
  const before = health?.digest === digest ? health : undefined;
  const wasAvailable = before?.phase === "Available";
  return {
    now,
    allowsScaling: wasAvailable,
    trustsCounts: wasAvailable && !isProving,
    failedJobs: before?.failedJobs,
    largeReads,
  };
}

/**
 * How the running release is doing. What was known of an earlier spec does not count. `overrule` may put another phase
 * in place of the one that Flux and the target show.
 */
export function addonHealthOf(
  given: RunningAddon,
  previous: Health | undefined,
  now: number,
  overrule?: (found: PhaseStatus) => PhaseStatus | undefined,
): Health {
  const before = previous?.digest === given.digest ? previous : undefined;
  const { observed, probation } = withProbation(asReleased(given, before), before, now);
  const { progress, scaling, ...found } = check(observed, before, now);
  const phaseStatus = overrule?.(found) ?? found;
  const pods = observed.targetState.healthReport;
  const isAvailable = phaseStatus.phase === "Available";
  // A pod between two crashes is not failing at that moment, so only progress ends the count.
  const isFailing = pods?.state === "failing" && !pods.isIndirect;
  const isStanding = progress ? progress.at === before?.progress?.at : isFailing;
  const stillFailing = isStanding ? before?.failingSince : undefined;
  return {
    ...phaseStatus,
    message: statusMessage(phaseStatus.message),
    digest: observed.digest,
    wasAvailable: isAvailable || (before?.wasAvailable ?? false),
    progress,
    failingSince: stillFailing ?? (isFailing ? new Date(now).toISOString() : undefined),
    restarts: pods?.restarts ?? before?.restarts,
    scaling,
    probation: isAvailable ? undefined : probation,
    failedJobs: pods
      ? pods.failedJobs?.map((job) => ({ ...job, message: statusMessage(job.message) }))
      : before?.failedJobs,
  };
}

/** A new setting of Helm's actions sends Flux on a pass, which changes nothing that is Available. */
function asReleased(observed: RunningAddon, before: Health | undefined): RunningAddon {
  const { state, isRunningAction } = observed;
  const isIdlePass = isUnderWay(state) && isRunningAction === false;
  return isIdlePass && before?.phase === "Available" ? { ...observed, state: { is: "applied" } } : observed;
}

/** When its phase changes if nothing moves: it has lasted long enough, or it has timed out. */
export function deadlineOf({ phase, progress, probation }: Health, timeout: string, now: number): number | undefined {
  if (probation?.of && probationEnd(probation) > now) return probationEnd(probation);
  return phase === "Progressing" && progress ? Date.parse(progress.at) + durationMs(timeout) : undefined;
}

type PhaseWithProgress = PhaseStatus & Pick<Health, "progress" | "scaling">;

function check(observed: RunningAddon, before: Health | undefined, now: number): PhaseWithProgress {
  const { state, targetState } = observed;
  const kind = observed.isKustomization ? "Kustomization" : "HelmRelease";
  if (state.is === "deleting") {
    return {
      phase: "Removing",
      reason: "ReleaseDeleted",
      message: `its ${kind} was deleted, and Flux is uninstalling it`,
    };
  }
  const pods = targetState.healthReport?.blind ? undefined : targetState.healthReport;
  if (state.is === "suspended") {
    return pods?.state === "failing"
      ? unhealthy(pods.reason, pods.message)
      : suspended(`its ${kind} is suspended: \`flux resume ${kind.toLowerCase()}\` lets it go on`);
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
  // Pods that are up, and only have to stay up, are in time.
  if (isApplied && pods?.probation && !isFailing) return { ...progressing(reason, message), progress };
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
