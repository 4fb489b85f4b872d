// Which addons of one cluster differ between two revisions.

import { isDeepStrictEqual } from "node:util";
import type { BlueprintAddon, BlueprintSpec } from "../api/blueprint.ts";
import { pinAnnotation } from "../api/names.ts";
import type { Named } from "../api/object.ts";
import { orProblem, ProblemError } from "../api/problem.ts";
import { renderEntry } from "./addon.ts";
import { edgesOf, isOn } from "./cluster-plan.ts";
import { addonsOf } from "./defaults.ts";
import type { AddonEntry, ClusterInput } from "./entry.ts";
import { withTextsParsed } from "./parsed-spec.ts";

export interface RevisionContent {
  spec: BlueprintSpec;
  /** What the revision has pinned: chart versions and the digests of URLs, by their annotations. */
  pins: Record<string, string>;
}

export interface AddonChanges {
  /** The addons that the cluster gets anew or differently. */
  changed: string[];
  removed: string[];
}

/** Compares the specs once, so that each cluster renders only the addons that can differ. */
export function changeFinder(
  blueprint: Named,
  older: RevisionContent | undefined,
  newer: RevisionContent,
): (cluster: ClusterInput) => AddonChanges {
  const parsed = ({ spec, pins }: RevisionContent): RevisionContent => ({
    spec: withTextsParsed({ ...spec, addons: addonsOf(spec) }),
    pins,
  });
  const [from, to] = older ? [parsed(older), parsed(newer)] : [undefined, newer];
  const before = new Map(from?.spec.addons.map((addon) => [addon.name, addon]));
  const shared = (content?: RevisionContent): unknown[] => [
    content?.spec.variables,
    content?.spec.releaseMetadata,
    content?.spec.defaults,
    content?.pins,
  ];
  const mayAllDiffer = !isDeepStrictEqual(shared(from), shared(to));
  const edited = new Set(
    to.spec.addons.filter(
      (addon) => mayAllDiffer || hasOpenUrl(addon) || !isDeepStrictEqual(addon, before.get(addon.name)),
    ),
  );

  return (cluster) => {
    const namesOn = (content?: RevisionContent): Set<string> =>
      new Set(content?.spec.addons.filter((addon) => isOn(addon, cluster)).map(({ name }) => name));
    const [wasOn, on] = [namesOn(from), namesOn(to)];
    const [oldBudget, budget] = [{ size: 0 }, { size: 0 }];
    const differs = (addon: BlueprintAddon): boolean => {
      const old = before.get(addon.name);
      if (!from || !old || !wasOn.has(addon.name)) return true;
      // A dependency that comes or goes can let an addon be installed that only waited before.
      const needs = (each: BlueprintAddon, among: Set<string>): unknown[] =>
        edgesOf(each).map((name) => [name, among.has(name)]);
      if (!isDeepStrictEqual(needs(old, wasOn), needs(addon, on))) return true;
      return (
        edited.has(addon) &&
        !isDeepStrictEqual(
          contentOf(cluster, { ...from, blueprint, addon: old, budget: oldBudget }),
          contentOf(cluster, { ...to, blueprint, addon, budget }),
        )
      );
    };
    return {
      changed: to.spec.addons.filter((addon) => on.has(addon.name) && differs(addon)).map(({ name }) => name),
      removed: [...wasOn].filter((name) => !on.has(name)),
    };
  };
}

/** Each revision fetches such a URL again, and may be served something else. */
function hasOpenUrl({ manifest }: BlueprintAddon): boolean {
  return !!manifest?.url && !manifest.digest;
}

/** What would be written for the addon. Content that is not known yet equals nothing else. */
function contentOf(cluster: ClusterInput, given: RevisionContent & Omit<AddonEntry, "index">): unknown {
  const entry = { ...given, index: 0 };
  const { pins } = given;
  const content = orProblem(() => {
    const { rendered, kustomization, manifest, prerequisites } = renderEntry(cluster, entry);
    const source = manifest?.source;
    const served = source?.url !== undefined && (source.digest ?? pins[pinAnnotation(source.url)] ?? Symbol());
    return [(rendered ?? kustomization)?.digest, manifest, served, prerequisites];
  });
  return content instanceof ProblemError ? content.message : content;
}
