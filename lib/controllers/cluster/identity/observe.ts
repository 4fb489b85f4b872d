// Finds out whether a TargetCluster's kubeconfig still leads to the cluster that its addons were installed on.

import { kinds } from "../../../api/kinds.ts";
import { waiting } from "../../../api/phases.ts";
import { identityOf, releasedIdentityOf } from "../../../flux/identity.ts";
import { inventoryOf, originLabels } from "../../../flux/inventory.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import { KUSTOMIZATION_LABEL } from "../../../flux/types.ts";
import { orUnknown, type Reader } from "../../../kube/reader.ts";
import { clusterIdOf, recordedIdentityOf } from "../../../target/cluster-id.ts";
import { isAppliedByTender } from "../../../target/field-ownership.ts";
import { listHelmRecords, readHelmRecord } from "../../../target/helm-records.ts";
import { type Target, unreadable } from "../../../target/target.ts";
import type { Inputs } from "../inputs.ts";
import type { IdentityChange } from "../snapshot.ts";

/** A target that is another cluster than before is returned closed, so that nothing of it is taken for an addon's. */
export async function identify(
  hub: Reader,
  inputs: Inputs,
  target: Target,
): Promise<{ target: Target; identity?: IdentityChange }> {
  const { reader } = target;
  // The hub's own addons are restored with it.
  if (!reader || inputs.cluster.spec.local) return { target };
  try {
    const [id, from] = [await clusterIdOf(reader), recordedIdentityOf(inputs.cluster)?.id];
    if (!id || id === from) return { target };
    const hasAddons = inputs.existingAddons.some(
      ({ release, kustomization, addon }) => release ?? kustomization ?? addon?.spec.manifest,
    );
    if (!from || !hasAddons) return { target, identity: { is: "first", id } };
    const claims = (await hub.list(kinds.targetCluster, { metadataOnly: true })).map(recordedIdentityOf);
    // TargetClusters that shared the old cluster may share the new one.
    const isClaimed = claims.some((claim) => claim?.id === id && claim.from !== from);
    const doubt = await doubtAbout(reader, inputs, isClaimed);
    const accessError = waiting("ClusterChanged", "its kubeconfig leads to another cluster than before");
    return { target: { accessError }, identity: { is: "changed", id, from, doubt } };
  } catch (error) {
    return { target: { accessError: unreadable(error) } };
  }
}

/** Why the new cluster cannot be taken for the old one, rebuilt. */
async function doubtAbout(target: Reader, inputs: Inputs, isClaimed: boolean): Promise<string | undefined> {
  if (isClaimed) return "another TargetCluster leads there";
  const has = await orUnknown(() => hasAnyAddon(target, inputs));
  if (has === undefined) return "Tender may not see whether it has any of these addons";
  return has ? "it has some of these addons already" : undefined;
}

async function hasAnyAddon(target: Reader, { existingAddons, plan }: Inputs): Promise<boolean> {
  const releases = existingAddons.flatMap(({ release }) => release ?? []);
  const names = [
    ...releases.map(releasedIdentityOf),
    ...plan.addons.flatMap(({ rendered }) => (rendered ? identityOf(rendered.release) : [])),
  ];
  for (const { metadata } of names.length > 0 ? await listHelmRecords(target, names) : []) {
    const release = releases.find((each) => {
      const { storageNamespace, releaseName } = releasedIdentityOf(each);
      return storageNamespace === metadata.namespace && releaseName === metadata.labels?.name;
    });
    if (!release || !(await wasJustInstalled(target, release))) return true;
  }
  const inventory = existingAddons.flatMap(
    ({ addon, kustomization }) => (kustomization ? inventoryOf(kustomization) : addon?.spec.manifest?.inventory) ?? [],
  );
  const objects = await Promise.all(inventory.map((ref) => target.get(ref, { metadataOnly: true })));
  return objects.some(
    (object) => object && (isAppliedByTender(object) || object.metadata.labels?.[KUSTOMIZATION_LABEL]),
  );
}

/** Flux may have come to the rebuilt cluster before Tender, and installed this very release there. */
async function wasJustInstalled(target: Reader, release: HelmRelease): Promise<boolean> {
  const [record, latest] = [await readHelmRecord(target, releasedIdentityOf(release), 1), release.status?.history?.[0]];
  const isOfRelease = Object.entries(originLabels(release)).every(([key, value]) =>
    record?.manifest.split("\n").some((line) => line.replaceAll('"', "").trim() === `${key}: ${value}`),
  );
  return isOfRelease && (!latest || Math.abs(Date.parse(latest.firstDeployed) - (record?.firstDeployed ?? 0)) < 1000);
}
