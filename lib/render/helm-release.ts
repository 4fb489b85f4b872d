// Renders a chart addon into a HelmRelease and its sources.
import { stringify } from "safe-stable-stringify";
import * as z from "zod";
import type { AdoptedSettings } from "../api/adopted.ts";
import type { BlueprintAddon, BlueprintSpec } from "../api/blueprint.ts";
import type { Chart } from "../api/chart.ts";
import { objectName } from "../api/fields.ts";
import { kinds } from "../api/kinds.ts";
import { ANNOTATIONS, addonObjectName, FIELD_MANAGER, hashedName, LABELS, ownerLabels } from "../api/names.ts";
import type { Kind, Manifest, Named } from "../api/object.ts";
import { type Path, ProblemError } from "../api/problem.ts";
import { matches } from "../api/selector.ts";
import type { TargetClusterSpec } from "../api/target-cluster.ts";
import type { SourceId } from "../flux/source-state.ts";
import type { HelmReleaseSpec } from "../flux/types.ts";
import { asStored, type Mapping, own } from "../util/data.ts";
import { digest } from "../util/digest.ts";
import { mergeValues, parseValues } from "./values.ts";
import { expandData, expandText, hasVariable, type Scope } from "./variables.ts";

export const DEFAULT_TIMEOUT = "5m";

export interface ClusterInput {
  metadata: Named & { labels?: Record<string, string> };
  spec: TargetClusterSpec;
}

/** One entry of a Blueprint's `addons`. */
export interface AddonEntry {
  blueprint: Named;
  spec: BlueprintSpec;
  addon: BlueprintAddon;
  index: number;
}

export type ChartEntry = AddonEntry & { chart: Chart; adoptedSettings?: AdoptedSettings };

export interface RenderedRelease {
  release: Manifest & { metadata: Named; spec: HelmReleaseSpec };
  digest: string;
  /** The source that the release names. */
  chart: SourceId;
  /** The source that Tender's own HelmChart names. */
  upstream?: SourceId;
  /** The shared objects that Tender makes for those. */
  sources: Manifest[];
  layers: ValueLayer[];
}

export interface ValueLayer {
  /** The object and field that it comes from. */
  source: string;
  values: Mapping;
}

/** A problem in the TargetCluster, where all others are in the Blueprint. */
export class OverrideError extends ProblemError {}

export function scopeOf(cluster: ClusterInput, { spec }: Pick<AddonEntry, "spec">): Scope {
  return { cluster: cluster.metadata, vars: { ...spec.variables, ...cluster.spec.variables } };
}

export function timeoutOf(cluster: ClusterInput, { addon }: AddonEntry): string {
  return own(cluster.spec.addons, addon.name)?.timeout ?? addon.timeout ?? DEFAULT_TIMEOUT;
}

/** The objects that one chart addon gives for one cluster. Throws a ProblemError. */
export function renderAddon(cluster: ClusterInput, entry: ChartEntry): RenderedRelease {
  const { addon, spec: blueprint, adoptedSettings } = entry;
  const scope = scopeOf(cluster, entry);
  const at = ["spec", "addons", entry.index];
  const { chart, upstream, sources } = renderSources(cluster, entry, scope);
  const {
    install,
    upgrade,
    retryInterval = "1m",
    ...options
  } = expandData(entry.chart.release ?? {}, scope, [...at, "chart", "release"]);
  const impliesFlux =
    (adoptedSettings?.fluxWaits && !addon.readiness) || options.test?.enable || options.healthCheckExprs?.length;
  const wait = impliesFlux || [addon.readiness, cluster.spec.readiness].includes("Flux") ? {} : { disableWait: true };
  const namespace = addon.namespace ?? adoptedSettings?.targetNamespace ?? addon.name;
  const strategy = { name: "RetryOnFailure", retryInterval };
  const metadataOf = (field: "labels" | "annotations"): Record<string, string> =>
    Object.fromEntries(
      Object.entries(blueprint.releaseMetadata?.[field] ?? {}).map(([key, text]) => [
        key,
        expandText(text, scope, ["spec", "releaseMetadata", field, key]),
      ]),
    );
  const layers = valueLayers(cluster, entry, scope);
  const values = layers.map((layer) => layer.values).reduce(mergeValues);

  const spec = asStored({
    interval: "10m",
    maxHistory: 5,
    ...options,
    chartRef: chart,
    kubeConfig: cluster.spec.kubeConfig && { ...cluster.spec.kubeConfig, externalKey: undefined },
    releaseName: renderReleaseName(entry, scope),
    targetNamespace: namespace,
    storageNamespace: adoptedSettings?.targetNamespace === namespace ? adoptedSettings.storageNamespace : namespace,
    timeout: timeoutOf(cluster, entry),
    // On both: the retry of a failed install is an upgrade.
    install: { createNamespace: true, ...install, ...wait, strategy },
    upgrade: { ...upgrade, ...wait, strategy },
    valuesFrom: entry.chart.valuesFrom?.length
      ? entry.chart.valuesFrom.map((each, index) => ({
          ...each,
          name: expandText(each.name, scope, [...at, "chart", "valuesFrom", index, "name"]),
        }))
      : undefined,
    values: Object.keys(values).length > 0 ? values : undefined,
  });
  const labels = {
    ...metadataOf("labels"),
    ...ownerLabels(cluster.metadata.name, addon.name, entry.blueprint),
  };
  const annotations = asStored({
    ...metadataOf("annotations"),
    [ANNOTATIONS.deletionPolicy]: addon.deletionPolicy === "Orphan" ? "Orphan" : undefined,
    [ANNOTATIONS.adopted]: adoptedSettings && stringify(adoptedSettings),
  }) as Record<string, string>;
  const releaseDigest = digest({ spec, labels, annotations });
  const metadata = {
    name: addonObjectName(cluster.metadata.name, addon.name),
    namespace: cluster.metadata.namespace,
    labels,
    annotations: { ...annotations, [ANNOTATIONS.digest]: releaseDigest },
  };
  return { release: { ...kinds.helmRelease, metadata, spec }, digest: releaseDigest, chart, upstream, sources, layers };
}

