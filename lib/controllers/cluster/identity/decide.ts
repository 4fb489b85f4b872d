// What to do when a kubeconfig leads to another cluster: keep Flux off it, and move there only if that is safe or approved.
import { ANNOTATIONS } from "../../../api/names.ts";
import { unhealthy, waiting } from "../../../api/phases.ts";
import type { Action } from "../../../engine/contract/reconciler.ts";
import { type Assessment, type DecisionContext, forgetApplied, releaseRef, unchanged } from "../addons/assessment.ts";
import { approvalAdvice, heldChange } from "../addons/removal/approval.ts";
import type { AddonView, ClusterSnapshot, IdentityChange, ObservedRelease } from "../snapshot.ts";

type Changed = IdentityChange & { is: "changed" };

export function identityWrite({ cluster }: ClusterSnapshot, identity: IdentityChange): Action {
  const from = identity.is === "changed" ? identity.from : undefined;
  const annotations = { [ANNOTATIONS.identity]: JSON.stringify({ v: 1, id: identity.id, from }) };
  const message = "the kubeconfig leads to a new cluster, where every addon is installed again";
  return {
    do: "patch",
    ref: cluster.ref,
    precondition: cluster.version,
    patch: { metadata: { annotations } },
    event: from ? { type: "Normal", reason: "ClusterRebuilt", message } : undefined,
  };
}

/** Replaces the usual assessments. With `move`, the new identity is recorded once their writes have landed. */
export function assessChangedCluster(
  identity: Changed,
  { snapshot, writeErrors }: DecisionContext,
): { assessments: Assessment[]; move: Action[] } {
  const detail = `its kubeconfig leads to another cluster (${identity.id.slice(0, 8)})`;
  const heldOf = (addon: AddonView): Assessment["held"] =>
    identity.doubt && (addon.observed ?? addon.installed) && addon.removalReason !== "blueprintMissing"
      ? heldChange(addon, "reinstall", detail, snapshot)
      : undefined;
  const held = snapshot.addons.flatMap((addon) => heldOf(addon) ?? []);
  const mayMove = !identity.doubt || (held.length > 0 && held.every(({ id }) => snapshot.granted.includes(id)));
  const isMoving = mayMove && !snapshot.cluster.suspended;
  const [first] = snapshot.addons.filter(heldOf);
  const advice = first ? `, or to install there run ${approvalAdvice(first)}` : "";
  const status = mayMove
    ? waiting("ClusterRebuilt", "the cluster is a new one, and gets its addons again")
    : unhealthy(
        "ClusterChanged",
        `${detail}, and ${identity.doubt}. Nothing is written to it, and its releases are suspended. Put the kubeconfig back${advice}`,
      );

  const assessments = snapshot.addons
    .filter(({ desired, observed, record }) => desired ?? observed ?? record)
    .map((addon): Assessment => {
      const kept = { ...unchanged(addon, status, undefined), held: heldOf(addon) };
      const pause = pauseWrite(addon, isMoving ? "Rebuilt" : "Held", snapshot);
      if (!isMoving || !kept.manifest) return { ...kept, writes: { first: pause } };
      // Whatever exists there under these names is not Tender's.
      const inventory = kept.manifest.inventory.map((entry) => ({ ...entry, origin: "Other" as const }));
      return {
        ...kept,
        manifest: { ...kept.manifest, inventory },
        writes: { first: addon.installed?.applied ? [forgetApplied(addon, snapshot)] : [] },
      };
    });
  const isRefused = Object.keys(writeErrors).length > 0;
  return { assessments, move: isMoving && !isRefused ? [identityWrite(snapshot, identity)] : [] };
}

/** A release that someone else has suspended stays theirs to resume. */
function pauseWrite(addon: AddonView, why: ObservedRelease["pausedFor"], snapshot: ClusterSnapshot): Action[] {
  const { observed } = addon;
  if (!observed || observed.adoption) return [];
  if (observed.isSuspended && (observed.pausedFor ?? why) === why) return [];
  const patch = { metadata: { annotations: { [ANNOTATIONS.paused]: why } }, spec: { suspend: true } };
  return [{ do: "patch", ref: releaseRef(addon, snapshot), precondition: observed.version, patch }];
}
