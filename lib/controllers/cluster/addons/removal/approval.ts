// Names the uninstalls and reinstalls that need a person's approval.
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
  return addon.removalReason === "implied"
    ? heldChange(addon, "uninstall", "it is no longer wanted", snapshot)
    : undefined;
}

export function mayUninstall(addon: AddonView, snapshot: ClusterSnapshot): boolean {
  return (
    !addon.orphans &&
    (addon.removalReason === "asked" || snapshot.granted.includes(heldUninstall(addon, snapshot)?.id ?? "-"))
  );
}
