// The evidence that a diagnosis rests on, and readers of a release's last error.
import { conditionOf, type Version } from "../../../api/object.ts";
import { ERROR_PATTERNS } from "../../../flux/error-patterns.ts";
import type { SourceState } from "../../../flux/source-state.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import type { HealthReport } from "../../../target/health/release.ts";
import type { Blockage } from "../diagnose/dependencies.ts";
import { currentCondition, type TrimmedRelease } from "../release.ts";

export interface SourceEvidence extends SourceState {
  objectVersion?: Version;
  suspended?: boolean;
  url?: string;
  chart?: string;
  version?: string;
  hasCredentials?: boolean;
  /** False for one in another namespace, where the words go to a tenant. */
  quotable: boolean;
}

/** What was seen around a release. Whatever is undefined is unknown, and never taken for absent. */
export interface RelatedEvidence {
  blockage?: Blockage;
  source?: SourceEvidence;
  upstream?: SourceEvidence;
  pods?: HealthReport;
  /** Whether the thing that its error names is there now: a Secret, a kind, a webhook's endpoints, the cluster. */
  cleared?: boolean;
  /** The name of a LoadBalancer Service of the release that has no address, where Helm timed out. */
  pendingService?: string;
  /** The releases that hold all of Flux's workers. */
  workersHeldBy?: string[];
  /** Another HelmRelease that manages the same Helm release. */
  sharedWith?: string;
}

export interface Evidence extends RelatedEvidence {
  release: TrimmedRelease;
}

const PREREQUISITES =
  /^(DependencyNotReady|SourceNotReady|HelmChartNotReady|ArtifactFailed|ChartMutateError|ValuesError|RESTClientError|StateError|FactoryError|ResourceManagerError|ConfigFactoryErr|AccessDenied|InvalidCELExpression)$/;

/** The step before Helm at which the last pass ended. It hides all later problems. */
export function unmetPrerequisite(release: HelmRelease): { reason: string; message: string } | undefined {
  const { reason = "", message = "" } = currentCondition(release, "Ready", "False") ?? {};
  // A release that stalls keeps an old error in Ready.
  const stall = currentCondition(release, "Stalled", "True")?.reason;
  return PREREQUISITES.test(reason) && (!stall || stall === reason) ? { reason, message } : undefined;
}

/** The message of the Helm action that last failed at this spec. Stalled only wraps it, and Ready hides it in a retry. */
export function lastFailure(release: HelmRelease): string | undefined {
  const test = release.spec.test?.ignoreFailures ? undefined : currentCondition(release, "TestSuccess", "False");
  const failed = currentCondition(release, "Released", "False") ?? test;
  if (failed) return failed.message ?? "";
  const isStalled = !!currentCondition(release, "Stalled", "True");
  const older = conditionOf(release.status, "Released");
  return isStalled && older?.status === "False"
    ? older.message
    : (currentCondition(release, "Ready", "False") ?? currentCondition(release, "Stalled", "True"))?.message;
}

/** The object and key that a ValuesError names. */
export function missingValues(message: string): { kind: string; name: string; key: string } | undefined {
  const [, kind, name, key] = ERROR_PATTERNS.valuesReference.exec(message) ?? [];
  return kind && name && isAbsence(message) ? { kind, name, key: key ?? "values.yaml" } : undefined;
}

/** An object, or a key in it, is not there. */
export function isAbsence(message: string): boolean {
  return ERROR_PATTERNS.notFound.test(message) || ERROR_PATTERNS.keyMissing.test(message);
}
