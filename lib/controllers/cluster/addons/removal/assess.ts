// An addon that is no longer wanted. Nothing is removed on a guess.

import type { Health } from "../../../../api/addon.ts";
import { ANNOTATIONS } from "../../../../api/names.ts";
import { describe } from "../../../../api/object.ts";
import { removing, suspended, unhealthy, waiting } from "../../../../api/phases.ts";
import type { PhaseStatus } from "../../../../api/status.ts";
import { type Action, writeErrorKey } from "../../../../engine/contract/reconciler.ts";
import { helmsWords } from "../../../../flux/helm-errors.ts";
import { isBuiltIn } from "../../../../target/health/checker.ts";
import { cycleThrough } from "../../../../util/graph.ts";
import { someOf } from "../../../../util/strings.ts";
import type { AddonView, ClusterSnapshot, ObservedRelease } from "../../snapshot.ts";
import {
  type Assessment,
  addonRef,
  type Blocker,
  type DecisionContext,
  releaseRef,
  unchanged,
  type Writes,
} from "../assessment.ts";
import { chartFailureBlocker, chartPendingBlocker } from "../conflicts.ts";
import { deletable, deletions } from "../manifest/assess.ts";
import { approvalAdvice, heldChange, heldUninstall } from "./approval.ts";
import { orphanWrites } from "./orphan.ts";

type Step = Blocker & { writes?: Writes; isDone?: boolean };

const DONE: Step = { ...removing("Removed", "nothing is left of it"), isDone: true };

export function assessRemoval(
  addon: AddonView,
  health: Health | undefined,
  wanted: readonly Assessment[],
  context: DecisionContext,
): Assessment {
  const step = removalStep(addon, wanted, context);
  const { writes, isDone, ...blocker } = step ?? {};
  return { ...unchanged(addon, step && (blocker as Blocker), health), writes, isGone: isDone };
}

