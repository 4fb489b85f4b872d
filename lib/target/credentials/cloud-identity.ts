// A target that Flux reaches by a cloud identity, as a ConfigMap describes it.
import { kinds } from "../../api/kinds.ts";
import { waiting } from "../../api/phases.ts";
import type { PhaseStatus } from "../../api/status.ts";
import type { TargetCluster } from "../../api/target-cluster.ts";
import type { Clients, TargetAccess } from "../../engine/contract/reconciler.ts";
import { UnreachableError } from "../../kube/reader.ts";

/** Rejects with an UnreachableError while the cloud cannot tell. */
export async function readCloudAccess(
  { hub, cloud }: Clients,
  namespace: string,
  name: string,
): Promise<TargetAccess | PhaseStatus | { refusal: string }> {
  const configMap = await hub.get<{ data?: Record<string, string> }>({ ...kinds.configMap, namespace, name });
  if (!configMap) {
    const message = `waits for ConfigMap ${namespace}/${name}: create it, or correct spec.kubeConfig.configMapRef`;
    return waiting("KubeconfigMissing", message);
  }
  const { provider, cluster = "" } = configMap.data ?? {};
  return provider === "aws" && cloud
    ? cloud(cluster, namespace)
    : { refusal: "Tender has no identity of that provider" };
}

/** Where Tender cannot assume a cluster's identity, Flux waits for the pods. */
export async function withImpliedReadiness(clients: Clients, cluster: TargetCluster): Promise<TargetCluster> {
  const name = cluster.spec.kubeConfig?.configMapRef?.name;
  const access =
    name &&
    (await readCloudAccess(clients, cluster.metadata.namespace, name).catch((error) => {
      if (!(error instanceof UnreachableError)) throw error;
    }));
  return access && "refusal" in access ? { ...cluster, spec: { ...cluster.spec, readiness: "Flux" } } : cluster;
}
