import type { Health } from "../../../api/addon.ts";
import { durationMs } from "../../../api/fields.ts";
import { available, findingOf, progressing, suspended, unhealthy, waiting } from "../../../api/phases.ts";
import type { Finding } from "../../../api/status.ts";
import { tidy } from "../../../engine/contract/status.ts";
import type { Trouble } from "../../../flux/release-state.ts";
import type { Inspection } from "../../../target/health/release.ts";
import { STARTING } from "../../../target/health/result.ts";
import type { Running } from "../snapshot.ts";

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

/** How the running release is doing. What was known of an earlier spec does not count. */
export function judgeRelease(live: Running, previous: Health | undefined, now: number): Health {
  const before = previous?.digest === live.digest ? previous : undefined;
  const { progress, ...finding } = judge(live, before, now);
  const wasAvailable = finding.phase === "Available" || (before?.wasAvailable ?? false);
  return { ...finding, message: tidy(finding.message), digest: live.digest, wasAvailable, progress };
}

/** When it turns Unhealthy unless something moves. */
export function deadlineOf({ phase, progress }: Health, timeout: string): number | undefined {
  return phase === "Progressing" && progress ? Date.parse(progress.at) + durationMs(timeout) : undefined;
}

type Judgement = Finding & Pick<Health, "progress">;

function judge(live: Running, before: Health | undefined, now: number): Judgement {
  const { state, look } = live;
  if (state.is === "deleting") {
    return {
      phase: "Removing",
      reason: "ReleaseDeleted",
      message: "its HelmRelease was deleted, and Flux is uninstalling it",
    };
  }
  const pods = look.inspection?.blind ? undefined : look.inspection;
  if (state.is === "suspended") {
    return pods?.state === "failing"
      ? unhealthy(pods.reason, pods.message)
      : suspended("its HelmRelease is suspended: `flux resume helmrelease` lets it go on");
  }
  // Flux's word stands in for the pods' only where Flux waited for them, and still reaches them.
  const fluxLostTouch = state.is === "applied" && state.trouble && look.obstacle;
  if (!pods && (!live.fluxWaits || fluxLostTouch)) return { ...blindness(look), progress: before?.progress };
  if (state.is === "failed") return failure(state.trouble, pods);
  if (state.is === "applied" && (!pods || pods.state === "current"))
    return available(pods ? "all that it installed is ready" : "Flux reports it ready");
  return unsettled(live, pods, before, now);
}

function blindness({ obstacle, inspection }: Running["look"]): Finding {
  return (
    obstacle ??
    waiting(
      "WorkloadsUnchecked",
      `Tender may not read ${inspection?.unchecked.join(", ")} on the cluster: allow it, or set readiness: Flux`,
    )
  );
}

/** Flux says that it timed out. The pod says why. */
function failure({ reason, message }: Trouble, pods: Inspection | undefined): Finding {
  return unhealthy(
    reason,
    pods && pods.state !== "current" && pods.reason !== "ObjectMissing" ? `${pods.message}; ${message}` : message,
  );
}

function unsettled(live: Running, pods: Inspection | undefined, before: Health | undefined, now: number): Judgement {
  const isApplied = live.state.is === "applied";
  const ready = (isApplied ? 1 : 0) + (isApplied || live.fluxWaits ? (pods?.ready ?? 0) : 0);
  const standing = before?.progress && ready <= before.progress.ready ? before.progress : undefined;
  const progress = standing ?? { ready, at: new Date(now).toISOString() };
  const { reason, message } = causeOf(live, pods);
  const isFailing = pods?.state === "failing";

  if (isFailing && before?.wasAvailable) return { ...unhealthy(reason, message), progress };
  if (now - Date.parse(progress.at) >= durationMs(live.timeout))
    return { ...timedOut(live, { reason, message }), progress };
  // It takes progress, not a pod between two crashes or Flux between two tries, to end Unhealthy.
  if (before?.phase === "Unhealthy" && (standing || !isApplied)) return { ...findingOf(before), progress };
  return { ...progressing(reason, message), progress };
}

function timedOut({ unseen, timeout }: Running, { reason, message }: Trouble): Finding {
  if (unseen)
    return unhealthy("FluxSilent", `Flux has not taken the release up in ${timeout}: \`tender explain\` says why`);
  return unhealthy(reason === STARTING ? "Timeout" : reason, `${message} (no progress for ${timeout})`);
}

function causeOf({ state, fluxWaits }: Running, pods: Inspection | undefined): Trouble {
  if (state.is === "pending" && state.trouble) return state.trouble;
  if (!pods || pods.state === "current") return APPLYING;
  // Before a quick apply is reported, pods that merely start are no news.
  return state.is === "applied" || fluxWaits || pods.reason !== STARTING ? pods : APPLYING;
}
