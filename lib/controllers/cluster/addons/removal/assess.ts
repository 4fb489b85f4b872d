// An addon that is no longer wanted. Nothing is removed on a guess.

import type { Health } from "../../../../api/addon.ts";
import { isBuiltIn } from "../../../../api/kinds.ts";
import { ANNOTATIONS } from "../../../../api/names.ts";
import { describe, type Ref } from "../../../../api/object.ts";
import { removing, suspended, unhealthy, waiting } from "../../../../api/phases.ts";
import type { PhaseStatus } from "../../../../api/status.ts";
import { type Action, writeErrorKey } from "../../../../engine/contract/reconciler.ts";
import { helmsWords } from "../../../../flux/helm-errors.ts";
import { cycleThrough } from "../../../../util/graph.ts";
import { someOf } from "../../../../util/strings.ts";
import { fluxGateFor } from "../../gates.ts";
import type { AddonView, ClusterSnapshot, ObservedRelease } from "../../snapshot.ts";
import {
  type Assessment,
  type Blocker,
  type DecisionContext,
  fluxArgs,
  forgetApplied,
  kindNameOf,
  orphanAdvice,
  releaseRef,
  unchanged,
  type Writes,
} from "../assessment.ts";
import { chartFailureBlocker, chartPendingBlocker } from "../conflicts.ts";
import { deletable, pruning } from "../manifest/assess.ts";
import { approvalAdvice, heldChange, heldUninstall } from "./approval.ts";
import { orphanWrites } from "./orphan.ts";

type Step = Blocker & { writes?: Writes; isDone?: boolean };

const DONE: Step = { ...removing("Removed", "nothing is left of it"), isDone: true };

const PAUSED: Step = waiting(
  "Updating",
  "its release stays suspended until its Blueprint gives it to this cluster again",
);

export function assessRemoval(
  addon: AddonView,
  health: Health | undefined,
  desired: readonly Assessment[],
  context: DecisionContext,
): Assessment {
  // Tender's own pause must not read as a suspension: the rollout would skip the cluster, and so never end that pause.
  const isPaused = !!addon.observed?.pausedFor;
  const step = removalStep(addon, desired, context) ?? (isPaused ? PAUSED : undefined);
  const { writes, isDone, ...blocker } = step ?? {};
  return { ...unchanged(addon, step && (blocker as Blocker), isPaused ? undefined : health), writes, isGone: isDone };
}

/** An addon that becomes one of another kind is uninstalled first. */
export function assessReplacement(addon: AddonView, health: Health | undefined, context: DecisionContext): Assessment {
  const { snapshot } = context;
  const reason = `changing it from a ${kindNameOf(addon.observed)} to a ${kindNameOf(addon.desired?.release)}`;
  const held = heldChange(addon, "reinstall", reason, snapshot);
  if (!snapshot.granted.includes(held.id) && !addon.observed?.deletedAt) {
    return unchanged(
      addon,
      {
        ...waiting(
          "ReinstallHeld",
          `not written: ${reason} would install it anew. Undo the edit, or run ${approvalAdvice(addon)}`,
        ),
        held,
      },
      health,
    );
  }
  const accessError = addon.observed?.deletedAt ? undefined : replacementBlocker(addon, snapshot);
  if (accessError) return unchanged(addon, { ...accessError, held }, health);
  const { writes, isDone, ...blocker } = addon.orphans ? orphan(addon, context) : uninstall(addon, context);
  return {
    ...unchanged(addon, { ...blocker, held }, health),
    // A later manifest of this name starts its serial again, and an old annotation would make it look applied.
    writes: isDone && addon.installed ? { confirm: [forgetApplied(addon, snapshot)] } : writes,
    ...(isDone && { manifest: undefined, health: undefined }),
  };
}

