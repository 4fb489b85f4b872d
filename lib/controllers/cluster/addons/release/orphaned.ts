// Finds what a new release would collide with on the target: one that an orphaned HelmRelease left there, or one that
// another HelmRelease manages. The workloads name both.

import { kinds } from "../../../../api/kinds.ts";
import { describe, refOf } from "../../../../api/object.ts";
import type { Clients } from "../../../../engine/contract/reconciler.ts";
import { FLUX_LABELS } from "../../../../flux/types.ts";
import { orUnknown } from "../../../../kube/reader.ts";
import { type Target, unreadable } from "../../../../target/target.ts";
import type { AddonView } from "../../snapshot.ts";
import { rivalOnTarget } from "./rivals.ts";

/** The target is asked only while a release has yet to be made. */
export async function withOrphanedReleases(
  addons: AddonView[],
  { reader }: Target,
  { hub }: Clients,
  namespace: string,
): Promise<AddonView[]> {
  const isNew = ({ desired, observed, predecessor }: AddonView): boolean =>
    !!desired?.release && !observed && !predecessor;
  if (!reader || !addons.some(isNew)) return addons;

  const labelSelector = FLUX_LABELS.name;
  const lists = [kinds.deployment, kinds.daemonSet, kinds.statefulSet].map((kind) =>
    orUnknown(() => reader.list(kind, { labelSelector, metadataOnly: true, cached: true })).catch(
      (error) => void unreadable(error),
    ),
  );
  const workloads = (await Promise.all(lists))
    .flatMap((list) => list ?? [])
    .filter(({ metadata }) => !metadata.deletionTimestamp);
  return Promise.all(
    addons.map(async (addon) => {
      if (!isNew(addon)) return addon;
      const identity = addon.desired?.release?.identity;
      const orphanedReleases = workloads
        .filter(
          ({ metadata: { labels } }) =>
            labels?.[FLUX_LABELS.name] === addon.objectName && labels[FLUX_LABELS.namespace] === namespace,
        )
        .map((object) => ({
          releaseName: object.metadata.annotations?.["meta.helm.sh/release-name"] ?? "",
          targetNamespace: object.metadata.annotations?.["meta.helm.sh/release-namespace"] ?? "",
          object: describe(refOf(object)),
        }))
        .filter(
          ({ releaseName, targetNamespace }) =>
            releaseName && (releaseName !== identity?.releaseName || targetNamespace !== identity.targetNamespace),
        );
      const rival = addon.rival ?? (addon.taken ? undefined : await rivalOnTarget(hub, addon, namespace, workloads));
      return { ...addon, orphanedRelease: orphanedReleases[0], rival };
    }),
  );
}
