// Revisions: the immutable, stored forms of a Blueprint's spec, and the clusters that one selects.
import type { BlueprintSpec } from "../api/blueprint.ts";
import { kinds } from "../api/kinds.ts";
import { FIELD_MANAGER, hashedName, LABELS, SYSTEM_NAMESPACE } from "../api/names.ts";
import type { KubeObject, Manifest, Named } from "../api/object.ts";
import { matches } from "../api/selector.ts";
import { validateBlueprint } from "./validate.ts";

/** The stored form of one spec of a Blueprint. */
export interface ControllerRevision extends KubeObject {
  revision: number;
  data?: { v?: number; spec?: BlueprintSpec };
}

/** What clusters render from. Suspending a Blueprint, or changing its limits, makes no new revision. */
function contentOf({ suspend: _suspend, rollout: _rollout, ...content }: BlueprintSpec): BlueprintSpec {
  return content;
}

export function revisionName(blueprint: string, spec: BlueprintSpec): string {
  return hashedName(blueprint, [blueprint, contentOf(spec)]);
}

/** With no owner reference: after a restore its UID would be stale, and the revision would be collected. */
export function revisionManifest({ namespace, name }: Named, spec: BlueprintSpec, number: number): Manifest {
  return {
    ...kinds.controllerRevision,
    metadata: {
      namespace,
      name: revisionName(name, spec),
      labels: { [LABELS.managedBy]: FIELD_MANAGER, [LABELS.blueprint]: name },
    },
    revision: number,
    data: { v: 1, spec: contentOf(spec) },
  };
}

/** No CRD guards a revision, and whoever may write to its namespace can make one. So it is checked again. */
export function specOf(revision: ControllerRevision | undefined, blueprint: Named): BlueprintSpec | undefined {
  const spec = revision?.data?.spec;
  if (!spec || revision.metadata.name !== revisionName(blueprint.name, spec)) return undefined;
  return validateBlueprint(blueprint.namespace, spec).length === 0 ? spec : undefined;
}

export type Selectors = Pick<BlueprintSpec, "clusterSelector" | "namespaceSelector">;

export interface Candidate {
  namespace: string;
  labels?: Record<string, string>;
  namespaceLabels?: Record<string, string>;
}

export function selects(
  namespace: string,
  { clusterSelector, namespaceSelector }: Selectors,
  cluster: Candidate,
): boolean {
  const inScope = namespaceSelector
    ? namespace === SYSTEM_NAMESPACE && matches(namespaceSelector, cluster.namespaceLabels)
    : namespace === cluster.namespace;
  return inScope && matches(clusterSelector, cluster.labels);
}
