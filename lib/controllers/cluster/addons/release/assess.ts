import type { Health } from "../../../../api/addon.ts";
import { describe, refOf } from "../../../../api/object.ts";
import { findingOf, progressing, unhealthy, waiting } from "../../../../api/phases.ts";
import type { Finding } from "../../../../api/status.ts";
import type { Action } from "../../../../engine/contract/reconciler.ts";
import type { AddonView, LiveRelease, WantedRelease } from "../../snapshot.ts";
import { type Assessment, type Hold, releaseRef, type Situation, unchanged, type Writes } from "../assessment.ts";
import { chartFailureHold, chartPendingHold, refusalHold, reinstallReason, twinHold } from "../conflicts.ts";
import { freshHealth } from "../health.ts";
import { approvalAdvice, heldChange } from "../removal/approval.ts";
import { orphanWrites, suspendForOrphaning } from "../removal/orphan.ts";

interface Given {
  release: WantedRelease;
  health?: Health;
  /** The gate or dependency that it waits for. */
  turn?: Hold;
}

export function assessRelease(addon: AddonView, given: Given, situation: Situation): Assessment {
  const { release, health } = given;
  const { live } = addon;
  // It was being orphaned when it became wanted again. The HelmRelease that follows finds Helm's release in place.
  if (live?.isOrphaned) {
    return {
      ...unchanged(addon, progressing("Applying", "its HelmRelease is being made anew"), health),
      writes: orphanWrites(addon, live, situation),
    };
  }
  if (live?.adoption?.refusal) return unchanged(addon, adoptionHold(live.adoption.refusal), undefined);
  const isHandsOff = live?.state.is === "suspended" || live?.state.is === "deleting";
  if (live && (live.asWanted || isHandsOff))
    return { ...unchanged(addon, undefined, health), isCurrent: live.asWanted };

  const former = situation.snapshot.addons.find(({ name }) => name === addon.predecessor);
  const hold = holdOf(addon, former, given, situation);
  if (hold) return unchanged(addon, hold, health);
  const fresh = freshHealth(release.digest, situation.now);
  return {
    ...findingOf(fresh),
    addon,
    health: fresh,
    isCurrent: false,
    writes: writesOf(addon, former, release, situation),
  };
}

function writesOf(
  addon: AddonView,
  former: AddonView | undefined,
  { digest }: WantedRelease,
  { snapshot }: Situation,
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

function holdOf(addon: AddonView, former: AddonView | undefined, given: Given, situation: Situation): Hold | undefined {
  const { snapshot } = situation;
  const { release } = given;
  const { live } = addon;
  const running = live ?? former?.live;
  const reinstall = running && reinstallReason(running, release);
  const other = readinessHold(addon, former, given, situation);
  if (!reinstall) return running ? (other ?? handoverHold(former?.live)) : (twinHold(addon, snapshot.addons) ?? other);

  const held = live && !live.adoption ? heldChange(addon, "reinstall", reinstall, snapshot) : undefined;
  const hold = held && snapshot.granted.includes(held.id) ? other : reinstallHold(addon, reinstall);
  return hold && { ...hold, held };
}

/** A chart that cannot be fetched is told of first, and one that is merely on its way last. */
function readinessHold(
  addon: AddonView,
  former: AddonView | undefined,
  { release, turn }: Given,
  situation: Situation,
): Hold | undefined {
  const { snapshot } = situation;
  const field = addon.wanted?.sourceField ?? "";
  return (
    refusalHold(
      [release.upstream, release.chart, releaseRef(addon, snapshot), former && releaseRef(former, snapshot)],
      situation,
    ) ??
    chartFailureHold(release, field, snapshot.cluster.namespace) ??
    turn ??
    chartPendingHold(release, field, new Set(snapshot.sourcesToCreate.map((source) => describe(refOf(source)))))
  );
}

function adoptionHold(refusal: string): Finding {
  return unhealthy("AdoptionRefused", `its HelmRelease is not adopted: ${refusal}`);
}

function reinstallHold(addon: AddonView, reason: string): Finding {
  const { live, predecessor } = addon;
  if (live?.adoption)
    return adoptionHold(`${reason} would make Flux install it anew. Make the Blueprint agree with it`);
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
function handoverHold(former: LiveRelease | undefined): Finding | undefined {
  if (!former || former.isOrphaned) return undefined;
  if (former.state.is === "deleting")
    return waiting("HandoverPending", "waits for the uninstall of the addon that had its release");
  if (former.state.is === "suspended")
    return waiting("HandoverPending", "the HelmRelease of its former name is suspended: `flux resume` it");
  return former.isRunningAction
    ? waiting("HandoverPending", "waits for Flux to finish with the HelmRelease of its former name")
    : undefined;
}
