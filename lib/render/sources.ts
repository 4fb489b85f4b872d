// Renders the Flux sources of a chart addon. They are named by their content, so that clusters share them.

import type { Chart } from "../api/chart.ts";
import { kinds } from "../api/kinds.ts";
import { FIELD_MANAGER, hashedName, LABELS, versionAnnotation } from "../api/names.ts";
import type { Kind, Manifest } from "../api/object.ts";
import { orProblem, type Path, ProblemError } from "../api/problem.ts";
import type { SourceId } from "../flux/source-state.ts";
import { asStored, type Mapping, own } from "../util/data.ts";
import { withoutUrlSecrets } from "../util/secrets.ts";
import { type ChartEntry, type ClusterInput, inOverride, OverrideError, overlaysFor } from "./entry.ts";
import { expandText, hasVariable, type Scope } from "./variables.ts";
import { isRange } from "./version-ranges.ts";

export interface RenderedSources {
  /** The source that the release names. */
  chart: SourceId;
  /** The source that Tender's own HelmChart names. */
  upstream?: SourceId;
  /** The shared objects that Tender makes for those. The release's chart is the last. */
  sources: Manifest[];
  /** For a version range: the HelmChart by which Flux resolves it, and the revision's annotation that pins it. */
  range?: { chart: SourceId; upstream: SourceId; annotation: string; isPinned: boolean };
}

function renderVersion(cluster: ClusterInput, entry: ChartEntry, scope: Scope): string {
  const { addon, chart, index } = entry;
  const override = own(cluster.spec.addons, addon.name)?.version;
  const expand = (text: string, path: Path): string => {
    const version = expandText(text, scope, path);
    // To Flux an empty version is the newest.
    if (version.trim() === "") throw new ProblemError(path, "is empty once its variables are filled in");
    return version;
  };
  const given = overlaysFor(cluster, entry).findLast(({ version }) => version) ?? {
    ...chart,
    path: ["spec", "addons", index, "chart"],
  };
  if (override === undefined) return expand(given.version ?? "*", [...given.path, "version"]);
  const path = ["spec", "addons", addon.name, "version"];
  if (chart.chartRef) throw new OverrideError(path, "this addon's chartRef fixes its version");
  return inOverride(() => expand(override, path));
}

export function renderSources(cluster: ClusterInput, entry: ChartEntry, scope: Scope): RenderedSources {
  const { chart, adoptedSettings, blueprint, pins } = entry;
  const version = renderVersion(cluster, entry, scope);
  if (chart.chartRef) return { chart: { namespace: blueprint.namespace, ...chart.chartRef }, sources: [] };

  const url = expandText(chart.repo ?? "", scope, ["spec", "addons", entry.index, "chart", "repo"]).replace(/\/+$/, "");
  const { reconcileStrategy, valuesFiles, verify } = chart;
  const settings = { ...adoptedSettings?.chart, ...asStored({ reconcileStrategy, valuesFiles, verify }) };
  const chartAt = (at: string): RenderedSources =>
    helmChart(entry, { url, version: at, namespace: cluster.metadata.namespace }, settings);
  const namespace = pins && isRange(version) ? resolverNamespace(cluster, entry, { url, version }) : undefined;
  if (!namespace) return chartAt(version);

  const resolver = helmChart(entry, { url, version, namespace }, {});
  const annotation = versionAnnotation(resolver.chart);
  const pinned = own(pins, annotation);
  const rendered = chartAt(pinned ?? version);
  return {
    ...rendered,
    sources: [...resolver.sources, ...(pinned ? rendered.sources : [])],
    range: { chart: resolver.chart, upstream: resolver.upstream, annotation, isPinned: !!pinned },
  };
}

/**
 * Where Flux is to resolve a range. That is the Blueprint's namespace, out of any tenant's reach, unless the repository
 * needs a tenant's credentials. Undefined where nothing is pinned: a chart in Git has no range, and a range that a
 * tenant chose must not fill a revision that other tenants share.
 */
function resolverNamespace(
  cluster: ClusterInput,
  { addon, chart, spec, blueprint }: ChartEntry,
  given: { url: string; version: string },
): string | undefined {
  if (chart.sourceRef && chart.sourceRef.kind !== kinds.helmRepository.kind) return undefined;
  if (cluster.metadata.namespace === blueprint.namespace) return blueprint.namespace;
  const scope = { cluster: { name: "", namespace: "" }, vars: spec.variables ?? {} };
  const [url, ...versions] = [
    chart.repo ?? "",
    chart.version ?? "*",
    ...(addon.overlays ?? []).flatMap(({ version }) => version ?? []),
  ].map((text) => orProblem(() => expandText(text, scope, [])));
  if (!versions.includes(given.version) || String(url).replace(/\/+$/, "") !== given.url) return undefined;
  return chart.secretRef || chart.certSecretRef ? cluster.metadata.namespace : blueprint.namespace;
}

/** A HelmChart, and its HelmRepository in `namespace` unless the addon names an existing source. */
function helmChart(
  entry: ChartEntry,
  { url, version, namespace }: { url: string; version: string; namespace: string },
  settings: Mapping,
): RenderedSources & { upstream: SourceId } {
  const {
    chart,
    blueprint,
    spec: { releaseMetadata },
  } = entry;
  const [labels, annotations] = [releaseMetadata?.labels, releaseMetadata?.annotations].map(sharedEntries);
  const shared = (
    kind: Kind,
    namespace: string,
    readable: string,
    spec: Mapping,
    namedBy = spec,
  ): { id: SourceId; manifest: Manifest } => {
    const name = hashedName(readable, { spec: namedBy, labels, annotations });
    const metadata = {
      name,
      namespace,
      labels: { ...labels, [LABELS.managedBy]: FIELD_MANAGER, [LABELS.shared]: "true" },
      annotations,
    };
    return { id: { kind: kind.kind, namespace, name }, manifest: asStored({ ...kind, metadata, spec }) };
  };
  const repositoryAt = (shown: string): ReturnType<typeof shared> =>
    shared(kinds.helmRepository, namespace, shown.replace(/^\w+:\/\//, ""), repositorySpec(url, chart));
  const repository = repositoryAt(withoutUrlSecrets(url));
  const upstream = chart.sourceRef ? { namespace: blueprint.namespace, ...chart.sourceRef } : repository.id;
  const specFrom = (name: string): Mapping => ({
    chart: chart.name,
    version,
    sourceRef: { kind: upstream.kind, name },
    interval: "10m",
    ...settings,
  });
  // Releases name the chart, so its name must not follow what is left out of the repository's.
  const namedBy = specFrom(chart.sourceRef?.name ?? repositoryAt(url).id.name);
  const readable = `${chart.name?.split("/").at(-1)}-${version}`;
  const { id, manifest } = shared(kinds.helmChart, upstream.namespace, readable, specFrom(upstream.name), namedBy);
  return { chart: id, upstream, sources: [...(chart.sourceRef ? [] : [repository.manifest]), manifest] };
}

/** An entry with a variable is one cluster's, and a source is many clusters'. */
function sharedEntries(entries: Record<string, string> | undefined): Record<string, string> | undefined {
  return entries && Object.fromEntries(Object.entries(entries).filter(([, text]) => !hasVariable(text)));
}

function repositorySpec(url: string, { secretRef, certSecretRef, provider }: Chart): Mapping {
  return {
    url,
    type: url.startsWith("oci://") ? "oci" : undefined,
    interval: "5m",
    secretRef,
    certSecretRef,
    provider,
  };
}
