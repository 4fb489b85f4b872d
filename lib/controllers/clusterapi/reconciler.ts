// Gives a Cluster API Cluster that asks for it a TargetCluster of the same name.

import { kinds } from "../../api/kinds.ts";
import { ANNOTATIONS, LABELS } from "../../api/names.ts";
import { type Manifest, type Named, type Version, versionOf } from "../../api/object.ts";
import type { AwaitedObject, TargetCluster } from "../../api/target-cluster.ts";
import type { Clients, Decision, Observation, Reconciler } from "../../engine/contract/reconciler.ts";
import { contains } from "../../util/data.ts";
import { digest } from "../../util/digest.ts";

/** How long a restore may take to bring a Cluster back after its TargetCluster. */
const RESTORE_MS = 3_600_000;

/** By these a deployment tool knows its own objects, and it would prune a TargetCluster that carried them. */
const TRACKING_LABEL =
  /^app\.kubernetes\.io\/(instance|managed-by)$|(^|\.)(argoproj\.io|toolkit\.fluxcd\.io|helm\.sh|k14s\.io|applyset\.kubernetes\.io|rio\.cattle\.io|configsync\.gke\.io|configmanagement\.gke\.io)\//;

export interface DiscoverySnapshot {
  key: Named;
  cluster?: { isDeleted: boolean; apiVersion: string; labels: Record<string, string> };
  target?: {
    version: Version;
    isDeleted: boolean;
    createdAt: string;
    /** Whether this very object has been seen beside its Cluster. One that was restored has not. */
    isConfirmed: boolean;
    labels?: Record<string, string>;
    digest?: string;
    secret?: string;
    waitFor: AwaitedObject[];
  };
}

async function observe({ hub }: Clients, key: Named): Promise<Observation<DiscoverySnapshot> | undefined> {
  const [cluster, target] = await Promise.all([
    hub.get({ ...kinds.capiCluster, ...key }),
    hub.get<TargetCluster>({ ...kinds.targetCluster, ...key }),
  ]);
  // Where the kind is not served, or is going, a Cluster's end says nothing about the cluster.
  const crd = await hub.get({ ...kinds.crd, name: "clusters.cluster.x-k8s.io" }, { metadataOnly: true });
  if (!crd || crd.metadata.deletionTimestamp || !(await hub.serves(kinds.capiCluster))) return undefined;
  const snapshot = {
    key,
    cluster: cluster && {
      isDeleted: !!cluster.metadata.deletionTimestamp,
      apiVersion: cluster.apiVersion,
      labels: cluster.metadata.labels ?? {},
    },
    target: target && {
      version: versionOf(target),
      isDeleted: !!target.metadata.deletionTimestamp,
      createdAt: target.metadata.creationTimestamp,
      isConfirmed: target.metadata.annotations?.[ANNOTATIONS.confirmed] === target.metadata.uid,
      labels: target.metadata.labels,
      digest: target.metadata.annotations?.[ANNOTATIONS.digest],
      secret: target.spec.kubeConfig?.secretRef?.name,
      waitFor: target.spec.waitFor ?? [],
    },
  };
  return { snapshot, bodies: new Map() };
}

/** Never an uninstall: the Cluster may only have been moved to another hub. */
function removal({ key, cluster, target }: DiscoverySnapshot, now: number): Decision {
  const ref = { ...kinds.targetCluster, ...key };
  const isSure = target && (cluster || target.isConfirmed || now - Date.parse(target.createdAt) >= RESTORE_MS);
  if (!isSure) return { steps: [[], []] };
  return {
    steps: [
      [{ do: "patch", ref, precondition: target.version, patch: { spec: { deletionPolicy: "Orphan" } } }],
      [{ do: "delete", ref }],
    ],
  };
}

function decide(snapshot: DiscoverySnapshot, now: number): Decision {
  const { key, cluster, target } = snapshot;
  const ref = { ...kinds.targetCluster, ...key };
  // One that someone wrote by hand is theirs.
  if (target && (target.isDeleted || target.labels?.[LABELS.discovered] !== "true")) return { steps: [[]] };
  if (!cluster || cluster.isDeleted) return removal(snapshot, now);
  // A label that is taken off ends the updates. It is no reason to remove anything.
  if (cluster.labels[LABELS.discover] !== "true") return { steps: [[]] };

  const copied = Object.entries(cluster.labels).filter(([label]) => !TRACKING_LABEL.test(label));
  const labels = { ...Object.fromEntries(copied), [LABELS.discovered]: "true" };
  const secret = `${key.name}-kubeconfig`;
  // Not "available": a control plane that needs its CNI for that would wait for ever.
  const gate = {
    apiVersion: cluster.apiVersion,
    kind: kinds.capiCluster.kind,
    name: key.name,
    condition: "ControlPlaneInitialized",
  };
  const desired = digest([labels, gate, target?.version.uid]);
  const isUpToDate =
    target?.digest === desired &&
    contains(target.labels, labels) &&
    target.secret === secret &&
    target.waitFor.some((each) => contains(each, gate));
  const body: Manifest = {
    ...kinds.targetCluster,
    metadata: {
      ...key,
      labels,
      annotations: { [ANNOTATIONS.digest]: desired, [ANNOTATIONS.confirmed]: target?.version.uid ?? "" },
    },
    spec: { kubeConfig: { secretRef: { name: secret } }, waitFor: [gate] },
  };
  return { steps: [isUpToDate ? [] : [{ do: "apply", ref, body, precondition: target?.version }]] };
}

export const discoveryReconciler: Reconciler<DiscoverySnapshot> = { fieldManager: "tender-discovery", observe, decide };
