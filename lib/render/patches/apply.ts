// Applies patches and image overrides to a manifest's objects, as Kustomize would.
import { applyPatch, type Operation } from "rfc6902";
import { isBuiltIn } from "../../api/kinds.ts";
import { describe, groupOf, type Manifest, refOf } from "../../api/object.ts";
import type { ImageOverride } from "../../api/patches.ts";
import { ProblemError } from "../../api/problem.ts";
import { matches, parseSelectorQuery } from "../../api/selector.ts";
import { asStored, isMapping, type Mapping } from "../../util/data.ts";
import { messageOf } from "../../util/strings.ts";
import { assertBounded, readManifest } from "../manifest-objects.ts";
import type { ParsedPatch } from "./parse.ts";
import { strategicMerge } from "./strategic-merge.ts";

export interface Edits {
  patches: ParsedPatch[];
  images: ImageOverride[];
}

/** `namespace` is that of the objects which name none. The given objects stay as they are. Throws a ProblemError. */
export function withEdits(objects: readonly Manifest[], { patches, images }: Edits, namespace: string): Manifest[] {
  const patched = patches.reduce((sofar, patch) => {
    try {
      return readManifest(applyToAll(sofar, patch, namespace));
    } catch (error) {
      throw new ProblemError(patch.path, messageOf(error));
    }
  }, objects);
  return patched.map((object) =>
    images.length > 0 && isBuiltIn(object) ? (withImages(object, images) as Manifest) : object,
  );
}

/** A patch that matches nothing is refused. Otherwise a renamed object would go out with the value that was to be changed. */
function applyToAll(objects: readonly Manifest[], patch: ParsedPatch, namespace: string): unknown[] {
  const isTarget = targetTest(patch, namespace);
  if (!objects.some(isTarget)) throw new Error("matches no object of the manifest");
  return objects.flatMap((object) => (isTarget(object) ? (patchOne(object, patch) ?? []) : object));
}

function patchOne(object: Manifest, { body }: ParsedPatch): unknown {
  if (!Array.isArray(body)) {
    const { apiVersion: _version, kind: _kind, metadata, ...fields } = body;
    const { name: _name, namespace: _namespace, ...rest } = isMapping(metadata) ? metadata : {};
    return strategicMerge(object, { ...fields, metadata: rest }, isBuiltIn(object));
  }
  const copy = asStored(object);
  for (const operation of asStored(body) as Operation[]) {
    const [failure] = applyPatch(copy, [operation]);
    // Kustomize lets a `replace` add a field that is missing.
    const isAdded = failure && operation.op === "replace" && !applyPatch(copy, [{ ...operation, op: "add" }])[0];
    if (failure && !isAdded)
      throw new Error(`its ${operation.op} at ${operation.path} fails on ${describe(refOf(object))}`);
    if (operation.op === "copy") assertBounded(copy);
  }
  return copy;
}

function targetTest({ target, body }: ParsedPatch, defaultNamespace: string): (object: Manifest) => boolean {
  const { kind, metadata } = body as Manifest;
  const namespaceOf = (object: Manifest): string => object.metadata.namespace || defaultNamespace;
  if (!target)
    return (object) =>
      object.kind === kind &&
      object.metadata.name === metadata.name &&
      (metadata.namespace ?? namespaceOf(object)) === namespaceOf(object);
  const fields: [pattern: string | undefined, of: (object: Manifest) => string][] = [
    [target.group, groupOf],
    [target.version, ({ apiVersion }) => apiVersion.split("/").at(-1) ?? ""],
    [target.kind, (object) => object.kind],
    [target.namespace, namespaceOf],
    [target.name, (object) => object.metadata.name],
  ];
  const patterns = fields.flatMap(([pattern, of]) => (pattern ? { pattern: simplePattern(pattern), of } : []));
  const [labels, annotations] = [target.labelSelector, target.annotationSelector].map((query) =>
    parseSelectorQuery(query ?? ""),
  );
  return (object) =>
    patterns.every(({ pattern, of }) => pattern.test(of(object))) &&
    matches(labels, object.metadata.labels) &&
    matches(annotations, object.metadata.annotations);
}

/** A tenant writes these, so only the forms that cannot take long are allowed. */
function simplePattern(text: string): RegExp {
  const [rest, wildcards] = [text.replace(/\.[*+]/g, ""), text.match(/\.[*+]/g)?.length ?? 0];
  if (wildcards > 2 || !/^(?:[\w.:|^$-]|\\\.)*(?:\((?:[\w.:|-]|\\\.)*\)(?:[\w.:$-]|\\\.)*)?$/.test(rest))
    throw new Error("a target's pattern may hold only names, one choice such as (a|b), and .* twice");
  return new RegExp(`^(?:${text})$`);
}

function withImages(value: unknown, images: readonly ImageOverride[], field = ""): unknown {
  if (Array.isArray(value)) return value.map((item) => withImages(item, images, field));
  if (!isMapping(value)) return value;
  if (/^(init)?containers$/i.test(field) && typeof value.image === "string")
    return { ...value, image: images.reduce(overridden, value.image) };
  const entries = Object.entries(value).map(([key, item]) => [key, withImages(item, images, key)]);
  return Object.fromEntries(entries) as Mapping;
}

function overridden(reference: string, { name, newName = name, newTag, digest }: ImageOverride): string {
  const version = reference.slice(name.length);
  if (!reference.startsWith(name) || !/^(:[\w.-]+)?(@.+)?$/.test(version)) return reference;
  return newName + (newTag || digest ? `${newTag ? `:${newTag}` : ""}${digest ? `@${digest}` : ""}` : version);
}
