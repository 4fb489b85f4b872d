// The event handlers of a watcher that runs in a target.
import { WORKLOAD_KINDS } from "../../api/kinds.ts";
import type { KubeObject, Named } from "../../api/object.ts";
import { FLUX_LABELS } from "../../flux/types.ts";
import { isAppliedByTender } from "../../target/field-ownership.ts";
import type { EventRoutes, Watch } from "./event-handlers.ts";

/** A change to an addon's workload queues this TargetCluster. The cluster's other workloads queue nothing. */
export function targetWatches(cluster: Named): Watch[] {
  function handler(workload: KubeObject & { status?: unknown }): EventRoutes {
    const { labels, generation } = workload.metadata;
    const isAddons = labels?.[FLUX_LABELS.namespace] === cluster.namespace || isAppliedByTender(workload);
    const requests = [{ kind: "TargetCluster", ...cluster } as const];
    return { triggers: isAddons ? [{ predicate: [generation, workload.status], requests }] : [] };
  }
  return WORKLOAD_KINDS.map((kind) => ({ kind, handler }));
}
