// Reads one cluster, its assigned revisions and its target into a snapshot.
import type { Addon } from "../../api/addon.ts";
import type { AdoptedSettings } from "../../api/adopted.ts";
import type { BlueprintAddon, BlueprintSpec } from "../../api/blueprint.ts";
import { kinds } from "../../api/kinds.ts";
import { ANNOTATIONS, grantsOn, marksOn } from "../../api/names.ts";
import { describe, fullName, type Manifest, type Named, refOf, versionOf } from "../../api/object.ts";
import { waiting } from "../../api/phases.ts";
import { orProblem } from "../../api/problem.ts";
import type { PhaseStatus } from "../../api/status.ts";
import type { TargetCluster } from "../../api/target-cluster.ts";
import type { Clients, Observation } from "../../engine/contract/reconciler.ts";
import { isTenderUninstalling } from "../../engine/contract/uninstalling.ts";
import { SourceReader } from "../../flux/source-reader.ts";
import { fluxSupport } from "../../flux/support.ts";
import { type ClusterPlan, isOn, type PlannedAddon, planCluster } from "../../render/cluster-plan.ts";
import { type RenderedRelease, scopeOf } from "../../render/helm-release.ts";
import { expandText } from "../../render/variables.ts";
import { withImpliedReadiness } from "../../target/credentials/cloud-identity.ts";
import { takingOver } from "../../target/field-ownership.ts";
import { openTarget, TARGET_UNREACHABLE, type Target } from "../../target/target.ts";
import {
  adoptedSettingsOf,
  adoptionRefusal,
  fieldsToTakeOver,
  isRenameOf,
  settingsOnAdoption,
} from "./addons/adoption.ts";
import { desiredManifestOf, installedManifestOf, type ManifestContext } from "./addons/manifest/observe.ts";
import { type AddonObjects, listAddonNames, readAllAddonObjects } from "./addons/objects.ts";
import { desiredReleaseOf, observedReleaseOf, type ReleaseContext } from "./addons/release/observe.ts";
import { withOrphanedReleases } from "./addons/release/orphaned.ts";
import { formerBlueprint, isOrphanSet, removalReasonOf } from "./addons/removal/reason.ts";
import { type Assignments, readAssignments } from "./assignments.ts";
import { awaitedGate, fluxGate } from "./gates.ts";
import type { AddonRecord, AddonView, ClusterSnapshot } from "./snapshot.ts";

/** What the hub says of a cluster, and what follows from that alone. */
export interface Inputs {
  cluster: TargetCluster;
  assignments: Assignments;
  existingAddons: AddonObjects[];
  /** The addons whose foreign release may be taken over. */
  adopting: ReadonlySet<string>;
  predecessors: ReadonlyMap<string, AddonObjects>;
  plan: ClusterPlan;
}

type Context = Inputs & ReleaseContext & ManifestContext & { orphansAll: boolean };

const NOT_CALLED: Target = { accessError: waiting("ClusterDeleted", "the TargetCluster is being deleted") };

export async function readInputs(clients: Clients, given: TargetCluster): Promise<Inputs> {
  const { hub } = clients;
  const [cluster, assignments, held] = await Promise.all([
    withImpliedReadiness(clients, given),
    readAssignments(hub, given),
    listAddonNames(hub, given),
  ]);
  const on = assignments.assigned.flatMap(({ spec }) =>
    spec.addons.filter((addon) => isOn(addon, cluster)).map((addon) => withReleaseName(addon, cluster, spec)),
  );
  const existingAddons = await readAllAddonObjects(clients, cluster, on, held);
  const existingOf = (name: string): AddonObjects | undefined =>
    existingAddons.find((existing) => existing.name === name);

  const adopting = new Set<string>();
  const predecessors = new Map<string, AddonObjects>();
  const leaving = existingAddons.filter(
    ({ name }) => !on.some((addon) => addon.name === name) && !assignments.expected.has(name),
  );
  function adoptedSettingsFor(addon: BlueprintAddon): AdoptedSettings | undefined {
    const { release, foreign } = existingOf(addon.name) ?? {};
    const predecessor = leaving.find((existing) => existing.release && isRenameOf(addon, existing.release));
    if (predecessor) predecessors.set(addon.name, predecessor);
    if (
      foreign &&
      (cluster.spec.adopt || foreign.metadata.annotations?.[ANNOTATIONS.adopt] === cluster.metadata.name)
    ) {
      adopting.add(addon.name);
      return settingsOnAdoption(foreign);
    }
    const source = release ?? predecessor?.release;
    return source && adoptedSettingsOf(source);
  }
  const adoptedSettings = new Map(
    on.filter(({ chart }) => chart).map((addon) => [addon.name, adoptedSettingsFor(addon)]),
  );
  const incumbents = new Map(
    existingAddons.map((existing) => [
      existing.name,
      existing.release || existing.addon?.spec.manifest ? formerBlueprint(existing) : undefined,
    ]),
  );
  return {
    cluster,
    assignments,
    existingAddons,
    adopting,
    predecessors,
    plan: planCluster(cluster, assignments.assigned, { ...assignments, incumbents, adoptedSettings }),
  };
}

