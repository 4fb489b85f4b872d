// Reads a Blueprint's clusters, and works out what the desired revision would change on each.

import { kinds } from "../../api/kinds.ts";
import { admissionAnnotation, assignmentAnnotation, grantAnnotation, SYSTEM_NAMESPACE } from "../../api/names.ts";
import { fullName, type Named, versionOf } from "../../api/object.ts";
import { type RolloutSpec, stageIndex } from "../../api/rollout.ts";
import type { TargetCluster } from "../../api/target-cluster.ts";
import { parseAdmission } from "../../api/trial.ts";
import { windowProblems } from "../../api/windows.ts";
import type { CacheSpec, Caches } from "../../engine/contract/caches.ts";
import type { Reader } from "../../kube/reader.ts";
import { type AddonChanges, changeFinder } from "../../render/changes.ts";
import { kubernetesVersionOf } from "../../render/kubernetes-version.ts";
import { type Selectors, selects } from "../../render/revision.ts";
import { digest } from "../../util/digest.ts";
import { compareText } from "../../util/strings.ts";
import type { DesiredRevision, Revisions } from "./revisions.ts";
import { type ClusterView, lastFinishedOf } from "./snapshot.ts";

export interface ObservedCluster {
  object: TargetCluster;
  view: ClusterView;
  /** The one word that version 0.1.0 kept where an admission is kept now. */
  releasedMark?: string;
}

/** The clusters that the Blueprint selects, and those that still have something of it. */
export async function readClusters(
  hub: Reader,
  key: Named,
  { selectors, rollout, cached }: { selectors?: Selectors; rollout: RolloutSpec; cached: boolean },
): Promise<ObservedCluster[]> {
  const namespace = key.namespace === SYSTEM_NAMESPACE ? undefined : key.namespace;
  const [clusters, namespaces] = await Promise.all([
    hub.list<TargetCluster>(kinds.targetCluster, { namespace, cached }),
    selectors?.namespaceSelector ? hub.list(kinds.namespace, { metadataOnly: true }) : [],
  ]);
  const namespaceLabels = new Map(namespaces.map(({ metadata }) => [metadata.name, metadata.labels]));
  return clusters
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map((object): ObservedCluster => {
      const { metadata, status } = object;
      const annotation = (keyOf: typeof grantAnnotation): string | undefined =>
        metadata.annotations?.[keyOf(key, metadata.namespace)];
      const hasReported = status?.observedGeneration === metadata.generation;
      const report = status?.blueprints?.find((each) => fullName(each) === fullName(key));
      const candidate = { ...metadata, namespaceLabels: namespaceLabels.get(metadata.namespace) };
      const view: ClusterView = {
        namespace: metadata.namespace,
        name: metadata.name,
        version: versionOf(object),
        selected: !!selectors && selects(key.namespace, selectors, candidate),
        stage: stageIndex(rollout, metadata.labels),
        assigned: annotation(assignmentAnnotation),
        admission: parseAdmission(annotation(admissionAnnotation)),
        granted: annotation(grantAnnotation)?.split(",") ?? [],
        hasReported,
        hasAddons: status?.blueprints?.some(({ hasReleases }) => hasReleases),
        // An older report still shows that the cluster has something of this Blueprint.
        report: hasReported ? report : report && { ...key, phase: "Progressing" },
      };
      return {
        object,
        view,
        releasedMark: annotation(admissionAnnotation)?.match(/^(trial|repair|stuck|failed)$/)?.[0],
      };
    })
    .filter(({ view: { selected, assigned, report, granted } }) => selected || assigned || report || granted.length > 0)
    .sort((a, b) => compareText(fullName(a.view), fullName(b.view)));
}

/** A rollout reconciles many times, and each cluster's changes stay the same while it waits. */
const CHANGES: CacheSpec<AddonChanges> = { max: 20_000 };

/** Making a finder parses both specs, which is wasted where every cluster's changes are known. */
function lazyFinder(...args: Parameters<typeof changeFinder>): ReturnType<typeof changeFinder> {
  let find: ReturnType<typeof changeFinder> | undefined;
  return (cluster) => {
    find ??= changeFinder(...args);
    return find(cluster);
  };
}

interface ChangeContext {
  key: Named;
  desired?: DesiredRevision;
  revisions: Revisions;
  caches: Caches;
}

export function withChanges(
  clusters: readonly ObservedCluster[],
  { key, desired, revisions, caches }: ChangeContext,
): ClusterView[] {
  const finders = new Map<string, { id: string; find: ReturnType<typeof changeFinder> }>();
  function changesOn(cluster: TargetCluster, from: string | undefined, to: DesiredRevision): AddonChanges {
    const { metadata, spec } = cluster;
    const pair = `${from} ${to.name}`;
    const before = finders.has(pair) ? undefined : revisions.named(from);
    const finder = finders.get(pair) ?? {
      id: digest([key, pair, before?.pins, to.pins]),
      find: lazyFinder(key, before, to),
    };
    finders.set(pair, finder);
    const id = digest(
      [finder.id, metadata.namespace, metadata.name, metadata.labels, spec, kubernetesVersionOf(cluster)],
      32,
    );
    const changes = caches.of(CHANGES).get(id) ?? finder.find(cluster);
    caches.of(CHANGES).set(id, changes);
    return changes;
  }

  return clusters.map(({ object, view, releasedMark }) => {
    if (!desired || !view.selected) return view;
    const { assigned } = view;
    const { windows } = object.spec;
    const needsTurn = assigned !== desired.name || view.admission?.state === "queued";
    const running = releasedMark ? revisions.named(assigned) : undefined;
    return {
      ...view,
      changes: assigned === desired.name ? undefined : changesOn(object, assigned, desired),
      // A cluster reports its invalid windows itself, and is skipped for them.
      windows: needsTurn && windows?.length && windowProblems(windows, []).length === 0 ? windows : undefined,
      ...(running && migrated(releasedMark, changesOn(object, lastFinishedOf(revisions.views)?.name, running))),
    };
  });
}

/** Version 0.1.0 recorded no changes. They are those since the last finished revision. */
export function migrated(
  mark: string | undefined,
  { changed }: Pick<AddonChanges, "changed">,
): Pick<ClusterView, "admission" | "migratedBaseline"> {
  const state = mark === "failed" || mark === "repair" ? mark : "trial";
  return { admission: { v: 1, state, changed }, migratedBaseline: mark === "stuck" ? [] : changed };
}
