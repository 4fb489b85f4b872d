// Reads one cluster, its assigned revisions and its target into a snapshot.

import { kinds } from "../../api/kinds.ts";
import { ANNOTATIONS, grantsOn } from "../../api/names.ts";
import { type Manifest, type Named, refOf, versionOf } from "../../api/object.ts";
import { waiting } from "../../api/phases.ts";
import type { PhaseStatus } from "../../api/status.ts";
import type { TargetCluster } from "../../api/target-cluster.ts";
import type { Clients, Observation } from "../../engine/contract/reconciler.ts";
import { isTenderUninstalling } from "../../engine/contract/uninstalling.ts";
import { fluxSupport } from "../../flux/support.ts";
import { LargeReads } from "../../target/health/large-reads.ts";
import { serverVersionOf } from "../../target/server-version.ts";
import { openTarget, TARGET_UNREACHABLE, type Target } from "../../target/target.ts";
import { nonEmpty } from "../../util/data.ts";
import { type Context, viewOf } from "./addons/observe.ts";
import { withOrphanedReleases } from "./addons/release/orphaned.ts";
import { type Assignments, isComplete } from "./assignments.ts";
import { awaitedGate, fluxGate, versionGate, windowsGate } from "./gates.ts";
import { identify } from "./identity/observe.ts";
import { type Inputs, readInputs } from "./inputs.ts";
import type { AddonView, AssignedRevision, ClusterSnapshot, IdentityChange } from "./snapshot.ts";
import { misnamedSources, missingSources, outdatedSources } from "./sources.ts";
import { isOccupied } from "./trial/occupancy.ts";

const NOT_CALLED: Target = { accessError: waiting("ClusterDeleted", "the TargetCluster is being deleted") };

export async function observeCluster(
  clients: Clients,
  key: Named,
  now: number,
): Promise<Observation<ClusterSnapshot> | undefined> {
  const cluster = await clients.hub.get<TargetCluster>({ ...kinds.targetCluster, ...key });
  return cluster && observeFrom(clients, await readInputs(clients, cluster), now);
}

export async function observeFrom(
  clients: Clients,
  inputs: Inputs,
  now: number,
  { isPreview = false } = {},
): Promise<Observation<ClusterSnapshot>> {
  const { hub } = clients;
  const { cluster, assignments, existingAddons, plan } = inputs;
  const { metadata, spec } = cluster;
  const isDeleted = !!metadata.deletionTimestamp;
  const orphansAll = isDeleted && (spec.deletionPolicy !== "Uninstall" || (await isTenderUninstalling(hub)));
  const [flux, awaited, { target, identity, version }] = await Promise.all([
    fluxSupport(clients),
    isDeleted ? undefined : awaitedGate(hub, cluster),
    orphansAll ? { target: NOT_CALLED, identity: undefined, version: undefined } : reachTarget(clients, inputs),
  ]);
  const rendered = plan.addons.flatMap((addon) => addon.rendered ?? []);
  const bodies = new Map<string, Manifest>(rendered.map(({ digest, release }) => [digest, release]));
  const context = {
    ...inputs,
    target,
    isProving: isProving(inputs),
    largeReads: new LargeReads(clients.caches, `${clients.hubName} ${metadata.uid}`),
    clients,
    bodies,
    now,
    orphansAll,
  };
  const views = await Promise.all(existingAddons.map((existing) => viewOf(existing, context)));
  const looksAhead =
    isPreview ||
    assignments.assigned.some(
      ({ trial }) => trial?.admission.state === "joining" && !views.some(({ observed }) => observed),
    );
  const addons = await withOrphanedReleases(views, { target, hub, namespace: metadata.namespace, looksAhead });

  const onlyFluxReaches = spec.readiness === "Flux" && target.accessError?.reason === TARGET_UNREACHABLE;
  const refusal = target.accessError?.phase === "Unhealthy" ? target.accessError : undefined;
  const snapshot: ClusterSnapshot = {
    cluster: {
      namespace: metadata.namespace,
      name: metadata.name,
      ref: refOf(cluster),
      version: versionOf(cluster),
      generation: metadata.generation ?? 0,
      status: cluster.status,
      suspended: !isDeleted && !!spec.suspend,
      isDeleted,
      finalizers: metadata.finalizers ?? [],
    },
    assigned: await Promise.all(
      [...assignments.assigned, ...assignments.missing, ...assignments.awaitingVersion].map((each) =>
        assignedView(each, addons, context),
      ),
    ),
    identity,
    kubernetesVersion: version,
    complete: isComplete(assignments),
    gate:
      refusal ??
      windowsGate(cluster) ??
      revisionGate(assignments) ??
      awaited ??
      (onlyFluxReaches ? undefined : target.accessError) ??
      versionGate(assignments.asksForVersion, cluster.status?.kubernetesVersion, version),
    chartGate: fluxGate(flux),
    granted: grantsOn(metadata),
    sourcesToCreate: await missingSources(plan.addons, flux === "supported", context.sources),
    sourcesToRepoint: nonEmpty(await misnamedSources(rendered, context.sources)),
    sourcesToUpdate: nonEmpty(await outdatedSources(plan.addons, context.sources)),
    addons,
    conflicts: plan.conflicts,
    idleOverrides: plan.idleOverrides,
  };
  return { snapshot, bodies, target: target.reader };
}

async function reachTarget(
  clients: Clients,
  inputs: Inputs,
): Promise<{ target: Target; identity?: IdentityChange; version?: string }> {
  const { uid, annotations } = inputs.cluster.metadata;
  const { target, identity } = await identify(clients.hub, inputs, await openTarget(clients, inputs.cluster));
  const id = `${clients.hubName} ${uid} ${annotations?.[ANNOTATIONS.identity]}`;
  return { target, identity, version: await serverVersionOf(target, clients.caches, id) };
}

/** While an addon that a trial changed is on its way, the time that must pass without a restart has not begun. */
function isProving({ assignments, existingAddons }: Inputs): boolean {
  const isOnItsWay = (name: string): boolean =>
    existingAddons.some((each) => each.name === name && each.addon?.status?.phase === "Progressing");
  return assignments.assigned.some(({ trial }) => trial && !trial.admission.changed.some(isOnItsWay));
}

async function assignedView(
  { blueprint, revision, suspended, version, newPins, trial }: AssignedRevision,
  addons: readonly AddonView[],
  { target, cluster }: Context,
): Promise<AssignedRevision> {
  const occupied =
    trial?.admission.state === "joining" && (await isOccupied(blueprint, addons, cluster.spec.local ? "hub" : target));
  return { blueprint, revision, suspended, version, newPins, trial: occupied ? { ...trial, isOccupied: true } : trial };
}

function revisionGate({ missing: [first] }: Assignments): PhaseStatus | undefined {
  return (
    first &&
    waiting(
      "RevisionMissing",
      `waits for Blueprint ${first.blueprint.name} to store or replace revision ${first.revision}`,
    )
  );
}