/** A name that cannot be filled in is left as it is, and is reported when the addon is rendered. */
function withReleaseName(addon: BlueprintAddon, cluster: TargetCluster, spec: BlueprintSpec): BlueprintAddon {
  const { chart } = addon;
  const releaseName = orProblem(
    () => chart?.releaseName && expandText(chart.releaseName, scopeOf(cluster, { spec }), []),
  );
  return chart && typeof releaseName === "string" ? { ...addon, chart: { ...chart, releaseName } } : addon;
}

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
): Promise<Observation<ClusterSnapshot>> {
  const { hub } = clients;
  const { cluster, assignments, existingAddons, plan } = inputs;
  const { metadata, spec } = cluster;
  const isDeleted = !!metadata.deletionTimestamp;
  const orphansAll = isDeleted && (spec.deletionPolicy !== "Uninstall" || (await isTenderUninstalling(hub)));
  const [flux, awaited, target] = await Promise.all([
    fluxSupport(clients),
    isDeleted ? undefined : awaitedGate(hub, cluster),
    orphansAll ? NOT_CALLED : openTarget(clients, cluster),
  ]);
  const rendered = plan.addons.flatMap((addon) => addon.rendered ?? []);
  const bodies = new Map<string, Manifest>(rendered.map(({ digest, release }) => [digest, release]));
  const context = {
    ...inputs,
    target,
    sources: new SourceReader(hub),
    clients,
    bodies,
    now,
    orphansAll,
  };
  const views = await Promise.all(existingAddons.map((existing) => viewOf(existing, context)));
  const addons = await withOrphanedReleases(views, target, metadata.namespace);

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
      isInRollout: marksOn(metadata).length > 0,
      finalizers: metadata.finalizers ?? [],
    },
    assigned: [...assignments.assigned, ...assignments.missing].map(({ blueprint, revision, suspended, version }) => ({
      blueprint,
      revision,
      suspended,
      version,
    })),
    complete: assignments.missing.length === 0,
    gate: refusal ?? revisionGate(assignments) ?? awaited ?? (onlyFluxReaches ? undefined : target.accessError),
    chartGate: fluxGate(flux),
    granted: grantsOn(metadata),
    sourcesToCreate: flux === "supported" ? await missingSources(rendered, context.sources) : [],
    addons,
    conflicts: plan.conflicts,
    idleOverrides: plan.idleOverrides,
  };
  return { snapshot, bodies, target: target.reader };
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

async function missingSources(rendered: readonly RenderedRelease[], sources: SourceReader): Promise<Manifest[]> {
  const manifests = new Map(
    rendered.flatMap((each) => each.sources).map((manifest) => [describe(refOf(manifest)), manifest]),
  );
  const checked = await Promise.all(
    [...manifests.values()].map(async (manifest) => {
      const { exists } = await sources.state({ kind: manifest.kind, ...(manifest.metadata as Named) });
      return exists ? [] : manifest;
    }),
  );
  return checked.flat();
}

async function viewOf(existing: AddonObjects, context: Context): Promise<AddonView> {
  const { cluster, assignments, plan } = context;
  const { name, objectName, addon, foreign } = existing;
  const planned = plan.addons.find((each) => each.name === name);
  const adopted = context.adopting.has(name) && planned?.rendered ? foreign : undefined;
  const release = existing.release ?? adopted;
  const [desired, observed] = await Promise.all([
    planned && desiredOf(planned, addon, context),
    release && observedReleaseOf(release, { rendered: planned?.rendered, addon }, context),
  ]);
  const adoption = adopted && {
    refusal: adoptionRefusal(adopted, cluster.spec.kubeConfig),
    managedFields: takingOver(adopted, fieldsToTakeOver(adopted)),
  };
  return {
    name,
    objectName,
    desired,
    observed: observed && { ...observed, adoption },
    installed: addon && (await installedManifestOf(addon, desired?.manifest?.objects, context)),
    record: addon && addonRecordOf(addon),
    blueprint: planned?.blueprint ?? formerBlueprint(existing),
    removalReason: planned ? undefined : removalReasonOf(existing, cluster, assignments),
    orphans: context.orphansAll || isOrphanSet(existing, cluster, assignments),
    predecessor: context.predecessors.get(name)?.name,
    taken: adopted && !existing.taken?.addonToo ? undefined : existing.taken,
  };
}

async function desiredOf(
  { name: _name, rendered, manifest, ...planned }: PlannedAddon,
  addon: Addon | undefined,
  context: Context,
): Promise<AddonView["desired"]> {
  if (!manifest) return { ...planned, release: rendered && (await desiredReleaseOf(rendered, context.sources)) };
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
