// Reads which Blueprint revisions a cluster is assigned, and checks that it may have them.

import type { Blueprint, BlueprintSpec } from "../../api/blueprint.ts";
import { kinds } from "../../api/kinds.ts";
import {
  ANNOTATIONS,
  admissionAnnotation,
  assignmentAnnotation,
  baselineAnnotation,
  SYSTEM_NAMESPACE,
} from "../../api/names.ts";
import { fullName, type Named, versionOf } from "../../api/object.ts";
import { DEFAULT_MIN_HEALTHY, stageIndex } from "../../api/rollout.ts";
import type { TargetCluster } from "../../api/target-cluster.ts";
import { baseline, parseAdmission } from "../../api/trial.ts";
import type { CacheSpec } from "../../engine/contract/caches.ts";
import type { Clients } from "../../engine/contract/reconciler.ts";
import { type Assignment, isOn } from "../../render/cluster-plan.ts";
import { asksForVersion, kubernetesVersionOf } from "../../render/kubernetes-version.ts";
import { withTextsParsed } from "../../render/parsed-spec.ts";
import { type ControllerRevision, pinsOf, rollbackPinOf, selects, specOf } from "../../render/revision.ts";
import { parseStored } from "../../util/data.ts";
import type { AssignedRevision, Trial } from "./snapshot.ts";

export interface Assignments {
  /** All that could select the cluster, those that are being deleted too. */
  blueprints: Blueprint[];
  assigned: (Assignment & AssignedRevision & { isRolledBack: boolean })[];
  /** Assigned revisions that do not exist or cannot be trusted. */
  missing: AssignedRevision[];
  /** Whether one of its revisions depends on the cluster's version. */
  asksForVersion: boolean;
  /** Those that are left out of `assigned` until the cluster's version is known. */
  awaitingVersion: AssignedRevision[];
  defined: Set<string>;
  expected: Set<string>;
  joining: Set<string>;
}

/** Whether all that the cluster should have is known. */
export function isComplete({ missing, awaitingVersion }: Assignments): boolean {
  return missing.length + awaitingVersion.length === 0;
}

/** A revision's spec never changes, and all its clusters render from it at every reconcile. */
const PARSED_SPECS: CacheSpec<
  { spec?: BlueprintSpec; asksForVersion?: boolean },
  { stored: ControllerRevision; blueprint: Named }
> = {
  maxSize: 16 * 2 ** 20,
  memoMethod(_id, _stale, { context: { stored, blueprint }, options }) {
    options.size = JSON.stringify(stored).length;
    const spec = specOf(stored, blueprint);
    return { spec: spec && withTextsParsed(spec), asksForVersion: spec && asksForVersion(spec) };
  },
};

/** A cluster's owner can write its annotations, so each assignment is held against the selectors of the revision and of its Blueprint. */
export async function readAssignments(
  { hub, caches }: Pick<Clients, "hub" | "caches">,
  cluster: TargetCluster,
): Promise<Assignments> {
  const { namespace, labels, annotations } = cluster.metadata;
  const lists = await Promise.all(
    [...new Set([namespace, SYSTEM_NAMESPACE])].map((each) =>
      hub.list<Blueprint>(kinds.blueprint, { namespace: each }),
    ),
  );
  const blueprints = lists
    .flat()
    .filter(({ metadata }) => !metadata.deletionTimestamp && !cluster.metadata.deletionTimestamp);
  const hasSystemBlueprints = blueprints.some(({ metadata }) => metadata.namespace === SYSTEM_NAMESPACE);
  const namespaceObject = hasSystemBlueprints ? await hub.get({ ...kinds.namespace, name: namespace }) : undefined;
  const candidate = { namespace, labels, namespaceLabels: namespaceObject?.metadata.labels };

  const read = await Promise.all(
    blueprints.map(async (object) => {
      const {
        metadata,
        spec: { suspend = false },
      } = object;
      const blueprint = { namespace: metadata.namespace, name: metadata.name };
      const revision = annotations?.[assignmentAnnotation(blueprint, namespace)];
      if (!revision) return [];
      const stored = await hub.get<ControllerRevision>({
        ...kinds.controllerRevision,
        namespace: blueprint.namespace,
        name: revision,
      });
      return {
        blueprint,
        revision,
        suspended: suspend,
        createdAt: metadata.creationTimestamp,
        ...(stored &&
          caches
            .of(PARSED_SPECS)
            .memo(`${fullName(blueprint)} ${revision} ${stored.metadata.uid}`, { context: { stored, blueprint } })),
        version: stored && versionOf(stored),
        pins: pinsOf(stored),
        trial: trialOf(object, cluster),
        isRolledBack: !!object.metadata.annotations?.[ANNOTATIONS.rollback] && isPinnedTo(object, revision),
      };
    }),
  );
  const selecting = blueprints.filter(({ metadata, spec }) => selects(metadata.namespace, spec, candidate));
  const isSelecting = (blueprint: Named): boolean =>
    selecting.some(({ metadata }) => fullName(metadata) === fullName(blueprint));
  const trusted = read
    .flat()
    .flatMap(({ spec, ...rest }) =>
      spec && (selects(rest.blueprint.namespace, spec, candidate) || isSelecting(rest.blueprint))
        ? { ...rest, spec }
        : [],
    );
  const awaitingVersion = kubernetesVersionOf(cluster) ? [] : trusted.filter((each) => each.asksForVersion);
  const assigned = trusted.filter((each) => !awaitingVersion.includes(each));
  // While a rollback holds, the pinned revision says what the cluster should have, and the spec does not.
  const rolledBack = assigned.filter(({ isRolledBack }) => isRolledBack);
  const inEffect = selecting.map(
    (each) => rolledBack.find(({ blueprint }) => fullName(blueprint) === fullName(each.metadata)) ?? each,
  );
  const namesOn = (list: Pick<Blueprint, "spec">[]): Set<string> =>
    new Set(list.flatMap(({ spec }) => spec.addons.filter((addon) => isOn(addon, cluster)).map(({ name }) => name)));
  return {
    blueprints: lists.flat(),
    assigned,
    awaitingVersion,
    asksForVersion: trusted.some((each) => each.asksForVersion),
    missing: read.flat().flatMap(({ spec, ...rest }) => (spec ? [] : rest)),
    defined: new Set([...blueprints, ...assigned].flatMap(({ spec }) => spec.addons.map(({ name }) => name))),
    expected: namesOn(inEffect),
    joining: namesOn(
      selecting.filter(({ metadata }) => !assigned.some(({ blueprint }) => fullName(blueprint) === fullName(metadata))),
    ),
  };
}

function isPinnedTo(blueprint: Blueprint, revision: string): boolean {
  const { pin, holds } = rollbackPinOf(blueprint);
  return holds && pin?.revision === revision;
}

function trialOf(
  { metadata: blueprint, spec: { rollout = {} } }: Blueprint,
  { metadata }: TargetCluster,
): Trial | undefined {
  const annotation = (keyOf: typeof admissionAnnotation): string | undefined =>
    metadata.annotations?.[keyOf(blueprint, metadata.namespace)];
  const admission = parseAdmission(annotation(admissionAnnotation));
  return (
    admission && {
      admission,
      baseline: parseStored(baseline, annotation(baselineAnnotation)),
      minHealthy: rollout.minHealthy ?? DEFAULT_MIN_HEALTHY,
      soak: rollout.stages?.[stageIndex(rollout, metadata.labels)]?.soak,
    }
  );
}
