// The event handlers: for each watched kind, which changes matter and which keys they queue.

import type { Addon } from "../../api/addon.ts";
import type { Blueprint } from "../../api/blueprint.ts";
import { kinds, WORKLOAD_KINDS } from "../../api/kinds.ts";
import {
  ANNOTATIONS,
  admissionAnnotation,
  assignedBlueprints,
  assignmentAnnotation,
  grantsOn,
  LABELS,
  SYSTEM_NAMESPACE,
} from "../../api/names.ts";
import { type Condition, conditionOf, describe, fullName, type Kind, type KubeObject } from "../../api/object.ts";
import type { TargetCluster } from "../../api/target-cluster.ts";
import { isOnItsWay, mayNeedHealing } from "../../controllers/heal/policy.ts";
import { dependenciesOf, isReadyForFlux } from "../../controllers/heal/release.ts";
import { kustomizationState } from "../../flux/kustomization-state.ts";
import { isUnderWay, releaseState } from "../../flux/release-state.ts";
import { sourceOf, sourceState } from "../../flux/source-state.ts";
import { FLUX_LABELS, type HelmRelease, type Kustomization, type Source } from "../../flux/types.ts";
import type { ListOptions } from "../../kube/reader.ts";
import type { Key } from "../queue.ts";

export type HubKey = Omit<Key, "hub">;

/** What to queue: one key, or every key that subscribes to a topic. */
export type ReconcileRequest = HubKey | string;

/** What an event handler says of one object. */
export interface EventRoutes {
  triggers: {
    /** The fields that matter. The requests are queued when these change, and when the object comes or goes. */
    predicate: unknown;
    requests: ReconcileRequest[];
    /** Set where the object's creation alone should queue nothing. */
    isExpected?: boolean;
  }[];
  /** The topics for which a key is queued while this object exists. */
  subscriptions?: { key: HubKey; topics: string[] }[];
}

export interface Watch<T = never> {
  kind: Kind;
  scope?: Pick<ListOptions, "labelSelector" | "fieldSelector" | "metadataOnly">;
  handler(object: T): EventRoutes;
}

const topics = {
  clustersIn: (namespace: string): string => `clusters in ${namespace}`,
  everyCluster: "every cluster",
  namespaces: "namespaces",
  secret: (name: string): string => `secret ${name}`,
  settingsOf: (blueprint: string): string => `settings of ${blueprint}`,
  policiesIn: (namespace: string): string => `policies in ${namespace}`,
  readinessOf: (release: string): string => `readiness of ${release}`,
  workloadsOf: (release: string): string => `workloads of ${release}`,
};

const clusterKey = (namespace: string, name: string): HubKey => ({ kind: "TargetCluster", namespace, name });

/** Status is left out, so Tender's own writes to it wake nothing. */
const specFields = ({ metadata }: KubeObject): unknown[] => [
  metadata.generation,
  metadata.labels,
  metadata.deletionTimestamp,
];

function blueprint(object: Blueprint): EventRoutes {
  const { namespace, name } = object.metadata;
  const key = { kind: "Blueprint", namespace, name } as const;
  return {
    triggers: [
      {
        predicate: [
          specFields(object),
          ...[ANNOTATIONS.approve, ANNOTATIONS.rollback, ANNOTATIONS.promote].map(
            (key) => object.metadata.annotations?.[key],
          ),
        ],
        requests: [key],
      },
      {
        predicate: [object.spec.suspend, object.spec.rollout?.minHealthy, object.spec.rollout?.stages],
        requests: [topics.settingsOf(fullName(key))],
      },
    ],
    subscriptions: [
      {
        key,
        topics:
          namespace === SYSTEM_NAMESPACE ? [topics.everyCluster, topics.namespaces] : [topics.clustersIn(namespace)],
      },
    ],
  };
}

