// Reads a HelmRelease's status.
import { type Condition, conditionOf } from "../api/object.ts";
import { ERROR_PATTERNS } from "./error-patterns.ts";
import type { HelmRelease, Kustomization } from "./types.ts";

export interface Trouble {
  reason: string;
  message: string;
}

/** How far Flux has come with the release's current spec. */
export type ReleaseState =
  | { is: "deleting" }
  | { is: "suspended" }
  /** Helm has released it. Trouble here is with a later pass, and leaves the release as it is. */
  | { is: "applied"; trouble?: Trouble }
  /** Not tried yet, running, or kept from running. */
  | { is: "pending"; trouble?: Trouble }
  | { is: "failed"; trouble: Trouble };

const ACTION_FAILURES = /^(Install|Upgrade|Test|Rollback|Uninstall)Failed$|^(Rollback|Uninstall)Succeeded$/;

export function troubleOf(condition: Condition): Trouble {
  return { reason: condition.reason ?? "Unknown", message: condition.message ?? "" };
}

export function releaseState(release: HelmRelease): ReleaseState {
  if (release.metadata.deletionTimestamp) return { is: "deleting" };
  if (release.spec.suspend) return { is: "suspended" };

  if (hasStaleFailure(release))
    return { is: "pending", trouble: { reason: "Applying", message: "Flux still shows the error of an earlier spec" } };

  // A condition about an earlier spec says nothing about this one.
  const current = (type: string, status: string): Condition | undefined => {
    const condition = conditionOf(release.status, type);
    return condition?.status === status && condition.observedGeneration === release.metadata.generation
      ? condition
      : undefined;
  };
  const unready = current("Ready", "False");
  // Released comes first: it keeps the cause while Ready is Unknown during a retry, and Stalled only wraps it.
  const failure =
    current("Released", "False") ??
    (ACTION_FAILURES.test(unready?.reason ?? "") ? unready : current("Stalled", "True"));
  if (failure) return { is: "failed", trouble: troubleOf(failure) };
  return { is: isApplied(release) ? "applied" : "pending", trouble: unready && troubleOf(unready) };
}

/** Flux has yet to report on it, and nothing is known to be wrong. */
export function isUnderWay(state: ReleaseState): boolean {
  return state.is === "pending" && !state.trouble;
}

/** Before Flux 2.8, reverting a change that never rendered leaves its error in place, though all is as wanted. */
export function hasStaleFailure({ metadata, status }: HelmRelease): boolean {
  const [latest, released] = [status?.history?.[0], conditionOf(status, "Released")];
  return (
    released?.status === "False" &&
    released.reason === "UpgradeFailed" &&
    latest?.status === "deployed" &&
    status?.observedGeneration === metadata.generation &&
    !status?.failures &&
    !conditionOf(status, "Reconciling") &&
    !conditionOf(status, "Stalled") &&
    !!latest.configDigest &&
    latest.configDigest === status?.lastAttemptedConfigDigest &&
    latest.chartVersion === status.lastAttemptedRevision
  );
}

/** Flux writes conditions before the rest of the status, so Ready alone may sit beside an older inventory. */
function isApplied({ metadata: { generation }, status }: HelmRelease): boolean {
  const ready = conditionOf(status, "Ready");
  return (
    status !== undefined &&
    status.observedGeneration === generation &&
    status.lastAttemptedGeneration === generation &&
    ready?.observedGeneration === generation &&
    conditionOf(status, "Released")?.status === "True" &&
    conditionOf(status, "TestSuccess")?.status !== "Unknown" &&
    status.history?.[0]?.status === "deployed"
  );
}

export function fluxWaitsForPods({ spec, status }: HelmRelease): boolean {
  return !(status?.lastAttemptedReleaseAction === "upgrade" ? spec.upgrade : spec.install)?.disableWait;
}

/** Flux has not begun a pass for this spec. */
export function isUnseen({ metadata, status }: HelmRelease | Kustomization): boolean {
  const isCurrent = (type: string): boolean => conditionOf(status, type)?.observedGeneration === metadata.generation;
  return status?.observedGeneration !== metadata.generation && !["Ready", "Reconciling", "Stalled"].some(isCurrent);
}

/** The Helm action that Flux says it is running. One that ended in an error leaves its message behind. */
export function runningAction(release: HelmRelease): { action: string; since: number } | undefined {
  const reconciling = conditionOf(release.status, "Reconciling");
  const action = ERROR_PATTERNS.running.exec(reconciling?.message ?? "")?.[1];
  const hasEnded =
    /^(install|upgrade)$/.test(action ?? "") && conditionOf(release.status, "Ready")?.status !== "Unknown";
  return action && !hasEnded ? { action, since: Date.parse(reconciling?.lastTransitionTime ?? "") || 0 } : undefined;
}
