// Flux prunes whatever it has applied, even an object that was there before. So Tender examines each object once, when it
// enters the inventory, to find those that Flux did not create.

import pLimit from "p-limit";
import { durationMs } from "../../../../api/fields.ts";
import { ANNOTATIONS, EXEMPTIONS_MANAGER } from "../../../../api/names.ts";
import { conditionOf, type KubeObject, type Ref, versionOf } from "../../../../api/object.ts";
import { inventoryOf } from "../../../../flux/inventory.ts";
import { KUSTOMIZE_MANAGER, type Kustomization } from "../../../../flux/types.ts";
import { DEFAULT_TIMEOUT } from "../../../../render/entry.ts";
import { isPinnable } from "../../../../render/kustomization.ts";
import { isNeverPruned, objectId } from "../../../../render/manifest-objects.ts";
import { type Target, unreadable } from "../../../../target/target.ts";
import { digest } from "../../../../util/digest.ts";
import type { Origins } from "../../snapshot.ts";

const PARALLEL_READS = 16;

/** An apply that creates an object is dated no later than the object, and by the same clock. */
function needsExemption({ metadata: { managedFields = [], creationTimestamp } }: KubeObject): boolean {
  const appliedAt = managedFields.find(({ manager }) => manager === KUSTOMIZE_MANAGER)?.time;
  const isFluxsOwn = !!appliedAt && Date.parse(appliedAt) <= Date.parse(creationTimestamp);
  return !isFluxsOwn && !managedFields.some(({ manager }) => manager === EXEMPTIONS_MANAGER);
}

/** Flux writes the inventory when a pass has ended, or before it checks health. */
function isApplying({ metadata: { generation }, spec, status }: Kustomization): boolean {
  const says = (type: string, value: string): boolean => {
    const condition = conditionOf(status, type);
    return condition?.status === value && condition.observedGeneration === generation;
  };
  return (
    !spec.suspend && status?.observedGeneration !== generation && !says("Ready", "False") && !says("Healthy", "Unknown")
  );
}

/** The record is bound to the cluster's identity, since a rebuilt cluster comes with objects of its own. */
export async function originsOf(
  kustomization: Kustomization,
  { reader, accessError }: Target,
  { clusterId, writtenAt }: { clusterId?: string; writtenAt: number },
): Promise<Origins> {
  const { metadata, spec } = kustomization;
  const idle = {
    isPruning: !!spec.prune,
    isUnpinned: !isPinnable(spec.sourceRef) || undefined,
    applyingUntil: isApplying(kustomization) ? writtenAt + durationMs(spec.timeout ?? DEFAULT_TIMEOUT) : undefined,
    unmarked: [],
  };
  const inventory = inventoryOf(kustomization)?.filter((ref) => !isNeverPruned(ref));
  if (!inventory) return { ...idle, accessError };
  const stored = metadata.annotations?.[ANNOTATIONS.examined] ?? "";
  const examined = new Set(stored.split(" "));
  const idOf = (ref: Ref): string => digest([clusterId, objectId(ref)], 10);
  const due = inventory.filter((ref) => !examined.has(idOf(ref)));
  if (!reader) return due.length > 0 ? { ...idle, accessError } : idle;

  const found = await pLimit(PARALLEL_READS).map(due, (ref) =>
    reader.get(ref, { metadataOnly: true }).then(
      (object) => ({ ref, object, error: undefined }),
      (error) => ({ ref, object: undefined, error: unreadable(error) }),
    ),
  );
  const unseen = new Set(found.flatMap(({ ref, object }) => (object ? [] : ref)));
  const record = inventory
    .flatMap((ref) => (unseen.has(ref) ? [] : idOf(ref)))
    .sort()
    .join(" ");
  return {
    ...idle,
    unmarked: found.flatMap(({ ref, object }) =>
      object && needsExemption(object) ? { ref, version: versionOf(object) } : [],
    ),
    record: record === stored ? undefined : record,
    accessError: found.find(({ error }) => error)?.error,
  };
}