/** What runs is not uninstalled until what replaces it can be installed. */
function replacementBlocker(
  { desired }: AddonView,
  { gate, chartGate, cluster }: ClusterSnapshot,
): PhaseStatus | undefined {
  const { manifest, release, sourceField = "" } = desired ?? {};
  if (release)
    return (
      gate ??
      fluxGateFor(release, chartGate) ??
      chartFailureBlocker(release, sourceField, cluster.namespace) ??
      chartPendingBlocker(release, sourceField, new Set())
    );
  return (
    gate ??
    manifest?.accessError ??
    (manifest?.failure && unhealthy("ManifestUnavailable", `${sourceField}.url: ${manifest.failure.message}`))
  );
}

/** Undefined for one that stays for now. */
function removalStep(addon: AddonView, desired: readonly Assessment[], context: DecisionContext): Step | undefined {
  const { observed, installed, removalReason } = addon;
  if (!observed && !installed)
    return removalReason === "undecided" ? waiting("Updating", "waits for its Blueprint") : DONE;
  const successor = desired.find((each) => each.addon.predecessor === addon.name);
  if (successor && observed) return handOver(addon, successor, context);
  // An uninstall or an orphaning that has begun is completed, whatever has changed since.
  if (observed?.isOrphaned || observed?.deletedAt)
    return addon.orphans || observed.isOrphaned ? orphan(addon, context) : uninstall(addon, context);
  return removalReason === "undecided" || removalReason === "blueprintMissing"
    ? undefined
    : firstStep(addon, desired, context);
}

function firstStep(addon: AddonView, desired: readonly Assessment[], context: DecisionContext): Step {
  const { snapshot } = context;
  if (snapshot.cluster.suspended)
    return suspended("it is no longer wanted, and the TargetCluster's spec.suspend is set");
  if (!addon.orphans) return uninstallInTurn(addon, context);
  return duplicateBesideBlocker(addon, desired, snapshot) ?? orphan(addon, context);
}

function uninstallInTurn(addon: AddonView, context: DecisionContext): Step {
  const { snapshot } = context;
  const held = heldUninstall(addon, snapshot);
  // If addons that stay now own all of its objects, as after a rename, there is nothing to uninstall.
  const staying = { ...context, snapshot: { ...snapshot, addons: snapshot.addons.filter(({ desired }) => desired) } };
  if (addon.installed && deletable(addon, staying)?.length === 0) return DONE;
  if (held && !snapshot.granted.includes(held.id)) {
    return {
      ...removing(
        "RemovalHeld",
        `${held.detail}, so its uninstall is held. Undo the change, or run ${approvalAdvice(addon)}`,
      ),
      held,
    };
  }
  return { ...(dependentsBlocker(addon, snapshot) ?? uninstall(addon, context)), held };
}

/** Orphaning needs no approval, unless a second install would then be made beside what it leaves. */
function duplicateBesideBlocker(
  addon: AddonView,
  desired: readonly Assessment[],
  snapshot: ClusterSnapshot,
): Step | undefined {
  const twin = desired.find(({ replaces }) => replaces === addon.name);
  const held = twin && heldChange(addon, "reinstall", `${twin.addon.name} would be installed beside it`, snapshot);
  if (!held || snapshot.granted.includes(held.id)) return undefined;
  return {
    ...removing(
      "RemovalHeld",
      `it is to be orphaned, and ${held.detail}. Undo the change, or run ${approvalAdvice(addon)}`,
    ),
    held,
  };
}

function handOver(addon: AddonView, { addon: successor, writes }: Assessment, context: DecisionContext): Step {
  const phaseStatus = removing("HandingOver", `it is renamed: ${successor.name} takes over its release`);
  if (!addon.observed || (!successor.observed && !writes?.first?.length)) return phaseStatus;
  // If this decision creates the successor, the successor's writes already suspend this release.
  const { prepare, second } = orphanWrites(addon, addon.observed, context);
  return { ...phaseStatus, writes: { prepare: writes?.first?.length ? [] : prepare, second } };
}

function orphan(addon: AddonView, context: DecisionContext): Step {
  if (!addon.observed) return DONE;
  const { finalizers, deletedAt } = addon.observed;
  const waitsFor = deletedAt ? `, and waits for ${finalizers.join(", ")}` : "";
  return {
    ...removing(
      "Orphaning",
      `its ${releaseRef(addon, context.snapshot).kind} is being deleted${waitsFor}. What it installed stays`,
    ),
    writes: orphanWrites(addon, addon.observed, context),
  };
}

