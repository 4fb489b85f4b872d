import type { Addon } from "../../../api/addon.ts";
import { fullName, versionOf } from "../../../api/object.ts";
import type { PlannedAddon } from "../../../render/cluster-plan.ts";
import { takingOver } from "../../../target/field-ownership.ts";
import type { Inputs } from "../inputs.ts";
import type { AddonRecord, AddonView, ObservedRelease } from "../snapshot.ts";
import { adoptionRefusal, fieldsToTakeOver } from "./adoption.ts";
import { desiredKustomizationOf, observedKustomizationOf } from "./kustomization/observe.ts";
import { desiredManifestOf, installedManifestOf, type ManifestContext } from "./manifest/observe.ts";
import type { AddonObjects } from "./objects.ts";
import { prerequisitesOf } from "./prerequisites/observe.ts";
import { desiredReleaseOf, observedReleaseOf, type ReleaseContext } from "./release/observe.ts";
import { rivalOf } from "./release/rivals.ts";
import { crdsInUse } from "./removal/crds-in-use.ts";
import { formerBlueprint, isOrphanSet, removalReasonOf } from "./removal/reason.ts";

export type Context = Inputs & ReleaseContext & ManifestContext & { orphansAll: boolean };

export async function viewOf(existing: AddonObjects, context: Context): Promise<AddonView> {
  const { cluster, assignments, plan } = context;
  const { name, objectName, addon, foreign } = existing;
  const planned = plan.addons.find((each) => each.name === name);
  const adopted = context.adopting.has(name) && planned?.rendered ? foreign : undefined;
  const release = existing.release ?? adopted;
  const [desired, observed, prerequisites] = await Promise.all([
    planned && desiredOf(planned, { addon, release }, context),
    observedOf({ ...existing, release }, planned, context),
    prerequisitesOf(existing, planned, context),
  ]);
  const adoption = adopted && {
    refusal: adoptionRefusal(adopted, cluster.spec.kubeConfig),
    managedFields: takingOver(adopted, fieldsToTakeOver(adopted)),
  };
  const rival = context.rivals.get(name);
  return {
    name,
    objectName,
    rival:
      rival &&
      (await rivalOf(context.clients.hub, rival, {
        cluster,
        rendered: context.adopting.has(name) ? planned?.rendered : undefined,
      })),
    prerequisites,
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

function observedOf(
  { release, kustomization, addon }: AddonObjects,
  planned: PlannedAddon | undefined,
  context: Context,
): Promise<ObservedRelease> | undefined {
  if (release) return observedReleaseOf(release, { rendered: planned?.rendered, addon }, context);
  return kustomization && observedKustomizationOf(kustomization, { rendered: planned?.kustomization, addon }, context);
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
  { name: _name, prerequisites: _prerequisites, rendered, kustomization, manifest, ...planned }: PlannedAddon,
  { addon, release }: Pick<AddonObjects, "addon" | "release">,
  context: Context,
): Promise<AddonView["desired"]> {
  if (kustomization) return { ...planned, release: await desiredKustomizationOf(kustomization, context) };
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
