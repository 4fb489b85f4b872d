// A cluster's Kubernetes version, and the conditions that ask for one.
import satisfies from "semver/functions/satisfies.js";
import validRange from "semver/ranges/valid.js";
import type { BlueprintAddon, BlueprintSpec } from "../api/blueprint.ts";
import { matches } from "../api/selector.ts";

interface Cluster {
  metadata: { labels?: Record<string, string> };
  status?: { kubernetesVersion?: string };
}

/** As in v1.33.4. A vendor's suffix is left out: to semver, v1.33.4-eks-5d4a308 would be before 1.33.4. */
export function kubernetesVersionOf({ status }: Cluster): string | undefined {
  const [, minor, patch = ".0"] = /^v?(\d+\.\d+)(\.\d+)?/.exec(status?.kubernetesVersion ?? "") ?? [];
  return minor && `v${minor}${patch}`;
}

/** Helm and Flux also join the parts of a range with commas. Null for what is no range. */
export function parseRange(text: string): string | null {
  return text.trim() === "" ? null : validRange(text.replaceAll(",", " "));
}

/** No range holds for a cluster whose version is unknown. */
export function holdsFor(when: BlueprintAddon["when"], cluster: Cluster): boolean {
  const range = when?.kubernetesVersion;
  return (
    matches(when, cluster.metadata.labels) &&
    (range === undefined || satisfies(kubernetesVersionOf(cluster) ?? "", parseRange(range) ?? "<0"))
  );
}

/** Whether what a cluster gets from it can depend on the cluster's version. */
export function asksForVersion(spec: BlueprintSpec): boolean {
  const conditions = spec.addons.flatMap((addon) => [addon, ...(addon.overlays ?? [])]);
  return (
    conditions.some(({ when }) => when?.kubernetesVersion) ||
    JSON.stringify(spec).includes("$(cluster.kubernetesVersion)")
  );
}
