// Names the one cause of a release's state, from the evidence alone.

import { hookProgressOf, vouchCommand } from "../../../api/install-hooks.ts";
import { conditionOf } from "../../../api/object.ts";
import { timestamp } from "../../../engine/contract/status.ts";
import { ERROR_PATTERNS } from "../../../flux/error-patterns.ts";
import { helmsWords } from "../../../flux/helm-errors.ts";
import { fluxWaitsForPods, hasStaleFailure, isUnseen, runningAction } from "../../../flux/release-state.ts";
import { FLUX_FINALIZER, SHARD_LABEL } from "../../../flux/types.ts";
import { timeOf } from "../../../target/health/result.ts";
import { someOf } from "../../../util/strings.ts";
import { type Evidence, lastFailure, unmetPrerequisite } from "../evidence/evidence.ts";
import {
  argsOf,
  currentCondition,
  isOwn,
  isReadyForFlux,
  maxWaitMs,
  type TrimmedRelease,
  timeoutMs,
} from "../release.ts";
import { code, editOf, forceAdvice, hookLogAdvice } from "./advice.ts";
import type { Diagnosis } from "./causes.ts";
import { shardOf } from "./flux-workers.ts";
import { diagnoseFailure } from "./helm-failure.ts";
import { byPods } from "./pods.ts";
import { diagnosePrerequisite } from "./prerequisite.ts";
import { sourceBehind } from "./source-failure.ts";

/** Flux comes to a new spec within moments, unless it is busy or has missed it. */
export const NOTICED_WITHIN_MS = 60_000;

/** One named cause for a release. The order is that of Flux's own pass. */
export function diagnose(evidence: Evidence, now: number): Diagnosis {
  const { release } = evidence;
  if (!release.status && !release.metadata.generation) return noStatus(release);
  if (release.metadata.deletionTimestamp) return deletion(release);
  if (release.spec.suspend) return suspension(release);
  if (evidence.sharedWith) return sharing(release, evidence.sharedWith);
  if (isUnseen(release)) return unseen(evidence, now);

  const unmet = unmetPrerequisite(release);
  if (unmet) return diagnosePrerequisite(evidence, unmet);
  if (isReadyForFlux(release)) return ready(evidence);

  if (hasStaleFailure(release)) return staleFailure(release);

  const running = runningAction(release) ?? claimedAction(release);
  if (running && now - running.since >= maxWaitMs(release)) return overdue(evidence, running.action);
  const failure = lastFailure(release);
  if (failure !== undefined) return diagnoseFailure(evidence, failure, now);
  return drift(release) ?? underWay(evidence);
}

/** When the present trouble began, as nearly as the release tells. */
export function stuckSince(release: TrimmedRelease): number {
  const { metadata, status } = release;
  const telling =
    (unmetPrerequisite(release) ? undefined : currentCondition(release, "Released", "False")) ??
    conditionOf(status, "Ready");
  const changed = timeOf(telling?.lastTransitionTime ?? metadata.creationTimestamp);
  return isUnseen(release) && metadata.generation !== 1 ? (release.touchedAt ?? changed) : changed;
}

function noStatus(release: TrimmedRelease): Diagnosis {
  return {
    cause: "NoStatus",
    summary: "It has no status, as a release that comes from Git and not from a cluster has none.",
    advice: `Explain what the cluster has instead: \`tender explain ${release.metadata.name} -n ${release.metadata.namespace}\`.`,
  };
}

/** A lost write can leave Ready telling of an action that has long ended. */
function claimedAction(release: TrimmedRelease): { action: string; since: number } | undefined {
  const ready = currentCondition(release, "Ready", "Unknown");
  const action = ERROR_PATTERNS.running.exec(ready?.message ?? "")?.[1];
  return action ? { action, since: timeOf(ready?.lastTransitionTime) } : undefined;
}

function deletion(release: TrimmedRelease): Diagnosis {
  const { metadata, status } = release;
  const since = timeOf(metadata.deletionTimestamp);
  const record = status?.history?.[0];
  const left = record
    ? `Helm release ${record.namespace}/${record.name} and all its objects stay on the target`
    : "nothing is uninstalled";
  const advice = `To give up the uninstall, run \`flux suspend ${argsOf(release)}\`: Flux then drops its finalizer, and ${left}.`;
  const failed = conditionOf(status, "Ready");
  if (failed?.reason === "UninstallFailed") {
    return {
      cause: "DeletionHangs",
      summary: `It is being deleted, and the uninstall fails: ${helmsWords(failed.message ?? "")}`,
      advice: `A failing delete hook is the usual cause. ${hookLogAdvice(release, failed.message ?? "")} ${advice}`,
      since,
    };
  }
  return {
    cause: "Deleting",
    summary: `It is being deleted, and waits for ${metadata.finalizers?.join(", ") ?? "its finalizers"}.`,
    advice,
    since,
  };
}

function suspension(release: TrimmedRelease): Diagnosis {
  const { by, since } = release.suspension ?? {};
  const looksReady =
    conditionOf(release.status, "Ready")?.status === "True" ? " It says Ready, but Flux applies no change to it." : "";
  return {
    cause: "Suspended",
    summary: `It is suspended${since ? ` since ${timestamp(since)}` : ""}${by ? `, by field manager ${by}` : ""}.${looksReady}`,
    advice: `If that is no longer meant, run \`flux resume ${argsOf(release)}\`.`,
  };
}

