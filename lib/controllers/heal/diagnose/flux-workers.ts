// Finds out whether releases that wait for pods hold all of helm-controller's workers.

import { fluxWaitsForPods, runningAction } from "../../../flux/release-state.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import { SHARD_LABEL } from "../../../flux/types.ts";
import { idOf } from "../release.ts";

const DEFAULT_WORKERS = 4;
/** An action that does not wait for pods is over long before this, unless a hook holds it. */
const HOLDING_AFTER_MS = 10_000;

export interface ControllerDeployment {
  spec?: { template?: { spec?: { containers?: { args?: string[] }[] } } };
}

export const shardOf = ({ metadata }: HelmRelease): string => metadata.labels?.[SHARD_LABEL] ?? "";

/** For each shard whose workers are all held, the releases that hold them. */
export function busyShards(
  releases: readonly HelmRelease[],
  controllers: readonly ControllerDeployment[],
  now: number,
): Map<string, string[]> {
  const holders = new Map<string, string[]>();
  for (const release of releases) {
    const running = runningAction(release);
    if (!running || !(fluxWaitsForPods(release) || now - running.since >= HOLDING_AFTER_MS)) continue;
    const list = holders.get(shardOf(release)) ?? [];
    list.push(idOf(release));
    holders.set(shardOf(release), list);
  }
  return new Map([...holders].filter(([shard, list]) => list.length >= workersOf(shard, controllers)));
}

function workersOf(shard: string, controllers: readonly ControllerDeployment[]): number {
  const commands = controllers.map(({ spec }) => spec?.template?.spec?.containers?.[0]?.args?.join(" ") ?? "");
  const serving = commands.find(
    (args) => (/--watch-label-selector[= ]sharding\.fluxcd\.io\/key=(\S+)/.exec(args)?.[1] ?? "") === shard,
  );
  return Number(/--concurrent[= ](\d+)/.exec(serving ?? "")?.[1] ?? DEFAULT_WORKERS);
}