function targetCluster(object: TargetCluster): EventRoutes {
  const { metadata, status } = object;
  const key = clusterKey(metadata.namespace, metadata.name);
  const blueprints = assignedBlueprints(metadata);
  const secret = object.spec.kubeConfig?.secretRef;
  const kubeconfig = secret ? [topics.secret(`${metadata.namespace}/${secret.name}`)] : [];
  const own = [
    specFields(object),
    grantsOn(metadata),
    blueprints.flatMap((each) =>
      [assignmentAnnotation, admissionAnnotation].map(
        (keyOf) => metadata.annotations?.[keyOf(each, metadata.namespace)],
      ),
    ),
  ];
  return {
    triggers: [
      { predicate: own, requests: [key] },
      {
        predicate: specFields(object),
        requests: metadata.labels?.[LABELS.discovered] ? [{ ...key, kind: "Cluster" }] : [],
      },
      {
        predicate: [own, status?.observedGeneration, status?.blueprints],
        requests: [topics.clustersIn(metadata.namespace), topics.everyCluster],
      },
    ],
    subscriptions: [{ key, topics: [...blueprints.map((each) => topics.settingsOf(fullName(each))), ...kubeconfig] }],
  };
}

function addon(object: Addon): EventRoutes {
  const key = clusterKey(object.metadata.namespace, object.spec.cluster);
  return {
    triggers: [
      { predicate: [specFields(object), object.metadata.annotations?.[ANNOTATIONS.deletionPolicy]], requests: [key] },
    ],
    subscriptions: [
      {
        key,
        topics: [
          ...object.spec.sources.map(describe),
          ...(object.spec.prepared?.secrets ?? []).map(({ from }) => topics.secret(fullName(from))),
        ],
      },
    ],
  };
}

/** A release that its cluster's reconcile has just created, and that nobody else has written to. */
function isJustMade({ metadata, status }: HelmRelease): boolean {
  return !!metadata.labels?.[LABELS.cluster] && metadata.generation === 1 && !status?.conditions;
}

function helmRelease(object: HelmRelease): EventRoutes {
  const { metadata, spec, status } = object;
  const id = fullName(metadata);
  const owner = metadata.labels?.[LABELS.cluster] ?? metadata.annotations?.[ANNOTATIONS.adopt];
  const cluster = owner ? [clusterKey(metadata.namespace, owner)] : [];
  const heal: HubKey[] =
    mayNeedHealing(object) && !isOnItsWay(object)
      ? [{ kind: "HelmRelease", namespace: metadata.namespace, name: metadata.name }]
      : [];
  const workloads = spec.kubeConfig ? [] : [topics.workloadsOf(id)];
  const [isReady, state] = [isReadyForFlux(object), releaseState(object)];
  // Each pass of Flux adds and removes Reconciling, which is no news on a release that is ready.
  const conditions = status?.conditions
    ?.filter(({ type }) => !isReady || type !== "Reconciling")
    .map(({ type, status, reason, message }) => [type, status, reason, message]);
  const progress = [
    status?.observedGeneration,
    status?.lastHandledReconcileAt,
    status?.failures,
    status?.history?.[0]?.version,
  ];
  const sources = [
    sourceOf(object),
    spec.chart && { namespace: metadata.namespace, ...spec.chart.spec.sourceRef },
  ].flatMap((each) => (each ? describe(each) : []));
  const awaited = isReady
    ? []
    : [...dependenciesOf(object).map((each) => topics.readinessOf(fullName(each))), ...sources];
  const policies = [metadata.namespace, SYSTEM_NAMESPACE].map(topics.policiesIn);
  return {
    triggers: [
      {
        // Flux writes the history just before the outcome, and one look after both is enough.
        predicate: [specFields(object), state, !isUnderWay(state) && status?.history?.[0]?.version],
        requests: cluster,
        isExpected: isJustMade(object),
      },
      { predicate: heal.length > 0 && [specFields(object), conditions, progress], requests: heal },
      { predicate: isReady, requests: [topics.readinessOf(id)] },
    ],
    subscriptions: [
      ...cluster.map((key) => ({ key, topics: workloads })),
      ...heal.map((key) => ({ key, topics: [...workloads, ...awaited, ...policies] })),
    ],
  };
}

