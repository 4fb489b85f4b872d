// Reads which objects a HelmRelease installed.
import type { Ref } from "../api/object.ts";
import { FLUX_LABELS, type HelmRelease, type Kustomization } from "./types.ts";

/** The release's objects on its target. Undefined before Flux 2.8, and before the first install. */
export function inventoryOf(release: HelmRelease | Kustomization): Ref[] | undefined {
  return release.status?.inventory?.entries.map(({ id, v }) => {
    // namespace_name_group_kind, where a colon in a name is written as two underscores.
    const [namespace, ...rest] = id.split("_");
    const [group, kind = ""] = rest.splice(-2);
    const name = rest.join("_").replaceAll("__", ":");
    return { apiVersion: group ? `${group}/${v}` : v, kind, namespace: namespace || undefined, name };
  });
}

/** The labels that Flux puts on all that it renders for this release. */
export function originLabels({ metadata }: HelmRelease): Record<string, string> {
  return { [FLUX_LABELS.name]: metadata.name, [FLUX_LABELS.namespace]: metadata.namespace };
}
