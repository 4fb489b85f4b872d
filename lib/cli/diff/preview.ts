// What applying some Blueprints and TargetClusters would change across the fleet. It only reads.

import pLimit from "p-limit";
import { kinds } from "../../api/kinds.ts";
import { assignmentAnnotation, SYSTEM_NAMESPACE } from "../../api/names.ts";
import { fullName, type Kind, type KubeObject, type Named } from "../../api/object.ts";
import type { TargetCluster } from "../../api/target-cluster.ts";
import { observeBlueprint } from "../../controllers/blueprint/observe.ts";
import type { BlueprintSnapshot } from "../../controllers/blueprint/snapshot.ts";
import type { Clients } from "../../engine/contract/reconciler.ts";
import { timestamp } from "../../engine/contract/status.ts";
import { listedReader } from "../../kube/listed-reader.ts";
import type { Mapping } from "../../util/data.ts";
import { compareText } from "../../util/strings.ts";
import type { ChartChecker } from "../charts/checker.ts";
import { withListedTargets } from "../listed-targets.ts";
import { type Change, changesOn } from "./changes.ts";
import type { FieldChange } from "./fields.ts";
import { notesOn, staysHalted } from "./notes.ts";
import { type Order, orderOf } from "./order.ts";
import { Overlay } from "./overlay.ts";

const PARALLEL_CLUSTERS = 32;
const LISTED = [
  kinds.blueprint,
  kinds.controllerRevision,
  kinds.targetCluster,
  kinds.addon,
  kinds.helmRelease,
  kinds.helmChart,
  kinds.helmRepository,
];
const VARIES = "(differs by cluster)";

export interface Given {
  kind: string;
  metadata: Named & { labels?: Record<string, string> };
  spec: unknown;
}

/** `objects` are the changes in what its chart renders, on the first of the clusters. */
export type Group = Change & { clusters: string[]; objects?: FieldChange[] };

export interface Preview {
  /** Clusters that get the same change are one group. */
  groups: Group[];
  orders: Order[];
  notes: string[];
}

export async function preview(
  live: Clients,
  given: readonly Given[],
  now: number,
  charts?: ChartChecker,
): Promise<Preview> {
  // A Blueprint concerns most of what a namespace holds, and a cluster very little of it.
  const isWide = given.some(({ kind }) => kind === kinds.blueprint.kind);
  const observed = isWide
    ? { ...withListedTargets(live), hub: listedReader(live.hub, LISTED), liveHub: live.hub }
    : live;
  const overlay = new Overlay(observed.hub);
  for (const object of given) overlay.put(await asApplied(observed, object, now));

  // A cluster's new labels can bring it under any Blueprint that reaches its namespace.
  const givenClusters = given.filter(({ kind }) => kind === kinds.targetCluster.kind);
  const namespaces = new Set(givenClusters.flatMap(({ metadata }) => [metadata.namespace, SYSTEM_NAMESPACE]));
  const around = await Promise.all(
    [...namespaces].map((namespace) => overlay.list<Given>(kinds.blueprint, { namespace })),
  );
  const givenBlueprints = given.filter(({ kind }) => kind === kinds.blueprint.kind);
  const keys = new Map(
    [...givenBlueprints, ...around.flat()].map(({ metadata: { namespace, name } }) => [
      `${namespace}/${name}`,
      { namespace, name },
    ]),
  );
  const snapshots: BlueprintSnapshot[] = [];
  for (const key of keys.values()) {
    const { snapshot, bodies } = await observeBlueprint({ ...observed, hub: overlay }, key);
    const isNew = (name: string): boolean => !snapshot.revisions.some((each) => each.name === name);
    for (const [name, body] of bodies) if (isNew(name)) overlay.put(body as unknown as KubeObject);
    snapshots.push(snapshot);
  }

  const edited = snapshots.filter(({ key }) =>
    givenBlueprints.some(({ metadata }) => fullName(metadata) === fullName(key)),
  );
  const concerned = new Map(
    [...givenClusters.map(({ metadata }) => metadata), ...edited.flatMap(({ clusters }) => clusters)].map((each) => [
      fullName(each),
      each,
    ]),
  );
  const changes = await pLimit(PARALLEL_CLUSTERS).map([...concerned.values()], async ({ namespace, name }) => {
    const ref = { ...kinds.targetCluster, namespace, name };
    const [cluster, before] = await Promise.all([
      overlay.get<TargetCluster>(ref),
      observed.hub.get<TargetCluster>(ref),
    ]);
    const found = cluster
      ? await changesOn(rolledOut(cluster, snapshots), before, { observed, after: { ...observed, hub: overlay } }, now)
      : [];
    return found.map((change) => ({ ...change, clusters: [fullName(ref)] }));
  });
  await charts?.check(changes.flat().flatMap(({ chart }) => chart?.use ?? []));
  const groups = await Promise.all(
    grouped(changes.flat()).map(async ({ chart, ...group }) => ({
      ...group,
      objects: chart && (await charts?.changes(chart.use, chart.before)),
    })),
  );
  const orders = edited.flatMap((snapshot) => (staysHalted(snapshot) ? [] : orderOf(snapshot, groups)));
  return { groups, orders, notes: edited.flatMap(notesOn) };
}

