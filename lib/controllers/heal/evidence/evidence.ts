import { conditionOf, type Version } from "../../../api/object.ts";
import { PHRASES } from "../../../flux/error-patterns.ts";
import type { SourceState } from "../../../flux/source-state.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import type { Inspection } from "../../../target/health/release.ts";
import type { Blockage } from "../diagnose/dependencies.ts";
import { currently, type Subject } from "../release.ts";

export interface SourceFacts extends SourceState {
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
export interface Evidence {
  blockage?: Blockage;
  source?: SourceFacts;
  upstream?: SourceFacts;
  pods?: Inspection;
  /** Whether the thing that its error names is there now: a Secret, a kind, a webhook's endpoints, the cluster. */
  cleared?: boolean;
  /** The releases that hold all of Flux's workers. */
  workersHeldBy?: string[];
}

export interface Case extends Evidence {
  release: Subject;
}

const PREREQUISITES =
  /^(DependencyNotReady|SourceNotReady|HelmChartNotReady|ArtifactFailed|ChartMutateError|ValuesError|RESTClientError|StateError|FactoryError|ResourceManagerError|ConfigFactoryErr|AccessDenied|InvalidCELExpression)$/;

/** The step before Helm at which the last pass ended. It hides all later problems. */
export function unmetPrerequisite(release: HelmRelease): { reason: string; message: string } | undefined {
  const { reason = "", message = "" } = currently(release, "Ready", "False") ?? {};
  // A release that stalls keeps an old error in Ready.
  const stall = currently(release, "Stalled", "True")?.reason;
  return PREREQUISITES.test(reason) && (!stall || stall === reason) ? { reason, message } : undefined;
}

/** The message of the Helm action that last failed at this spec. Stalled only wraps it, and Ready hides it in a retry. */
export function lastFailure(release: HelmRelease): string | undefined {
  const test = release.spec.test?.ignoreFailures ? undefined : currently(release, "TestSuccess", "False");
  const failed = currently(release, "Released", "False") ?? test;
  if (failed) return failed.message ?? "";
  const isStalled = !!currently(release, "Stalled", "True");
  const older = conditionOf(release.status, "Released");
  return isStalled && older?.status === "False"
    ? older.message
    : (currently(release, "Ready", "False") ?? currently(release, "Stalled", "True"))?.message;
}

/** The object and key that a ValuesError names. */
export function missingValues(message: string): { kind: string; name: string; key: string } | undefined {
  const [, kind, name, key] = PHRASES.valuesReference.exec(message) ?? [];
  return kind && name && isAbsence(message) ? { kind, name, key: key ?? "values.yaml" } : undefined;
}

/** An object, or a key in it, is not there. */
export function isAbsence(message: string): boolean {
  return PHRASES.notFound.test(message) || PHRASES.keyMissing.test(message);
}
