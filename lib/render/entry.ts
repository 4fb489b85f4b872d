// What one addon is rendered from, for one cluster.

import type { AdoptedSettings } from "../api/adopted.ts";
import type { BlueprintAddon, BlueprintSpec } from "../api/blueprint.ts";
import type { Chart } from "../api/chart.ts";
import type { Named } from "../api/object.ts";
import { type Path, ProblemError } from "../api/problem.ts";
import type { TargetClusterSpec } from "../api/target-cluster.ts";
import { isMapping, own } from "../util/data.ts";
import { holdsFor, kubernetesVersionOf } from "./kubernetes-version.ts";
import { mergeValues } from "./values.ts";
import type { Budget, Scope } from "./variables.ts";

export const DEFAULT_TIMEOUT = "5m";

export interface ClusterInput {
  metadata: Named & { labels?: Record<string, string> };
  spec: TargetClusterSpec;
  status?: { kubernetesVersion?: string };
}

/** One entry of a Blueprint's `addons`. */
export interface AddonEntry {
  blueprint: Named;
  spec: BlueprintSpec;
  addon: BlueprintAddon;
  index: number;
  /** What its revision has pinned. Undefined where there is no revision, and a range is then rendered as it is. */
  pins?: Record<string, string>;
  /** Shared by all entries that are rendered for one cluster. */
  budget?: Budget;
}

type Overlay = NonNullable<BlueprintAddon["overlays"]>[number];

export type ChartEntry = AddonEntry & { chart: Chart; adoptedSettings?: AdoptedSettings };

/** A problem in the TargetCluster, where all others are in the Blueprint. */
export class OverrideError extends ProblemError {}

export function scopeOf(cluster: ClusterInput, { spec, budget }: Pick<AddonEntry, "spec" | "budget">): Scope {
  const defaults = spec.variables ?? {};
  // A cluster's owner must not put structure where a Blueprint has left room for one value.
  const misfits = Object.entries(cluster.spec.variables ?? {})
    .filter(([key, value]) => holdsMapping(value) && isPlainValue(own(defaults, key)))
    .map(([key]) => key);
  return {
    cluster: { ...cluster.metadata, kubernetesVersion: kubernetesVersionOf(cluster) },
    vars: mergeValues(defaults, cluster.spec.variables ?? {}),
    misfits,
    budget,
  };
}

const holdsMapping = (value: unknown): boolean => [value].flat(2).some(isMapping);
const isPlainValue = (value: unknown): boolean => value !== undefined && typeof value !== "object";

/** The overlays that this cluster matches, each with its place in the Blueprint. */
export function overlaysFor(cluster: ClusterInput, { addon, index }: AddonEntry): (Overlay & { path: Path })[] {
  return (addon.overlays ?? []).flatMap((overlay, position) =>
    holdsFor(overlay.when, cluster) ? { ...overlay, path: ["spec", "addons", index, "overlays", position] } : [],
  );
}

export function refuseChartOverrides(cluster: ClusterInput, { name }: BlueprintAddon): void {
  const override = own(cluster.spec.addons, name) ?? {};
  const misplaced = (["version", "values", "valuesFrom"] as const).find((field) => override[field] !== undefined);
  if (misplaced)
    throw new OverrideError(["spec", "addons", name, misplaced], "this addon is no chart: use spec.variables");
}

export function timeoutOf(cluster: ClusterInput, { addon }: AddonEntry): string {
  return own(cluster.spec.addons, addon.name)?.timeout ?? addon.timeout ?? DEFAULT_TIMEOUT;
}

export function inOverride<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof ProblemError ? new OverrideError(error.problem.path, error.problem.message) : error;
  }
}