/** Removal goes in reverse. Edges that were recorded at different times can form a cycle, and those are ignored. */
function dependentsBlocker(addon: AddonView, { addons }: ClusterSnapshot): PhaseStatus | undefined {
  const leaving = addons.filter(
    ({ desired, observed, installed, removalReason }) =>
      !desired && (observed || installed) && removalReason !== "blueprintMissing",
  );
  const dependentsOf = (name: string): string[] =>
    leaving.filter(({ record }) => record?.spec.needs?.includes(name)).map((each) => each.name);
  const cycle = cycleThrough(addon.name, dependentsOf) ?? [];
  const dependents = dependentsOf(addon.name).filter((name) => !cycle.includes(name));
  return dependents.length > 0
    ? removing("DependentsRemain", `waits for the removal of ${someOf(dependents)}, which need it`)
    : undefined;
}

function uninstall(addon: AddonView, context: DecisionContext): Step {
  const { snapshot, writeErrors } = context;
  const hangs = (why: string): Step => removing("RemovalHangs", `${why}. ${orphanAdvice(addon, snapshot)}`);
  if (addon.observed) return uninstallRelease(addon, addon.observed, hangs, context);

  const objects = deletable(addon, context);
  if (!objects)
    return hangs(
      addon.installed?.targetState.accessError?.message ??
        "another manifest, which may hold the same objects, cannot be read",
    );
  if (objects.length === 0) return DONE;
  // Custom resources go first, while the controller that finalizes them still runs.
  const custom = objects.filter(({ ref }) => !isBuiltIn(ref));
  const next = custom.length > 0 ? custom : objects;
  const refused = next.find(({ ref, kept }) => !kept && writeErrors[writeErrorKey(ref, "target")]);
  if (refused)
    return hangs(
      `the cluster refuses to delete ${describe(refused.ref)}: ${writeErrors[writeErrorKey(refused.ref, "target")]}`,
    );
  const message = `waits for the deletion of ${someOf(next.map(({ ref }) => describe(ref)))}. ${orphanAdvice(addon, snapshot)}`;
  return { ...removing("Uninstalling", message), writes: pruning(next, writeErrors) };
}

function uninstallRelease(
  addon: AddonView,
  observed: ObservedRelease,
  hangs: (why: string) => Step,
  { snapshot, writeErrors }: DecisionContext,
): Step {
  const ref = releaseRef(addon, snapshot);
  if (observed.uninstallError && observed.deletedAt)
    return hangs(`Flux cannot uninstall it: ${helmsWords(observed.uninstallError)}`);
  if (writeErrors[writeErrorKey(ref)])
    return hangs(`the hub refuses to delete its ${ref.kind}: ${writeErrors[writeErrorKey(ref)]}`);
  // Flux would let a suspended one go without an uninstall.
  if (observed.state.is === "suspended" && !observed.pausedFor)
    return hangs(`its ${ref.kind} is suspended: \`flux resume ${fluxArgs(ref)}\` lets the uninstall go on`);
  const writes: Writes = observed.deletedAt
    ? {}
    : { first: markForUninstall(ref, observed), second: [{ do: "delete", ref, precondition: observed.version }] };
  return { ...removing("Uninstalling", `waits for Flux to uninstall it. ${orphanAdvice(addon, snapshot)}`), writes };
}

/** The mark gets the deletion past the hub's guard. A Kustomization may have been written with pruning off. */
function markForUninstall(ref: Ref, observed: ObservedRelease): Action[] {
  const { version: precondition, pausedFor, isMarked, isKustomization } = observed;
  if (isMarked && !pausedFor) return [];
  const annotations = { [ANNOTATIONS.uninstall]: precondition.uid, ...(pausedFor && { [ANNOTATIONS.paused]: null }) };
  const spec = { ...(pausedFor && { suspend: null }), ...(isKustomization && { prune: true }) };
  const patch = { metadata: { annotations }, ...((pausedFor || isKustomization) && { spec }) };
  return [{ do: "patch", ref, precondition, patch }];
}
