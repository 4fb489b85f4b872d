// Finds the errors in a Blueprint that its CRD cannot.

import { type BlueprintAddon, type BlueprintSpec, blueprintSpec } from "../api/blueprint.ts";
import { oneManifestSource } from "../api/manifest.ts";
import { SYSTEM_NAMESPACE } from "../api/names.ts";
import { orProblem, type Path, type Problem, ProblemError, schemaProblems } from "../api/problem.ts";
import { stagesOf } from "../api/rollout.ts";
import { windowProblems } from "../api/windows.ts";
import { celProblem } from "../util/cel.ts";
import { cycleThrough, describeCycle } from "../util/graph.ts";
import { parseValues } from "./values.ts";
import { hasVariable, isVariableValue, VARIABLE_TYPES } from "./variables.ts";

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
    ...Object.entries(spec.variables ?? {})
      .filter(([, value]) => !isVariableValue(value))
      .map(([key]) => ({ path: ["spec", "variables", key], message: `must be ${VARIABLE_TYPES}` })),
    ...reservedMetadata(spec),
    ...windowProblems(spec.rollout?.windows, ["spec", "rollout"]),
    ...repeatedStages(spec),
    ...spec.addons.flatMap((addon, index) => validateAddon(addon, namespace, ["spec", "addons", index])),
    ...spec.addons.flatMap((addon, index) => healthProblems(addon, ["spec", "addons", index])),
    ...firstCycle(spec),
  ];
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

function validateAddon({ chart, manifest, overlays = [] }: BlueprintAddon, namespace: string, at: Path): Problem[] {
  if (!chart)
    return manifest && !oneManifestSource.holds(manifest)
      ? [{ path: [...at, "manifest"], message: oneManifestSource.message }]
      : [];
  const foreign = (["sourceRef", "chartRef"] as const)
    .filter((field) => (chart[field]?.namespace ?? namespace) !== namespace && namespace !== SYSTEM_NAMESPACE)
    .map((field) => ({
      path: [...at, "chart", field, "namespace"],
      message: `${SYSTEM_ONLY} use a source in another namespace`,
    }));
  const unparsable = [
    orProblem(() => parseValues(chart.values, [...at, "chart", "values"])),
    ...overlays.map(({ values }, index) => orProblem(() => parseValues(values, [...at, "overlays", index, "values"]))),
  ].flatMap((result) => (result instanceof ProblemError ? result.problem : []));
  const patchesWithVariables = (chart.release?.postRenderers ?? [])
    .map((renderer, index) => ({ renderer: renderer as { kustomize?: { patches?: unknown } }, index }))
    .filter(({ renderer }) => hasVariable(JSON.stringify(renderer.kustomize?.patches ?? "")))
    .map(({ index }) => ({
      path: [...at, "chart", "release", "postRenderers", index, "kustomize", "patches"],
      message: "a patch is YAML text, where a variable could add structure: pass it through the values",
    }));
  return [...foreign, ...unparsable, ...patchesWithVariables];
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
