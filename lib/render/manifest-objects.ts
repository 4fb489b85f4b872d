// The objects of a manifest, read as kubectl reads them.
import * as z from "zod";
import { groupOf, type Kind, type Manifest, type Ref } from "../api/object.ts";
import { formatProblem, schemaProblems } from "../api/problem.ts";
import { isMapping } from "../util/data.ts";
import { parseYaml, YamlError } from "../util/yaml.ts";

const MAX_OBJECTS = 2000;
const MAX_TOKENS = 1_000_000;
const MAX_DEPTH = 100;
const MAX_EXPANDED_MIB = 16;

export class ManifestError extends Error {}

const envelope = z.object({
  apiVersion: z.string().regex(/^([a-z0-9][-a-z0-9.]*\/)?[a-z][a-z0-9]*$/, "must be a version, or group/version"),
  kind: z.string().regex(/^[A-Za-z][-A-Za-z0-9]*$/, "must be a kind"),
  metadata: z.object({
    name: z
      .string()
      .max(253)
      .regex(/^(?!\.\.?$)[^/%]+$/, "must be an object's name"),
    namespace: z
      .string()
      .regex(/^[-a-z0-9]{0,63}$/, "must be a namespace's name")
      .nullish(),
  }),
});

/** The same object, whichever version of its API names it. */
export function objectId(ref: Ref): string {
  return [groupOf(ref), ref.kind, ref.namespace ?? "", ref.name].join("/");
}

export function kindName({ kind, apiVersion }: Kind): string {
  return `${kind} (${apiVersion})`;
}

interface Entry {
  data: unknown;
  placeOf(path: readonly PropertyKey[]): string;
}

/** `given` is YAML text, or a list. `expand` sees each object before it is checked. */
export function readManifest(given: unknown, expand = (data: unknown, _index: number): unknown => data): Manifest[] {
  const entries = entriesOf(given);
  assertBounded(entries.map(({ data }) => data));
  const objects = entries.flatMap(({ data, placeOf }, index) => objectsIn({ data: expand(data, index), placeOf }));
  // An empty answer is more often an accident than a wish to have everything pruned.
  if (objects.length === 0) throw new ManifestError("holds no objects");
  if (objects.length > MAX_OBJECTS) throw new ManifestError(`holds more than ${MAX_OBJECTS} objects`);
  return objects;
}

function entriesOf(given: unknown): Entry[] {
  if (Array.isArray(given)) return given.map((data, index) => ({ data, placeOf: () => `item ${index}` }));
  if (typeof given !== "string") throw new ManifestError("must be a list of objects, or a string of YAML");
  try {
    return parseYaml(given, { maxTokens: MAX_TOKENS }).map(({ data, lineOf }) => ({
      data,
      placeOf: (path) => `line ${lineOf(path)}`,
    }));
  } catch (error) {
    throw error instanceof YamlError ? new ManifestError(error.message) : error;
  }
}

function objectsIn({ data, placeOf }: Entry): Manifest[] {
  if (!isMapping(data)) throw new ManifestError(`${placeOf([])}: not a Kubernetes object`);
  if (String(data.kind).endsWith("List") && Array.isArray(data.items)) {
    return data.items.flatMap((item, index) =>
      objectsIn({ data: item, placeOf: (path) => placeOf(["items", index, ...path]) }),
    );
  }
  const [problem] = schemaProblems(envelope, data);
  if (problem) throw new ManifestError(`${placeOf(problem.path)}: ${formatProblem(problem)}`);
  return [data as Manifest];
}

/** Aliases can make a small text enormous, or endless. */
export function assertBounded(data: unknown): void {
  let size = 0;
  const visit = (value: unknown, depth: number): void => {
    size += typeof value === "string" ? value.length : 4;
    if (depth > MAX_DEPTH) throw new ManifestError(`is nested more than ${MAX_DEPTH} deep`);
    if (size > MAX_EXPANDED_MIB * 2 ** 20)
      throw new ManifestError(`is over ${MAX_EXPANDED_MIB} MiB once its aliases are filled in`);
    if (typeof value === "object" && value !== null)
      for (const part of Object.entries(value).flat()) visit(part, depth + 1);
  };
  visit(data, 0);
}

/** What is sent for an object: as written, in its namespace, less what only a server may set. */
export function bodyOf(object: Manifest, namespace: string | undefined): Manifest {
  const {
    uid: _uid,
    resourceVersion: _version,
    managedFields: _fields,
    ...metadata
  } = object.metadata as Manifest["metadata"] & Record<string, unknown>;
  const body = { ...object, metadata: { ...metadata, namespace } };
  if (object.apiVersion !== "v1" || object.kind !== "Secret" || !isMapping(object.stringData)) return body;
  // The server would do the same, but the keys would then belong to no manager, and never be pruned or corrected.
  const { stringData, ...secret } = body as Manifest;
  const encoded = Object.entries(stringData as object).map(([key, text]) => [
    key,
    typeof text === "string" ? Buffer.from(text).toString("base64") : text,
  ]);
  return { ...(secret as Manifest), data: { ...(object.data as object), ...Object.fromEntries(encoded) } };
}

/** Deleting one of these deletes what is in it, or of it. */
export const NEVER_PRUNED_KINDS = [
  { group: "", kind: "Namespace" },
  { group: "", kind: "PersistentVolumeClaim" },
  { group: "apiextensions.k8s.io", kind: "CustomResourceDefinition" },
];

export function isNeverPruned(ref: Ref): boolean {
  return NEVER_PRUNED_KINDS.some(({ group, kind }) => kind === ref.kind && group === groupOf(ref));
}
