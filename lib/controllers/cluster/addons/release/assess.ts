// Decides whether to write a chart addon's HelmRelease.

import type { Health } from "../../../../api/addon.ts";
import { kinds } from "../../../../api/kinds.ts";
import { ANNOTATIONS } from "../../../../api/names.ts";
import { describe, refOf } from "../../../../api/object.ts";
import { phaseStatusOf, progressing, unhealthy, waiting } from "../../../../api/phases.ts";
import type { PhaseStatus } from "../../../../api/status.ts";
import type { Action } from "../../../../engine/contract/reconciler.ts";
import type { AddonView, DesiredRelease, ObservedRelease, Rival } from "../../snapshot.ts";
import {
  type Assessment,
  type Blocker,
  type DecisionContext,
  releaseRef,
  unchanged,
  type Writes,
} from "../assessment.ts";
import {
  chartFailureBlocker,
  chartPendingBlocker,
  duplicateInstallBlocker,
  reinstallReason,
  writeErrorBlocker,
} from "../conflicts.ts";
import { addonHealthOf, freshHealth } from "../health.ts";
import { approvalAdvice, heldChange } from "../removal/approval.ts";
import { ORPHANING, orphanWrites, suspendForOrphaning } from "../removal/orphan.ts";
import { type HookPlan, planInstallHooks } from "./install-hooks.ts";
import { putBack } from "./put-back.ts";

interface Given {
  release: DesiredRelease;
  health?: Health;
  /** The gate or dependency that it waits for. */
  precedingBlocker?: Blocker;
}

/** A release is not Available before its install hooks have succeeded. `writes` brings that about. */
export function releaseHealth(
  addon: AddonView,
  observed: ObservedRelease,
  { snapshot, now, writeErrors }: DecisionContext,
): { health: Health; writes?: Writes } {
  const ref = releaseRef(addon, snapshot);
  const plan = (isUp: boolean): HookPlan =>
    observed.installHooks ? planInstallHooks(observed.installHooks, { ref, observed, isUp, now, writeErrors }) : {};
  let writes: Writes | undefined;
  const health = addonHealthOf(observed, addon.record?.status?.health, now, (found) => {
    const planned = plan(found.phase === "Available");
    writes = planned.writes;
    const { advice } = putBack(ref, observed, now);
    if (advice) return unhealthy(found.reason, `${found.message}. ${advice}`);
    // A pod that fails says more than a hook that has yet to run.
    return found.phase === "Unhealthy" && planned.status?.phase !== "Unhealthy" ? undefined : planned.status;
  });
  return { health, writes };
}

export function assessRelease(addon: AddonView, given: Given, context: DecisionContext): Assessment {
  const { release, health } = given;
  const { observed } = addon;
  // It was being orphaned when it became wanted again. The HelmRelease that follows finds Helm's release in place.
  if (observed?.isOrphaned) {
    return {
      ...unchanged(addon, progressing("Applying", "its HelmRelease is being made anew"), health),
      writes: orphanWrites(addon, observed, context),
    };
  }
  if (observed?.adoption?.refusal) return unchanged(addon, adoptionBlocker(observed.adoption.refusal), undefined);
  if (observed?.pausedFor && !observed.deletedAt) return assessPaused(addon, observed, given, context);
  const isHandsOff = observed?.state.is === "suspended" || observed?.state.is === "deleting";
  if (observed && (observed.isUpToDate || observed.needsOnlySettings || isHandsOff)) {
    const isCurrent = observed.isUpToDate || !!observed.needsOnlySettings;
    const writes = isHandsOff || context.snapshot.gate ? undefined : upkeepOf(addon, observed, release, context);
    return { ...unchanged(addon, undefined, health), isCurrent, writes };
  }

  const former = context.snapshot.addons.find(({ name }) => name === addon.predecessor);
  const blocker = blockerOf(addon, former, given, context);
  if (blocker) return unchanged(addon, blocker, health);
  const fresh = freshHealth(release.digest, context.now);
  return {
    ...phaseStatusOf(fresh),
    addon,
    health: fresh,
    isCurrent: false,
    writes: writesOf(addon, former, release, context),
  };
}

