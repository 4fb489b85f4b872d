// The `kustomize` field of an addon: a folder of a Flux source, which Flux builds and applies.
import * as z from "zod";
import { sourceName } from "./chart.ts";
import { duration, localRef, stringMap } from "./fields.ts";
import { image, patches } from "./patches.ts";
import { commonMetadata, serviceAccountName } from "./release-options.ts";

const substitution = z.strictObject({
  kind: z.enum(["Secret", "ConfigMap"]).describe("What holds the variables."),
  name: z.string().min(1).max(253).describe("Its name, in the TargetCluster's namespace. May hold variables."),
  optional: z.boolean().optional().describe("Go on if the object does not exist."),
});

export const kustomize = z.strictObject({
  sourceRef: z
    .strictObject({
      kind: z.enum(["GitRepository", "OCIRepository", "Bucket", "ExternalArtifact"]).describe("The kind of source."),
      ...sourceName,
    })
    .describe(
      "An existing Flux source. A revision pins the commit of a GitRepository, or the digest of an OCIRepository.",
    ),
  path: z
    .string()
    .max(2048)
    .optional()
    .describe("The folder to build. Default: the source's root. May hold variables."),
  patches: patches.optional().describe("Patches to apply."),
  images: z.array(image).max(256).optional().describe("Images to replace."),
  components: z.array(z.string().max(2048)).max(64).optional().describe("Kustomize components, relative to the path."),
  namePrefix: z.string().min(1).max(200).optional().describe("A prefix for every object's name."),
  nameSuffix: z.string().min(1).max(200).optional().describe("A suffix for every object's name."),
  commonMetadata: commonMetadata.optional().describe("Metadata for every object."),
  postBuild: z
    .strictObject({
      substitute: stringMap.optional().describe("Values by name. They may hold Tender's variables."),
      substituteFrom: z.array(substitution).max(32).optional().describe("Objects that hold more of them."),
    })
    .optional()
    .describe("The variables that Flux replaces in the built objects."),
  decryption: z
    .strictObject({
      provider: z.enum(["sops"]).describe("How the files are encrypted."),
      secretRef: localRef.optional().describe("The keys, in the TargetCluster's namespace."),
    })
    .optional()
    .describe("Has Flux decrypt Secrets. Only in tender-system, since Flux may use its own cloud identity for that."),
  serviceAccountName: serviceAccountName.optional(),
  interval: duration.optional().describe("How often Flux corrects drift. Default: 10m."),
  retryInterval: duration.optional().describe("How often Flux retries a failure. Default: 30s."),
});

export type Kustomize = z.infer<typeof kustomize>;
