// Reads a Blueprint, its revisions and its clusters into a snapshot.
import type { Blueprint, BlueprintSpec } from "../../api/blueprint.ts";
import { kinds } from "../../api/kinds.ts";
import {
  ANNOTATIONS,
  assignmentAnnotation,
  grantAnnotation,
  LABELS,
  markAnnotation,
  SYSTEM_NAMESPACE,
} from "../../api/names.ts";
import { fullName, type Manifest, type Named, refOf, versionOf } from "../../api/object.ts";
import { formatProblem } from "../../api/problem.ts";
import type { RolloutSpec } from "../../api/rollout.ts";
import type { TargetCluster } from "../../api/target-cluster.ts";
import type { Clients, Observation } from "../../engine/contract/reconciler.ts";
import { isTenderUninstalling } from "../../engine/contract/uninstalling.ts";
import type { Reader } from "../../kube/reader.ts";
import {
  type ControllerRevision,
  revisionManifest,
  revisionName,
  type Selectors,
  selects,
  specOf,
} from "../../render/revision.ts";
import { validateBlueprint } from "../../render/validate.ts";
import { parseStored } from "../../util/data.ts";
import { compareText } from "../../util/strings.ts";
import { bypassesOf } from "./rollout/bypasses.ts";
import { stageIndex } from "./rollout/members.ts";
import {
  type BlueprintSnapshot,
  type BlueprintView,
  type ClusterView,
  ledger,
  MARKS,
  rollbackPin,
  rolloutProgress,
} from "./snapshot.ts";

export async function observeBlueprint(
  { hub }: Pick<Clients, "hub">,
  key: Named,
): Promise<Observation<BlueprintSnapshot>> {
  const [blueprint, revisions] = await Promise.all([
    hub.get<Blueprint>({ ...kinds.blueprint, ...key }),
    hub.list<ControllerRevision>(kinds.controllerRevision, {
      namespace: key.namespace,
      labelSelector: `${LABELS.blueprint}=${key.name}`,
    }),
  ]);
  const { view, spec } = blueprint ? await readBlueprint(hub, blueprint, revisions) : {};
  const desired = spec && revisionName(key.name, spec);
  const bodies = new Map<string, Manifest>();
  if (spec && desired)
    bodies.set(desired, revisionManifest(key, spec, Math.max(0, ...revisions.map((each) => each.revision)) + 1));

  // The cache will do for a sum. Counting slots, and letting a Blueprint go, take a consistent list.
  const read = (cached: boolean): Promise<ClusterView[]> =>
    observeClusters(hub, key, { selectors: spec, rollout: view?.rollout ?? {}, cached });
  const glimpsed = spec && (await read(true));
  const isAtRest = glimpsed?.every(
    ({ selected, assigned, mark, report }) =>
      !selected || (!mark && (assigned === desired || report?.standing === "skipped")),
  );
  return {
    bodies,
    snapshot: {
      key,
      blueprint: view,
      desired,
      revisions: revisions
        .sort((a, b) => b.revision - a.revision)
        .map((each) => ({
          name: each.metadata.name,
          version: versionOf(each),
          finished: Number(each.metadata.annotations?.[ANNOTATIONS.finished]) || 0,
        })),
      clusters: glimpsed && isAtRest ? glimpsed : await read(false),
    },
  };
}

/** `spec` is that of the wanted revision. */
async function readBlueprint(
  hub: Reader,
  blueprint: Blueprint,
  revisions: readonly ControllerRevision[],
): Promise<{ view?: BlueprintView; spec?: BlueprintSpec }> {
  const { metadata, status } = blueprint;
  const { annotations = {} } = metadata;
  const isDeleted = !!metadata.deletionTimestamp;
  const problems = isDeleted ? [] : validateBlueprint(metadata.namespace, blueprint.spec).map(formatProblem);
  const stored = (name: string | undefined): BlueprintSpec | undefined =>
    specOf(
      revisions.find((each) => each.metadata.name === name),
      metadata,
    );
  const pin = parseStored(rollbackPin, annotations[ANNOTATIONS.rollback]);
  const isPinned = pin?.over === revisionName(metadata.name, blueprint.spec);
  // A pin whose revision is missing wants nothing, rather than the spec that it was set against.
  const unpinned = problems.length > 0 ? stored(status?.revision) : blueprint.spec;
  const spec = isPinned ? stored(pin.revision) : unpinned;
  const view: BlueprintView = {
    ref: refOf(blueprint),
    version: versionOf(blueprint),
    generation: metadata.generation ?? 0,
    status,
    suspended: blueprint.spec.suspend ?? false,
    problems:
      isPinned && !spec ? [`the pinned revision ${pin.revision} is missing: run \`tender rollback --undo\``] : problems,
    bypasses: spec ? bypassesOf(spec) : [],
    rollout: blueprint.spec.rollout ?? {},
    progress: parseStored(rolloutProgress, annotations[ANNOTATIONS.rollout]),
    pin: pin && (isPinned ? "holds" : "lapsed"),
    finalizers: metadata.finalizers ?? [],
    isDeleted,
    isLeavingWithTender: isDeleted && (await isTenderUninstalling(hub)),
    ledger: parseStored(ledger, annotations[ANNOTATIONS.removals]),
    approved: annotations[ANNOTATIONS.approve],
    maxRemovals: blueprint.spec.rollout?.maxRemovals ?? 0,
  };
  return { view, spec: isDeleted ? undefined : spec };
}

async function observeClusters(
  hub: Reader,
  key: Named,
  { selectors, rollout, cached }: { selectors?: Selectors; rollout: RolloutSpec; cached: boolean },
): Promise<ClusterView[]> {
  const namespace = key.namespace === SYSTEM_NAMESPACE ? undefined : key.namespace;
  const [clusters, namespaces] = await Promise.all([
    hub.list<TargetCluster>(kinds.targetCluster, { namespace, cached }),
    selectors?.namespaceSelector ? hub.list(kinds.namespace, { metadataOnly: true }) : [],
  ]);
  const namespaceLabels = new Map(namespaces.map(({ metadata }) => [metadata.name, metadata.labels]));
  return clusters
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map((cluster): ClusterView => {
      const { metadata, status } = cluster;
      const annotation = (keyOf: typeof grantAnnotation): string | undefined =>
        metadata.annotations?.[keyOf(key, metadata.namespace)];
      const hasReported = status?.observedGeneration === metadata.generation;
      const report = status?.blueprints?.find((each) => fullName(each) === fullName(key));
      return {
        namespace: metadata.namespace,
        name: metadata.name,
        version: versionOf(cluster),
        selected:
          !!selectors &&
          selects(key.namespace, selectors, { ...metadata, namespaceLabels: namespaceLabels.get(metadata.namespace) }),
        stage: stageIndex(rollout, metadata.labels),
        assigned: annotation(assignmentAnnotation),
        mark: MARKS.find((mark) => mark === annotation(markAnnotation)),
        granted: annotation(grantAnnotation)?.split(",") ?? [],
        hasReported,
        // An older report still shows that the cluster has something of this Blueprint.
        report: hasReported ? report : report && { ...key, phase: "Progressing" },
      };
    })
    .filter(({ selected, assigned, report, granted }) => selected || assigned || report || granted.length > 0)
    .sort((a, b) => compareText(fullName(a), fullName(b)));
}
