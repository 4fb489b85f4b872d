// Finds the errors in a Blueprint that its CRD cannot.

import { type BlueprintAddon, type BlueprintSpec, blueprintSpec } from "../api/blueprint.ts";
import { oneManifestSource } from "../api/manifest.ts";
import { SYSTEM_NAMESPACE } from "../api/names.ts";
import type { Patch } from "../api/patches.ts";
import type { CopiedSecret } from "../api/prerequisites.ts";
import { orProblem, type Path, type Problem, ProblemError, schemaProblems } from "../api/problem.ts";
import type { ReleaseOptions } from "../api/release-options.ts";
import { stagesOf } from "../api/rollout.ts";
import { windowProblems } from "../api/windows.ts";
import { celProblem } from "../util/cel.ts";
import { cycleThrough, describeCycle } from "../util/graph.ts";
import { messageOf } from "../util/strings.ts";
import { parseRange } from "./kubernetes-version.ts";
import { assertBounded } from "./manifest-objects.ts";
import { parsePatch } from "./patches/parse.ts";
import { parseValues } from "./values.ts";
import { hasVariable, variablesIn } from "./variables.ts";

const SYSTEM_ONLY = `only a Blueprint in ${SYSTEM_NAMESPACE} may`;

/** All that is wrong with a Blueprint whatever its clusters are. The CRD cannot tell most of it. */
export function validateBlueprint(namespace: string, given: unknown): Problem[] {
  const malformed = schemaProblems(blueprintSpec, given, ["spec"]);
  if (malformed.length > 0) return malformed;
  const spec = given as BlueprintSpec;
  return [
    ...(spec.namespaceSelector && namespace !== SYSTEM_NAMESPACE
      ? [{ path: ["spec", "namespaceSelector"], message: `${SYSTEM_ONLY} select other namespaces` }]
      : []),
    ...variableProblems(spec),
    ...secretProblems(spec.defaults?.secrets, namespace, ["spec", "defaults"]),
    ...postRendererProblems(spec.defaults?.release, ["spec", "defaults", "release"]),
    ...reservedMetadata(spec),
    ...windowProblems(spec.rollout?.windows, ["spec", "rollout"]),
    ...repeatedStages(spec),
    ...spec.addons.flatMap((addon, index) => validateAddon(addon, namespace, ["spec", "addons", index])),
    ...spec.addons.flatMap((addon, index) => healthProblems(addon, ["spec", "addons", index])),
    ...firstCycle(spec),
  ];
}

function variableProblems({ variables = {} }: BlueprintSpec): Problem[] {
  return Object.entries(variables).flatMap(([key, value]) => {
    const path = ["spec", "variables", key];
    if (value === null) return { path, message: "must be a string, a number, a boolean, a list or a map" };
    try {
      assertBounded(value);
      return [];
    } catch (error) {
      return { path, message: messageOf(error) };
    }
  });
}

function repeatedStages({ rollout = {} }: BlueprintSpec): Problem[] {
  const names = stagesOf(rollout).map(({ name }) => name);
  return names.flatMap((name, index) =>
    names.lastIndexOf(name) > index
      ? { path: ["spec", "rollout", "stages", index, "name"], message: `"${name}" is the name of a later stage too` }
      : [],
  );
}

