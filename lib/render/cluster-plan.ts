// Works out which addons a cluster gets from its Blueprints, and in what order.

import type { AdoptedSettings } from "../api/adopted.ts";
import type { BlueprintAddon, BlueprintSpec } from "../api/blueprint.ts";
import { fullName, type Named } from "../api/object.ts";
import { unhealthy, waiting } from "../api/phases.ts";
import { formatProblem, orProblem, type Path, ProblemError } from "../api/problem.ts";
import type { ExtraCondition, PhaseStatus } from "../api/status.ts";
import { own } from "../util/data.ts";
import { cycleThrough, describeCycle } from "../util/graph.ts";
import { compareText } from "../util/strings.ts";
import { type RenderedAddon, renderEntry } from "./addon.ts";
import { addonsOf } from "./defaults.ts";
import { type AddonEntry, type ClusterInput, OverrideError } from "./entry.ts";
import { holdsFor } from "./kubernetes-version.ts";
import { disagreementOf } from "./prerequisites.ts";

export interface Assignment {
  blueprint: Named;
  createdAt: string;
  spec: BlueprintSpec;
  pins?: AddonEntry["pins"];
}

/** What else is known of the cluster's surroundings. */
export interface PlanContext {
  /** The names of the addons in all Blueprints that could select it. */
  defined: ReadonlySet<string>;
  /** The addons that the Blueprints' present specs give it, whether or not those have reached it. */
  expected: ReadonlySet<string>;
  /** Those among them whose Blueprint has not reached it at all. */
  joining: ReadonlySet<string>;
  /** The Blueprint that each existing release came from, by addon. */
  incumbents: ReadonlyMap<string, Named | undefined>;
  adoptedSettings: ReadonlyMap<string, AdoptedSettings | undefined>;
}

export interface PlannedAddon extends RenderedAddon {
  name: string;
  blueprint: Named;
  /** The field to name when its chart or manifest cannot be fetched. */
  sourceField: string;
  isManifest: boolean;
  deletionPolicy: BlueprintAddon["deletionPolicy"];
  /** The addons that must be Available first. All are in the plan, and none leads back here. */
  needs: string[];
  /** Why it cannot be written. */
  problem?: PhaseStatus;
  extraConditions: ExtraCondition[];
}

export interface ClusterPlan {
  addons: PlannedAddon[];
  /** Addons that lost to another Blueprint's of the same name. */
  conflicts: { blueprint: Named; addon: string; message: string }[];
  /** Overrides that change nothing. */
  idleOverrides: string[];
}

export function isOn(addon: BlueprintAddon, cluster: ClusterInput): boolean {
  const enabled = own(cluster.spec.addons, addon.name)?.enabled ?? addon.enabled ?? true;
  return enabled && holdsFor(addon.when, cluster);
}

/** What one cluster should run. Pure, and shared by the reconciler and `tender render`. */
export function planCluster(
  cluster: ClusterInput,
  assignments: readonly Assignment[],
  context: PlanContext,
): ClusterPlan {
  const budget = { size: 0 };
  const entries = assignments
    .toSorted(
      (a, b) => compareText(a.createdAt, b.createdAt) || compareText(fullName(a.blueprint), fullName(b.blueprint)),
    )
    .flatMap(({ blueprint, spec, pins }) =>
      addonsOf(spec).map((addon, index): AddonEntry => ({ blueprint, spec, addon, index, pins, budget })),
    );
  const on = entries.filter(({ addon }) => isOn(addon, cluster));

  const winners = new Map<string, AddonEntry>();
  for (const entry of on) {
    const incumbent = context.incumbents.get(entry.addon.name);
    const keeps = incumbent && fullName(incumbent) === fullName(entry.blueprint);
    if (keeps || !winners.has(entry.addon.name)) winners.set(entry.addon.name, entry);
  }
  return {
    addons: [...winners.values()].map((entry) => planAddon(cluster, entry, winners, context)).map(withDisagreement),
    conflicts: on.flatMap((entry) => {
      const winner = winners.get(entry.addon.name) ?? entry;
      const message = inBlueprint(
        entry,
        ["name"],
        `Blueprint ${fullName(winner.blueprint)} already gives this cluster that addon`,
      );
      return winner === entry ? [] : { blueprint: entry.blueprint, addon: entry.addon.name, message };
    }),
    idleOverrides: Object.entries(cluster.spec.addons ?? {}).flatMap(([name, { enabled }]) => {
      if (winners.has(name) || context.expected.has(name)) return [];
      const path = ["spec", "addons", name];
      if (!entries.some(({ addon }) => addon.name === name))
        return formatProblem({ path, message: "no Blueprint gives this cluster such an addon" });
      return enabled ? formatProblem({ path, message: "the addon's `when` does not match this cluster" }) : [];
    }),
  };
}

