// Kustomize's patches and image overrides, in the shapes that Flux gives them.
import * as z from "zod";

const text = (description: string): z.ZodOptional<z.ZodString> => z.string().max(1024).optional().describe(description);

const target = z.strictObject({
  group: text("The objects' API group."),
  version: text("Their API version."),
  kind: text("Their kind."),
  namespace: text("Their namespace, or a pattern for it."),
  name: text("Their name, or a pattern for it."),
  labelSelector: text("Labels that they must have, written as for kubectl -l."),
  annotationSelector: text("Annotations that they must have, written likewise."),
});

const patch = z.strictObject({
  patch: z.string().min(1).describe("A strategic merge patch or a JSON patch, as YAML. Its values may hold variables."),
  target: target.optional().describe("The objects to patch. Default: the one that a strategic merge patch names."),
});

export const patches = z.array(patch).max(64);

export const image = z.strictObject({
  name: z.string().min(1).max(1024).describe("The image's name, without its tag."),
  newName: text("The name to use instead."),
  newTag: text("The tag to use instead."),
  digest: text("The digest to use instead of a tag."),
});

export type Patch = z.infer<typeof patch>;
export type ImageOverride = z.infer<typeof image>;
