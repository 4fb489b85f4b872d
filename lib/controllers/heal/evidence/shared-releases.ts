// Finds HelmReleases that manage one and the same Helm release.

import pLimit from "p-limit";
import { kinds } from "../../../api/kinds.ts";
import { fullName } from "../../../api/object.ts";
import type { TargetCluster } from "../../../api/target-cluster.ts";
import { releasedIdentityOf } from "../../../flux/identity.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import { orUnknown } from "../../../kube/reader.ts";
import { clusterIdOf, recordedIdentityOf } from "../../../target/cluster-id.ts";
import { groupBy } from "../../../util/data.ts";
import { clusterOf } from "../diagnose/advice.ts";
import { type EvidenceSource, onTarget } from "./gather.ts";

const PARALLEL_READS = 32;

function helmNameOf(release: HelmRelease): string {
  const { storageNamespace, releaseName } = releasedIdentityOf(release);
  return `${storageNamespace}/${releaseName}`;
}

/** Two kubeconfigs can lead to one cluster. A cluster is asked only where Tender has no record of its identity. */
async function clusterIdsOf(
  source: EvidenceSource,
  releases: readonly HelmRelease[],
): Promise<Map<string, string | undefined>> {
  const byCluster = groupBy(releases, clusterOf);
  if (byCluster.size < 2) return new Map();
  const [namespace, another] = new Set(releases.map(({ metadata }) => metadata.namespace));
  const clusters = await orUnknown(() =>
    source.hub.list<TargetCluster>(kinds.targetCluster, { namespace: another ? undefined : namespace, cached: true }),
  );
  const recorded = new Map(
    clusters
      ?.filter(({ spec, status }) => spec?.kubeConfig && status?.reason !== "ClusterChanged")
      .map((cluster) => [clusterOf(cluster), recordedIdentityOf(cluster)?.id]),
  );
  return new Map(
    await pLimit(PARALLEL_READS).map(
      byCluster,
      async ([cluster, [first]]) =>
        [cluster, recorded.get(cluster) ?? (first && (await onTarget(source, first, clusterIdOf)))] as const,
    ),
  );
}

/** For each of `asked` that is such, the name of another among `all`. A suspended one writes and uninstalls nothing. */
export async function sharedReleases(
  source: EvidenceSource,
  asked: readonly HelmRelease[],
  all: readonly HelmRelease[],
): Promise<Map<string, string>> {
  const names = new Set(asked.map(helmNameOf));
  const active = all.filter((release) => !release.spec.suspend && names.has(helmNameOf(release)));
  const namesakes = [...groupBy(active, helmNameOf).values()].filter(({ length }) => length > 1).flat();
  const ids = await clusterIdsOf(source, namesakes);
  // Where an identity cannot be seen, each kubeconfig counts as a cluster of its own.
  const groups = groupBy(namesakes, (each) => `${ids.get(clusterOf(each)) ?? clusterOf(each)} ${helmNameOf(each)}`);
  return new Map(
    [...groups.values()].flatMap((group) =>
      group.flatMap((release, index) => {
        const other = group[index === 0 ? 1 : 0];
        return other ? [[fullName(release.metadata), fullName(other.metadata)] as const] : [];
      }),
    ),
  );
}
