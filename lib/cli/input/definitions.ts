// Blueprints and TargetClusters from files, checked as the API server and the reconcilers would check them.
import * as z from "zod";
import type { BlueprintSpec } from "../../api/blueprint.ts";
import { MAX_OBJECT_NAME } from "../../api/crds.ts";
import { dnsLabel, objectName, stringMap } from "../../api/fields.ts";
import { API_VERSION, GROUP, kinds } from "../../api/kinds.ts";
import { describe, groupOf, type Named } from "../../api/object.ts";
import { formatProblem, type Problem, schemaProblems } from "../../api/problem.ts";
import { type TargetClusterSpec, targetClusterSpec } from "../../api/target-cluster.ts";
import { validateBlueprint } from "../../render/validate.ts";
import { isMapping } from "../../util/data.ts";
import type { FileObject } from "./objects.ts";

export interface Definition<Spec> {
  kind: string;
  metadata: Named & {
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    creationTimestamp?: string;
  };
  spec: Spec;
  status?: { kubernetesVersion?: string };
}

export interface Definitions {
  blueprints: Definition<BlueprintSpec>[];
  clusters: Definition<TargetClusterSpec>[];
  namespaceLabels: Map<string, Record<string, string>>;
}

const envelope = z.strictObject({
  apiVersion: z.literal(API_VERSION),
  kind: z.enum([kinds.blueprint.kind, kinds.targetCluster.kind]),
  metadata: z.object({
    name: objectName(MAX_OBJECT_NAME),
    namespace: dnsLabel().optional(),
    labels: stringMap.optional(),
  }),
  spec: z.unknown().optional(),
  status: z.unknown().optional(),
});

/** Fields in which a null means something. */
const VERBATIM = ["values", "variables", "postRenderers", "objects"];

/** The API server takes a null field, such as `labels:` with nothing under it, for an absent one. */
function withoutNulls(value: unknown, depth = 0): unknown {
  if (depth > 8) return value;
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item, depth + 1));
  if (!isMapping(value)) return value;
  const present = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(
    present.map(([key, item]) => [key, VERBATIM.includes(key) ? item : withoutNulls(item, depth + 1)]),
  );
}

/** Throws one error that lists every problem. Objects of other groups are passed over. */
export function definitionsOf(objects: readonly FileObject[], defaultNamespace: string): Definitions {
  const definitions = new Map<string, Definition<unknown>>();
  const errors: string[] = [];
  for (const { object, placeOf } of objects) {
    if (groupOf(object) !== GROUP || [kinds.addon, kinds.healPolicy].some(({ kind }) => kind === object.kind)) continue;
    const given = withoutNulls(object) as Definition<unknown>;
    const definition = {
      ...given,
      metadata: { ...given.metadata, namespace: given.metadata?.namespace ?? defaultNamespace },
    };
    const id = describe({ kind: given.kind, ...definition.metadata });
    const problems = definitions.has(id)
      ? [{ path: ["metadata", "name"], message: `${id} is given twice` }]
      : problemsOf(definition);
    errors.push(...problems.map((problem) => `${placeOf(problem.path)}: ${formatProblem(problem)}`));
    definitions.set(id, definition);
  }
  if (errors.length > 0) throw new AggregateError(errors);

  const ofKind = <Spec>(kind: string): Definition<Spec>[] =>
    [...definitions.values()].filter((each) => each.kind === kind) as Definition<Spec>[];
  const namespaces = objects
    .filter(({ object }) => object.kind === kinds.namespace.kind)
    .map(({ object }) => object.metadata as Definition<unknown>["metadata"] | undefined);
  return {
    blueprints: ofKind(kinds.blueprint.kind),
    clusters: ofKind(kinds.targetCluster.kind),
    namespaceLabels: new Map(namespaces.map((metadata) => [metadata?.name ?? "", metadata?.labels ?? {}])),
  };
}

function problemsOf(definition: Definition<unknown>): Problem[] {
  const malformed = schemaProblems(envelope, definition);
  if (malformed.length > 0) return malformed;
  if (definition.kind === kinds.blueprint.kind)
    return validateBlueprint(definition.metadata.namespace, definition.spec);
  return schemaProblems(targetClusterSpec, definition.spec, ["spec"]);
}
