import type { AdoptedSettings } from "../api/adopted.ts";
import type { BlueprintAddon, BlueprintSpec } from "../api/blueprint.ts";
import type { Chart } from "../api/chart.ts";
import type { Named } from "../api/object.ts";
import { ProblemError } from "../api/problem.ts";
import type { TargetClusterSpec } from "../api/target-cluster.ts";
import { own } from "../util/data.ts";
import type { Budget, Scope } from "./variables.ts";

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
  /** What its revision has pinned. Undefined where there is no revision, and a range is then rendered as it is. */
  pins?: Record<string, string>;
  /** Shared by all entries that are rendered for one cluster. */
  budget?: Budget;
}

export type ChartEntry = AddonEntry & { chart: Chart; adoptedSettings?: AdoptedSettings };

/** A problem in the TargetCluster, where all others are in the Blueprint. */
export class OverrideError extends ProblemError {}

export function scopeOf(cluster: ClusterInput, { spec, budget }: Pick<AddonEntry, "spec" | "budget">): Scope {
  return { cluster: cluster.metadata, vars: { ...spec.variables, ...cluster.spec.variables }, budget };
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
