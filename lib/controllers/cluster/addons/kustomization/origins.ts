// Flux prunes whatever it has applied, even an object that was there before. So Tender examines each object once, when it
// enters the inventory, and exempts from pruning those that Flux did not create.

import pLimit from "p-limit";
import { ANNOTATIONS } from "../../../../api/names.ts";
import { conditionOf, describe, type KubeObject, type Ref, versionOf } from "../../../../api/object.ts";
import { progressing, removing, unhealthy } from "../../../../api/phases.ts";
import type { PhaseStatus } from "../../../../api/status.ts";
import { type Action, writeErrorKey } from "../../../../engine/contract/reconciler.ts";
import { inventoryOf } from "../../../../flux/inventory.ts";
import { KUSTOMIZE_MANAGER, type Kustomization, NO_PRUNING } from "../../../../flux/types.ts";
import { objectId } from "../../../../render/manifest-objects.ts";
import { type Target, unreadable } from "../../../../target/target.ts";
import { contains } from "../../../../util/data.ts";
import { digest } from "../../../../util/digest.ts";
import type { Origins } from "../../snapshot.ts";
import { type Assessment, type DecisionContext, orphanAdvice, releaseRef, unchanged } from "../assessment.ts";

const PARALLEL_READS = 16;

/** An apply that creates an object is dated no later than the object, and by the same clock. */
function isFluxsOwn({ metadata }: KubeObject): boolean {
  const applied = metadata.managedFields?.find(({ manager }) => manager === KUSTOMIZE_MANAGER)?.time;
  return !!applied && Date.parse(applied) <= Date.parse(metadata.creationTimestamp);
}

/** The record is bound to the cluster's identity, since a rebuilt cluster comes with objects of its own. */
export async function originsOf(
  kustomization: Kustomization,
  { reader, accessError }: Target,
  clusterId: string | undefined,
): Promise<Origins> {
  const { metadata, spec, status } = kustomization;
  const idle = {
    exempt: [],
    isRead: !!reader,
    isApplying: !spec.suspend && conditionOf(status, "Ready")?.status === "Unknown",
  };
  const inventory = inventoryOf(kustomization);
  if (!inventory) return idle;
  const stored = metadata.annotations?.[ANNOTATIONS.examined] ?? "";
  const examined = new Set(stored.split(" "));
  const idOf = (ref: Ref): string => digest([clusterId, objectId(ref)], 10);
  const due = inventory.filter((ref) => !examined.has(idOf(ref)));
  if (!reader) return due.length > 0 ? { ...idle, accessError } : idle;
  try {
    const found = await pLimit(PARALLEL_READS).map(due, async (ref) => ({
      ref,
      object: await reader.get(ref, { metadataOnly: true }),
    }));
    const absent = new Set(found.flatMap(({ ref, object }) => (object ? [] : ref)));
    const record = inventory
      .flatMap((ref) => (absent.has(ref) ? [] : idOf(ref)))
      .sort()
      .join(" ");
    const exempt = found.flatMap(({ ref, object }) =>
      object && !isFluxsOwn(object) && !contains(object, NO_PRUNING) ? { ref, version: versionOf(object) } : [],
    );
    return { ...idle, exempt, record: record === stored ? undefined : record };
  } catch (error) {
    return { ...idle, accessError: unreadable(error) };
  }
}

/** A change or an uninstall lets Flux prune, so it goes a step behind the exemptions, or else not at all. */
export function withExemptions(assessment: Assessment, context: DecisionContext): Assessment {
  const { addon, writes = {}, phase } = assessment;
  const { observed, desired, orphans } = addon;
  if (!observed?.origins || observed.deletedAt || phase === "Suspended" || (orphans && !desired)) return assessment;
  const { exempt, record } = observed.origins;
  const ref = releaseRef(addon, context.snapshot);
  const isUninstall = !orphans && !!writes.second?.some((action) => action.do === "delete");
  const isChange = !!writes.first?.some((action) => action.do === "apply");
  const exemptions = exempt.map(
    ({ ref, version: precondition }): Action => ({ do: "patch", on: "target", ref, precondition, patch: NO_PRUNING }),
  );
  const refusal = refusalOf(exempt, context);
  const patch = { metadata: { annotations: { [ANNOTATIONS.examined]: record } } };
  const recording: Action[] =
    record === undefined || refusal ? [] : [{ do: "patch", ref, precondition: observed.version, patch }];
  const obstacle = isUninstall
    ? (refusal ?? uninstallBlocker(observed.origins, orphanAdvice(addon, context.snapshot)))
    : isChange && (refusal ?? changeBlocker(observed.origins));
  if (obstacle) {
    const blocked = unchanged(addon, obstacle, addon.record?.status?.health);
    return { ...blocked, held: assessment.held, writes: { prepare: exemptions, confirm: recording } };
  }
  const confirm = isUninstall ? writes.confirm : [...(writes.confirm ?? []), ...recording];
  return { ...assessment, writes: { ...writes, prepare: [...(writes.prepare ?? []), ...exemptions], confirm } };
}

function refusalOf(exempt: Origins["exempt"], { writeErrors }: DecisionContext): PhaseStatus | undefined {
  const refused = exempt.find(({ ref }) => writeErrors[writeErrorKey(ref, "target")])?.ref;
  return (
    refused &&
    unhealthy(
      "ApplyFailed",
      `${describe(refused)} was there before the addon, and cannot be kept from pruning: ${writeErrors[writeErrorKey(refused, "target")]}`,
    )
  );
}

/** Where only Flux reaches the cluster, the change is written with pruning off. */
function changeBlocker({ isApplying, accessError, isRead }: Origins): PhaseStatus | undefined {
  if (!isRead) return undefined;
  return isApplying ? progressing("Applying", "waits for Flux to finish applying the last change") : accessError;
}

function uninstallBlocker({ isApplying, accessError }: Origins, advice: string): PhaseStatus | undefined {
  if (accessError)
    return removing(
      "RemovalHangs",
      `Tender cannot tell which of its objects were there before it: ${accessError.message}. ${advice}`,
    );
  return isApplying ? removing("Uninstalling", `waits for Flux to finish applying it. ${advice}`) : undefined;
}