function withDisagreement(addon: PlannedAddon, _index: number, all: readonly PlannedAddon[]): PlannedAddon {
  for (const other of addon.problem || !addon.prerequisites ? [] : all) {
    const what = addon.prerequisites && other.prerequisites && disagreementOf(addon.prerequisites, other.prerequisites);
    if (what)
      return { ...addon, needs: [], problem: unhealthy("Conflict", `addon ${other.name} ${what}: make the two agree`) };
  }
  return addon;
}

function inBlueprint({ blueprint, index }: AddonEntry, path: Path, message: string): string {
  return `Blueprint ${blueprint.name}: ${formatProblem({ path: ["spec", "addons", index, ...path], message })}`;
}

function planAddon(
  cluster: ClusterInput,
  entry: AddonEntry,
  winners: ReadonlyMap<string, AddonEntry>,
  context: PlanContext,
): PlannedAddon {
  const { addon, blueprint } = entry;
  const result = orProblem(() => renderEntry(cluster, entry, context.adoptedSettings.get(addon.name)));
  const inCluster = `TargetCluster ${cluster.metadata.name}`;
  const invalid =
    result instanceof ProblemError
      ? unhealthy(
          "InvalidSpec",
          `${result instanceof OverrideError ? inCluster : `Blueprint ${blueprint.name}`}: ${result.message}`,
        )
      : undefined;
  const problem = invalid ?? orderProblem(entry, winners, context);
  const unknown = (addon.after ?? []).findIndex((name) => !context.defined.has(name));
  return {
    name: addon.name,
    blueprint,
    isManifest: !!addon.manifest,
    deletionPolicy: addon.deletionPolicy,
    sourceField: own(cluster.spec.addons, addon.name)?.version
      ? `${inCluster}: spec.addons.${addon.name}.version`
      : `Blueprint ${blueprint.name}: spec.addons[${entry.index}].${(["chart", "kustomize"] as const).find((field) => addon[field]) ?? "manifest"}`,
    needs: problem ? [] : edgesOf(addon).filter((name) => winners.has(name)),
    ...(result instanceof ProblemError ? {} : result),
    problem,
    extraConditions:
      unknown < 0
        ? []
        : [
            {
              type: "UnknownAfter",
              reason: "UnknownAddon",
              message: inBlueprint(entry, ["after", unknown], "no Blueprint has such an addon, so it is ignored"),
            },
          ],
  };
}

export function edgesOf(addon: BlueprintAddon | undefined): string[] {
  return [...new Set([...(addon?.dependsOn ?? []), ...(addon?.after ?? [])])];
}

function orderProblem(
  entry: AddonEntry,
  winners: ReadonlyMap<string, AddonEntry>,
  { defined, joining }: PlanContext,
): PhaseStatus | undefined {
  const { name, dependsOn = [], after = [] } = entry.addon;
  const edge = (to: string): Path =>
    dependsOn.includes(to) ? ["dependsOn", dependsOn.indexOf(to)] : ["after", after.indexOf(to)];

  const cycle = cycleThrough(name, (node) => edgesOf(winners.get(node)?.addon));
  if (cycle) return unhealthy("DependencyCycle", inBlueprint(entry, edge(cycle[1] ?? name), describeCycle(cycle)));

  const coming = edgesOf(entry.addon).find((other) => !winners.has(other) && joining.has(other));
  if (coming)
    return waiting("DependencyNotAvailable", `waits for ${coming}, whose Blueprint has not reached this cluster yet`);

  const absent = dependsOn.find((other) => !winners.has(other));
  if (!absent) return undefined;
  return defined.has(absent)
    ? waiting(
        "DependencyOff",
        inBlueprint(
          entry,
          edge(absent),
          `${absent} is off on this cluster: switch it on, or use \`after\` if only the order matters`,
        ),
      )
    : unhealthy("UnknownDependency", inBlueprint(entry, edge(absent), `no Blueprint has an addon named ${absent}`));
}
