// Which changes on a hub matter, and to whom.
import type { Addon } from "../../api/addon.ts";
import type { Blueprint } from "../../api/blueprint.ts";
import { kinds, WORKLOAD_KINDS } from "../../api/kinds.ts";
import {
  ANNOTATIONS,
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
import { releaseState } from "../../flux/release-state.ts";
import { sourceOf, sourceState } from "../../flux/source-state.ts";
import { FLUX_LABELS, type HelmRelease, type Source } from "../../flux/types.ts";
import type { Key } from "../queue.ts";

export type HubKey = Omit<Key, "hub">;

/** Whom to wake: a key, or whichever keys listen to a topic. */
export type Audience = HubKey | string;

export interface Interest {
  /** When `facts` change, or the object comes or goes, its audiences are woken. Only a hash of them is kept. */
  notices: { facts: unknown; audiences: Audience[] /** Its coming alone wakes no one. */; isExpected?: boolean }[];
  listens?: { key: HubKey; topics: string[] }[];
}

export interface Watched<T = never> {
  kind: Kind;
  labelSelector?: string;
  interestOf(object: T): Interest;
}

const topics = {
  clustersIn: (namespace: string): string => `clusters in ${namespace}`,
  everyCluster: "every cluster",
  namespaces: "namespaces",
  suspensionOf: (blueprint: string): string => `suspension of ${blueprint}`,
  policiesIn: (namespace: string): string => `policies in ${namespace}`,
  readinessOf: (release: string): string => `readiness of ${release}`,
  workloadsOf: (release: string): string => `workloads of ${release}`,
};

const clusterKey = (namespace: string, name: string): HubKey => ({ kind: "TargetCluster", namespace, name });

/** Status is left out, so Tender's own writes to it wake nothing. */
const specFacts = ({ metadata }: KubeObject): unknown[] => [
  metadata.generation,
  metadata.labels,
  metadata.deletionTimestamp,
];

function blueprint(object: Blueprint): Interest {
  const { namespace, name } = object.metadata;
  const key = { kind: "Blueprint", namespace, name } as const;
  return {
    notices: [
      {
        facts: [
          specFacts(object),
          ...[ANNOTATIONS.approve, ANNOTATIONS.rollback].map((key) => object.metadata.annotations?.[key]),
        ],
        audiences: [key],
      },
      { facts: object.spec.suspend ?? false, audiences: [topics.suspensionOf(fullName(key))] },
    ],
    listens: [
      {
        key,
        topics:
          namespace === SYSTEM_NAMESPACE ? [topics.everyCluster, topics.namespaces] : [topics.clustersIn(namespace)],
      },
    ],
  };
}

function targetCluster(object: TargetCluster): Interest {
  const { metadata, status } = object;
  const key = clusterKey(metadata.namespace, metadata.name);
  const blueprints = assignedBlueprints(metadata);
  const own = [
    specFacts(object),
    grantsOn(metadata),
    blueprints.map((each) => metadata.annotations?.[assignmentAnnotation(each, metadata.namespace)]),
  ];
  return {
    notices: [
      { facts: own, audiences: [key] },
      {
        facts: specFacts(object),
        audiences: metadata.labels?.[LABELS.discovered] ? [{ ...key, kind: "Cluster" }] : [],
      },
      {
        facts: [own, status?.observedGeneration, status?.blueprints],
        audiences: [topics.clustersIn(metadata.namespace), topics.everyCluster],
      },
    ],
    listens: [{ key, topics: blueprints.map((each) => topics.suspensionOf(fullName(each))) }],
  };
}

function addon(object: Addon): Interest {
  const key = clusterKey(object.metadata.namespace, object.spec.cluster);
  return {
    notices: [
      { facts: [specFacts(object), object.metadata.annotations?.[ANNOTATIONS.deletionPolicy]], audiences: [key] },
    ],
    listens: [{ key, topics: object.spec.sources.map(describe) }],
  };
}

/** By its cluster's reconcile, which knows, and has yet to be touched by Flux or anyone else. */
function isJustMade({ metadata, status }: HelmRelease): boolean {
  return !!metadata.labels?.[LABELS.cluster] && metadata.generation === 1 && !status?.conditions;
}

function helmRelease(object: HelmRelease): Interest {
  const { metadata, spec, status } = object;
  const id = fullName(metadata);
  const owner = metadata.labels?.[LABELS.cluster] ?? metadata.annotations?.[ANNOTATIONS.adopt];
  const cluster = owner ? [clusterKey(metadata.namespace, owner)] : [];
  const heal: HubKey[] =
    mayNeedHealing(object) && !isOnItsWay(object)
      ? [{ kind: "HelmRelease", namespace: metadata.namespace, name: metadata.name }]
      : [];
  const workloads = spec.kubeConfig ? [] : [topics.workloadsOf(id)];
  const isReady = isReadyForFlux(object);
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
    notices: [
      {
        facts: [specFacts(object), releaseState(object), status?.history?.[0]?.version],
        audiences: cluster,
        isExpected: isJustMade(object),
      },
      { facts: heal.length > 0 && [specFacts(object), conditions, progress], audiences: heal },
      { facts: isReady, audiences: [topics.readinessOf(id)] },
    ],
    listens: [
      ...cluster.map((key) => ({ key, topics: workloads })),
      ...heal.map((key) => ({ key, topics: [...workloads, ...awaited, ...policies] })),
    ],
  };
}

function capiCluster(object: KubeObject & { status?: { conditions?: Condition[] } }): Interest {
  const key = clusterKey(object.metadata.namespace ?? "", object.metadata.name);
  return {
    notices: [
      { facts: [object.metadata.labels, object.metadata.deletionTimestamp], audiences: [{ ...key, kind: "Cluster" }] },
      { facts: conditionOf(object.status, "ControlPlaneInitialized")?.status, audiences: [key] },
    ],
  };
}

function healPolicy(object: KubeObject): Interest {
  return { notices: [{ facts: specFacts(object), audiences: [topics.policiesIn(object.metadata.namespace ?? "")] }] };
}

function source(object: Source): Interest {
  const id = { kind: object.kind, namespace: object.metadata.namespace, name: object.metadata.name };
  return { notices: [{ facts: sourceState(id, object), audiences: [describe(id)] }] };
}

/** A pod that turns ready or unready shows in its workload's counts, so pods need no watch. */
function workload(object: KubeObject & { status?: unknown }): Interest {
  const { labels = {} } = object.metadata;
  const release = fullName({ namespace: labels[FLUX_LABELS.namespace], name: labels[FLUX_LABELS.name] ?? "" });
  return { notices: [{ facts: [specFacts(object), object.status], audiences: [topics.workloadsOf(release)] }] };
}

function namespace({ metadata }: KubeObject): Interest {
  return { notices: [{ facts: metadata.labels, audiences: [topics.namespaces] }] };
}

export const WATCHED: Watched[] = [
  { kind: kinds.blueprint, interestOf: blueprint },
  { kind: kinds.targetCluster, interestOf: targetCluster },
  { kind: kinds.addon, interestOf: addon },
  { kind: kinds.helmRelease, interestOf: helmRelease },
  { kind: kinds.capiCluster, labelSelector: LABELS.discover, interestOf: capiCluster },
  { kind: kinds.healPolicy, interestOf: healPolicy },
  ...[kinds.helmChart, kinds.helmRepository, kinds.ociRepository].map((kind) => ({ kind, interestOf: source })),
  ...WORKLOAD_KINDS.map((kind) => ({ kind, labelSelector: FLUX_LABELS.name, interestOf: workload })),
  { kind: kinds.namespace, interestOf: namespace },
];
