// The controller for each kind of message.
import { blueprintReconciler } from "../controllers/blueprint/reconciler.ts";
import { clusterReconciler } from "../controllers/cluster/reconciler.ts";
import { discoveryReconciler } from "../controllers/clusterapi/reconciler.ts";
import { healReconciler } from "../controllers/heal/reconciler.ts";
import { DEFAULT_MAX_FORCED } from "../controllers/heal/remediation/slots.ts";
import { sourcesReconciler } from "../controllers/sourcegc/reconciler.ts";
import type { Reconciler } from "./contract/reconciler.ts";
import type { Key } from "./queue.ts";

export type Reconcilers = Record<Key["kind"], Reconciler<unknown>>;

export function reconcilers(maxForced = DEFAULT_MAX_FORCED): Reconcilers {
  return {
    Blueprint: blueprintReconciler,
    TargetCluster: clusterReconciler,
    Cluster: discoveryReconciler,
    SharedSources: sourcesReconciler,
    HelmRelease: healReconciler(maxForced),
  };
}
