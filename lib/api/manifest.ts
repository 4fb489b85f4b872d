// The `manifest` field of an addon: objects that Tender applies without Flux.

import * as z from "zod";
import { anything, exactlyOneOf, onlyWith, withRules } from "./fields.ts";
import { patches } from "./patches.ts";

const fields = z.strictObject({
  objects: anything.optional().describe("The objects: a list, or a string of YAML documents. May hold variables."),
  url: z
    .string()
    .max(2048)
    .regex(
      /^https?:\/\/[^/@$\s]+(\/\S*)?$/,
      "must be an http:// or https:// URL with no variable or password in its host",
    )
    .optional()
    .describe("Where to fetch them. Variables may be used in its path, and are not replaced in what it serves."),
  digest: z
    .string()
    .regex(/^sha256:[0-9a-f]{64}$/, "must be sha256: and 64 hex digits")
    .optional()
    .describe("What the URL must serve. Default: whatever it serves first, for each revision of the Blueprint."),
  patches: patches.optional().describe("Patches to apply to the objects, in order. Each must match at least one."),
});

export type ManifestSource = z.infer<typeof fields>;

// CEL cannot see a field that has no type, so that `objects` and `url` exclude each other is checked later.
export const manifestSource = withRules(fields, onlyWith<ManifestSource>("url", "digest"));

export const oneManifestSource = exactlyOneOf<ManifestSource>("objects", "url");