function renderReleaseName({ addon, chart, adoptedSettings, index }: ChartEntry, scope: Scope): string {
  if (!chart.releaseName) return adoptedSettings?.releaseName ?? addon.name;
  const path = ["spec", "addons", index, "chart", "releaseName"];
  const name = expandText(chart.releaseName, scope, path);
  if (!objectName(53).safeParse(name).success)
    throw new ProblemError(path, "must come to at most 53 lower-case letters, digits, dashes and dots");
  return name;
}

/** Lowest first. */
function valueLayers(
  cluster: ClusterInput,
  { addon, chart, index, blueprint }: ChartEntry,
  scope: Scope,
): ValueLayer[] {
  const layer = (owner: string, given: unknown, path: Path): ValueLayer => ({
    source: `${owner}: ${z.core.toDotPath([...path])}`,
    values: expandData(parseValues(given, path), scope, path),
  });
  const [owner, at] = [`Blueprint ${blueprint.name}`, ["spec", "addons", index]];
  const override = own(cluster.spec.addons, addon.name)?.values;
  return [
    layer(owner, chart.values, [...at, "chart", "values"]),
    ...(addon.overlays ?? []).flatMap(({ when, values }, position) =>
      matches(when, cluster.metadata.labels) ? layer(owner, values, [...at, "overlays", position, "values"]) : [],
    ),
    inOverride(() =>
      layer(`TargetCluster ${cluster.metadata.name}`, override, ["spec", "addons", addon.name, "values"]),
    ),
  ];
}

function renderVersion(cluster: ClusterInput, { addon, chart, index }: ChartEntry, scope: Scope): string {
  const override = own(cluster.spec.addons, addon.name)?.version;
  const expand = (text: string, path: Path): string => {
    const version = expandText(text, scope, path);
    // To Flux an empty version is the newest.
    if (version.trim() === "") throw new ProblemError(path, "is empty once its variables are filled in");
    return version;
  };
  if (override === undefined) return expand(chart.version ?? "*", ["spec", "addons", index, "chart", "version"]);
  const path = ["spec", "addons", addon.name, "version"];
  if (chart.chartRef) throw new OverrideError(path, "this addon's chartRef fixes its version");
  return inOverride(() => expand(override, path));
}

function renderSources(
  cluster: ClusterInput,
  entry: ChartEntry,
  scope: Scope,
): Pick<RenderedRelease, "chart" | "upstream" | "sources"> {
  const { chart, adoptedSettings } = entry;
  const version = renderVersion(cluster, entry, scope);
  const existing = ({
    kind,
    name,
    namespace = entry.blueprint.namespace,
  }: {
    kind: string;
    name: string;
    namespace?: string;
  }): SourceId => ({ kind, namespace, name });
  if (chart.chartRef) return { chart: existing(chart.chartRef), sources: [] };

  const shared = (
    kind: Kind,
    namespace: string,
    readable: string,
    spec: Mapping,
  ): { id: SourceId; manifest: Manifest } => {
    const [labels, annotations] = [entry.spec.releaseMetadata?.labels, entry.spec.releaseMetadata?.annotations].map(
      sharedEntries,
    );
    const name = hashedName(readable, { spec, labels, annotations });
    const metadata = {
      name,
      namespace,
      labels: { ...labels, [LABELS.managedBy]: FIELD_MANAGER, [LABELS.shared]: "true" },
      annotations,
    };
    return { id: { kind: kind.kind, namespace, name }, manifest: asStored({ ...kind, metadata, spec }) };
  };
  const url = expandText(chart.repo ?? "", scope, ["spec", "addons", entry.index, "chart", "repo"]).replace(/\/+$/, "");
  const repository = shared(
    kinds.helmRepository,
    cluster.metadata.namespace,
    url.replace(/^\w+:\/\//, ""),
    repositorySpec(url, chart),
  );
  const upstream = chart.sourceRef ? existing(chart.sourceRef) : repository.id;
  const helmChart = shared(kinds.helmChart, upstream.namespace, `${chart.name?.split("/").at(-1)}-${version}`, {
    chart: chart.name,
    version,
    sourceRef: { kind: upstream.kind, name: upstream.name },
    interval: "10m",
    ...adoptedSettings?.chart,
    ...asStored({ reconcileStrategy: chart.reconcileStrategy, valuesFiles: chart.valuesFiles, verify: chart.verify }),
  });
  return {
    chart: helmChart.id,
    upstream,
    sources: [...(chart.sourceRef ? [] : [repository.manifest]), helmChart.manifest],
  };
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

function inOverride<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof ProblemError ? new OverrideError(error.problem.path, error.problem.message) : error;
  }
}
