// Why an addon is no longer wanted, and whether it is to be orphaned.
import type { Blueprint } from "../../../../api/blueprint.ts";
import { ANNOTATIONS, labelledBlueprint } from "../../../../api/names.ts";
import { fullName, type Named } from "../../../../api/object.ts";
import type { TargetCluster } from "../../../../api/target-cluster.ts";
import { checkBlueprint } from "../../../../render/validate.ts";
import { own } from "../../../../util/data.ts";
import type { Assignments } from "../../assignments.ts";
import type { Departure } from "../../snapshot.ts";
import type { Holding } from "../objects.ts";

export function formerBlueprint({ release, addon }: Holding): Named | undefined {
  const object = release ?? addon;
  return object && labelledBlueprint(object.metadata);
}

function blueprintOf(holding: Holding, { blueprints }: Assignments): Blueprint | undefined {
  const former = formerBlueprint(holding);
  return blueprints.find(({ metadata }) => former && fullName(metadata) === fullName(former));
}

export function departureOf(holding: Holding, cluster: TargetCluster, assignments: Assignments): Departure {
  if (cluster.metadata.deletionTimestamp) return "asked";
  const blueprint = blueprintOf(holding, assignments);
  if (assignments.missing.length > 0 || assignments.expected.has(holding.name)) return "undecided";
  if (blueprint?.spec.suspend && !blueprint.metadata.deletionTimestamp) return "undecided";
  if (own(cluster.spec.addons, holding.name)?.enabled === false) return "asked";
  if (!blueprint) return "blueprintMissing";
  return blueprint.metadata.deletionTimestamp ||
    checkBlueprint(blueprint.metadata.namespace, blueprint.spec).length === 0
    ? "implied"
    : "undecided";
}

/** Orphan wins wherever it is set. */
export function isOrphanSet(holding: Holding, cluster: TargetCluster, assignments: Assignments): boolean {
  const { name, release, addon } = holding;
  return [
    cluster.spec.deletionPolicy ?? (cluster.metadata.deletionTimestamp && "Orphan"),
    own(cluster.spec.addons, name)?.deletionPolicy,
    blueprintOf(holding, assignments)?.spec.addons.find((each) => each.name === name)?.deletionPolicy,
    addon?.spec.deletionPolicy,
    ...[release, addon].map((object) => object?.metadata.annotations?.[ANNOTATIONS.deletionPolicy]),
  ].includes("Orphan");
}
