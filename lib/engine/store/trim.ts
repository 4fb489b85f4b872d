// What the caches keep of an object.
import { kinds } from "../../api/kinds.ts";
import type { KubeObject, Metadata } from "../../api/object.ts";
import { isMapping, type Mapping } from "../../util/data.ts";

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

function trimMetadata({ managedFields: _fields, ...metadata }: Metadata): Metadata {
  if (!metadata.annotations?.[LAST_APPLIED]) return metadata;
  const { [LAST_APPLIED]: _copy, ...annotations } = metadata.annotations;
  return { ...metadata, annotations };
}

/** Of a release's managed fields, healing asks only when it was written, and who suspended it. */
export function trimHubObject(object: KubeObject): KubeObject {
  const metadata = trimMetadata(object.metadata);
  if (object.kind !== kinds.helmRelease.kind && object.kind !== kinds.kustomization.kind)
    return { ...object, metadata };
  const managedFields = object.metadata.managedFields
    ?.filter(({ subresource }) => !subresource)
    .map(({ manager, time, fieldsV1: { "f:spec": spec } = {} }) =>
      isMapping(spec) && "f:suspend" in spec
        ? { manager, time, fieldsV1: { "f:spec": { "f:suspend": {} } } }
        : { manager, time },
    );
  return { ...object, metadata: { ...metadata, managedFields } };
}

/** An annotation of a Secret can hold a copy of its data. */
export function trimToVersion({ apiVersion, kind, metadata }: KubeObject): KubeObject {
  const { namespace, name, uid, resourceVersion, creationTimestamp } = metadata;
  return { apiVersion, kind, metadata: { namespace, name, uid, resourceVersion, creationTimestamp } };
}

export function trimWorkload(workload: KubeObject & { spec?: Mapping }): KubeObject & { spec: Mapping } {
  const { template: _pods, volumeClaimTemplates: _claims, ...spec } = workload.spec ?? {};
  return { ...workload, metadata: trimMetadata(workload.metadata), spec };
}
