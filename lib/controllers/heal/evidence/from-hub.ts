// Evidence from a live hub and its targets.
import { kinds } from "../../../api/kinds.ts";
import { LABELS } from "../../../api/names.ts";
import type { TargetCluster } from "../../../api/target-cluster.ts";
import type { CacheSpec } from "../../../engine/contract/caches.ts";
import type { Clients } from "../../../engine/contract/reconciler.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import { orUnknown, type Reader } from "../../../kube/reader.ts";
import { openRemote, type Target } from "../../../target/target.ts";
import { busyShards, type ControllerDeployment } from "../diagnose/flux-workers.ts";
import type { EvidenceSource } from "./gather.ts";

/** A hub and its targets for the length of one look, in which each target is opened once. */
export function evidenceFromHub(clients: Clients, { quotesAll }: { quotesAll: boolean }): EvidenceSource {
  const targets = new Map<string, Promise<Target | undefined>>();

  function open({ metadata: { namespace, labels }, spec }: HelmRelease): Promise<Target | undefined> {
    const name = labels?.[LABELS.cluster];
    return orUnknown(async () => {
      const cluster = name
        ? await clients.hub.get<TargetCluster>({ ...kinds.targetCluster, namespace, name })
        : undefined;
      return openRemote(clients, namespace, { ...spec.kubeConfig, externalKey: cluster?.spec.kubeConfig?.externalKey });
    });
  }
  return {
    hub: clients.hub,
    quotesAll,
    async target(release) {
      if (!release.spec.kubeConfig) return { reader: clients.liveHub ?? clients.hub };
      const id = JSON.stringify([release.metadata.namespace, release.spec.kubeConfig]);
      if (!targets.has(id)) targets.set(id, open(release));
      return targets.get(id);
    },
  };
}

export async function readControllers(hub: Reader): Promise<ControllerDeployment[]> {
  const labelSelector = "app.kubernetes.io/component=helm-controller";
  return (
    (await orUnknown(() => hub.list<ControllerDeployment>(kinds.deployment, { labelSelector, cached: true }))) ?? []
  );
}

/** It takes a list of every release, so all that are in line on a hub share one. */
const BUSY_SHARDS: CacheSpec<Map<string, string[]>, { hub: Reader; now: number }> = {
  max: 1000,
  ttl: 15_000,
  fetchMethod: async (_hubName, _stale, { context: { hub, now } }) =>
    busyShards(await hub.list<HelmRelease>(kinds.helmRelease, { cached: true }), await readControllers(hub), now),
};

export function readBusyShards({ hub, hubName, caches }: Clients, now: number): Promise<Map<string, string[]>> {
  return caches.of(BUSY_SHARDS).forceFetch(hubName, { context: { hub, now } });
}
