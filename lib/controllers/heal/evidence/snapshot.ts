// Records what a diagnosis reads, without anything that could hold a secret, so that it can be made again from a file.
import { GROUP, isBuiltIn, kinds } from "../../../api/kinds.ts";
import { groupOf, isKind, type Kind, type KubeObject, type Ref } from "../../../api/object.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import type { GetOptions, ListOptions, Reader } from "../../../kube/reader.ts";
import { isMapping, type Mapping } from "../../../util/data.ts";
import { withoutUrlSecrets } from "../../../util/secrets.ts";
import type { EvidenceSource } from "./gather.ts";

/** On an object of a remote cluster: which one, as `targetIdOf` names it. */
export const TARGET_ANNOTATION = "tender.dev/snapshot-target";
export const SNAPSHOT: Kind = { apiVersion: `${GROUP}/v1alpha1`, kind: "Snapshot" };

/** What objects cannot tell: when they were read, and which were looked for and are not there. */
export interface SnapshotNote {
  absent?: (Ref & { target: string })[];
}

export function targetIdOf({ metadata, spec: { kubeConfig } }: HelmRelease): string {
  const ref = kubeConfig?.secretRef ?? kubeConfig?.configMapRef;
  return ref ? [metadata.namespace, ref.name, kubeConfig?.secretRef?.key ?? []].flat().join("/") : "";
}

/** `true` keeps a field whole. What is not named is dropped. */
interface Shape {
  [field: string]: true | Shape;
}

const whole = (fields: string): Shape => Object.fromEntries(fields.split(" ").map((field) => [field, true]));

const container: Shape = { ...whole("name restartPolicy"), readinessProbe: {}, livenessProbe: {}, startupProbe: {} };
const podSpec: Shape = {
  ...whole("nodeName nodeSelector affinity tolerations restartPolicy"),
  containers: container,
  initContainers: container,
};
const BUILT_IN_SPEC: Shape = {
  ...podSpec,
  ...whole("replicas selector suspend paused strategy updateStrategy podManagementPolicy ordinals minReadySeconds"),
  ...whole("progressDeadlineSeconds storageClassName type externalIPs taints unschedulable group names service"),
  template: { spec: podSpec },
};
const FLUX_SPEC: Shape = whole(
  "chart chartRef dependsOn driftDetection install interval kubeConfig maxHistory provider ref releaseName rollback secretRef serviceAccountName sourceRef storageNamespace suspend targetNamespace test timeout type uninstall upgrade url version",
);
const OWN_SPEC = whole("addon cluster kubeConfig needs suspend");
const OBJECT: Shape = {
  ...whole("apiVersion kind status endpoints volumeBindingMode"),
  ...whole("involvedObject reason message type count firstTimestamp lastTimestamp eventTime series"),
  webhooks: { ...whole("name failurePolicy"), clientConfig: { service: true } },
  metadata: {
    ...whole("name namespace uid generation labels finalizers ownerReferences"),
    ...whole("creationTimestamp deletionTimestamp deletionGracePeriodSeconds"),
    managedFields: { ...whole("manager subresource time"), fieldsV1: { "f:spec": { "f:suspend": true } } },
  },
};
const KEPT_ANNOTATION =
  /^(([\w-]+\.)?tender\.dev|reconcile\.fluxcd\.io|(meta\.)?helm\.sh|deployment\.kubernetes\.io)\/|^deprecated\.daemonset/;

function cutTo(shape: Shape, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => cutTo(shape, item));
  if (!isMapping(value)) return undefined;
  const fields = Object.entries(shape).filter(([field]) => value[field] !== undefined);
  return Object.fromEntries(
    fields.map(([field, rule]) => [field, rule === true ? value[field] : cutTo(rule, value[field])]),
  );
}

function specShapeOf(kind: Kind): Shape {
  if (groupOf(kind).endsWith(".toolkit.fluxcd.io")) return FLUX_SPEC;
  if (groupOf(kind) === GROUP) return OWN_SPEC;
  return isBuiltIn(kind) ? BUILT_IN_SPEC : {};
}

function saved(object: KubeObject, target: string): KubeObject {
  const cut = cutTo({ ...OBJECT, spec: specShapeOf(object) }, object) as KubeObject;
  const kept = Object.entries(object.metadata.annotations ?? {}).filter(([key]) => KEPT_ANNOTATION.test(key));
  cut.metadata.annotations = Object.fromEntries(target ? [...kept, [TARGET_ANNOTATION, target]] : kept);
  return JSON.parse(JSON.stringify(cut), (_key, value) =>
    typeof value === "string" ? withoutUrlSecrets(value) : value,
  );
}

export class SnapshotRecorder {
  readonly #objects = new Map<string, KubeObject>();
  readonly #absent = new Map<string, Ref & { target: string }>();

  /** The same source, with all that is read from it recorded. */
  around(source: EvidenceSource): EvidenceSource {
    return {
      ...source,
      hub: this.#recording(source.hub, ""),
      target: async (release) => {
        const target = await source.target(release);
        return target?.reader ? { reader: this.#recording(target.reader, targetIdOf(release)) } : target;
      },
    };
  }

  list(now: Date): Mapping {
    const note = {
      ...SNAPSHOT,
      metadata: { name: "snapshot", creationTimestamp: now.toISOString() },
      absent: [...this.#absent.values()],
    };
    return { apiVersion: "v1", kind: "List", items: [note, ...this.#objects.values()] };
  }

  #recording(reader: Reader, target: string): Reader {
    const idOf = ({ kind, namespace, name }: Ref): string => JSON.stringify([target, kind, namespace, name]);
    const keep = ({ apiVersion, kind }: Kind, object: KubeObject, isPartial = false): void => {
      const id = idOf({ apiVersion, kind, ...object.metadata });
      const holdsData = [kinds.secret, kinds.configMap].some((each) => isKind({ apiVersion, kind }, each));
      if (holdsData || (isPartial && this.#objects.has(id))) return;
      this.#objects.set(id, saved({ ...object, apiVersion, kind }, target));
    };
    return {
      get: async <T>(ref: Ref, options?: GetOptions): Promise<T | undefined> => {
        const object = await reader.get(ref, { ...options, metadataOnly: false });
        const { apiVersion, kind, namespace, name } = ref;
        if (object) keep(ref, object);
        else this.#absent.set(idOf(ref), { apiVersion, kind, namespace, name, target });
        return object as T | undefined;
      },
      async list<T>(kind: Kind, options?: ListOptions): Promise<T[]> {
        const objects = await reader.list(kind, options);
        for (const object of objects) keep(kind, object, options?.metadataOnly);
        return objects as T[];
      },
      serves: (kind) => reader.serves(kind),
      resourceOf: (kind) => reader.resourceOf(kind),
      ping: () => reader.ping(),
    };
  }
}