function kustomization(object: Kustomization): EventRoutes {
  const { namespace, labels } = object.metadata;
  const owner = labels?.[LABELS.cluster];
  const { lastHandledReconcileAt, inventory } = object.status ?? {};
  const predicate = [specFields(object), kustomizationState(object), lastHandledReconcileAt, inventory];
  return { triggers: owner ? [{ predicate, requests: [clusterKey(namespace, owner)] }] : [] };
}

function capiCluster(object: KubeObject & { status?: { conditions?: Condition[] } }): EventRoutes {
  const key = clusterKey(object.metadata.namespace ?? "", object.metadata.name);
  return {
    triggers: [
      {
        predicate: [object.metadata.labels, object.metadata.deletionTimestamp],
        requests: [{ ...key, kind: "Cluster" }],
      },
      { predicate: conditionOf(object.status, "ControlPlaneInitialized")?.status, requests: [key] },
    ],
  };
}

function healPolicy(object: KubeObject): EventRoutes {
  return {
    triggers: [{ predicate: specFields(object), requests: [topics.policiesIn(object.metadata.namespace ?? "")] }],
  };
}

function source(object: Source): EventRoutes {
  const id = { kind: object.kind, namespace: object.metadata.namespace, name: object.metadata.name };
  // A range that matches a newer version, or a new commit, shows only in the revision.
  const version = object.kind !== kinds.helmRepository.kind && object.status?.artifact?.revision;
  return { triggers: [{ predicate: [sourceState(id, object), version], requests: [describe(id)] }] };
}

/** A pod that turns ready or unready shows in its workload's counts, so pods need no watch. */
function workload(object: KubeObject & { status?: unknown }): EventRoutes {
  const { labels = {} } = object.metadata;
  const release = fullName({ namespace: labels[FLUX_LABELS.namespace], name: labels[FLUX_LABELS.name] ?? "" });
  return { triggers: [{ predicate: [specFields(object), object.status], requests: [topics.workloadsOf(release)] }] };
}

function namespace({ metadata }: KubeObject): EventRoutes {
  return { triggers: [{ predicate: metadata.labels, requests: [topics.namespaces] }] };
}

export const WATCHES: Watch[] = [
  { kind: kinds.blueprint, handler: blueprint },
  { kind: kinds.targetCluster, handler: targetCluster },
  { kind: kinds.addon, handler: addon },
  { kind: kinds.helmRelease, handler: helmRelease },
  { kind: kinds.kustomization, handler: kustomization },
  { kind: kinds.capiCluster, scope: { labelSelector: LABELS.discover }, handler: capiCluster },
  { kind: kinds.healPolicy, handler: healPolicy },
  ...[kinds.helmChart, kinds.helmRepository, kinds.ociRepository, kinds.gitRepository].map((kind) => ({
    kind,
    handler: source,
  })),
  ...WORKLOAD_KINDS.map((kind) => ({ kind, scope: { labelSelector: FLUX_LABELS.name }, handler: workload })),
  { kind: kinds.namespace, handler: namespace },
];

function secret({ metadata }: KubeObject): EventRoutes {
  return { triggers: [{ predicate: metadata.resourceVersion, requests: [topics.secret(fullName(metadata))] }] };
}

/** Only `tender run` keeps these, for its Store. It does without one that the hub forbids. */
export const STORE_WATCHES: Watch[] = [
  { kind: kinds.controllerRevision, scope: { labelSelector: LABELS.blueprint }, handler: () => ({ triggers: [] }) },
  // Flux reads a kubeconfig for itself, so a swapped one must be noticed before Flux's next pass.
  { kind: kinds.secret, scope: { metadataOnly: true, fieldSelector: "type!=helm.sh/release.v1" }, handler: secret },
];
