// The files that are made from the schemas. `npm run generate` writes them, and a test fails when one is stale.
import * as z from "zod";
import { DEFINITIONS } from "../lib/api/crds.ts";
import { API_VERSION, kinds } from "../lib/api/kinds.ts";
import { installation } from "../lib/cli/commands/install.ts";
import { referencePage } from "./reference.ts";

const asJson = (data: unknown): string => `${JSON.stringify(data, undefined, 2)}\n`;

function editorSchemas(): Record<string, string> {
  const schemas = DEFINITIONS.filter(({ kind }) => kind !== kinds.addon.kind).map(({ kind, description, spec }) => {
    const metadata = z.looseObject({ name: z.string() });
    const object = z.strictObject({
      apiVersion: z.literal(API_VERSION),
      kind: z.literal(kind),
      metadata,
      spec,
      status: z.unknown().optional(),
    });
    return {
      kind,
      file: `${kind.toLowerCase()}.json`,
      schema: z.toJSONSchema(object.describe(description), { target: "draft-7" }),
    };
  });
  // Other kinds, such as a Namespace in the same file, pass.
  const byKind = schemas.map(({ kind, file }) => ({
    anyOf: [{ not: { properties: { kind: { const: kind } } } }, { $ref: file }],
  }));
  return Object.fromEntries([
    ...schemas.map(({ file, schema }) => [`schemas/${file}`, asJson(schema)]),
    ["schemas/tender.json", asJson({ $schema: "http://json-schema.org/draft-07/schema#", allOf: byKind })],
  ]);
}

export function generatedFiles(): Record<string, string> {
  return {
    "infra/chart/files/installation.json": asJson(installation()),
    "docs/reference.md": referencePage(),
    ...editorSchemas(),
  };
}
