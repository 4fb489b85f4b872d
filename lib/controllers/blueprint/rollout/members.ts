// A selected cluster, as a rollout sees it.

import { durationMs } from "../../../api/fields.ts";
import type { RolloutSpec, Standing } from "../../../api/rollout.ts";
import { LAST_STAGE } from "../../../api/rollout.ts";
import { matches } from "../../../api/selector.ts";
import type { ClusterView } from "../snapshot.ts";

export interface Member extends ClusterView {
  /** `unknown` until it has reported on its present spec. */
  standing: Standing | "unknown";
}

/** What a cluster says of another revision than its assigned one does not count. */
export function memberOf(cluster: ClusterView): Member {
  const { hasReported, report, assigned } = cluster;
  if (!hasReported) return { ...cluster, standing: "unknown" };
  if (assigned && report?.revision !== assigned) return { ...cluster, standing: "progressing" };
  return { ...cluster, standing: report?.standing ?? "healthy" };
}

export interface Stage {
  name: string;
  soakMs: number;
}

export function stagesOf({ stages = [] }: RolloutSpec): Stage[] {
  return [
    ...stages.map(({ name, soak }) => ({ name, soakMs: soak ? durationMs(soak) : 0 })),
    { name: LAST_STAGE, soakMs: 0 },
  ];
}

export function stageIndex({ stages = [] }: RolloutSpec, labels: Record<string, string> | undefined): number {
  const index = stages.findIndex(({ clusterSelector }) => matches(clusterSelector, labels));
  return index < 0 ? stages.length : index;
}

export function slotCount({ maxUpdate = "25%" }: RolloutSpec, clusters: number): number {
  return Math.max(
    1,
    typeof maxUpdate === "number" ? maxUpdate : Math.floor((clusters * Number.parseInt(String(maxUpdate), 10)) / 100),
  );
}
