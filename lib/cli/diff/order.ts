// The waves in which a revision would reach the fleet, and the least time that they take.
import { durationMs } from "../../api/fields.ts";
import { fullName } from "../../api/object.ts";
import { DEFAULT_MIN_HEALTHY, stagesOf } from "../../api/rollout.ts";
import { isReturn } from "../../controllers/blueprint/decide.ts";
import { slotCount, wavesOf } from "../../controllers/blueprint/rollout/admit.ts";
import { stagesFirstRevision } from "../../controllers/blueprint/rollout/placement.ts";
import { type BlueprintSnapshot, type ClusterView, lastFinishedOf } from "../../controllers/blueprint/snapshot.ts";
import type { Change } from "./changes.ts";

export interface Order {
  blueprint: string;
  revision: string;
  maxUpdate: number;
  /** The way back to the last finished revision skips stages and windows. */
  isReturn: boolean;
  hasWindows: boolean;
  stages: {
    name: string;
    clusters: number;
    /** How many clusters try a change at a time, if all pass. */
    waves: number[];
    soak?: string;
    isManual: boolean;
    /** The addons that change in a later stage, and in neither this nor an earlier one. */
    untried: string[];
  }[];
  /** The time that the waves and soaks take if every addon is up at once. */
  leastSeconds: number;
}

/** Empty where no cluster needs a turn. */
export function orderOf(snapshot: BlueprintSnapshot, groups: readonly (Change & { clusters: string[] })[]): Order[] {
  const { key, blueprint, desired, clusters, revisions } = snapshot;
  if (!blueprint || !desired || blueprint.suspended) return [];
  const { rollout } = blueprint;
  const selected = clusters.filter((cluster) => cluster.selected);
  const isFirst = !lastFinishedOf(revisions);
  const needsTurn = ({ assigned, report, hasAddons }: ClusterView): boolean =>
    assigned !== desired &&
    (!!assigned || !!report?.hasReleases || (isFirst && (stagesFirstRevision(rollout) || !!hasAddons)));
  const updating = selected.filter(needsTurn);
  if (updating.length === 0) return [];

  const stageOf = new Map(updating.map((cluster) => [fullName(cluster), cluster.stage]));
  const firstStage = new Map<string, number>();
  for (const { addon, clusters: reached } of groups.filter(({ change }) => change !== "blocked"))
    for (const stage of reached.flatMap((name) => stageOf.get(name) ?? []))
      firstStage.set(addon, Math.min(stage, firstStage.get(addon) ?? stage));

  const [maxUpdate, goesBack] = [slotCount(rollout, selected.length), isReturn(snapshot)];
  const stages = stagesOf(goesBack ? {} : rollout);
  const tried = stages.map((_, index) =>
    updating.filter(({ stage }) => goesBack || stage === index).map(({ changes }) => changes?.changed ?? []),
  );
  const waves = wavesOf(tried, maxUpdate, rollout.maxUpdate === undefined && !goesBack);
  const minHealthyMs = durationMs(rollout.minHealthy ?? DEFAULT_MIN_HEALTHY);
  // A soak and the last wave's wait both count from when that wave is healthy.
  const leastMs = stages.reduce((sum, { soakMs }, index) => {
    const count = waves[index]?.length ?? 0;
    return sum + (count === 0 ? soakMs : (count - 1) * minHealthyMs + Math.max(minHealthyMs, soakMs));
  }, 0);
  return [
    {
      blueprint: fullName(key),
      revision: desired,
      maxUpdate,
      isReturn: goesBack,
      hasWindows: !!rollout.windows?.length || updating.some(({ windows }) => windows),
      stages: stages.map(({ name, isManual, soakMs }, index) => ({
        name,
        clusters: tried[index]?.length ?? 0,
        waves: waves[index] ?? [],
        soak: soakMs > 0 ? rollout.stages?.[index]?.soak : undefined,
        isManual,
        untried: [...firstStage].flatMap(([addon, stage]) => (stage > index && !goesBack ? addon : [])),
      })),
      leastSeconds: Math.ceil(leastMs / 1000),
    },
  ];
}
