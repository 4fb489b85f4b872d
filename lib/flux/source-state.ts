// Reads the status of Flux's sources.

import { kinds } from "../api/kinds.ts";
import { conditionOf, type Named, type Ref } from "../api/object.ts";
import { withoutUrlSecrets } from "../util/secrets.ts";
import { type Trouble, troubleOf } from "./release-state.ts";
import type { HelmRelease, Source } from "./types.ts";

export interface SourceId extends Named {
  kind: string;
}

export interface SourceState extends SourceId {
  exists: boolean;
  /** Whether Flux would release from it. One that fails keeps its last artifact, and then still may. */
  fetched: boolean;
  trouble?: Trouble;
  /** The name in Chart.yaml, where it can be told. */
  chartName?: string;
}

export function sourceRef(id: SourceId): Ref {
  return { apiVersion: kinds.helmChart.apiVersion, kind: id.kind, namespace: id.namespace, name: id.name };
}

/** The source that Flux takes a release's chart from. For `spec.chart` it makes a HelmChart itself. */
export function sourceOf({
  metadata: { namespace, name },
  spec: { chart, chartRef },
}: HelmRelease): SourceId | undefined {
  if (chartRef) return { kind: chartRef.kind, namespace: chartRef.namespace ?? namespace, name: chartRef.name };
  return (
    chart && {
      kind: kinds.helmChart.kind,
      namespace: chart.spec.sourceRef.namespace ?? namespace,
      name: `${namespace}-${name}`,
    }
  );
}

/** The source that a HelmChart is built from. */
export function upstreamOf(source: Source | undefined): SourceId | undefined {
  const upstream = source?.spec.sourceRef;
  if (!upstream || source.kind !== kinds.helmChart.kind) return undefined;
  return { kind: upstream.kind, namespace: source.metadata.namespace, name: upstream.name };
}

/** A chart says these while its repository is on the way; the repository's own state tells more. */
const WAITS_FOR_UPSTREAM = ["NoSourceArtifact", "SourceUnavailable"];

export function sourceState({ kind, namespace, name }: SourceId, source: Source | undefined): SourceState {
  if (!source) return { kind, namespace, name, exists: false, fetched: false };
  const { status, metadata } = source;
  const holds = (type: string, value: string): boolean => conditionOf(status, type)?.status === value;
  // FetchFailed and BuildFailed stay through a retry, while Ready turns Unknown.
  const failure = [
    ...["Stalled", "FetchFailed", "BuildFailed"].filter((type) => holds(type, "True")),
    ...(holds("Ready", "False") ? ["Ready"] : []),
  ]
    .map((type) => conditionOf(status, type))
    .find((condition) => condition && !WAITS_FOR_UPSTREAM.includes(condition.reason ?? ""));
  const isCurrent = status?.observedGeneration === metadata.generation || kind === "ExternalArtifact";
  return {
    kind,
    namespace,
    name,
    exists: true,
    fetched: isCurrent && !!status?.artifact && !holds("Stalled", "True") && !metadata.deletionTimestamp,
    trouble: failure && troubleOf({ ...failure, message: withoutUrlSecrets(failure.message ?? "") }),
    // Helm pushes a chart under its own name.
    chartName: kind === kinds.ociRepository.kind ? source.spec.url?.split("/").at(-1) : status?.observedChartName,
  };
}
