// Finds a Helm release that an orphaned HelmRelease left on the target. Only its workloads still name it.
import { kinds } from "../../../../api/kinds.ts";
import { describe, refOf } from "../../../../api/object.ts";
import { FLUX_LABELS } from "../../../../flux/types.ts";
import { orUnknown } from "../../../../kube/reader.ts";
import { type Target, unreadable } from "../../../../target/target.ts";
import type { AddonView } from "../../snapshot.ts";

/** The target is asked only when a release is ready to be made. */
export async function withOrphanedReleases(
  addons: AddonView[],
  { reader }: Target,
  namespace: string,
): Promise<AddonView[]> {
  const isNew = ({ desired, observed, predecessor }: AddonView): boolean =>
    !!desired?.release?.chart.fetched && !observed && !predecessor;
  const names = addons.filter(isNew).map(({ objectName }) => objectName);
  if (!reader || names.length === 0) return addons;

  const labelSelector = `${FLUX_LABELS.namespace}=${namespace},${FLUX_LABELS.name} in (${names.join()})`;
  const lists = [kinds.deployment, kinds.daemonSet, kinds.statefulSet].map((kind) =>
    orUnknown(() => reader.list(kind, { labelSelector, metadataOnly: true, cached: true })).catch(
      (error) => void unreadable(error),
    ),
  );
  const workloads = (await Promise.all(lists))
    .flatMap((list) => list ?? [])
    .filter(({ metadata }) => !metadata.deletionTimestamp);
  return addons.map((addon) => {
    const identity = addon.desired?.release?.identity;
    const orphanedReleases = workloads
      .filter(({ metadata }) => metadata.labels?.[FLUX_LABELS.name] === addon.objectName)
      .map((object) => ({
        releaseName: object.metadata.annotations?.["meta.helm.sh/release-name"] ?? "",
        targetNamespace: object.metadata.annotations?.["meta.helm.sh/release-namespace"] ?? "",
        object: describe(refOf(object)),
      }))
      .filter(
        ({ releaseName, targetNamespace }) =>
          releaseName && (releaseName !== identity?.releaseName || targetNamespace !== identity.targetNamespace),
      );
    return { ...addon, orphanedRelease: orphanedReleases[0] };
  });
}
