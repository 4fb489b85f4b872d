// The shapes that all Kubernetes objects share, and helpers that name them.
export interface Kind {
  apiVersion: string;
  kind: string;
}

export interface Named {
  namespace: string;
  name: string;
}

export interface Ref extends Kind {
  namespace?: string;
  name: string;
}

/** The exact object that a decision rested on. */
export interface Version {
  uid: string;
  resourceVersion: string;
}

export interface OwnerReference extends Kind {
  name: string;
  uid: string;
  controller?: boolean;
}

export interface WrittenMetadata {
  name: string;
  namespace?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: OwnerReference[];
}

export interface Metadata extends WrittenMetadata, Version {
  generation?: number;
  creationTimestamp: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  finalizers?: string[];
  managedFields?: {
    manager?: string;
    operation?: string;
    apiVersion?: string;
    fieldsType?: string;
    subresource?: string;
    time?: string;
    fieldsV1?: Record<string, unknown>;
  }[];
}

/** An object as read from an API server. */
export interface KubeObject extends Kind {
  metadata: Metadata;
}

export interface Namespaced<Spec, Status> extends KubeObject {
  metadata: Metadata & Named;
  spec: Spec;
  status?: Status;
}

/** An object as sent to an API server. */
export interface Manifest extends Kind {
  metadata: WrittenMetadata;
  [field: string]: unknown;
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  observedGeneration?: number;
  lastTransitionTime?: string;
}

export function conditionOf<C extends { type: string }>(
  status: { conditions?: C[] } | undefined,
  type: string,
): C | undefined {
  return status?.conditions?.find((condition) => condition.type === type);
}

export function refOf({ apiVersion, kind, metadata }: Kind & { metadata: WrittenMetadata }): Ref {
  return { apiVersion, kind, namespace: metadata.namespace, name: metadata.name };
}

export function versionOf({ metadata }: KubeObject): Version {
  return { uid: metadata.uid, resourceVersion: metadata.resourceVersion };
}

export function fullName({ namespace, name }: { namespace?: string; name: string }): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** As people write it: "Deployment kube-system/coredns". */
export function describe(ref: { kind: string; namespace?: string; name: string }): string {
  return `${ref.kind} ${fullName(ref)}`;
}

export function groupOf({ apiVersion }: Kind): string {
  return apiVersion.includes("/") ? apiVersion.slice(0, apiVersion.indexOf("/")) : "";
}

export function isKind(object: Kind, { apiVersion, kind }: Kind): boolean {
  return object.kind === kind && object.apiVersion === apiVersion;
}
