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

function refusalOf({ unmarked }: Origins, writeErrors: WriteErrors): string | undefined {
  return unmarked.flatMap(({ ref }) => {
    const error = writeErrors[writeErrorKey(ref, "target")];
    return error ? `${describe(ref)} was there before the addon, and Tender cannot mark it: ${error}` : [];
  })[0];
}

function blindnessOf({ accessError }: Origins): string | undefined {
  return accessError && `Tender cannot tell which objects were there before the addon: ${accessError.message}`;
}

/** Whether Tender sees every change to the inventory before Flux can prune. */
function isSteady({ isUnpinned }: Origins, isUninstall: boolean): boolean {
  return !isUnpinned || isUninstall;
}

/** By a field manager of its own, so that it stays when the folder has the same annotation and later drops it. */
function exemptionOf({ ref, version: precondition }: Origins["unmarked"][number]): Action {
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
  const refusal = refusalOf(origins, context.writeErrors);
  const doubt = refusal ?? blindnessOf(origins);
  const isUninstall = !orphans && !!writes.second?.some((action) => action.do === "delete");
  const isChange = !!writes.first?.some((action) => action.do === "apply");
  const mayPrune = !doubt && isSteady(origins, isUninstall);
  const prepare = origins.unmarked.map(exemptionOf);
  const confirm = upkeepOf(origins, { prune: isChange ? undefined : mayPrune, isRefused: !!refusal }).map(
    (patch): Action => ({ do: "patch", ref: releaseRef(addon, context.snapshot), precondition, patch }),
  );
  const blocker = isUninstall
    ? uninstallBlocker(origins, doubt, orphanAdvice(addon, context.snapshot))
    : isChange && changeBlocker(origins, context.now);
  if (blocker)
    return {
      ...unchanged(addon, blocker, addon.record?.status?.health),
      held: assessment.held,
      writes: { prepare, confirm },
    };

  const body = { sealed: bodyName(desired?.release?.digest ?? "", mayPrune && !origins.applyingUntil) };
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
  { record, isPruning, applyingUntil }: Origins,
  { prune, isRefused }: { prune?: boolean; isRefused: boolean },
): Record<string, unknown>[] {
  const isRecorded = record !== undefined && !isRefused;
  const isSwitched = prune !== undefined && prune !== isPruning && !applyingUntil;
  const patch = {
    ...(isRecorded && { metadata: { annotations: { [ANNOTATIONS.examined]: record } } }),
    ...(isSwitched && { spec: { prune } }),
  };
  return isRecorded || isSwitched ? [patch] : [];
}

function changeBlocker({ applyingUntil = 0 }: Origins, now: number): PhaseStatus | undefined {
  return now < applyingUntil ? progressing("Applying", "waits for Flux to finish applying the last change") : undefined;
}

/** With pruning off, Flux would leave every object behind. */
function uninstallBlocker(
  { applyingUntil, isPruning }: Origins,
  doubt: string | undefined,
  advice: string,
): PhaseStatus | undefined {
  if (doubt) return removing("RemovalHangs", `${doubt}. ${advice}`);
  if (applyingUntil) return removing("Uninstalling", `waits for Flux to finish applying it. ${advice}`);
  return isPruning ? undefined : removing("Uninstalling", "turns pruning on, so that Flux deletes its objects");
}
