// Renders a manifest addon for one cluster.

import type { HealthRules } from "../api/health.ts";
import type { Manifest } from "../api/object.ts";
import { ProblemError } from "../api/problem.ts";
import { own } from "../util/data.ts";
import { type AddonEntry, type ClusterInput, OverrideError, scopeOf, timeoutOf } from "./entry.ts";
import { renderHealthRules } from "./health-rules.ts";
import { ManifestError, readManifest } from "./manifest-objects.ts";
import { expandData, expandText, hasVariable } from "./variables.ts";

export interface RenderedManifest {
  source: { objects: Manifest[]; url?: undefined } | { url: string; digest?: string };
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
  const override = own(cluster.spec.addons, addon.name) ?? {};
  const misplaced = (["version", "values"] as const).find((field) => override[field] !== undefined);
  if (misplaced)
    throw new OverrideError(["spec", "addons", addon.name, misplaced], "this addon is a manifest: use spec.variables");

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
  if (url) return { ...common, source: { url: expandText(url, scope, [...at, "url"]), digest } };
  const budget = { size: 0 };
  try {
    const expand = (data: unknown, position: number): unknown =>
      expandData(data, scope, [...at, "objects", position], budget);
    return { ...common, source: { objects: readManifest(objects, expand) } };
  } catch (error) {
    throw error instanceof ManifestError ? new ProblemError([...at, "objects"], error.message) : error;
  }
}
