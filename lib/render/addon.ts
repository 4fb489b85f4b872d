// Renders one addon of any kind for one cluster.
import type { AdoptedSettings } from "../api/adopted.ts";
import type { AddonEntry, ClusterInput } from "./entry.ts";
import { type RenderedRelease, renderAddon } from "./helm-release.ts";
import { type RenderedKustomization, renderKustomization } from "./kustomization.ts";
import { type RenderedManifest, renderManifest } from "./manifest.ts";
import { type Prerequisites, renderPrerequisites } from "./prerequisites.ts";

/** One of the first three is set. */
export interface RenderedAddon {
  rendered?: RenderedRelease;
  manifest?: RenderedManifest;
  kustomization?: RenderedKustomization;
  prerequisites?: Prerequisites;
}

/** Throws a ProblemError. */
export function renderEntry(
  cluster: ClusterInput,
  entry: AddonEntry,
  adoptedSettings?: AdoptedSettings,
): RenderedAddon {
  const { chart, kustomize, name, namespace = name } = entry.addon;
  const rendered = chart && renderAddon(cluster, { ...entry, chart, adoptedSettings });
  return {
    rendered,
    kustomization: kustomize && renderKustomization(cluster, entry, kustomize),
    manifest: chart || kustomize ? undefined : renderManifest(cluster, entry),
    prerequisites: renderPrerequisites(cluster, entry, rendered?.release.spec.targetNamespace ?? namespace),
  };
}
