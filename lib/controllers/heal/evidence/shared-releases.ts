// Finds HelmReleases that manage one and the same Helm release. Two kubeconfigs can lead to one cluster.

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

export class SharedReleases {
  readonly #source: EvidenceSource;
  /** Releases whose Helm name another has too. A suspended one writes and uninstalls nothing, so it does not count. */
  readonly #namesakes: HelmRelease[];
  readonly #unvisited: Map<string, HelmRelease[]>;
  readonly #clusterIds = new Map<string, string>();

  constructor(source: EvidenceSource, asked: readonly HelmRelease[], all: readonly HelmRelease[]) {
    this.#source = source;
    const names = new Set(asked.map(helmNameOf));
    const active = all.filter((release) => !release.spec.suspend && names.has(helmNameOf(release)));
    this.#namesakes = [...groupBy(active, helmNameOf).values()].filter(({ length }) => length > 1).flat();
    const byCluster = groupBy(this.#namesakes, clusterOf);
    this.#unvisited = byCluster.size > 1 ? byCluster : new Map();
  }

  /** Call it for each cluster that is asked about, while its connection is open anyway. */
  async visit(cluster: string): Promise<void> {
    const release = this.#unvisited.get(cluster)?.[0];
    this.#unvisited.delete(cluster);
    const id = release && (await onTarget(this.#source, release, clusterIdOf));
    if (id) this.#clusterIds.set(cluster, id);
  }

  /** For each HelmRelease that shares its Helm release, the name of one that it shares it with. */
  async find(): Promise<Map<string, string>> {
    await pLimit(PARALLEL_READS).map(await this.#suspects(), (cluster) => this.visit(cluster));
    // Where an identity cannot be seen, each kubeconfig counts as a cluster of its own.
    const groups = groupBy(
      this.#namesakes,
      (each) => `${this.#clusterIds.get(clusterOf(each)) ?? clusterOf(each)} ${helmNameOf(each)}`,
    );
    return new Map(
      [...groups.values()].flatMap((group) =>
        group.flatMap((release, index) => {
          const other = group[index === 0 ? 1 : 0];
          return other ? [[fullName(release.metadata), fullName(other.metadata)] as const] : [];
        }),
      ),
    );
  }

  /** The clusters that could be one of those visited. A recorded identity may be old, so it only saves a visit. */
  async #suspects(): Promise<string[]> {
    const visited = new Set(this.#clusterIds.values());
    if (visited.size === 0 || this.#unvisited.size === 0) return [];
    const [namespace, another] = new Set(this.#namesakes.map(({ metadata }) => metadata.namespace));
    const scope = { namespace: another ? undefined : namespace, cached: true };
    const clusters = await orUnknown(() => this.#source.hub.list<TargetCluster>(kinds.targetCluster, scope));
    const elsewhere = new Set(
      clusters
        ?.filter((cluster) => {
          const id = recordedIdentityOf(cluster)?.id;
          return id && !visited.has(id) && cluster.spec?.kubeConfig && cluster.status?.reason !== "ClusterChanged";
        })
        .map(clusterOf),
    );
    return [...this.#unvisited.keys()].filter((cluster) => !elsewhere.has(cluster));
  }
}
