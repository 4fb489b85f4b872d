// Opens a cluster's API server with the credentials that its TargetCluster names.

import { kinds } from "../api/kinds.ts";
import { SYSTEM_NAMESPACE } from "../api/names.ts";
import { unhealthy, waiting } from "../api/phases.ts";
import type { PhaseStatus } from "../api/status.ts";
import type { TargetClusterSpec } from "../api/target-cluster.ts";
import type { CacheSpec } from "../engine/contract/caches.ts";
import type { Clients, TargetAccess } from "../engine/contract/reconciler.ts";
import { ApiError, type Reader, UnreachableError } from "../kube/reader.ts";
import type { ClusterInput } from "../render/entry.ts";
import { own } from "../util/data.ts";
import { proxyAddress } from "../util/proxy.ts";
import { readCloudAccess } from "./credentials/cloud-identity.ts";
import { KubeconfigError, parseTenantKubeconfig } from "./credentials/tenant-kubeconfig.ts";

export const TARGET_UNREACHABLE = "TargetUnreachable";

/** A reader for the target, or why there is none. */
export type Target = { reader: Reader; accessError?: undefined } | { reader?: undefined; accessError: PhaseStatus };

type KubeConfig = NonNullable<TargetClusterSpec["kubeConfig"]>;

/** Parsing YAML costs as much as the rest of a reconcile at rest. */
const PARSED_KUBECONFIGS: CacheSpec<TargetAccess> = {
  maxSize: 16 * 2 ** 20,
  sizeCalculation: (_access, data) => data.length,
  memoMethod: (data) => parseTenantKubeconfig(Buffer.from(data, "base64").toString()),
};

export function localRefusal({ metadata, spec }: ClusterInput): PhaseStatus | undefined {
  if (!spec.local || metadata.namespace === SYSTEM_NAMESPACE) return undefined;
  return unhealthy("InvalidSpec", `spec.local: only a TargetCluster in ${SYSTEM_NAMESPACE} may be the hub itself`);
}

export async function openTarget(clients: Clients, cluster: ClusterInput): Promise<Target> {
  const { kubeConfig } = cluster.spec;
  if (kubeConfig) return openRemote(clients, cluster.metadata.namespace, kubeConfig);
  const accessError = localRefusal(cluster);
  return accessError ? { accessError } : { reader: clients.liveHub ?? clients.hub };
}

export async function openRemote(clients: Clients, namespace: string, kubeConfig: KubeConfig): Promise<Target> {
  const { secretRef, configMapRef, externalKey } = kubeConfig;
  const access = secretRef
    ? await readAccess(clients, namespace, secretRef, externalKey)
    : await readCloudAccess(clients, namespace, configMapRef?.name ?? "").catch(unreadable);
  if ("refusal" in access)
    return {
      accessError: waiting(TARGET_UNREACHABLE, `only Flux can use spec.kubeConfig.configMapRef: ${access.refusal}`),
    };
  if ("phase" in access) return { accessError: access };
  const reader = clients.target(access);
  try {
    await reader.ping();
    return { reader };
  } catch (error) {
    return { accessError: unreadable(error) };
  }
}

/** Rethrows what is no fault of the target's. */
export function unreadable(error: unknown): PhaseStatus {
  if (error instanceof UnreachableError) {
    const remedy = "if only Flux can reach it, set spec.kubeConfig.externalKey or spec.readiness: Flux";
    return waiting(TARGET_UNREACHABLE, `the cluster at ${error.message}; ${remedy}`);
  }
  if (!(error instanceof ApiError)) throw error;
  const denied = error.status === 401 || error.status === 403;
  return waiting(
    TARGET_UNREACHABLE,
    `the cluster ${denied ? "refuses the kubeconfig's credentials" : "answers with an error"}: ${error.message}`,
  );
}

async function readAccess(
  { hub, caches, allowedProxies = [] }: Clients,
  namespace: string,
  secretRef: { name: string; key?: string },
  externalKey: string | undefined,
): Promise<TargetAccess | PhaseStatus> {
  const name = `Secret ${namespace}/${secretRef.name}`;
  const secret = await hub.get<{ data?: Record<string, string> }>({ ...kinds.secret, namespace, name: secretRef.name });
  if (!secret)
    return waiting("KubeconfigMissing", `waits for ${name}: create it, or correct spec.kubeConfig.secretRef`);

  const read = (key: string): TargetAccess | PhaseStatus => {
    const data = own(secret.data, key);
    if (!data)
      return waiting("KubeconfigMissing", `waits for key ${key} in ${name}: add it, or correct spec.kubeConfig`);
    try {
      const access = caches.of(PARSED_KUBECONFIGS).memo(data);
      if (!access.proxy || allowedProxies.includes(proxyAddress(access.proxy) ?? "")) return access;
      throw new KubeconfigError(
        "uses proxy-url, which is refused unless Tender's operator lists that proxy in --allow-proxy",
      );
    } catch (error) {
      if (!(error instanceof KubeconfigError)) throw error;
      return unhealthy("KubeconfigRefused", `spec.kubeConfig: key ${key} of ${name} ${error.message}`);
    }
  };
  // Flux's own is checked even where Tender reads by another.
  const fluxKey = secretRef.key ?? ["value", "value.yaml"].find((key) => own(secret.data, key)) ?? "value";
  const forFlux = read(fluxKey);
  return externalKey && !("phase" in forFlux) ? read(externalKey) : forFlux;
}
