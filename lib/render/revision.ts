// Revisions: the immutable, stored forms of a Blueprint's spec, and the clusters that one selects.

import { z } from "zod";
import type { Blueprint, BlueprintSpec } from "../api/blueprint.ts";
import { kinds } from "../api/kinds.ts";
import { ANNOTATIONS, FIELD_MANAGER, hashedName, LABELS, SYSTEM_NAMESPACE } from "../api/names.ts";
import type { KubeObject, Manifest, Named } from "../api/object.ts";
import { matches } from "../api/selector.ts";
import { parseStored } from "../util/data.ts";
import { validateBlueprint } from "./validate.ts";

/** The stored form of one spec of a Blueprint. */
export interface ControllerRevision extends KubeObject {
  revision: number;
  /** `versions` are the newer matches of ranges that made this revision, by their annotations. */
  data?: { v?: number; spec?: BlueprintSpec; versions?: Record<string, string> };
}

/** What clusters render from. Suspending a Blueprint, or changing its limits, makes no new revision. */
function contentOf({ suspend: _suspend, rollout: _rollout, ...content }: BlueprintSpec): BlueprintSpec {
  return content;
}

export function revisionName(blueprint: string, spec: BlueprintSpec, versions?: Record<string, string>): string {
  return hashedName(blueprint, [blueprint, contentOf(spec), ...(versions ? [versions] : [])]);
}

/** With no owner reference: after a restore its UID would be stale, and the revision would be collected. */
export function revisionManifest(
  { namespace, name }: Named,
  { spec, pins, versions }: { spec: BlueprintSpec; pins: Record<string, string>; versions?: Record<string, string> },
  number: number,
): Manifest {
  return {
    ...kinds.controllerRevision,
    metadata: {
      namespace,
      name: revisionName(name, spec, versions),
      labels: { [LABELS.managedBy]: FIELD_MANAGER, [LABELS.blueprint]: name },
      annotations: pins,
    },
    revision: number,
    data: { v: 1, spec: contentOf(spec), versions },
  };
}

/** The chart versions and URL digests that a revision has pinned. A pin is added on first use, and never changes. */
export function pinsOf(revision: ControllerRevision | undefined): Record<string, string> {
  const entries = Object.entries(revision?.metadata.annotations ?? {});
  return Object.fromEntries(entries.filter(([key]) => /^(pin|version)\.tender\.dev\//.test(key)));
}

const rollbackPin = z.object({
  v: z.literal(1),
  revision: z.string(),
  /** Names the spec that it was set over. */
  over: z.string(),
  /** Set where Tender made the pin, under `onFailure: Rollback`. */
  failed: z
    .object({ revision: z.string(), cluster: z.string(), reason: z.string(), addon: z.string().optional() })
    .optional(),
});

export type RollbackPin = z.infer<typeof rollbackPin>;

/** A rollback's pin holds while the spec is still the one that it was set over. `over` names the present spec. */
export function rollbackPinOf({ metadata, spec }: Blueprint): { pin?: RollbackPin; holds: boolean; over: string } {
  const pin = parseStored(rollbackPin, metadata.annotations?.[ANNOTATIONS.rollback]);
  const over = revisionName(metadata.name, spec);
  return { pin, holds: pin?.over === over, over };
}

/** No CRD guards a revision, and whoever may write to its namespace can make one. So it is checked again. */
export function specOf(revision: ControllerRevision | undefined, blueprint: Named): BlueprintSpec | undefined {
  const spec = revision?.data?.spec;
  if (!spec || revision.metadata.name !== revisionName(blueprint.name, spec, revision.data?.versions)) return undefined;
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
