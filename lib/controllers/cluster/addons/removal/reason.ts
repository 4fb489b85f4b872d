// Why an addon is no longer wanted, and whether it is to be orphaned.
import type { Blueprint } from "../../../../api/blueprint.ts";
import { ANNOTATIONS, labelledBlueprint } from "../../../../api/names.ts";
import { fullName, type Named } from "../../../../api/object.ts";
import type { TargetCluster } from "../../../../api/target-cluster.ts";
import { validateBlueprint } from "../../../../render/validate.ts";
import { own } from "../../../../util/data.ts";
import { type Assignments, isComplete } from "../../assignments.ts";
import type { RemovalReason } from "../../snapshot.ts";
import type { AddonObjects } from "../objects.ts";

export function formerBlueprint({ release, addon }: AddonObjects): Named | undefined {
  const object = release ?? addon;
  return object && labelledBlueprint(object.metadata);
}

function blueprintOf(existing: AddonObjects, { blueprints }: Assignments): Blueprint | undefined {
  const former = formerBlueprint(existing);
  return blueprints.find(({ metadata }) => former && fullName(metadata) === fullName(former));
}

export function removalReasonOf(
  existing: AddonObjects,
  cluster: TargetCluster,
  assignments: Assignments,
): RemovalReason {
  if (cluster.metadata.deletionTimestamp) return "asked";
  const blueprint = blueprintOf(existing, assignments);
  if (!isComplete(assignments) || assignments.expected.has(existing.name)) return "undecided";
  if (blueprint?.spec.suspend && !blueprint.metadata.deletionTimestamp) return "undecided";
  if (own(cluster.spec.addons, existing.name)?.enabled === false) return "asked";
  if (!blueprint) return "blueprintMissing";
  const isRolledBack = assignments.assigned.some(
    (each) => each.isRolledBack && fullName(each.blueprint) === fullName(blueprint.metadata),
  );
  return isRolledBack ||
    blueprint.metadata.deletionTimestamp ||
    validateBlueprint(blueprint.metadata.namespace, blueprint.spec).length === 0
    ? "implied"
    : "undecided";
}

/** Orphan wins wherever it is set. */
export function isOrphanSet(existing: AddonObjects, cluster: TargetCluster, assignments: Assignments): boolean {
  const { name, release, kustomization, addon } = existing;
  return [
    cluster.spec.deletionPolicy ?? (cluster.metadata.deletionTimestamp && "Orphan"),
    own(cluster.spec.addons, name)?.deletionPolicy,
    blueprintOf(existing, assignments)?.spec.addons.find((each) => each.name === name)?.deletionPolicy,
    addon?.spec.deletionPolicy,
    ...[release, kustomization, addon].map((object) => object?.metadata.annotations?.[ANNOTATIONS.deletionPolicy]),
  ].includes("Orphan");
}
