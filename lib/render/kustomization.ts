// Renders a kustomize addon into a Flux Kustomization, and pins its source.

import { stringify } from "safe-stable-stringify";
import { kinds } from "../api/kinds.ts";
import type { Kustomize } from "../api/kustomize.ts";
import { ANNOTATIONS, hashedName, versionAnnotation } from "../api/names.ts";
import type { Manifest, Named } from "../api/object.ts";
import { commitOf } from "../flux/commit-pin.ts";
import type { SourceId } from "../flux/source-state.ts";
import { type KustomizationSpec, NO_PRUNING } from "../flux/types.ts";
import { asStored, nonEmpty, own } from "../util/data.ts";
import { defaultImagesOf } from "./defaults.ts";
import { type AddonEntry, type ClusterInput, refuseChartOverrides, scopeOf, timeoutOf } from "./entry.ts";
import { fluxMetadata, kubeConfigOf } from "./flux-metadata.ts";
import { renderHealthRules } from "./health-rules.ts";
import { NEVER_PRUNED_KINDS } from "./manifest-objects.ts";
import { renderPatches } from "./patches/parse.ts";
import { expandTexts } from "./variables.ts";

export interface RenderedKustomization {
  object: Manifest & { metadata: Named; spec: KustomizationSpec };
  digest: string;
  /** The source that the user names. */
  origin: SourceId;
  /** The source that the Kustomization names: once there is a pin, a copy of the origin that stays at that commit. */
  source: SourceId;
  /** The revision's annotation for the pin, and the commit or digest that it holds. Undefined where nothing is pinned. */
  pin?: { annotation: string; commit?: string };
}

export const PINNABLE_KINDS = [kinds.gitRepository, kinds.ociRepository];

/** Any other source changes without Tender. */
export function isPinnable(source: { kind: string }): boolean {
  return PINNABLE_KINDS.some(({ kind }) => kind === source.kind);
}

const NEVER_PRUNED = NEVER_PRUNED_KINDS.map(({ kind }) => ({
  target: { kind },
  patch: stringify({ kind, metadata: { name: "any", ...NO_PRUNING.metadata } }),
}));

/** Throws a ProblemError. */
export function renderKustomization(
  cluster: ClusterInput,
  entry: AddonEntry,
  kustomize: Kustomize,
): RenderedKustomization {
  const { addon, blueprint, index, pins, spec: blueprintSpec } = entry;
  refuseChartOverrides(cluster, addon);
  const scope = scopeOf(cluster, entry);
  const { sourceRef, patches: _patches, images = [], ...options } = kustomize;
  const origin = { namespace: blueprint.namespace, ...sourceRef };
  const annotation = versionAnnotation({ ...origin, name: `${origin.kind}/${origin.name}` });
  const isPinned = pins && isPinnable(origin);
  const commit = isPinned ? commitOf(own(pins, annotation)) : undefined;
  const source = commit ? { ...origin, name: hashedName(origin.name, [origin, commit]) } : origin;
  const patches = renderPatches(cluster, entry, scope).map(({ target, body }) => ({ target, patch: stringify(body) }));
  const withImages = { ...options, images: nonEmpty([...images, ...defaultImagesOf(blueprintSpec)]) };

  const spec = asStored({
    interval: "10m",
    retryInterval: "30s",
    serviceAccountName: blueprintSpec.defaults?.release?.serviceAccountName,
    ...expandTexts(withImages, scope, ["spec", "addons", index, "kustomize"]),
    sourceRef: source,
    kubeConfig: kubeConfigOf(cluster),
    targetNamespace: addon.namespace,
    timeout: timeoutOf(cluster, entry),
    prune: isPinnable(origin),
    wait: addon.readiness !== "None" && [addon.readiness, cluster.spec.readiness].includes("Flux"),
    patches: [...NEVER_PRUNED, ...patches],
  });
  const { metadata, digest } = fluxMetadata(cluster, entry, spec, {
    [ANNOTATIONS.health]: stringify(renderHealthRules(entry, scope)),
  });
  return {
    object: { ...kinds.kustomization, metadata, spec },
    digest,
    origin,
    source,
    pin: isPinned ? { annotation, commit } : undefined,
  };
}
