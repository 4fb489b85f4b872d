// The parts of Flux's objects that Tender reads.
import type { Condition, Namespaced } from "../api/object.ts";

export const FLUX_FINALIZER = "finalizers.fluxcd.io";

export const FLUX_LABELS = {
  name: "helm.toolkit.fluxcd.io/name",
  namespace: "helm.toolkit.fluxcd.io/namespace",
} as const;

/** On each object that a Kustomization applies. */
export const KUSTOMIZATION_LABEL = "kustomize.toolkit.fluxcd.io/name";

export interface SourceReference {
  kind: string;
  name: string;
  namespace?: string;
}

export interface ActionPolicy {
  disableWait?: boolean;
  disableHooks?: boolean;
  crds?: string;
  timeout?: string;
  strategy?: { name: string; retryInterval?: string };
  remediation?: { retries?: number; remediateLastFailure?: boolean; strategy?: "rollback" | "uninstall" };
}

export interface HelmReleaseSpec {
  chart?: { spec: { chart: string; version?: string; sourceRef: SourceReference } };
  chartRef?: SourceReference;
  dependsOn?: { name: string; namespace?: string }[];
  test?: { enable?: boolean; ignoreFailures?: boolean };
  kubeConfig?: { secretRef?: { name: string; key?: string }; configMapRef?: { name: string } };
  releaseName?: string;
  targetNamespace?: string;
  storageNamespace?: string;
  timeout?: string;
  suspend?: boolean;
  serviceAccountName?: string;
  driftDetection?: { mode?: string };
  valuesFrom?: { kind: string; name: string }[];
  install?: ActionPolicy;
  upgrade?: ActionPolicy;
}

export interface ReleaseRecord {
  name: string;
  namespace: string;
  version: number;
  status: string;
  chartName: string;
  chartVersion: string;
  configDigest?: string;
  firstDeployed: string;
  lastDeployed: string;
  action?: string;
}

export interface HelmReleaseStatus {
  /** The HelmChart that Flux made from `spec.chart`, as namespace/name. */
  helmChart?: string;
  observedGeneration?: number;
  lastAttemptedGeneration?: number;
  lastAttemptedReleaseAction?: string;
  lastAttemptedRevision?: string;
  lastAttemptedConfigDigest?: string;
  lastHandledReconcileAt?: string;
  failures?: number;
  installFailures?: number;
  upgradeFailures?: number;
  conditions?: Condition[];
  /** Newest first. */
  history?: ReleaseRecord[];
  inventory?: { entries: { id: string; v: string }[] };
  storageNamespace?: string;
}

export type HelmRelease = Namespaced<HelmReleaseSpec, HelmReleaseStatus>;

export interface KustomizationSpec
  extends Pick<HelmReleaseSpec, "kubeConfig" | "targetNamespace" | "timeout" | "suspend"> {
  sourceRef: SourceReference;
  prune?: boolean;
  path?: string;
  wait?: boolean;
}

export type Kustomization = Namespaced<
  KustomizationSpec,
  Pick<HelmReleaseStatus, "observedGeneration" | "lastHandledReconcileAt" | "conditions" | "inventory"> & {
    lastAppliedRevision?: string;
  }
>;

/** Any of source-controller's kinds. */
export type Source = Namespaced<
  {
    url?: string;
    type?: string;
    chart?: string;
    version?: string;
    sourceRef?: SourceReference;
    suspend?: boolean;
    secretRef?: unknown;
    provider?: string;
  },
  {
    observedGeneration?: number;
    observedChartName?: string;
    conditions?: Condition[];
    artifact?: { revision: string; url?: string; digest?: string; lastUpdateTime?: string };
  }
>;

/** The annotations that ask Flux to act. Each takes effect once for each new value. */
export const TOKENS = {
  request: "reconcile.fluxcd.io/requestedAt",
  force: "reconcile.fluxcd.io/forceAt",
  reset: "reconcile.fluxcd.io/resetAt",
} as const;

export const SHARD_LABEL = "sharding.fluxcd.io/key";

export const KUSTOMIZE_MANAGER = "kustomize-controller";

/** Flux never deletes an object that has this. */
export const NO_PRUNING = { metadata: { annotations: { "kustomize.toolkit.fluxcd.io/prune": "disabled" } } };
