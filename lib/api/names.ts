// Everything here ends up stored in users' clusters: a changed name is a migration.
import { digest } from "../util/digest.ts";
import type { Named, WrittenMetadata } from "./object.ts";

export const SYSTEM_NAMESPACE = "tender-system";
export const FIELD_MANAGER = "tender";
/** Another than a manifest's, so that a manifest which holds the same object does not take these fields away. */
export const PREREQUISITES_MANAGER = "tender-prerequisites";
/** Of the annotation that keeps Flux from pruning an object. */
export const EXEMPTIONS_MANAGER = "tender-exemptions";

export const LABELS = {
  managedBy: "app.kubernetes.io/managed-by",
  cluster: "tender.dev/cluster",
  addon: "tender.dev/addon",
  blueprint: "tender.dev/blueprint",
  blueprintNamespace: "tender.dev/blueprint-namespace",
  shared: "tender.dev/shared",
  discover: "tender.dev/discover",
  discovered: "tender.dev/discovered",
} as const;

export const ANNOTATIONS = {
  digest: "tender.dev/digest",
  heal: "tender.dev/heal",
  health: "tender.dev/health",
  installHooks: "tender.dev/install-hooks",
  newestChart: "tender.dev/newest-chart",
  cycles: "tender.dev/cycles",
  deletionPolicy: "tender.dev/deletion-policy",
  orphaned: "tender.dev/orphaned",
  uninstall: "tender.dev/uninstall",
  paused: "tender.dev/paused",
  putBack: "tender.dev/put-back",
  examined: "tender.dev/examined",
  identity: "tender.dev/identity",
  adopt: "tender.dev/adopt",
  adopted: "tender.dev/adopted",
  approve: "tender.dev/approve",
  removals: "tender.dev/removals",
  rollout: "tender.dev/rollout",
  rollback: "tender.dev/rollback",
  promote: "tender.dev/promote",
  applied: "tender.dev/applied",
  confirmed: "tender.dev/confirmed",
  finished: "tender.dev/finished",
  copiedFor: "tender.dev/copied-for",
} as const;

export const FINALIZERS = { cluster: "tender.dev/addons", blueprint: "tender.dev/removals" } as const;

const MAX_NAME = 63;
const HASH_LENGTH = 10;

/** A readable name that `identity` makes unique. */
export function hashedName(readable: string, identity: unknown): string {
  const slug = readable
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, MAX_NAME - HASH_LENGTH - 1)
    .replace(/^-|-$/g, "");
  return `${slug || "x"}-${digest(identity, HASH_LENGTH)}`;
}

/** The name of an Addon and of its HelmRelease. Flux puts it in a label, hence the limit. */
export function addonObjectName(cluster: string, addon: string): string {
  const name = `${cluster}-${addon}`;
  return name.length <= MAX_NAME ? name : hashedName(name, [cluster, addon]);
}

export function ownerLabels(cluster: string, addon: string, blueprint: Named | undefined): Record<string, string> {
  return {
    [LABELS.managedBy]: FIELD_MANAGER,
    [LABELS.cluster]: cluster,
    [LABELS.addon]: addon,
    ...(blueprint && { [LABELS.blueprint]: blueprint.name, [LABELS.blueprintNamespace]: blueprint.namespace }),
  };
}

export function labelledBlueprint({ labels }: WrittenMetadata): Named | undefined {
  const [namespace, name] = [labels?.[LABELS.blueprintNamespace], labels?.[LABELS.blueprint]];
  return namespace && name ? { namespace, name } : undefined;
}

const OWN_ASSIGNMENT = "revision.tender.dev/";
const SYSTEM_ASSIGNMENT = "system-revision.tender.dev/";

/** The annotation on a TargetCluster that names the revision of this Blueprint that it runs. */
export function assignmentAnnotation(blueprint: Named, clusterNamespace: string): string {
  return (blueprint.namespace === clusterNamespace ? OWN_ASSIGNMENT : SYSTEM_ASSIGNMENT) + blueprint.name;
}

export function assignedBlueprints({ namespace, annotations }: WrittenMetadata & Named): Named[] {
  return Object.keys(annotations ?? {}).flatMap((key) => {
    if (key.startsWith(OWN_ASSIGNMENT)) return { namespace, name: key.slice(OWN_ASSIGNMENT.length) };
    if (!key.startsWith(SYSTEM_ASSIGNMENT)) return [];
    return { namespace: SYSTEM_NAMESPACE, name: key.slice(SYSTEM_ASSIGNMENT.length) };
  });
}

/** The annotation on a TargetCluster that lists the held changes which this Blueprint has granted. */
export function grantAnnotation(blueprint: Named, clusterNamespace: string): string {
  return `${blueprint.namespace === clusterNamespace ? "" : "system-"}granted.tender.dev/${blueprint.name}`;
}

/** The annotation on a TargetCluster that holds its admission to its revision of this Blueprint. */
export function admissionAnnotation(blueprint: Named, clusterNamespace: string): string {
  return `${blueprint.namespace === clusterNamespace ? "" : "system-"}rollout.tender.dev/${blueprint.name}`;
}

/** The annotation on a TargetCluster that says how its addons were before that revision. */
export function baselineAnnotation(blueprint: Named, clusterNamespace: string): string {
  return `${blueprint.namespace === clusterNamespace ? "" : "system-"}baseline.tender.dev/${blueprint.name}`;
}

export function grantsOn({ annotations = {} }: WrittenMetadata): string[] {
  return Object.entries(annotations).flatMap(([key, ids]) =>
    /^(system-)?granted\.tender\.dev\//.test(key) ? ids.split(",") : [],
  );
}

/** The annotation on a ControllerRevision that holds the digest of what a URL served. */
export function pinAnnotation(url: string): string {
  return `pin.tender.dev/${digest(url)}`;
}

/** The annotation on a ControllerRevision that holds the version to which this HelmChart's range is pinned. */
export function versionAnnotation({ namespace, name }: Named): string {
  return `version.tender.dev/${digest([namespace, name])}`;
}