async function asApplied(
  { hub }: Clients,
  { kind, metadata: { namespace, name, labels }, spec }: Given,
  now: number,
): Promise<KubeObject> {
  const type: Kind = { apiVersion: kinds.blueprint.apiVersion, kind };
  const existing = await hub.get({ ...type, namespace, name });
  const metadata = {
    uid: "",
    resourceVersion: "",
    creationTimestamp: timestamp(now),
    ...existing?.metadata,
    namespace,
    name,
    labels: { ...(existing && labelsSetByHand(existing)), ...labels },
  };
  return { ...existing, ...type, metadata, spec } as KubeObject;
}

/** An apply takes away only the labels that an earlier apply set. */
function labelsSetByHand({ metadata: { labels = {}, managedFields = [] } }: KubeObject): Record<string, string> {
  const applied = managedFields
    .filter(({ operation, manager }) => operation === "Apply" || manager === "kubectl-client-side-apply")
    .flatMap(({ fieldsV1 }) => Object.keys((fieldsV1?.["f:metadata"] as Mapping | undefined)?.["f:labels"] ?? {}));
  return Object.fromEntries(Object.entries(labels).filter(([key]) => !applied.includes(`f:${key}`)));
}

/** The cluster once every rollout has reached it. */
function rolledOut(cluster: TargetCluster, snapshots: readonly BlueprintSnapshot[]): TargetCluster {
  const annotations = { ...cluster.metadata.annotations };
  for (const { key, blueprint, desired, clusters } of snapshots) {
    const view = clusters.find((each) => fullName(each) === fullName(cluster.metadata));
    if (!view || !desired || blueprint?.suspended || blueprint?.problems.length) continue;
    const annotation = assignmentAnnotation(key, view.namespace);
    if (view.selected) annotations[annotation] = desired;
    else delete annotations[annotation];
  }
  return { ...cluster, metadata: { ...cluster.metadata, annotations } };
}

function grouped(changes: Preview["groups"]): Preview["groups"] {
  const groups = new Map<string, Preview["groups"][number]>();
  const common = (a: string | undefined, b: string | undefined): string | undefined => (a === b ? a : VARIES);
  for (const each of changes) {
    const id = JSON.stringify([each.addon, each.change, each.held, each.summary, each.fields.map(({ path }) => path)]);
    const group = groups.get(id);
    if (!group) groups.set(id, each);
    group?.clusters.push(...each.clusters);
    const merge = ({ path, from, to }: FieldChange, index: number): FieldChange => ({
      path,
      from: common(from, each.fields[index]?.from),
      to: common(to, each.fields[index]?.to),
    });
    if (group) group.fields = group.fields.map(merge);
  }
  return [...groups.values()].sort((a, b) => compareText(a.addon, b.addon) || b.clusters.length - a.clusters.length);
}
