// Finds what a new release would collide with on the target: one that an orphaned HelmRelease left there, or one that
// another HelmRelease manages. The workloads name both.

import { kinds } from "../../../../api/kinds.ts";
import { describe, refOf } from "../../../../api/object.ts";
import { FLUX_LABELS } from "../../../../flux/types.ts";
import { orUnknown, type Reader } from "../../../../kube/reader.ts";
import { type Target, unreadable } from "../../../../target/target.ts";
import type { AddonView } from "../../snapshot.ts";
import { rivalOnTarget } from "./rivals.ts";

interface Search {
  target: Target;
  hub: Reader;
  namespace: string;
  /** Set to search also for the addons whose turn has not come. */
  looksAhead: boolean;
}

/** Whether it is plain, before any assessment, that this addon is not Available. */
function isSurelyDown({ observed, installed, record }: AddonView): boolean {
  const report = (observed ?? installed)?.targetState.healthReport;
  if (report && !report.blind && report.state !== "current") return true;
  return observed ? observed.state.is !== "applied" && !record?.status?.health?.wasAvailable : !installed;
}

/** The target is asked only when a release may be about to be made. */
export async function withOrphanedReleases(
  addons: AddonView[],
  { target: { reader }, hub, namespace, looksAhead }: Search,
): Promise<AddonView[]> {
  const down = new Set(addons.filter(isSurelyDown).map(({ name }) => name));
  const isNew = ({ desired, observed, predecessor }: AddonView): boolean =>
    !!desired?.release &&
    !desired.release.isKustomization &&
    !observed &&
    !predecessor &&
    (looksAhead || !desired.needs.some((name) => down.has(name)));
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
