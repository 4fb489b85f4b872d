// The cluster controller.

import { kinds } from "../../api/kinds.ts";
import { isKind } from "../../api/object.ts";
import type { Action, Reconciler } from "../../engine/contract/reconciler.ts";
import { decideCluster } from "./decide.ts";
import { observeCluster } from "./observe.ts";
import type { ClusterSnapshot } from "./snapshot.ts";

/** Whatever uninstalls, orphans, adopts or renames is a deletion, or a patch of a release or on the target. */
function mayRestOnCache(action: Action, { cluster }: ClusterSnapshot): boolean {
  if (cluster.isDeleted || action.do === "delete") return false;
  return (
    action.do !== "patch" ||
    (!action.on && ![kinds.helmRelease, kinds.kustomization].some((kind) => isKind(action.ref, kind)))
  );
}

/** Writes one cluster's sources, HelmReleases, Addons and status. */
export const clusterReconciler: Reconciler<ClusterSnapshot> = {
  observe: observeCluster,
  decide: decideCluster,
  mayRestOnCache,
};
