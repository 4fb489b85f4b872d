// Names the uninstalls and reinstalls that need a person's approval.
import { fullName } from "../../../../api/object.ts";
import type { HeldChange } from "../../../../api/target-cluster.ts";
import { digest } from "../../../../util/digest.ts";
import type { AddonView, ClusterSnapshot } from "../../snapshot.ts";

/** The id names this installation too, so that an approval left in Git does not cover a later one. */
export function heldChange(
  { name, observed, installed, record }: AddonView,
  change: HeldChange["change"],
  detail: string,
  { cluster }: ClusterSnapshot,
): HeldChange {
  const installation = observed ? [observed.createdAt, observed.digest] : [record?.createdAt, installed?.digest];
  return {
    addon: name,
    change,
    detail,
    id: digest([cluster.namespace, cluster.name, name, change, detail, installation], 10),
  };
}

export function approvalAdvice({ blueprint }: AddonView): string {
  return `\`tender approve ${blueprint?.name} -n ${blueprint?.namespace}\``;
}

/** For an addon that is leaving: the approval that its uninstall needs, if any. */
export function heldUninstall(addon: AddonView, snapshot: ClusterSnapshot): HeldChange | undefined {
  const why = addon.removalReason === "implied" ? "it is no longer wanted" : harmOfSwitchingOff(addon, snapshot);
  return why ? heldChange(addon, "uninstall", why, snapshot) : undefined;
}

/** What others would lose if the cluster's own `enabled: false` were followed at once. */
function harmOfSwitchingOff(addon: AddonView, { addons, assigned, cluster }: ClusterSnapshot): string | undefined {
  // Only its Blueprint can take an approval.
  const canBeApproved = assigned.some(
    ({ blueprint }) => addon.blueprint && fullName(blueprint) === fullName(addon.blueprint),
  );
  if (addon.removalReason !== "asked" || cluster.isDeleted || !canBeApproved) return undefined;
  const dependent = addons.find(
    ({ desired, observed, installed, record, removalReason }) =>
      (observed ?? installed) &&
      record?.spec.needs?.includes(addon.name) &&
      (desired ? desired.problem : removalReason !== "asked"),
  );
  return dependent ? `addon ${dependent.name} depends on it` : addon.crdsInUse;
}

export function mayUninstall(addon: AddonView, snapshot: ClusterSnapshot): boolean {
  const held = heldUninstall(addon, snapshot);
  return !addon.orphans && (held ? snapshot.granted.includes(held.id) : addon.removalReason === "asked");
}
