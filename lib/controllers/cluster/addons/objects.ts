// Reads the Addon, and the HelmRelease or Kustomization, that the hub holds under each addon's name.
import type { Addon } from "../../../api/addon.ts";
import type { BlueprintAddon } from "../../../api/blueprint.ts";
import { kinds } from "../../../api/kinds.ts";
import { addonObjectName, LABELS } from "../../../api/names.ts";
import { describe, type KubeObject, type Named } from "../../../api/object.ts";
import type { TargetCluster } from "../../../api/target-cluster.ts";
import type { HelmRelease, Kustomization } from "../../../flux/types.ts";
import type { Reader } from "../../../kube/reader.ts";
import type { AddonView } from "../snapshot.ts";

/** What the hub holds under one addon's name. */
export interface AddonObjects extends Pick<AddonView, "name" | "objectName" | "taken"> {
  release?: HelmRelease;
  kustomization?: Kustomization;
  addon?: Addon;
  /** A HelmRelease of this name that no Tender made. */
  foreign?: HelmRelease;
}

/**
 * The addons that the cluster has objects of. The cache says which there are, and each is then read afresh.
 * A consistent list would read the whole namespace for every cluster in it. A deleted cluster gets one all the same.
 */
export async function listAddonNames(hub: Reader, { metadata: cluster }: TargetCluster): Promise<string[]> {
  const scope = {
    namespace: cluster.namespace,
    labelSelector: `${LABELS.cluster}=${cluster.name}`,
    cached: !cluster.deletionTimestamp,
    metadataOnly: true,
  };
  const listed = await Promise.all([hub.list(kinds.helmRelease, scope), hub.list(kinds.addon, scope)]);
  return listed.flat().flatMap(({ metadata }) => metadata.labels?.[LABELS.addon] ?? []);
}

export function readAllAddonObjects(
  hub: Reader,
  cluster: Named,
  desired: readonly BlueprintAddon[],
  held: readonly string[],
): Promise<AddonObjects[]> {
  const names = [...new Set([...desired.map(({ name }) => name), ...held])];
  return Promise.all(
    names.map(async (name) => {
      const objects = await readAddonObjects(hub, cluster, name);
      const mayHaveOne =
        objects.addon?.spec.isKustomization || desired.some((each) => each.name === name && each.kustomize);
      return mayHaveOne ? withKustomization(hub, cluster, objects) : objects;
    }),
  );
}

async function withKustomization(hub: Reader, cluster: Named, objects: AddonObjects): Promise<AddonObjects> {
  const found = await hub.get<Kustomization>({
    ...kinds.kustomization,
    namespace: cluster.namespace,
    name: objects.objectName,
  });
  if (!found || isOf(found, cluster, objects.name)) return { ...objects, kustomization: found };
  return { ...objects, taken: objects.taken ?? { by: whose(found), addonToo: false } };
}

function isOf({ metadata: { labels } }: KubeObject, cluster: Named, addon: string): boolean {
  return labels?.[LABELS.cluster] === cluster.name && labels[LABELS.addon] === addon;
}

async function readAddonObjects(hub: Reader, cluster: Named, name: string): Promise<AddonObjects> {
  const objectName = addonObjectName(cluster.name, name);
  const at = { namespace: cluster.namespace, name: objectName };
  const [release, addon] = await Promise.all([
    hub.get<HelmRelease>({ ...kinds.helmRelease, ...at }),
    hub.get<Addon>({ ...kinds.addon, ...at }),
  ]);
  const ownsRelease = !!release && isOf(release, cluster, name);
  const ownsAddon = addon?.spec.cluster === cluster.name && addon.spec.addon === name;
  const foreign = (ownsRelease ? undefined : release) ?? (ownsAddon ? undefined : addon);
  return {
    name,
    objectName,
    release: ownsRelease ? release : undefined,
    addon: ownsAddon ? addon : undefined,
    foreign: release?.metadata.labels?.[LABELS.cluster] ? undefined : release,
    taken: foreign && { by: whose(foreign), addonToo: !!addon && !ownsAddon },
  };
}

function whose({ kind, metadata }: KubeObject): string {
  const [cluster, addon] = [metadata.labels?.[LABELS.cluster], metadata.labels?.[LABELS.addon]];
  return `${describe({ kind, ...metadata })} ${cluster ? `belongs to addon ${addon} of cluster ${cluster}` : "was not made by Tender"}`;
}
