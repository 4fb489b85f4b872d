// The output of `kubectl get -o yaml` or `-o json`, read back.

import { CORE_SCHEMA, loadAll, Type, YAMLException } from "js-yaml";
import * as z from "zod";
import { dnsLabel, objectName } from "../../api/fields.ts";
import { kinds } from "../../api/kinds.ts";
import { describe, groupOf, type KubeObject } from "../../api/object.ts";
import { formatProblem, schemaProblems } from "../../api/problem.ts";
import { isMapping } from "../../util/data.ts";
import { messageOf } from "../../util/strings.ts";
import { type FileFlags, isOtherDocument, readFiles, saySkipped } from "./files.ts";

const MAX_SAVED_MIB = 256;

const TRUE = /^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;

// Not the parser that reads Blueprints: that one knows each field's line, and is ten times slower.
const schema = CORE_SCHEMA.extend({
  implicit: [
    new Type("tag:yaml.org,2002:merge", { kind: "scalar", resolve: (text) => text === "<<" }),
    new Type("tag:yaml.org,2002:bool", {
      kind: "scalar",
      resolve: (text) => TRUE.test(text) || FALSE.test(text),
      construct: (text) => TRUE.test(text),
    }),
  ],
});

const text = z.string().optional();
const time = z.iso.datetime({ offset: true }).nullish();
const reference = z.object({ name: objectName(), namespace: z.string().optional() });
const stringMap = z.record(z.string(), z.string()).nullish();
const mappings = z.array(z.looseObject({})).nullish();
const metadata = z.object({
  name: z.string(),
  namespace: text,
  labels: stringMap,
  annotations: stringMap,
  finalizers: z.array(z.string()).nullish(),
  ownerReferences: mappings,
  managedFields: mappings,
});
const anyObject = z.object({
  metadata,
  absent: z
    .array(z.object({ apiVersion: z.string(), kind: z.string(), name: z.string(), target: z.string() }))
    .optional(),
});

/** What a diagnosis leans on, and what goes into a command that someone will paste. */
const helmRelease = z.object({
  metadata: metadata.extend({
    name: objectName(),
    namespace: dnsLabel(),
    generation: z.int().optional(),
    creationTimestamp: time,
  }),
  spec: z.object({
    timeout: text,
    suspend: z.boolean().optional(),
    releaseName: objectName().optional(),
    storageNamespace: dnsLabel().optional(),
    dependsOn: z.array(reference).optional(),
    chartRef: reference.optional(),
    chart: z.object({ spec: z.object({ chart: z.string(), sourceRef: reference }) }).optional(),
  }),
  status: z
    .object({
      storageNamespace: dnsLabel().optional(),
      conditions: z
        .array(
          z.object({ type: z.string(), status: z.string(), reason: text, message: text, lastTransitionTime: time }),
        )
        .optional(),
      history: z.array(z.object({ name: objectName(), status: z.string(), version: z.int() })).optional(),
      inventory: z.object({ entries: z.array(z.object({ id: z.string(), v: z.string() })) }).optional(),
    })
    .optional(),
});

export interface Saved {
  objects: KubeObject[];
  /** The newest time at which something is recorded to have happened. */
  newest: number;
}

export async function readSaved(flags: FileFlags & { namespace?: string }): Promise<Saved> {
  const others: string[] = [];
  const objects = (await readFiles(flags, MAX_SAVED_MIB)).flatMap(({ name, text, isInFolder }) => {
    try {
      return loadAll(text, undefined, { schema }).flatMap((document, index) =>
        isInFolder && document && !Array.isArray(document) && isOtherDocument(document) && others.push(name)
          ? []
          : objectsIn(document, `document ${index + 1}`, flags.namespace ?? "default"),
      );
    } catch (error) {
      throw new Error(
        `${name}: ${error instanceof YAMLException ? `line ${(error.mark?.line ?? 0) + 1}: ${error.reason}` : messageOf(error)}`,
      );
    }
  });
  saySkipped(others, "no Kubernetes object");
  return { objects, newest: objects.reduce((newest, object) => Math.max(newest, newestIn(object)), 0) };
}

/** A release with no namespace gets `namespace`, as kubectl would give it. */
function objectsIn(value: unknown, place: string, namespace: string, depth = 0): KubeObject[] {
  if (value === null || value === undefined) return [];
  const items = isMapping(value) && String(value.kind).endsWith("List") ? (value.items ?? []) : value;
  if (Array.isArray(items) && depth < 2)
    return items.flatMap((item, index) => objectsIn(item, `${place}, item ${index + 1}`, namespace, depth + 1));
  if (!isMapping(value) || typeof value.apiVersion !== "string" || typeof value.kind !== "string") {
    throw new Error(`${place}: not a Kubernetes object: it needs apiVersion and kind`);
  }
  const object = value as unknown as KubeObject;
  const isRelease = object.kind === kinds.helmRelease.kind && groupOf(object) === groupOf(kinds.helmRelease);
  if (isRelease && isMapping(object.metadata)) object.metadata.namespace ??= namespace;
  const [problem] = schemaProblems(isRelease ? helmRelease : anyObject, object);
  if (problem)
    throw new Error(
      `${place} (${describe({ kind: object.kind, name: String(object.metadata?.name) })}): ${formatProblem(problem)}`,
    );
  return [object];
}

/** Only fields that tell of the past: a certificate's expiry, or a date in someone's values, is no clue to now. */
function newestIn({ metadata, status }: KubeObject & { status?: unknown }): number {
  const { conditions, history, artifact } = isMapping(status) ? status : ({} as Record<string, unknown>);
  const entries = [metadata, metadata.managedFields, conditions, history, artifact].flat().filter(isMapping);
  const fields = ["creationTimestamp", "time", "lastTransitionTime", "lastUpdateTime", "lastDeployed", "deleted"];
  // A pod's deletionTimestamp lies ahead by its grace period.
  const deleted = Date.parse(metadata.deletionTimestamp ?? "") - (metadata.deletionGracePeriodSeconds ?? 0) * 1000;
  return Math.max(
    deleted || 0,
    ...entries.flatMap((entry) =>
      fields.map((field) => (typeof entry[field] === "string" && Date.parse(entry[field])) || 0),
    ),
  );
}
