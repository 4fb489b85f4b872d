// What Flux does after a failure, and so which retries are safe.
import { isDeepStrictEqual } from "node:util";
import { identityOf, releasedIdentityOf } from "../../../flux/identity.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import { currentCondition } from "../release.ts";

export type HelmAction = "install" | "upgrade";

export interface FluxPolicy {
  /** RetryOnFailure: it is tried again, and never remediated. */
  retriesInPlace: boolean;
  /** What a failure can be answered with, if anything. */
  remedy?: "uninstall" | "rollback";
  failures: number;
  isSpent: boolean;
  remediatesLastFailure: boolean;
  isEndless: boolean;
}

export function fluxPolicyOf({ spec, status }: HelmRelease, action: HelmAction): FluxPolicy {
  const { strategy, remediation = {} } = spec[action] ?? {};
  const { retries = 0, remediateLastFailure = action === "upgrade" && retries > 0 } = remediation;
  const retriesInPlace = strategy?.name === "RetryOnFailure";
  const failures = status?.[`${action}Failures`] ?? 0;
  const remedy = action === "install" ? "uninstall" : (remediation.strategy ?? "rollback");
  return {
    retriesInPlace,
    remedy: !retriesInPlace && (retries !== 0 || remediateLastFailure) ? remedy : undefined,
    failures,
    isSpent: retries >= 0 && failures > retries,
    remediatesLastFailure: remediateLastFailure,
    isEndless: retries < 0,
  };
}

export function lastAction({ status }: HelmRelease): HelmAction {
  return status?.lastAttemptedReleaseAction === "upgrade" ? "upgrade" : "install";
}

export function helmState({ status }: HelmRelease): "absent" | "failed" | "deployed" {
  const latest = status?.history?.[0]?.status;
  if (!latest || latest.startsWith("uninstall")) return "absent";
  return latest === "deployed" ? "deployed" : "failed";
}

/** Whether Flux will try no more. Stalled alone does not tell: every pass removes it for a moment. */
export function hasGivenUp(release: HelmRelease): boolean {
  const { retriesInPlace, isSpent } = fluxPolicyOf(release, lastAction(release));
  const isAboutThisSpec = release.status?.lastAttemptedGeneration === release.metadata.generation;
  return (
    !!currentCondition(release, "Stalled", "True") ||
    (isAboutThisSpec && isSpent && !retriesInPlace && !!currentCondition(release, "Released", "False"))
  );
}

/**
 * Why Flux could uninstall the release after any step, a nudge too. Undefined if it could not.
 * It does not count on spent retries: a change that cannot be seen from here, as to a values Secret, restores them.
 * `chartName` is that of the chart that Flux would release, where it is known.
 */
export function uninstallRisk(release: HelmRelease, chartName: string | undefined): string | undefined {
  const { metadata, spec, status } = release;
  if (metadata.deletionTimestamp) return "it is being deleted";
  const released = status?.history?.[0];
  if (!isDeepStrictEqual(identityOf(release), releasedIdentityOf(release)))
    return "its namespace or release name has changed";
  const isChartInDoubt = chartName === undefined && status?.lastAttemptedGeneration !== metadata.generation;
  if (released && (isChartInDoubt || (chartName ?? released.chartName) !== released.chartName))
    return "it may name another chart now";

  // The retry of a failed install is an upgrade, so that policy governs too.
  if (fluxPolicyOf(release, "upgrade").remedy === "uninstall") return "spec.upgrade.remediation.strategy is uninstall";
  const install = fluxPolicyOf(release, "install");
  const state = helmState(release);
  const isUnderInstallPolicy =
    state === "absent" ||
    (lastAction(release) === "install" &&
      (state === "failed" ? !install.isSpent || install.remediatesLastFailure : spec.test?.enable));
  return install.remedy && isUnderInstallPolicy ? "spec.install.remediation uninstalls after a failure" : undefined;
}

/** The edit after which Flux retries in place, and never uninstalls or gives up. It needs Flux 2.7. */
export const RETRY_IN_PLACE = {
  install: { strategy: { name: "RetryOnFailure" } },
  upgrade: { strategy: { name: "RetryOnFailure" } },
};
