// What a sweep lists, in turn, and which keys it queues for each object.

import type { Blueprint } from "../../api/blueprint.ts";
import type { HealPolicy } from "../../api/heal-policy.ts";
import { kinds } from "../../api/kinds.ts";
import { LABELS } from "../../api/names.ts";
import type { Kind, KubeObject } from "../../api/object.ts";
import type { TargetCluster } from "../../api/target-cluster.ts";
import { NOTICED_WITHIN_MS, stuckSince } from "../../controllers/heal/diagnose/diagnose.ts";
import { isOnItsWay, mayNeedHealing, policyFor } from "../../controllers/heal/policy.ts";
import { trimRelease } from "../../controllers/heal/release.ts";
import type { HelmRelease } from "../../flux/types.ts";
import type { ListOptions, Reader } from "../../kube/reader.ts";
import { PINNABLE_KINDS } from "../../render/kustomization.ts";
import type { StatsCollector } from "../../telemetry/alerts/fleet-stats.ts";
import type { Key } from "../queue.ts";

type Picker = (object: KubeObject) => Pick<Key, "kind" | "name"> | undefined;

export interface Stage {
  kind: Kind;
  options: ListOptions;
  picker(collector: StatsCollector, hub: Reader, now: number): Promise<Picker> | Picker;
}

const itself =
  (kind: Key["kind"], count?: (collector: StatsCollector, object: KubeObject) => void): Stage["picker"] =>
  (collector) =>
  (object) => {
    count?.(collector, object);
    return { kind, name: object.metadata.name };
  };

export const STAGES: Stage[] = [
  {
    kind: kinds.targetCluster,
    options: {},
    picker: itself("TargetCluster", (collector, object) => collector.cluster(object as TargetCluster)),
  },
  {
    kind: kinds.blueprint,
    options: {},
    picker: itself("Blueprint", (collector, object) => collector.blueprint(object as Blueprint)),
  },
  // A Blueprint whose deletion went unnoticed is known only by what it left.
  {
    kind: kinds.controllerRevision,
    options: { metadataOnly: true, labelSelector: LABELS.blueprint },
    picker:
      () =>
      ({ metadata }) => ({ kind: "Blueprint", name: metadata.labels?.[LABELS.blueprint] ?? "" }),
  },
  { kind: kinds.helmRelease, options: {}, picker: releasePicker },
  {
    kind: kinds.capiCluster,
    options: { metadataOnly: true, labelSelector: LABELS.discover },
    picker: itself("Cluster"),
  },
  {
    kind: kinds.targetCluster,
    options: { metadataOnly: true, labelSelector: LABELS.discovered },
    picker: itself("Cluster"),
  },
  ...[kinds.helmChart, kinds.helmRepository, ...PINNABLE_KINDS].map(
    (kind): Stage => ({
      kind,
      options: { metadataOnly: true, labelSelector: LABELS.shared },
      picker: () => () => ({ kind: "SharedSources", name: "all" }),
    }),
  ),
];

/** Under a policy even a Ready release is looked at, since only that finds a remote pod that broke. */
async function releasePicker(collector: StatsCollector, hub: Reader, now: number): Promise<Picker> {
  const policies = await hub.list<HealPolicy>(kinds.healPolicy);
  const namespaces = policies.some(({ spec }) => spec.namespaceSelector)
    ? await hub.list(kinds.namespace, { metadataOnly: true })
    : [];
  const labels = new Map(namespaces.map(({ metadata }) => [metadata.name, metadata.labels]));
  return (object) => {
    const release = object as HelmRelease;
    const policy = policyFor(release, policies, labels.get(release.metadata.namespace));
    collector.release(release, policy);
    const isYoung = isOnItsWay(release) && now - stuckSince(trimRelease(release)) < NOTICED_WITHIN_MS;
    return policy && mayNeedHealing(release) && !isYoung
      ? { kind: "HelmRelease", name: release.metadata.name }
      : undefined;
  };
}
