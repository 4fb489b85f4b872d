import type { Health } from "../../../../api/addon.ts";
import { describe, refOf } from "../../../../api/object.ts";
import { phaseStatusOf, progressing, unhealthy, waiting } from "../../../../api/phases.ts";
import type { PhaseStatus } from "../../../../api/status.ts";
import type { Action } from "../../../../engine/contract/reconciler.ts";
import type { AddonView, DesiredRelease, ObservedRelease } from "../../snapshot.ts";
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
import { freshHealth } from "../health.ts";
import { approvalAdvice, heldChange } from "../removal/approval.ts";
import { orphanWrites, suspendForOrphaning } from "../removal/orphan.ts";

interface Given {
  release: DesiredRelease;
  health?: Health;
  /** The gate or dependency that it waits for. */
  precedingBlocker?: Blocker;
}

export function assessRelease(addon: AddonView, given: Given, context: DecisionContext): Assessment {
  const { release, health } = given;
  const { live } = addon;
  // It was being orphaned when it became wanted again. The HelmRelease that follows finds Helm's release in place.
  if (live?.isOrphaned) {
    return {
      ...unchanged(addon, progressing("Applying", "its HelmRelease is being made anew"), health),
      writes: orphanWrites(addon, live, context),
    };
  }
  if (live?.adoption?.refusal) return unchanged(addon, adoptionBlocker(live.adoption.refusal), undefined);
  const isHandsOff = live?.state.is === "suspended" || live?.state.is === "deleting";
  if (live && (live.asWanted || isHandsOff))
    return { ...unchanged(addon, undefined, health), isCurrent: live.asWanted };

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

function writesOf(
  addon: AddonView,
  former: AddonView | undefined,
  { digest }: DesiredRelease,
  { snapshot }: DecisionContext,
): Writes {
  const { live } = addon;
  const ref = releaseRef(addon, snapshot);
  const takeOver: Action[] = live?.adoption
    ? [{ do: "patch", ref, over: live.version, patch: { metadata: { managedFields: live.adoption.managedFields } } }]
    : [];
  return {
    prepare: [...takeOver, ...(former?.live ? suspendForOrphaning(releaseRef(former, snapshot), former.live) : [])],
    first: [{ do: "apply", ref, body: { sealed: digest }, over: live?.version }],
  };
}

function blockerOf(
  addon: AddonView,
  former: AddonView | undefined,
  given: Given,
  context: DecisionContext,
): Blocker | undefined {
  const { snapshot } = context;
  const { release } = given;
  const { live } = addon;
  const running = live ?? former?.live;
  const reinstall = running && reinstallReason(running, release);
  const other = readinessBlocker(addon, former, given, context);
  if (!reinstall)
    return running
      ? (other ?? handoverBlocker(former?.live))
      : (duplicateInstallBlocker(addon, snapshot.addons) ?? other);

  const held = live && !live.adoption ? heldChange(addon, "reinstall", reinstall, snapshot) : undefined;
  const blocker = held && snapshot.granted.includes(held.id) ? other : reinstallBlocker(addon, reinstall);
  return blocker && { ...blocker, held };
}

/** A chart that cannot be fetched is told of first, and one that is merely on its way last. */
function readinessBlocker(
  addon: AddonView,
  former: AddonView | undefined,
  { release, precedingBlocker }: Given,
  context: DecisionContext,
): Blocker | undefined {
  const { snapshot } = context;
  const field = addon.wanted?.sourceField ?? "";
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
  const { live, predecessor } = addon;
  if (live?.adoption)
    return adoptionBlocker(`${reason} would make Flux install it anew. Make the Blueprint agree with it`);
  if (!live)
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