function sharing(release: TrimmedRelease, other: string): Diagnosis {
  return {
    cause: "SharedRelease",
    summary: `It conflicts with HelmRelease ${other}: both manage one Helm release, and each upgrades over the other.`,
    advice: `Keep one. Suspend the other before you delete it, as with \`flux suspend ${argsOf(release)}\`, or Flux uninstalls the release.`,
  };
}

function unseen({ release, workersHeldBy }: Evidence, now: number): Diagnosis {
  const { metadata, spec, status } = release;
  if (workersHeldBy) {
    return {
      cause: "WorkersBusy",
      summary: `Flux has not come to it: all its workers are held by releases that wait, ${someOf(workersHeldBy, 8)}.`,
      advice:
        "Fix those releases, set disableWait on them, or raise --concurrent with `kubectl edit deployment helm-controller -n flux-system`.",
    };
  }
  const shard = shardOf(release);
  const advice = shard
    ? `Check that a helm-controller runs for the label ${SHARD_LABEL}=${shard}, or remove the label with ${editOf(release)}.`
    : "Check that helm-controller runs and watches this namespace: `flux check`.";
  if (status?.conditions?.length) {
    const isLate = !isOwn(release) && now - stuckSince(release) >= NOTICED_WITHIN_MS;
    const running = runningAction(release);
    const summary = running
      ? `Flux is still running the ${running.action} of an older spec, and takes the new one up when that ends, at about ${timestamp(running.since + timeoutMs(release))} at the latest.`
      : "Its status is about an older spec, so Flux does not count it as ready.";
    return { cause: isLate ? "NotObserved" : "Queued", summary, advice };
  }
  if (!spec.chart || !metadata.finalizers?.includes(FLUX_FINALIZER))
    return { cause: "NoController", summary: "No controller has taken it up.", advice };
  return {
    cause: "ChartNotCreated",
    summary: "Flux has taken it up, but has not made its HelmChart, and writes no condition for that.",
    advice:
      "See `flux logs --kind HelmRelease --all-namespaces`. A spec.chart.spec.sourceRef in another namespace is refused under --no-cross-namespace-refs.",
  };
}

function staleFailure(release: TrimmedRelease): Diagnosis {
  return {
    cause: "StaleFailure",
    summary: "The change that failed was reverted, and this Flux keeps its error until Helm runs again.",
    advice: forceAdvice(release),
  };
}

function ready(evidence: Evidence): Diagnosis {
  const { release, pods } = evidence;
  const hooks = hookProgressOf(release.metadata);
  if (hooks && (hooks.failures > 0 || !pods || pods.state === "current"))
    return {
      cause: hooks.failures > 0 ? "HookFailed" : "HookRunning",
      summary: "Flux says Ready, but its install failed, and its install hooks have not succeeded since.",
      advice: `Tender runs them, and the Addon says how that goes. If their work is done, run \`${vouchCommand(release.metadata)}\`.`,
    };
  if (!pods || pods.state === "current") {
    const unchecked =
      pods || fluxWaitsForPods(release) ? "" : " Flux did not wait for its pods, and they could not be read.";
    return sourceBehind(evidence) ?? { cause: "Healthy", summary: `It is Ready.${unchecked}`, advice: "" };
  }
  return { ...byPods(release, "Flux says Ready", pods), since: Math.max(pods.since ?? 0, stuckSince(release)) };
}

function overdue({ release, pods }: Evidence, action: string): Diagnosis {
  const summary = `Flux says that its ${action} is running, long past the timeout.`;
  if (pods?.state === "current" && pods.checked > 0)
    return { cause: "ActionOverdue", summary: `${summary} The pods are healthy.`, advice: forceAdvice(release) };
  const detail = pods && pods.state !== "current" ? ` Also, ${pods.message}.` : "";
  return {
    cause: "ActionStuck",
    summary: summary + detail,
    advice: `Check that helm-controller runs (\`flux check\`), and restart it if it hangs. ${forceAdvice(release)}`,
  };
}

function drift(release: TrimmedRelease): Diagnosis | undefined {
  const isCorrecting = ERROR_PATTERNS.drift.test(conditionOf(release.status, "Ready")?.message ?? "");
  // A single correction is over within its pass.
  if (!isCorrecting || conditionOf(release.status, "Reconciling")?.reason !== "ProgressingWithRetry") return undefined;
  const objects =
    conditionOf(release.status, "Drifted")?.message ??
    `\`kubectl events -n ${release.metadata.namespace} --for helmrelease/${release.metadata.name}\` names the objects.`;
  return {
    cause: "DriftLoop",
    summary: `Flux keeps correcting cluster drift that something else puts back. ${objects}`,
    advice: `Stop what changes those fields, or add them to spec.driftDetection.ignore with ${editOf(release)}.`,
  };
}

function underWay({ release, pods }: Evidence): Diagnosis {
  const running = runningAction(release);
  const detail = pods && pods.state !== "current" ? `: ${pods.message}` : "";
  const summary = running ? `Flux is running its ${running.action}${detail}.` : "Flux is working on it.";
  const drifts = release.spec.driftDetection?.mode === "enabled" && !running;
  const why = drifts
    ? `A correction of drift that never ends leaves the status stale: ${code("kubectl", "events", "-n", release.metadata.namespace, "--for", `helmrelease/${release.metadata.name}`)} would name the objects.`
    : "Check that helm-controller runs with `flux check`. If it does, the status is stale.";
  return { cause: "Running", summary, advice: `${why} ${forceAdvice(release)}`, since: running?.since };
}
