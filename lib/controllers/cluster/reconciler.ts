// The cluster controller.
import type { Reconciler } from "../../engine/contract/reconciler.ts";
import { decideCluster } from "./decide.ts";
import { observeCluster } from "./observe.ts";
import type { ClusterSnapshot } from "./snapshot.ts";

/** Writes one cluster's sources, HelmReleases, Addons and status. */
export const clusterReconciler: Reconciler<ClusterSnapshot> = { observe: observeCluster, decide: decideCluster };