/** The writes for a release that is as wanted, none of which causes a Helm action. */
function upkeepOf(
  addon: AddonView,
  observed: ObservedRelease,
  release: DesiredRelease,
  context: DecisionContext,
): Writes | undefined {
  if (observed.needsOnlySettings && !observed.isRunningAction) return writesOf(addon, undefined, release, context);
  const ref = releaseRef(addon, context.snapshot);
  const { namespace, name = "", adoption } = addon.rival ?? {};
  if (adoption?.isOrphaned)
    return {
      first: removeRivalsChart(addon.rival),
      second: [{ do: "delete", ref: { ...kinds.helmRelease, namespace, name }, precondition: adoption.version }],
    };
  // It became wanted again between the mark of an uninstall and the deletion.
  if (observed.isMarked) {
    const patch = { metadata: { annotations: { [ANNOTATIONS.uninstall]: null } } };
    return { prepare: [{ do: "patch", ref, precondition: observed.version, patch }] };
  }
  const { writes } = putBack(ref, observed, context.now);
  return writes ? { second: writes } : observed.installHooks && releaseHealth(addon, observed, context).writes;
}

/** On a rebuilt cluster, each release is resumed as it would first be installed: after its dependencies, and as now wanted. */
function assessPaused(addon: AddonView, observed: ObservedRelease, given: Given, context: DecisionContext): Assessment {
  const isRebuilt = observed.pausedFor === "Rebuilt";
  const blocker = isRebuilt ? blockerOf(addon, undefined, given, context) : context.snapshot.gate;
  if (blocker) return unchanged(addon, blocker, undefined);
  const isWritten = isRebuilt && !observed.isUpToDate;
  const patch = { metadata: { annotations: { [ANNOTATIONS.paused]: null } }, spec: { suspend: null } };
  const resume: Action = {
    do: "patch",
    ref: releaseRef(addon, context.snapshot),
    precondition: observed.version,
    patch,
  };
  const health = freshHealth(isWritten ? given.release.digest : observed.digest, context.now);
  const writes = { ...(isWritten && writesOf(addon, undefined, given.release, context)), second: [resume] };
  return { ...phaseStatusOf(health), addon, health, isCurrent: false, writes };
}

function writesOf(
  addon: AddonView,
  former: AddonView | undefined,
  { digest }: DesiredRelease,
  { snapshot }: DecisionContext,
): Writes {
  const { observed } = addon;
  const ref = releaseRef(addon, snapshot);
  const rivalWrites = orphanRival(addon.rival);
  const takeOver: Action[] = observed?.adoption
    ? [
        {
          do: "patch",
          ref,
          precondition: observed.version,
          patch: { metadata: { managedFields: observed.adoption.managedFields } },
        },
      ]
    : [];
  return {
    prepare: [
      ...takeOver,
      ...rivalWrites.suspend,
      ...(former?.observed ? suspendForOrphaning(releaseRef(former, snapshot), former.observed) : []),
    ],
    first: [
      { do: "apply", ref, body: { sealed: digest }, precondition: observed?.version },
      ...removeRivalsChart(addon.rival),
    ],
    second: rivalWrites.remove,
  };
}

/** The release passes to the addon's own HelmRelease, which Flux lets take it over by an upgrade. */
function orphanRival(rival: Rival | undefined): { suspend: Action[]; remove: Action[] } {
  if (!rival?.adoption) return { suspend: [], remove: [] };
  const ref = { ...kinds.helmRelease, namespace: rival.namespace, name: rival.name };
  return {
    suspend: [{ do: "patch", ref, precondition: rival.adoption.version, patch: ORPHANING }],
    // With no version of its own, the delete happens only over the one that the suspension made.
    remove: [{ do: "delete", ref }],
  };
}

