// What a HelmRelease and a Kustomization of Tender's have in common.
import { ANNOTATIONS, addonObjectName, ownerLabels } from "../api/names.ts";
import type { Named, WrittenMetadata } from "../api/object.ts";
import type { HelmReleaseSpec } from "../flux/types.ts";
import { asStored } from "../util/data.ts";
import { digest } from "../util/digest.ts";
import { type AddonEntry, type ClusterInput, scopeOf } from "./entry.ts";
import { expandTexts } from "./variables.ts";

/** The digest covers all that is written, and is stored in an annotation. */
export function fluxMetadata(
  cluster: ClusterInput,
  entry: AddonEntry,
  spec: object,
  ownAnnotations: Record<string, string | undefined>,
): { metadata: WrittenMetadata & Named; digest: string } {
  const { addon, blueprint } = entry;
  const given = expandTexts(entry.spec.releaseMetadata ?? {}, scopeOf(cluster, entry), ["spec", "releaseMetadata"]);
  const labels = { ...given.labels, ...ownerLabels(cluster.metadata.name, addon.name, blueprint) };
  const annotations = asStored({
    ...given.annotations,
    [ANNOTATIONS.deletionPolicy]: addon.deletionPolicy === "Orphan" ? "Orphan" : undefined,
    ...ownAnnotations,
  }) as Record<string, string>;
  const content = digest({ spec, labels, annotations });
  const name = { name: addonObjectName(cluster.metadata.name, addon.name), namespace: cluster.metadata.namespace };
  return {
    metadata: { ...name, labels, annotations: { ...annotations, [ANNOTATIONS.digest]: content } },
    digest: content,
  };
}

export function kubeConfigOf({ spec: { kubeConfig } }: ClusterInput): HelmReleaseSpec["kubeConfig"] {
  return kubeConfig && { secretRef: kubeConfig.secretRef, configMapRef: kubeConfig.configMapRef };
}
