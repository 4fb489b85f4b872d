// The API version and kind of every object that Tender reads or writes.
import { groupOf, type Kind } from "./object.ts";

export const GROUP = "tender.dev";
export const API_VERSION = `${GROUP}/v1alpha1`;

const SOURCES = "source.toolkit.fluxcd.io/v1";

export const kinds = {
  blueprint: { apiVersion: API_VERSION, kind: "Blueprint" },
  targetCluster: { apiVersion: API_VERSION, kind: "TargetCluster" },
  addon: { apiVersion: API_VERSION, kind: "Addon" },
  healPolicy: { apiVersion: API_VERSION, kind: "HealPolicy" },

  helmRelease: { apiVersion: "helm.toolkit.fluxcd.io/v2", kind: "HelmRelease" },
  helmChart: { apiVersion: SOURCES, kind: "HelmChart" },
  helmRepository: { apiVersion: SOURCES, kind: "HelmRepository" },
  ociRepository: { apiVersion: SOURCES, kind: "OCIRepository" },
  gitRepository: { apiVersion: SOURCES, kind: "GitRepository" },
  kustomization: { apiVersion: "kustomize.toolkit.fluxcd.io/v1", kind: "Kustomization" },

  capiCluster: { apiVersion: "cluster.x-k8s.io/v1beta2", kind: "Cluster" },

  admissionPolicy: { apiVersion: "admissionregistration.k8s.io/v1", kind: "ValidatingAdmissionPolicy" },
  admissionPolicyBinding: { apiVersion: "admissionregistration.k8s.io/v1", kind: "ValidatingAdmissionPolicyBinding" },
  configMap: { apiVersion: "v1", kind: "ConfigMap" },
  controllerRevision: { apiVersion: "apps/v1", kind: "ControllerRevision" },
  crd: { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" },
  daemonSet: { apiVersion: "apps/v1", kind: "DaemonSet" },
  deployment: { apiVersion: "apps/v1", kind: "Deployment" },
  endpointSlice: { apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice" },
  event: { apiVersion: "v1", kind: "Event" },
  job: { apiVersion: "batch/v1", kind: "Job" },
  lease: { apiVersion: "coordination.k8s.io/v1", kind: "Lease" },
  namespace: { apiVersion: "v1", kind: "Namespace" },
  node: { apiVersion: "v1", kind: "Node" },
  pod: { apiVersion: "v1", kind: "Pod" },
  replicaSet: { apiVersion: "apps/v1", kind: "ReplicaSet" },
  secret: { apiVersion: "v1", kind: "Secret" },
  service: { apiVersion: "v1", kind: "Service" },
  statefulSet: { apiVersion: "apps/v1", kind: "StatefulSet" },
  storageClass: { apiVersion: "storage.k8s.io/v1", kind: "StorageClass" },
} as const;

export const WORKLOAD_KINDS = [kinds.deployment, kinds.daemonSet, kinds.statefulSet, kinds.job];

/** What an older Flux or Cluster API may serve instead. Tender reads and heals through these, but makes no release. */
export const OLDER_VERSIONS: Record<string, string | undefined> = {
  [kinds.helmRelease.apiVersion]: "helm.toolkit.fluxcd.io/v2beta2",
  [kinds.capiCluster.apiVersion]: "cluster.x-k8s.io/v1beta1",
  [SOURCES]: "source.toolkit.fluxcd.io/v1beta2",
};

/** For Tender's own kinds, and the others that it watches. */
export function pluralOf(kind: string): string {
  return `${kind.toLowerCase().replace(/y$/, "ie")}s`;
}

export function crdName(kind: string): string {
  return `${pluralOf(kind)}.${GROUP}`;
}

const BUILT_IN_GROUP =
  /^(|apps|batch|policy|autoscaling|(rbac\.authorization|admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|resource|scheduling|storage)\.k8s\.io)$/;

export function isBuiltIn(kind: Kind): boolean {
  return BUILT_IN_GROUP.test(groupOf(kind));
}
