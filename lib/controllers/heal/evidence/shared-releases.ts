// Finds HelmReleases that manage one and the same Helm release.
import pLimit from "p-limit";
import { fullName } from "../../../api/object.ts";
import { releasedIdentityOf } from "../../../flux/identity.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import { clusterIdOf } from "../../../target/cluster-id.ts";
import { groupBy } from "../../../util/data.ts";
import { clusterOf } from "../diagnose/advice.ts";
import { type EvidenceSource, onTarget } from "./gather.ts";

const PARALLEL_READS = 32;

/** For each such HelmRelease, the name of another. A suspended one writes nothing, and uninstalls nothing. */
export async function sharedReleases(
  source: EvidenceSource,
  all: readonly HelmRelease[],
): Promise<Map<string, string>> {
  const helmName = (release: HelmRelease): string => {
    const { storageNamespace, releaseName } = releasedIdentityOf(release);
    return `${storageNamespace}/${releaseName}`;
  };
  const namesakes = [
    ...groupBy(
      all.filter(({ spec }) => !spec.suspend),
      helmName,
    ).values(),
  ]
    .filter(({ length }) => length > 1)
    .flat();
  // Two kubeconfigs can lead to one cluster. Where that cannot be seen, each counts as a cluster of its own.
  const ids = new Map<string, string | undefined>();
  await pLimit(PARALLEL_READS).map(groupBy(namesakes, clusterOf), async ([cluster, [first]]) =>
    ids.set(cluster, first && (await onTarget(source, first, clusterIdOf))),
  );
  const groups = groupBy(namesakes, (each) => `${ids.get(clusterOf(each)) ?? clusterOf(each)} ${helmName(each)}`);
  return new Map(
    [...groups.values()].flatMap((group) =>
      group.flatMap((release, index) => {
        const other = group[index === 0 ? 1 : 0];
        return other ? [[fullName(release.metadata), fullName(other.metadata)] as const] : [];
      }),
    ),
  );
}