/** A chart that becomes a manifest, or the reverse, is uninstalled first. */
export function assessReplacement(addon: AddonView, health: Health | undefined, context: DecisionContext): Assessment {
  const { snapshot } = context;
  const reason = `changing it from a ${addon.live ? "chart to a manifest" : "manifest to a chart"}`;
  const held = heldChange(addon, "reinstall", reason, snapshot);
  if (!snapshot.granted.includes(held.id) && !addon.live?.deletedAt) {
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
  const obstacle = addon.live?.deletedAt ? undefined : replacementBlocker(addon, snapshot);
  if (obstacle) return unchanged(addon, { ...obstacle, held }, health);
  const { writes, isDone, ...blocker } = addon.orphans ? orphan(addon, context) : uninstall(addon, context);
  return {
    ...unchanged(addon, { ...blocker, held }, health),
    writes: isDone && addon.installed ? { confirm: [forgetApplied(addon, snapshot)] } : writes,
    ...(isDone && { manifest: undefined, health: undefined }),
  };
}

/** Or a later manifest of this name, whose serial starts again, would pass for applied. */
function forgetApplied(addon: AddonView, snapshot: ClusterSnapshot): Action {
  return {
    do: "patch",
    ref: addonRef(addon, snapshot),
    over: addon.record?.version,
    patch: { metadata: { annotations: { [ANNOTATIONS.applied]: null } } },
  };
}

/** What runs is not uninstalled until what replaces it can be installed. */
function replacementBlocker(
  { wanted }: AddonView,
  { gate, chartGate, cluster }: ClusterSnapshot,
): PhaseStatus | undefined {
  const { manifest, release, sourceField = "" } = wanted ?? {};
  if (release)
    return (
      gate ??
      chartGate ??
      chartFailureBlocker(release, sourceField, cluster.namespace) ??
      chartPendingBlocker(release, sourceField, new Set())
    );
  return (
    gate ??
    manifest?.obstacle ??
    (manifest?.failure && unhealthy("ManifestUnavailable", `${sourceField}.url: ${manifest.failure.message}`))
  );
}

/** Undefined for one that stays for now. */
function removalStep(addon: AddonView, wanted: readonly Assessment[], context: DecisionContext): Step | undefined {
  const { live, installed, departure } = addon;
  if (!live && !installed) return departure === "undecided" ? waiting("Updating", "waits for its Blueprint") : DONE;
  const successor = wanted.find((each) => each.addon.predecessor === addon.name);
  if (successor && live) return handOver(addon, successor, context);
  // What has begun is finished.
  if (live?.isOrphaned || live?.deletedAt)
    return addon.orphans || live.isOrphaned ? orphan(addon, context) : uninstall(addon, context);
  return departure === "undecided" || departure === "blueprintMissing" ? undefined : firstStep(addon, wanted, context);
}

function firstStep(addon: AddonView, wanted: readonly Assessment[], context: DecisionContext): Step {
  const { snapshot } = context;
  if (snapshot.cluster.suspended)
    return suspended("it is no longer wanted, and the TargetCluster's spec.suspend is set");
  if (!addon.orphans) return uninstallInTurn(addon, context);
  return duplicateBesideBlocker(addon, wanted, snapshot) ?? orphan(addon, context);
}

function uninstallInTurn(addon: AddonView, context: DecisionContext): Step {
  const { snapshot } = context;
  const held = heldUninstall(addon, snapshot);
  // All that it has is another's now, as after a rename. What it shares with one that is leaving too does not count.
  const staying = { ...context, snapshot: { ...snapshot, addons: snapshot.addons.filter(({ wanted }) => wanted) } };
  if (addon.installed && deletable(addon, staying)?.length === 0) return DONE;
  if (held && !snapshot.granted.includes(held.id)) {
    return {
      ...removing(
        "RemovalHeld",
        `it is no longer wanted, and its uninstall is held. Undo the change, or run ${approvalAdvice(addon)}`,
      ),
      held,
    };
  }
  return { ...(dependentsBlocker(addon, snapshot) ?? uninstall(addon, context)), held };
}

/** Orphaning needs no approval, unless a second install would then be made beside what it leaves. */
function duplicateBesideBlocker(
  addon: AddonView,
  wanted: readonly Assessment[],
  snapshot: ClusterSnapshot,
): Step | undefined {
  const twin = wanted.find(({ replaces }) => replaces === addon.name);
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
  if (!addon.live || (!successor.live && !writes?.first?.length)) return phaseStatus;
  // Where the successor is made in this decision, that has suspended this one already.
  const { prepare, second } = orphanWrites(addon, addon.live, context);
  return { ...phaseStatus, writes: { prepare: writes?.first?.length ? [] : prepare, second } };
}

function orphan(addon: AddonView, context: DecisionContext): Step {
  if (!addon.live) return DONE;
  const { finalizers, deletedAt } = addon.live;
  const waitsFor = deletedAt ? `, and waits for ${finalizers.join(", ")}` : "";
  return {
    ...removing("Orphaning", `its HelmRelease is being deleted${waitsFor}. What it installed stays`),
    writes: orphanWrites(addon, addon.live, context),
  };
}

/** Removal goes in reverse. Edges that were recorded at different times can form a cycle, and those are ignored. */
function dependentsBlocker(addon: AddonView, { addons }: ClusterSnapshot): PhaseStatus | undefined {
  const leaving = addons.filter(
    ({ wanted, live, installed, departure }) => !wanted && (live || installed) && departure !== "blueprintMissing",
  );
  const dependentsOf = (name: string): string[] =>
    leaving.filter(({ record }) => record?.spec.needs?.includes(name)).map((each) => each.name);
  const cycle = cycleThrough(addon.name, dependentsOf) ?? [];
  const dependents = dependentsOf(addon.name).filter((name) => !cycle.includes(name));
  return dependents.length > 0
    ? removing("DependentsRemain", `waits for the removal of ${someOf(dependents)}, which need it`)
    : undefined;
}

function orphanAdvice({ objectName }: AddonView, { cluster }: ClusterSnapshot): string {
  return `To leave it installed instead: \`kubectl annotate addon.tender.dev ${objectName} -n ${cluster.namespace} ${ANNOTATIONS.deletionPolicy}=Orphan\``;
}

function uninstall(addon: AddonView, context: DecisionContext): Step {
  const { snapshot, refusals } = context;
  const hangs = (why: string): Step => removing("RemovalHangs", `${why}. ${orphanAdvice(addon, snapshot)}`);
  if (addon.live) return uninstallRelease(addon, addon.live, hangs, context);

  const objects = deletable(addon, context);
  if (!objects)
    return hangs(
      addon.installed?.look.obstacle?.message ?? "another manifest, which may hold the same objects, cannot be read",
    );
  if (objects.length === 0) return DONE;
  // Custom resources go first, while the controller that finalizes them still runs.
  const custom = objects.filter(({ ref }) => !isBuiltIn(ref));
  const next = custom.length > 0 ? custom : objects;
  const refused = next.find(({ ref }) => refusals[writeErrorKey(ref, "target")]);
  if (refused)
    return hangs(
      `the cluster refuses to delete ${describe(refused.ref)}: ${refusals[writeErrorKey(refused.ref, "target")]}`,
    );
  const message = `waits for the deletion of ${someOf(next.map(({ ref }) => describe(ref)))}. ${orphanAdvice(addon, snapshot)}`;
  return { ...removing("Uninstalling", message), writes: { second: deletions(next) } };
}

function uninstallRelease(
  addon: AddonView,
  live: ObservedRelease,
  hangs: (why: string) => Step,
  { snapshot, refusals }: DecisionContext,
): Step {
  const ref = releaseRef(addon, snapshot);
  if (live.uninstallError && live.deletedAt)
    return hangs(`Flux cannot uninstall it: ${helmsWords(live.uninstallError)}`);
  if (refusals[writeErrorKey(ref)])
    return hangs(`the hub refuses to delete its HelmRelease: ${refusals[writeErrorKey(ref)]}`);
  // Flux would let a suspended one go without an uninstall.
  if (live.state.is === "suspended")
    return hangs(
      `its HelmRelease is suspended: \`flux resume helmrelease ${ref.name} -n ${ref.namespace}\` lets the uninstall go on`,
    );
  const writes: Writes = live.deletedAt ? {} : { second: [{ do: "delete", ref, over: live.version }] };
  return { ...removing("Uninstalling", `waits for Flux to uninstall it. ${orphanAdvice(addon, snapshot)}`), writes };
}
