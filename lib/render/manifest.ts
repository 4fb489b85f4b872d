// Renders a manifest addon for one cluster.

import type { HealthRules } from "../api/health.ts";
import type { Manifest } from "../api/object.ts";
import { ProblemError } from "../api/problem.ts";
import { defaultImagesOf } from "./defaults.ts";
import { type AddonEntry, type ClusterInput, refuseChartOverrides, scopeOf, timeoutOf } from "./entry.ts";
import { renderHealthRules } from "./health-rules.ts";
import { ManifestError, readManifest } from "./manifest-objects.ts";
import { type Edits, withEdits } from "./patches/apply.ts";
import { renderPatches } from "./patches/parse.ts";
import { expandData, expandText, expandTexts, hasVariable } from "./variables.ts";

export interface RenderedManifest {
  source: { objects: Manifest[]; url?: undefined } | { url: string; digest?: string; edits?: Edits };
  /** For the objects that name none. */
  namespace: string;
  keepsDrift: boolean;
  timeout: string;
  local: boolean;
  /** Whether every cluster has the same URL. */
  isShared: boolean;
  healthRules?: HealthRules;
}

/** Throws a ProblemError. */
export function renderManifest(cluster: ClusterInput, entry: AddonEntry): RenderedManifest {
  const { addon, index } = entry;
  refuseChartOverrides(cluster, addon);
  const { objects, url, digest } = addon.manifest ?? {};
  const at = ["spec", "addons", index, "manifest"];
  const scope = scopeOf(cluster, entry);
  const common = {
    namespace: addon.namespace ?? addon.name,
    keepsDrift: addon.onDrift === "Keep",
    timeout: timeoutOf(cluster, entry),
    local: !cluster.spec.kubeConfig,
    isShared: !hasVariable(url ?? ""),
    healthRules: renderHealthRules(entry, scope),
  };
  const images = expandTexts(defaultImagesOf(entry.spec), scope, ["spec", "defaults", "release", "postRenderers"]);
  const patches = renderPatches(cluster, entry, scope);
  const edits = patches.length + images.length > 0 ? { patches, images } : undefined;
  if (url)
    return { ...common, source: { url: expandText(url, scope, [...at, "url"]), digest, ...(edits && { edits }) } };
  const budget = { size: 0 };
  try {
    const expand = (data: unknown, position: number): unknown =>
      expandData(data, scope, [...at, "objects", position], budget);
    const given = readManifest(objects, expand);
    return { ...common, source: { objects: edits ? withEdits(given, edits, common.namespace) : given } };
  } catch (error) {
    throw error instanceof ManifestError ? new ProblemError([...at, "objects"], error.message) : error;
  }
}
