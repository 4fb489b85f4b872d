// A HelmRelease as healing sees it.

import { durationMs } from "../../api/fields.ts";
import { LABELS } from "../../api/names.ts";
import { type Condition, conditionOf, fullName, type Named } from "../../api/object.ts";
import type { HelmRelease, HelmReleaseSpec } from "../../flux/types.ts";
import { timeOf } from "../../target/health/result.ts";
import { isMapping } from "../../util/data.ts";

/** Without its values, post-renderers and other people's annotations, any of which may hold a secret. */
export interface TrimmedRelease extends HelmRelease {
  /** When anyone but Flux last wrote it, if that is recorded. */
  touchedAt?: number;
  suspension?: { by?: string; since?: number };
}

export function trimRelease({ apiVersion, kind, metadata, spec, status }: HelmRelease): TrimmedRelease {
  const { managedFields = [], annotations = {}, ...identity } = metadata;
  const writes = managedFields.filter(({ subresource }) => !subresource);
  const suspender = writes.find(({ fieldsV1 }) => isMapping(fieldsV1?.["f:spec"]) && "f:suspend" in fieldsV1["f:spec"]);
  const {
    values: _values,
    postRenderers: _patches,
    ...plain
  } = spec as HelmReleaseSpec & { values?: unknown; postRenderers?: unknown };
  const kept = Object.entries(annotations).filter(([key]) => /^(reconcile\.fluxcd\.io|tender\.dev)\//.test(key));
  return {
    apiVersion,
    kind,
    metadata: { ...identity, annotations: Object.fromEntries(kept) },
    spec: plain,
    status,
    touchedAt: writes.length > 0 ? Math.max(...writes.map(({ time }) => timeOf(time))) : undefined,
    suspension: spec.suspend
      ? { by: suspender?.manager, since: suspender?.time ? timeOf(suspender.time) : undefined }
      : undefined,
  };
}

export function isOwn({ metadata }: HelmRelease): boolean {
  return metadata.labels?.[LABELS.cluster] !== undefined;
}

/** A condition with this status that is about the present spec. */
export function currentCondition(release: HelmRelease, type: string, status: string): Condition | undefined {
  const condition = conditionOf(release.status, type);
  const isCurrent = (condition?.observedGeneration ?? release.metadata.generation) === release.metadata.generation;
  return condition?.status === status && isCurrent ? condition : undefined;
}

/** The test that Flux applies to a dependency. */
export function isReadyForFlux({ metadata, status }: HelmRelease): boolean {
  return status?.observedGeneration === metadata.generation && conditionOf(status, "Ready")?.status === "True";
}

export function timeoutMs({ spec, status }: HelmRelease): number {
  const action = status?.history?.length ? spec.upgrade : spec.install;
  return durationMs(action?.timeout ?? spec.timeout ?? "5m");
}

/** How long a wait may last before Tender asks for a person. */
export function maxWaitMs(release: HelmRelease): number {
  return timeoutMs(release) + 30 * 60_000;
}

export function dependenciesOf({ metadata, spec }: HelmRelease): Named[] {
  return (spec.dependsOn ?? []).map(({ namespace, name }) => ({ namespace: namespace || metadata.namespace, name }));
}

export function idOf({ metadata }: HelmRelease): string {
  return fullName(metadata);
}

/** The arguments that name it to `flux` and `kubectl`. */
export function argsOf({ metadata }: HelmRelease): string {
  return `helmrelease ${metadata.name} -n ${metadata.namespace}`;
}
