// Lets Flux prune a Kustomization's objects only while all those that it did not create are exempt.

import { ANNOTATIONS, EXEMPTIONS_MANAGER } from "../../../../api/names.ts";
import { describe } from "../../../../api/object.ts";
import { progressing, removing } from "../../../../api/phases.ts";
import type { PhaseStatus } from "../../../../api/status.ts";
import { type Action, type WriteErrors, writeErrorKey } from "../../../../engine/contract/reconciler.ts";
import { NO_PRUNING } from "../../../../flux/types.ts";
import type { Origins } from "../../snapshot.ts";
import { type Assessment, type DecisionContext, orphanAdvice, releaseRef, unchanged } from "../assessment.ts";

/** The name of the sealed body that is this one, with pruning on or off. */
export function bodyName(digest: string, prune: boolean): string {
  return `${digest}-${prune ? "pruning" : "keeping"}`;
}

/** Why Flux must not prune, if there is a reason. */
function pruningDoubt({ exempt, accessError }: Origins, writeErrors: WriteErrors): string | undefined {
  const refused = exempt.find(({ ref }) => writeErrors[writeErrorKey(ref, "target")])?.ref;
  if (refused)
    return `${describe(refused)} was there before the addon, and Tender cannot mark it: ${writeErrors[writeErrorKey(refused, "target")]}`;
  return accessError && `Tender cannot tell which objects were there before the addon: ${accessError.message}`;
}

/** By a field manager of its own, so that it stays when the folder has the same annotation and later drops it. */
function exemptionOf({ ref, version: precondition }: Origins["exempt"][number]): Action {
  const { namespace, name, ...kind } = ref;
  const body = { ...kind, metadata: { namespace, name, ...NO_PRUNING.metadata } };
  return { do: "apply", on: "target", ref, precondition, body, manager: EXEMPTIONS_MANAGER };
}

/** The exemptions go a step ahead of a change or an uninstall. */
export function withSafePruning(assessment: Assessment, context: DecisionContext): Assessment {
  const { addon, writes = {}, phase } = assessment;
  const { observed, desired, orphans } = addon;
  if (!observed?.origins || observed.deletedAt || phase === "Suspended" || (orphans && !desired)) return assessment;
  const { origins, version: precondition } = observed;
  const doubt = pruningDoubt(origins, context.writeErrors);
  const isUninstall = !orphans && !!writes.second?.some((action) => action.do === "delete");
  const isChange = !!writes.first?.some((action) => action.do === "apply");
  const prepare = origins.exempt.map(exemptionOf);
  const confirm = upkeepOf(origins, { prune: isChange ? undefined : !doubt, writeErrors: context.writeErrors }).map(
    (patch): Action => ({ do: "patch", ref: releaseRef(addon, context.snapshot), precondition, patch }),
  );
  const isAwaited = context.now < (origins.applyingUntil ?? 0);
  const blocker = isUninstall
    ? uninstallBlocker(origins, doubt, orphanAdvice(addon, context.snapshot))
    : isChange && isAwaited && progressing("Applying", "waits for Flux to finish applying the last change");
  if (blocker)
    return {
      ...unchanged(addon, blocker, addon.record?.status?.health),
      held: assessment.held,
      writes: { prepare, confirm },
    };

  const body = { sealed: bodyName(desired?.release?.digest ?? "", !doubt && !origins.applyingUntil) };
  return {
    ...assessment,
    writes: {
      ...writes,
      prepare: [...(writes.prepare ?? []), ...prepare],
      first: writes.first?.map((action) => (action.do === "apply" ? { ...action, body } : action)),
      confirm: [...(writes.confirm ?? []), ...(isUninstall ? [] : confirm)],
    },
  };
}

/** The patch that records what is examined, and turns pruning on or off. It does not switch in the midst of a pass. */
function upkeepOf(
  { exempt, record, isPruning, applyingUntil }: Origins,
  { prune, writeErrors }: { prune?: boolean; writeErrors: WriteErrors },
): Record<string, unknown>[] {
  const isRecorded = record !== undefined && !exempt.some(({ ref }) => writeErrors[writeErrorKey(ref, "target")]);
  const isSwitched = prune !== undefined && prune !== isPruning && !applyingUntil;
  const patch = {
    ...(isRecorded && { metadata: { annotations: { [ANNOTATIONS.examined]: record } } }),
    ...(isSwitched && { spec: { prune } }),
  };
  return isRecorded || isSwitched ? [patch] : [];
}

function uninstallBlocker(
  { applyingUntil }: Origins,
  doubt: string | undefined,
  advice: string,
): PhaseStatus | undefined {
  if (doubt) return removing("RemovalHangs", `${doubt}. ${advice}`);
  return applyingUntil ? removing("Uninstalling", `waits for Flux to finish applying it. ${advice}`) : undefined;
}
