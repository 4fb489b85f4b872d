// What an addon needs on its target before it is installed: Secrets from the hub, and metadata on its namespace.
import * as z from "zod";
import { dnsLabel, objectName, stringMap } from "./fields.ts";

const copiedSecret = z.strictObject({
  name: objectName().describe("The copy's name, in the addon's namespace."),
  from: z
    .strictObject({
      name: z.string().min(1).max(253).describe("The Secret's name. May hold variables."),
      namespace: dnsLabel()
        .optional()
        .describe("Default: the TargetCluster's. Only a Blueprint in tender-system may name one."),
    })
    .describe("The Secret on the hub."),
});

export const copiedSecrets = z.array(copiedSecret).max(32);

export const namespaceMetadata = z.strictObject({
  labels: stringMap.optional().describe("Labels to set. Their values may hold variables."),
  annotations: stringMap.optional().describe("Annotations to set. Their values may hold variables."),
});

const named = (what: string): z.ZodObject<{ namespace: z.ZodString; name: z.ZodString }> =>
  z.object({
    namespace: z.string().describe(`The namespace of ${what}.`),
    name: z.string().describe(`The name of ${what}.`),
  });

/** What an Addon records, before any of it is written. */
export const prepared = z.object({
  namespace: z.string().optional().describe("The namespace on which Tender may have set metadata."),
  secrets: z
    .array(named("the copy").extend({ from: named("the Secret on the hub").describe("What it is a copy of.") }))
    .describe("Every copy that may have been made, and is not known to be gone."),
});

export type CopiedSecret = z.infer<typeof copiedSecret>;
export type NamespaceMetadata = z.infer<typeof namespaceMetadata>;
export type Prepared = z.infer<typeof prepared>;
