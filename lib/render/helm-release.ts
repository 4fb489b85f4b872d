// Renders a chart addon into a HelmRelease and its sources.

import { stringify } from "safe-stable-stringify";
import * as z from "zod";
import { objectName } from "../api/fields.ts";
import { kinds } from "../api/kinds.ts";
import { ANNOTATIONS } from "../api/names.ts";
import type { Manifest, Named } from "../api/object.ts";
import { type Path, ProblemError } from "../api/problem.ts";
import type { HelmReleaseSpec } from "../flux/types.ts";
import { asStored, type Mapping, nonEmpty, own } from "../util/data.ts";
import { type ChartEntry, type ClusterInput, inOverride, overlaysFor, scopeOf, timeoutOf } from "./entry.ts";
import { fluxMetadata, kubeConfigOf } from "./flux-metadata.ts";
import { renderHealthRules } from "./health-rules.ts";
import { type RenderedSources, renderSources } from "./sources.ts";
import { mergeValues, parseValues } from "./values.ts";
import { expandData, expandText, expandTexts, type Scope } from "./variables.ts";

const RELEASE_NAME = objectName(53);

export interface RenderedRelease extends RenderedSources {
  release: Manifest & { metadata: Named; spec: HelmReleaseSpec & { values?: Mapping; postRenderers?: unknown } };
  digest: string;
  layers: ValueLayer[];
}

export interface ValueLayer {
  /** The object and field that it comes from. */
  source: string;
  values: Mapping;
}

/** The objects that one chart addon gives for one cluster. Throws a ProblemError. */
export function renderAddon(cluster: ClusterInput, entry: ChartEntry): RenderedRelease {
  const { addon, adoptedSettings } = entry;
  const scope = scopeOf(cluster, entry);
  const at = ["spec", "addons", entry.index];
  const sources = renderSources(cluster, entry, scope);
  const {
    install,
    upgrade,
    retryInterval = "1m",
    ...options
  } = expandData(entry.chart.release ?? {}, scope, [...at, "chart", "release"]);
  const impliesFlux =
    (adoptedSettings?.fluxWaits && !addon.readiness) || options.test?.enable || options.healthCheckExprs?.length;
  const fluxWaits = impliesFlux || [addon.readiness, cluster.spec.readiness].includes("Flux");
  const wait = fluxWaits && addon.readiness !== "None" ? {} : { disableWait: true };
  const namespace = addon.namespace ?? adoptedSettings?.targetNamespace ?? addon.name;
  const strategy = { name: "RetryOnFailure", retryInterval };
  const layers = valueLayers(cluster, entry, scope);
  const values = layers.map((layer) => layer.values).reduce(mergeValues);

  const spec = asStored({
    interval: "10m",
    maxHistory: 5,
    ...options,
    chartRef: sources.chart,
    kubeConfig: kubeConfigOf(cluster),
    releaseName: renderReleaseName(entry, scope),
    targetNamespace: namespace,
    storageNamespace:
      options.storageNamespace ??
      (adoptedSettings?.targetNamespace === namespace ? adoptedSettings.storageNamespace : namespace),
    timeout: timeoutOf(cluster, entry),
    // On both: the retry of a failed install is an upgrade.
    install: { createNamespace: true, ...install, ...wait, strategy },
    upgrade: { ...upgrade, ...wait, strategy },
    valuesFrom: nonEmpty([
      ...expandTexts(entry.chart.valuesFrom ?? [], scope, [...at, "chart", "valuesFrom"], "name"),
      ...inOverride(() =>
        expandTexts(
          own(cluster.spec.addons, addon.name)?.valuesFrom ?? [],
          scope,
          ["spec", "addons", addon.name, "valuesFrom"],
          "name",
        ),
      ),
    ]),
    values: Object.keys(values).length > 0 ? values : undefined,
  });
  const { metadata, digest } = fluxMetadata(cluster, entry, spec, {
    [ANNOTATIONS.health]: stringify(renderHealthRules(entry, scope)),
    [ANNOTATIONS.adopted]: adoptedSettings && stringify(adoptedSettings),
  });
  return { release: { ...kinds.helmRelease, metadata, spec }, digest, ...sources, layers };
}

function renderReleaseName({ addon, chart, adoptedSettings, index }: ChartEntry, scope: Scope): string {
  if (!chart.releaseName) return adoptedSettings?.releaseName ?? addon.name;
  const path = ["spec", "addons", index, "chart", "releaseName"];
  const name = expandText(chart.releaseName, scope, path);
  if (!RELEASE_NAME.safeParse(name).success)
    throw new ProblemError(path, "must come to at most 53 lower-case letters, digits, dashes and dots");
  return name;
}

/** Lowest first. */
function valueLayers(cluster: ClusterInput, entry: ChartEntry, scope: Scope): ValueLayer[] {
  const { addon, chart, index, blueprint } = entry;
  const layer = (owner: string, given: unknown, path: Path): ValueLayer => ({
    source: `${owner}: ${z.core.toDotPath([...path])}`,
    values: expandData(parseValues(given, path), scope, path),
  });
  const [owner, at] = [`Blueprint ${blueprint.name}`, ["spec", "addons", index]];
  const override = own(cluster.spec.addons, addon.name)?.values;
  return [
    layer(owner, chart.values, [...at, "chart", "values"]),
    ...overlaysFor(cluster, entry).map(({ values, path }) => layer(owner, values, [...path, "values"])),
    inOverride(() =>
      layer(`TargetCluster ${cluster.metadata.name}`, override, ["spec", "addons", addon.name, "values"]),
    ),
  ];
}