function reservedMetadata({ releaseMetadata }: BlueprintSpec): Problem[] {
  return Object.entries(releaseMetadata ?? {}).flatMap(([field, entries]) =>
    Object.keys(entries)
      .filter((key) => /(^|\.)tender\.dev\//.test(key))
      .map((key) => ({ path: ["spec", "releaseMetadata", field, key], message: "tender.dev keys are Tender's own" })),
  );
}

function validateAddon(addon: BlueprintAddon, namespace: string, at: Path): Problem[] {
  const { chart, manifest, kustomize } = addon;
  const sources: [{ namespace?: string } | undefined, Path][] = [
    [chart?.sourceRef, ["chart", "sourceRef"]],
    [chart?.chartRef, ["chart", "chartRef"]],
    [kustomize?.sourceRef, ["kustomize", "sourceRef"]],
  ];
  const isTenants = namespace !== SYSTEM_NAMESPACE;
  return [
    ...sources.flatMap(([source, path]) =>
      problemIf(
        isTenants && (source?.namespace ?? namespace) !== namespace,
        [...at, ...path, "namespace"],
        `${SYSTEM_ONLY} use a source in another namespace`,
      ),
    ),
    ...problemIf(
      isTenants && kustomize?.decryption,
      [...at, "kustomize", "decryption"],
      `${SYSTEM_ONLY} have Flux decrypt`,
    ),
    ...problemIf(manifest && !oneManifestSource.holds(manifest), [...at, "manifest"], oneManifestSource.message),
    ...thrownBy(() => parseValues(chart?.values, [...at, "chart", "values"])),
    ...patchProblems((manifest ?? kustomize)?.patches, [...at, manifest ? "manifest" : "kustomize"]),
    ...postRendererProblems(chart?.release, [...at, "chart", "release"]),
    ...secretProblems(addon.secrets, namespace, at),
    ...rangeProblems(addon.when, at),
    ...overlayProblems(addon, at),
  ];
}

function problemIf(isWrong: unknown, path: Path, message: string): Problem[] {
  return isWrong ? [{ path, message }] : [];
}

function thrownBy(work: () => unknown): Problem[] {
  const result = orProblem(work);
  return result instanceof ProblemError ? [result.problem] : [];
}

function overlayProblems({ chart, overlays = [] }: BlueprintAddon, addon: Path): Problem[] {
  return overlays.flatMap(({ when, values, version, patches }, index) => {
    const at = [...addon, "overlays", index];
    return [
      ...rangeProblems(when, at),
      ...problemIf(!chart && values !== undefined, [...at, "values"], "only a chart has values: use patches"),
      ...problemIf(version && !chart?.name, [...at, "version"], "only a chart with a name has a version"),
      ...problemIf(chart && patches, [...at, "patches"], "a chart is patched by release.postRenderers"),
      ...thrownBy(() => parseValues(values, [...at, "values"])),
      ...patchProblems(patches, at),
    ];
  });
}

function rangeProblems(when: BlueprintAddon["when"], at: Path): Problem[] {
  const range = when?.kubernetesVersion;
  return problemIf(
    range && parseRange(range) === null,
    [...at, "when", "kubernetesVersion"],
    "must be a semver range, such as >=1.32 or 1.33.x",
  );
}

function patchProblems(patches: readonly Patch[] = [], at: Path): Problem[] {
  return patches.flatMap((patch, index) => thrownBy(() => parsePatch(patch, [...at, "patches", index])));
}

function postRendererProblems(release: ReleaseOptions | undefined, at: Path): Problem[] {
  const renderers = (release?.postRenderers ?? []) as { kustomize?: { patches?: unknown } }[];
  return renderers.flatMap(({ kustomize }, index) =>
    problemIf(
      hasVariable(JSON.stringify(kustomize?.patches ?? "")),
      [...at, "postRenderers", index, "kustomize", "patches"],
      "a patch is YAML text, where a variable could add structure: pass it through the values",
    ),
  );
}

/** A cluster's name, labels and variables are its owner's to choose. Its namespace is not. */
function secretProblems(secrets: readonly CopiedSecret[] = [], namespace: string, owner: Path): Problem[] {
  return secrets.flatMap(({ name, from }, index) => {
    const at = [...owner, "secrets", index];
    const isTenantsChoice = variablesIn(from.name).some((variable) => variable !== "cluster.namespace");
    return [
      ...problemIf(
        secrets.findIndex((other) => other.name === name) < index,
        [...at, "name"],
        `"${name}" is given twice`,
      ),
      ...problemIf(
        from.namespace && namespace !== SYSTEM_NAMESPACE,
        [...at, "from", "namespace"],
        `${SYSTEM_ONLY} name a Secret's namespace`,
      ),
      ...problemIf(
        from.namespace && isTenantsChoice,
        [...at, "from", "name"],
        "beside a namespace it may hold no variable but $(cluster.namespace), or a cluster's owner could choose the Secret",
      ),
    ];
  });
}

function healthProblems({ health, readiness, manifest }: BlueprintAddon, at: Path): Problem[] {
  const invalid = (health?.checks ?? []).flatMap((check, index) =>
    (["inProgress", "failed", "current"] as const).flatMap((field) => {
      const message = check[field] && celProblem(check[field]);
      return message ? { path: [...at, "health", "checks", index, field], message } : [];
    }),
  );
  return manifest && readiness === "Flux"
    ? [...invalid, { path: [...at, "readiness"], message: "Flux has no part in a manifest: use Tender or None" }]
    : invalid;
}

/** Only `dependsOn`: whether an `after` closes a cycle depends on what is on in each cluster. */
function firstCycle({ addons }: BlueprintSpec): Problem[] {
  const edges = new Map(addons.map(({ name, dependsOn = [] }) => [name, dependsOn]));
  for (const [index, { name, dependsOn = [] }] of addons.entries()) {
    const cycle = cycleThrough(name, (node) => edges.get(node) ?? []);
    if (!cycle) continue;
    return [
      {
        path: ["spec", "addons", index, "dependsOn", dependsOn.indexOf(cycle[1] ?? "")],
        message: describeCycle(cycle),
      },
    ];
  }
  return [];
}
