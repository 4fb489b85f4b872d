// Reads one cluster, its assigned revisions and its target into a snapshot.

import type { Addon } from "../../api/addon.ts";
import { kinds } from "../../api/kinds.ts";
import { grantsOn } from "../../api/names.ts";
import { fullName, type Manifest, type Named, refOf, versionOf } from "../../api/object.ts";
import { waiting } from "../../api/phases.ts";
import type { PhaseStatus } from "../../api/status.ts";
import type { TargetCluster } from "../../api/target-cluster.ts";
import type { Clients, Observation } from "../../engine/contract/reconciler.ts";
import { isTenderUninstalling } from "../../engine/contract/uninstalling.ts";
import { fluxSupport } from "../../flux/support.ts";
import type { PlannedAddon } from "../../render/cluster-plan.ts";
import { takingOver } from "../../target/field-ownership.ts";
import { LargeReads } from "../../target/health/large-reads.ts";
import { openTarget, TARGET_UNREACHABLE, type Target } from "../../target/target.ts";
import { nonEmpty } from "../../util/data.ts";
import { adoptionRefusal, fieldsToTakeOver } from "./addons/adoption.ts";
import { desiredManifestOf, installedManifestOf, type ManifestContext } from "./addons/manifest/observe.ts";
import type { AddonObjects } from "./addons/objects.ts";
import { desiredReleaseOf, observedReleaseOf, type ReleaseContext } from "./addons/release/observe.ts";
import { withOrphanedReleases } from "./addons/release/orphaned.ts";
import { rivalOf } from "./addons/release/rivals.ts";
import { crdsInUse } from "./addons/removal/crds-in-use.ts";
import { formerBlueprint, isOrphanSet, removalReasonOf } from "./addons/removal/reason.ts";
import type { Assignments } from "./assignments.ts";
import { awaitedGate, fluxGate, windowsGate } from "./gates.ts";
import { identify } from "./identity/observe.ts";
import { type Inputs, readInputs } from "./inputs.ts";
import type { AddonRecord, AddonView, AssignedRevision, ClusterSnapshot } from "./snapshot.ts";
import { misnamedSources, missingSources } from "./sources.ts";
import { isOccupied } from "./trial/occupancy.ts";

type Context = Inputs & ReleaseContext & ManifestContext & { orphansAll: boolean };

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
  const [flux, awaited, { target, identity }] = await Promise.all([
    fluxSupport(clients),
    isDeleted ? undefined : awaitedGate(hub, cluster),
    orphansAll
      ? { target: NOT_CALLED, identity: undefined }
      : openTarget(clients, cluster).then((opened) => identify(hub, inputs, opened)),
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
      [...assignments.assigned, ...assignments.missing].map((each) => assignedView(each, addons, context)),
    ),
    identity,
    complete: assignments.missing.length === 0,
    gate:
      refusal ??
      windowsGate(cluster) ??
      revisionGate(assignments) ??
      awaited ??
      (onlyFluxReaches ? undefined : target.accessError),
    chartGate: fluxGate(flux),
    granted: grantsOn(metadata),
    sourcesToCreate: flux === "supported" ? await missingSources(rendered, context.sources) : [],
    sourcesToRepoint: nonEmpty(await misnamedSources(rendered, context.sources)),
    addons,
    conflicts: plan.conflicts,
    idleOverrides: plan.idleOverrides,
  };
  return { snapshot, bodies, target: target.reader };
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

async function viewOf(existing: AddonObjects, context: Context): Promise<AddonView> {
  const { cluster, assignments, plan } = context;
  const { name, objectName, addon, foreign } = existing;
  const planned = plan.addons.find((each) => each.name === name);
  const adopted = context.adopting.has(name) && planned?.rendered ? foreign : undefined;
  const release = existing.release ?? adopted;
  const [desired, observed] = await Promise.all([
    planned && desiredOf(planned, { addon, release }, context),
    release && observedReleaseOf(release, { rendered: planned?.rendered, addon }, context),
  ]);
  const adoption = adopted && {
    refusal: adoptionRefusal(adopted, cluster.spec.kubeConfig),
    managedFields: takingOver(adopted, fieldsToTakeOver(adopted)),
  };
  const rival = context.rivals.get(name);
  return {
    name,
    objectName,
    rival: rival && rivalOf(rival, cluster, context.adopting.has(name)),
    desired,
    observed: observed && { ...observed, adoption },
    installed:
      addon &&
      (await installedManifestOf(
        addon,
        { desired: desired?.manifest?.objects, rules: planned?.manifest?.healthRules },
        context,
      )),
    record: addon && addonRecordOf(addon),
    blueprint: planned?.blueprint ?? formerBlueprint(existing),
    ...(!planned && (await removalOf(existing, context))),
    orphans: context.orphansAll || isOrphanSet(existing, cluster, assignments),
    predecessor: context.predecessors.get(name)?.name,
    taken: adopted && !existing.taken?.addonToo ? undefined : existing.taken,
  };
}

async function removalOf(
  existing: AddonObjects,
  { cluster, assignments, target }: Context,
): Promise<Pick<AddonView, "removalReason" | "crdsInUse">> {
  const removalReason = removalReasonOf(existing, cluster, assignments);
  const switchedOff = removalReason === "asked" && !cluster.metadata.deletionTimestamp ? existing.release : undefined;
  return { removalReason, crdsInUse: switchedOff && (await crdsInUse(switchedOff, target)) };
}

async function desiredOf(
  { name: _name, rendered, manifest, ...planned }: PlannedAddon,
  { addon, release }: Pick<AddonObjects, "addon" | "release">,
  context: Context,
): Promise<AddonView["desired"]> {
  if (!manifest) return { ...planned, release: rendered && (await desiredReleaseOf(rendered, release, context)) };
  const revision = context.assignments.assigned.find(
    ({ blueprint }) => fullName(blueprint) === fullName(planned.blueprint),
  );
  return { ...planned, manifest: await desiredManifestOf(manifest, { revision, addon }, context) };
}

function addonRecordOf(addon: Addon): AddonRecord {
  const { metadata, spec, status } = addon;
  return {
    version: versionOf(addon),
    generation: metadata.generation ?? 0,
    createdAt: metadata.creationTimestamp,
    labels: metadata.labels,
    spec,
    status,
  };
}
