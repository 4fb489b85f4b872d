// Assesses every addon of a cluster, in the order of their dependencies.

import { fullName } from "../../../api/object.ts";
import { suspended, waiting, worstFirst } from "../../../api/phases.ts";
import type { PhaseStatus } from "../../../api/status.ts";
import { fluxGateFor } from "../gates.ts";
import type { AddonView, ClusterSnapshot } from "../snapshot.ts";
import {
  type Assessment,
  type Blocker,
  type DecisionContext,
  kindNameOf,
  revisionRef,
  unchanged,
} from "./assessment.ts";
import { conflictBlocker, writeErrorBlocker } from "./conflicts.ts";
import { crdConflictBlocker } from "./crd-conflicts.ts";
import { withSafePruning } from "./kustomization/pruning.ts";
import { assessManifest, manifestHealth } from "./manifest/assess.ts";
import { withCopiesPruned, withPrerequisites } from "./prerequisites/assess.ts";
import { assessRelease, releaseHealth } from "./release/assess.ts";
import { assessRemoval, assessReplacement } from "./removal/assess.ts";

/** Each wanted addon is assessed after those that it needs, and those that leave after all of them. */
export function assessAddons(context: DecisionContext): Assessment[] {
  const { addons } = context.snapshot;
  const done = new Map<string, Assessment>();
  const assess = (addon: AddonView): Assessment => {
    const needs = (): Assessment[] => addons.filter(({ name }) => addon.desired?.needs.includes(name)).map(assess);
    const assessment = done.get(addon.name) ?? withSafePruning(assessDesired(addon, needs(), context), context);
    done.set(addon.name, assessment);
    return assessment;
  };
  const desired = addons.filter((addon) => addon.desired).map(assess);
  const leaving = addons.filter((addon) => !addon.desired && (addon.observed || addon.record));
  const removals = leaving.map((addon) =>
    withSafePruning(assessRemoval(addon, healthOf(addon, context), desired, context), context),
  );
  return withCopiesPruned([...desired, ...removals], context);
}

/** The health of what runs now, before any write of this decision. */
export function healthOf(addon: AddonView, context: DecisionContext): Assessment["health"] {
  return addon.observed ? releaseHealth(addon, addon.observed, context).health : manifestHealth(addon, context.now);
}

function assessDesired(addon: AddonView, needs: readonly Assessment[], context: DecisionContext): Assessment {
  const { snapshot } = context;
  const { desired, observed, installed } = addon;
  const health = healthOf(addon, context);
  const { problem, manifest } = desired ?? {};
  const stop = hardBlockerOf(addon, snapshot);
  const isUpToDate = observed
    ? observed.isUpToDate || !!observed.needsOnlySettings
    : !!installed && installed.digest === manifest?.digest;
  if (stop) return { ...unchanged(addon, stop, health), isCurrent: isUpToDate && !problem };
  return withPrerequisites(assessByKind(addon, health, needs, context), context);
}

function assessByKind(
  addon: AddonView,
  health: Assessment["health"],
  needs: readonly Assessment[],
  context: DecisionContext,
): Assessment {
  const { snapshot } = context;
  const { desired: { release, manifest } = {}, observed, installed } = addon;
  if ((release ?? manifest) && (observed ?? installed) && kindNameOf(release) !== kindNameOf(observed))
    return assessReplacement(addon, health, context);

  const precedingBlocker =
    snapshot.gate ??
    (release && fluxGateFor(release, snapshot.chartGate)) ??
    revisionBlocker(addon, context) ??
    crdConflictBlocker(addon, snapshot.addons) ??
    dependencyBlocker(needs, isInstalled(addon));
  if (release) return assessRelease(addon, { release, health, precedingBlocker }, context);
  return manifest
    ? assessManifest(addon, { manifest, health, precedingBlocker }, context)
    : unchanged(addon, undefined, health);
}

function isInstalled({ observed, installed, predecessor }: AddonView): boolean {
  return !!(observed ?? installed ?? predecessor) && !observed?.pausedFor;
}

/** What keeps an addon from being written, even one that is already as wanted. */
function hardBlockerOf(addon: AddonView, snapshot: ClusterSnapshot): PhaseStatus | undefined {
  const problem = addon.desired?.problem;
  if (problem?.phase === "Unhealthy") return problem;
  return conflictBlocker(addon, snapshot.addons, snapshot.cluster) ?? suspension(addon, snapshot) ?? problem;
}

function suspension({ blueprint }: AddonView, { cluster, assigned }: ClusterSnapshot): PhaseStatus | undefined {
  if (cluster.suspended) return suspended("the TargetCluster's spec.suspend is set");
  const by = assigned.find((each) => each.suspended && blueprint && fullName(each.blueprint) === fullName(blueprint));
  return by && suspended(`spec.suspend is set on Blueprint ${by.blueprint.name}`);
}

/** Its revision may not be written yet: the cluster waits for its turn, or a chart version could not be pinned. */
function revisionBlocker({ blueprint }: AddonView, context: DecisionContext): PhaseStatus | undefined {
  const assigned = context.snapshot.assigned.find(
    (each) => blueprint && fullName(each.blueprint) === fullName(blueprint),
  );
  if (assigned?.trial?.admission.state === "queued" || assigned?.trial?.isOccupied)
    return waiting(
      "AwaitingTurn",
      `waits for this cluster's turn in the rollout of Blueprint ${assigned.blueprint.name}`,
    );
  return assigned?.newPins && writeErrorBlocker([revisionRef(assigned)], context);
}

/** A first install needs its dependencies up now. A change needs only that each has been, at its own wanted spec. */
function dependencyBlocker(needs: readonly Assessment[], isChange: boolean): Blocker | undefined {
  const isMet = ({ isCurrent, health }: Assessment): boolean =>
    isCurrent && (isChange ? !!health?.wasAvailable : health?.phase === "Available");
  const [blocker] = needs.filter((need) => !isMet(need)).sort((a, b) => worstFirst(a.root ?? a, b.root ?? b));
  if (!blocker) return undefined;
  const root = blocker.root ?? blocker;
  const chain = root === blocker ? root.addon.name : `${root.addon.name} (through ${blocker.addon.name})`;
  // The message of a root that is only starting is left out. Otherwise each of its steps would rewrite every dependent.
  const isOnItsWay = root.phase === "Progressing" || root.reason === "ChartPending";
  const state = isOnItsWay ? "is not Available yet" : `is ${root.phase}: ${root.message}`;
  return { ...waiting("DependencyNotAvailable", `waits for ${chain}, which ${state}`), root };
}
