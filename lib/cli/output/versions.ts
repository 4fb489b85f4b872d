// Which versions of each addon run on how many clusters.
import { groupBy } from "../../util/data.ts";
import { compareText, oneLine, someOf } from "../../util/strings.ts";
import type { Fleet } from "./fleet.ts";
import { table } from "./table.ts";

export interface VersionUse {
  addon: string;
  /** Undefined for a manifest, and for an addon that is not installed yet. */
  version?: string;
  count: number;
  clusters: string[];
}

export function versionsOf({ clusters }: Fleet): VersionUse[] {
  const uses = clusters.flatMap((cluster) =>
    cluster.addons.map(({ name, version }) => ({ addon: name, version, cluster: cluster.name })),
  );
  return [...groupBy(uses, ({ addon, version }) => `${addon} ${version}`).values()]
    .map((group) => ({
      addon: group[0]?.addon ?? "",
      version: group[0]?.version,
      count: group.length,
      clusters: group.map(({ cluster }) => cluster),
    }))
    .sort((a, b) => compareText(a.addon, b.addon) || b.count - a.count);
}

export function printVersions(uses: readonly VersionUse[]): string {
  const rows = uses.map(({ addon, version = "-", count, clusters }) =>
    [addon, version, String(count), someOf(clusters)].map(oneLine),
  );
  return table([["ADDON", "VERSION", "CLUSTERS", "ON"], ...rows]);
}