/** Flux leaves the HelmChart of a release that is deleted while suspended. It goes first, since only the release names it. */
function removeRivalsChart(rival: Rival | undefined): Action[] {
  const chart = rival?.adoption?.chart;
  return chart ? [{ do: "delete", ref: chart.ref, precondition: chart.version }] : [];
}

function rivalBlocker(
  { rival }: AddonView,
  { chart }: DesiredRelease,
  context: DecisionContext,
): PhaseStatus | undefined {
  if (!rival?.adoption) return undefined;
  const { refusal, chartName, isBusy } = rival.adoption;
  if (refusal) return adoptionBlocker(refusal);
  if (chartName && chart.chartName && chartName !== chart.chartName)
    return adoptionBlocker(
      `it has the chart ${chartName}, and not ${chart.chartName}. Make the Blueprint agree with it`,
    );
  if (isBusy) return waiting("HandoverPending", `waits for Flux to finish with HelmRelease ${rival.name}`);
  return writeErrorBlocker([{ kind: kinds.helmRelease.kind, ...rival }], context);
}

function blockerOf(
  addon: AddonView,
  former: AddonView | undefined,
  given: Given,
  context: DecisionContext,
): Blocker | undefined {
  const { snapshot } = context;
  const { release } = given;
  const { observed } = addon;
  const running = observed ?? former?.observed;
  const reinstall = running && reinstallReason(running, release);
  const other = readinessBlocker(addon, former, given, context);
  if (!reinstall)
    return running
      ? (other ?? handoverBlocker(former?.observed))
      : (rivalBlocker(addon, release, context) ?? duplicateInstallBlocker(addon, snapshot.addons) ?? other);

  const held = observed && !observed.adoption ? heldChange(addon, "reinstall", reinstall, snapshot) : undefined;
  const blocker = held && snapshot.granted.includes(held.id) ? other : reinstallBlocker(addon, reinstall);
  return blocker && { ...blocker, held };
}

/** The order is that of importance: a chart that cannot be fetched comes first, and one that is being fetched last. */
function readinessBlocker(
  addon: AddonView,
  former: AddonView | undefined,
  { release, precedingBlocker }: Given,
  context: DecisionContext,
): Blocker | undefined {
  const { snapshot } = context;
  const field = addon.desired?.sourceField ?? "";
  return (
    writeErrorBlocker(
      [release.upstream, release.chart, releaseRef(addon, snapshot), former && releaseRef(former, snapshot)],
      context,
    ) ??
    chartFailureBlocker(release, field, snapshot.cluster.namespace) ??
    precedingBlocker ??
    chartPendingBlocker(release, field, new Set(snapshot.sourcesToCreate.map((source) => describe(refOf(source)))))
  );
}

function adoptionBlocker(refusal: string): PhaseStatus {
  return unhealthy("AdoptionRefused", `its HelmRelease is not adopted: ${refusal}`);
}

function reinstallBlocker(addon: AddonView, reason: string): PhaseStatus {
  const { observed, predecessor } = addon;
  if (observed?.adoption)
    return adoptionBlocker(`${reason} would make Flux install it anew. Make the Blueprint agree with it`);
  if (!observed)
    return waiting(
      "ReinstallHeld",
      `it takes over ${predecessor}'s release, but ${reason} would install it anew. Rename first, and change it after`,
    );
  return waiting(
    "ReinstallHeld",
    `not written: ${reason} would make Flux install it anew. Undo the edit, or run ${approvalAdvice(addon)}`,
  );
}

/** Two HelmReleases must never be at work on one Helm release. */
function handoverBlocker(former: ObservedRelease | undefined): PhaseStatus | undefined {
  if (!former || former.isOrphaned) return undefined;
  if (former.state.is === "deleting")
    return waiting("HandoverPending", "waits for the uninstall of the addon that had its release");
  if (former.state.is === "suspended")
    return waiting("HandoverPending", "the HelmRelease of its former name is suspended: `flux resume` it");
  return former.isRunningAction
    ? waiting("HandoverPending", "waits for Flux to finish with the HelmRelease of its former name")
    : undefined;
}
