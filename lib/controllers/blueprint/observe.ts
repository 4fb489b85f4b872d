// Reads a Blueprint, its revisions and its clusters into a snapshot.

import type { Blueprint } from "../../api/blueprint.ts";
import { kinds } from "../../api/kinds.ts";
import { ANNOTATIONS, LABELS } from "../../api/names.ts";
import { type Manifest, type Named, refOf, versionOf } from "../../api/object.ts";
import { formatProblem } from "../../api/problem.ts";
import type { CacheSpec } from "../../engine/contract/caches.ts";
import type { Clients, Observation } from "../../engine/contract/reconciler.ts";
import { isTenderUninstalling } from "../../engine/contract/uninstalling.ts";
import { type ControllerRevision, type RollbackPin, rollbackPinOf } from "../../render/revision.ts";
import { validateBlueprint } from "../../render/validate.ts";
import { parseStored } from "../../util/data.ts";
import { digest } from "../../util/digest.ts";
import { readClusters, withChanges } from "./observe-clusters.ts";
import { type DesiredRevision, Revisions } from "./revisions.ts";
import { bypassesOf } from "./rollout/bypasses.ts";
import { type BlueprintSnapshot, type BlueprintView, ledger, rolloutProgress } from "./snapshot.ts";

/** Finding them means parsing all values, and a rollout reconciles its Blueprint many times. */
const PROBLEMS: CacheSpec<string[], Blueprint> = {
  max: 200,
  memoMethod: (_id, _stale, { context: { metadata, spec } }) =>
    validateBlueprint(metadata.namespace, spec).map(formatProblem),
};

export async function observeBlueprint(
  { hub, caches }: Pick<Clients, "hub" | "caches">,
  key: Named,
): Promise<Observation<BlueprintSnapshot>> {
  const [blueprint, stored] = await Promise.all([
    hub.get<Blueprint>({ ...kinds.blueprint, ...key }),
    hub.list<ControllerRevision>(kinds.controllerRevision, {
      namespace: key.namespace,
      labelSelector: `${LABELS.blueprint}=${key.name}`,
    }),
  ]);
  const revisions = new Revisions(key, stored, caches);
  const { view, current, followsSpec } = blueprint ? await readBlueprint({ hub, caches }, blueprint, revisions) : {};

  // The cache will do for a sum. Counting slots, and letting a Blueprint go, take a consistent list.
  const scope = { selectors: current?.spec, rollout: view?.rollout ?? {} };
  const cached = current && (await readClusters(hub, key, { ...scope, cached: true }));
  const desiredAmong = (clusters: NonNullable<typeof cached>): DesiredRevision | undefined =>
    current && followsSpec
      ? revisions.withNewestVersions(
          current,
          clusters.map(({ view }) => view),
        )
      : current;
  const guess = cached && desiredAmong(cached)?.name;
  const isAtRest = cached?.every(
    ({ view: { selected, assigned, admission, report }, releasedMark }) =>
      !selected || (!admission && !releasedMark && (assigned === guess || report?.standing === "skipped")),
  );
  const clusters = cached && isAtRest ? cached : await readClusters(hub, key, { ...scope, cached: false });
  const desired = desiredAmong(clusters);

  return {
    bodies: new Map<string, Manifest>(desired && [[desired.name, revisions.manifestOf(desired)]]),
    snapshot: {
      key,
      blueprint: view,
      desired: desired?.name,
      revisions: revisions.views,
      clusters: withChanges(clusters, { key, desired, revisions, caches }),
    },
  };
}

/** `followsSpec` is false where the revision is a pinned one, or the last good one of an invalid spec. */
async function readBlueprint(
  { hub, caches }: Pick<Clients, "hub" | "caches">,
  blueprint: Blueprint,
  revisions: Revisions,
): Promise<{ view?: BlueprintView; current?: DesiredRevision; followsSpec?: boolean }> {
  const { metadata, spec, status } = blueprint;
  const { annotations = {}, generation = 0, finalizers = [] } = metadata;
  const isDeleted = !!metadata.deletionTimestamp;
  const problems = isDeleted
    ? []
    : caches.of(PROBLEMS).memo(digest([metadata.namespace, spec], 32), { context: blueprint });
  const { pin, holds, over } = rollbackPinOf(blueprint);
  const heldPin = holds ? pin : undefined;
  const ofSpec = revisions.forSpec(spec);
  const followsSpec = !holds && problems.length === 0;
  // A pin whose revision is missing wants nothing, rather than the spec that it was set against.
  const current = followsSpec ? ofSpec : revisions.named(heldPin?.revision ?? status?.revision);

  const view: BlueprintView = {
    ref: refOf(blueprint),
    version: versionOf(blueprint),
    generation,
    status,
    suspended: spec.suspend ?? false,
    problems: missingPin(heldPin, current) ?? problems,
    bypasses: current ? bypassesOf(current.spec) : [],
    rollout: spec.rollout ?? {},
    progress: parseStored(rolloutProgress, annotations[ANNOTATIONS.rollout]),
    promotion: annotations[ANNOTATIONS.promote],
    ofSpec: { revision: ofSpec.name, over },
    pin: pin && (holds ? "holds" : "lapsed"),
    rolledBackFrom: heldPin?.failed,
    finalizers,
    isDeleted,
    isLeavingWithTender: isDeleted && (await isTenderUninstalling(hub)),
    ledger: parseStored(ledger, annotations[ANNOTATIONS.removals]),
    approved: annotations[ANNOTATIONS.approve],
    maxRemovals: spec.rollout?.maxRemovals ?? 0,
  };
  return { view, current: isDeleted ? undefined : current, followsSpec };
}

function missingPin(pin: RollbackPin | undefined, found: DesiredRevision | undefined): string[] | undefined {
  return pin && !found ? [`the pinned revision ${pin.revision} is missing: run \`tender rollback --undo\``] : undefined;
}
