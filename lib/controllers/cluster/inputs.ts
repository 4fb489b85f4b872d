// Reads what the hub says of one cluster, and plans its addons from that. The target is not asked.

import type { AdoptedSettings } from "../../api/adopted.ts";
import type { BlueprintAddon, BlueprintSpec } from "../../api/blueprint.ts";
import { ANNOTATIONS } from "../../api/names.ts";
import { fullName } from "../../api/object.ts";
import { orProblem } from "../../api/problem.ts";
import type { TargetCluster } from "../../api/target-cluster.ts";
import type { Clients } from "../../engine/contract/reconciler.ts";
import { SourceReader } from "../../flux/source-reader.ts";
import type { HelmRelease } from "../../flux/types.ts";
import { type ClusterPlan, isOn, planCluster } from "../../render/cluster-plan.ts";
import { scopeOf } from "../../render/entry.ts";
import { expandText } from "../../render/variables.ts";
import { withImpliedReadiness } from "../../target/credentials/cloud-identity.ts";
import { adoptedSettingsOf, isRenameOf, settingsOnAdoption } from "./addons/adoption.ts";
import { type AddonObjects, listAddonNames, readAllAddonObjects } from "./addons/objects.ts";
import { rivalsOnHub } from "./addons/release/rivals.ts";
import { formerBlueprint } from "./addons/removal/reason.ts";
import { type Assignments, readAssignments } from "./assignments.ts";

/** What the hub says of a cluster, and what follows from that alone. */
export interface Inputs {
  cluster: TargetCluster;
  assignments: Assignments;
  existingAddons: AddonObjects[];
  /** The addons whose foreign release may be taken over. */
  adopting: ReadonlySet<string>;
  predecessors: ReadonlyMap<string, AddonObjects>;
  /** By addon, a HelmRelease of another name that manages its Helm release. */
  rivals: ReadonlyMap<string, HelmRelease>;
  plan: ClusterPlan;
  sources: SourceReader;
}

export async function readInputs(clients: Clients, given: TargetCluster): Promise<Inputs> {
  const { hub } = clients;
  const [cluster, assignments, held] = await Promise.all([
    withImpliedReadiness(clients, given),
    readAssignments(clients, given),
    listAddonNames(hub, given),
  ]);
  const on = assignments.assigned.flatMap(({ spec }) =>
    spec.addons.filter((addon) => isOn(addon, cluster)).map((addon) => withReleaseName(addon, cluster, spec)),
  );
  const existingAddons = await readAllAddonObjects(hub, cluster.metadata, on, held);
  const existingOf = (name: string): AddonObjects | undefined =>
    existingAddons.find((existing) => existing.name === name);

  const isUnreleased = ({ name, chart }: BlueprintAddon): boolean => {
    const { release, addon, taken } = existingOf(name) ?? {};
    // Just after an adoption, the former HelmRelease may still have to be deleted.
    const isTakingOver = release?.metadata.annotations?.[ANNOTATIONS.adopted] && !addon?.status?.version;
    return !!chart && !taken && (!release || !!isTakingOver);
  };
  const rivals = await rivalsOnHub(hub, cluster, on.filter(isUnreleased));
  const adopting = new Set<string>();
  const predecessors = new Map<string, AddonObjects>();
  const leaving = existingAddons.filter(
    ({ name }) => !on.some((addon) => addon.name === name) && !assignments.expected.has(name),
  );
  function adoptedSettingsFor(addon: BlueprintAddon): AdoptedSettings | undefined {
    const { release, foreign = rivals.get(addon.name) } = existingOf(addon.name) ?? {};
    const predecessor = leaving.find((existing) => existing.release && isRenameOf(addon, existing.release));
    if (predecessor) predecessors.set(addon.name, predecessor);
    if (
      foreign &&
      (cluster.spec.adopt || foreign.metadata.annotations?.[ANNOTATIONS.adopt] === cluster.metadata.name)
    ) {
      adopting.add(addon.name);
      return settingsOnAdoption(foreign);
    }
    const source = release ?? predecessor?.release;
    return source && adoptedSettingsOf(source);
  }
  const adoptedSettings = new Map(
    on.filter(({ chart }) => chart).map((addon) => [addon.name, adoptedSettingsFor(addon)]),
  );
  const incumbents = new Map(
    existingAddons.map((existing) => [
      existing.name,
      existing.release || existing.kustomization || existing.addon?.spec.manifest
        ? formerBlueprint(existing)
        : undefined,
    ]),
  );
  const sources = new SourceReader(hub);
  const planWith = (assigned: Assignments["assigned"]): ClusterPlan =>
    planCluster(cluster, assigned, { ...assignments, incumbents, adoptedSettings });
  const first = planWith(assignments.assigned);
  const assigned = await Promise.all(assignments.assigned.map((each) => withNewPins(each, first, sources)));
  const plan = assigned.some(({ newPins }) => newPins) ? planWith(assigned) : first;
  return {
    cluster,
    assignments: { ...assignments, assigned },
    existingAddons,
    adopting,
    predecessors,
    rivals,
    plan,
    sources,
  };
}

/** The first cluster that finds a range resolved, or a source fetched, pins that for every cluster at this revision. */
async function withNewPins(
  assigned: Assignments["assigned"][number],
  { addons }: ClusterPlan,
  sources: SourceReader,
): Promise<Assignments["assigned"][number]> {
  const resolved = await Promise.all(
    addons.map(async ({ blueprint, rendered: { range } = {}, kustomization: { pin, origin } = {} }) => {
      if (fullName(blueprint) !== fullName(assigned.blueprint)) return [];
      const version = range && !range.isPinned && (await sources.version(range.chart));
      if (version) return [[range.annotation, version] as const];
      const commit = pin && !pin.commit && origin && (await sources.commit(origin));
      return commit ? [[pin.annotation, commit] as const] : [];
    }),
  );
  const newPins = Object.fromEntries(resolved.flat());
  return resolved.flat().length > 0 ? { ...assigned, newPins, pins: { ...assigned.pins, ...newPins } } : assigned;
}

/** A name that cannot be filled in is left as it is, and is reported when the addon is rendered. */
function withReleaseName(addon: BlueprintAddon, cluster: TargetCluster, spec: BlueprintSpec): BlueprintAddon {
  const { chart } = addon;
  const releaseName = orProblem(
    () => chart?.releaseName && expandText(chart.releaseName, scopeOf(cluster, { spec }), []),
  );
  return chart && typeof releaseName === "string" ? { ...addon, chart: { ...chart, releaseName } } : addon;
}
