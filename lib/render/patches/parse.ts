// Reads the patches of a manifest or a kustomization, and fills their variables in.
import * as z from "zod";
import type { Patch } from "../../api/patches.ts";
import { type Path, ProblemError } from "../../api/problem.ts";
import { isMapping, type Mapping } from "../../util/data.ts";
import { FEW_TOKENS, parseYaml, YamlError } from "../../util/yaml.ts";
import { type AddonEntry, type ClusterInput, overlaysFor } from "../entry.ts";
import { expandData, expandTexts, type Scope } from "../variables.ts";

const pointer = z.string().regex(/^(\/|$)/);
const operations = z.array(
  z.union([
    z.object({ op: z.enum(["add", "replace", "test"]), path: pointer, value: z.json() }),
    z.object({ op: z.enum(["move", "copy"]), path: pointer, from: pointer }),
    z.object({ op: z.literal("remove"), path: pointer }),
  ]),
);

export interface ParsedPatch {
  target: Patch["target"];
  /** A list is a JSON patch, and a mapping a strategic merge patch. */
  body: Mapping | z.infer<typeof operations>;
  /** Its place in the Blueprint. */
  path: Path;
}

/** One for each YAML document. Throws a ProblemError. */
export function parsePatch({ patch, target }: Patch, at: Path): ParsedPatch[] {
  const path = [...at, "patch"];
  const documents = documentsOf(patch, path);
  if (documents.length === 0) throw new ProblemError(path, "is empty");
  return documents.map((body) => {
    if (!isMapping(body) && !operations.safeParse(body).success)
      throw new ProblemError(
        path,
        "must be an object to merge, or a list of operations that each have op, path and value",
      );
    const namesObject = isMapping(body) && body.kind && isMapping(body.metadata) && body.metadata.name;
    if (!target && !namesObject) throw new ProblemError(at, "needs a target, or a kind and a name in the patch");
    return { target, body: body as ParsedPatch["body"], path: at };
  });
}

function documentsOf(text: string, path: Path): unknown[] {
  try {
    return parseYaml(text, { maxTokens: FEW_TOKENS }).map(({ data }) => data);
  } catch (error) {
    throw error instanceof YamlError ? new ProblemError(path, error.message) : error;
  }
}

/** The addon's own, and then those of its overlays. Variables are replaced after parsing, so that no text adds structure. */
export function renderPatches(cluster: ClusterInput, entry: AddonEntry, scope: Scope): ParsedPatch[] {
  const { addon, index } = entry;
  const at = ["spec", "addons", index];
  const owners = [
    { patches: (addon.manifest ?? addon.kustomize)?.patches, path: [...at, addon.manifest ? "manifest" : "kustomize"] },
    ...overlaysFor(cluster, entry),
  ];
  return owners
    .flatMap(({ patches = [], path }) =>
      patches.flatMap((patch, position) => parsePatch(patch, [...path, "patches", position])),
    )
    .map(({ target, body, path }) => ({
      target: target && expandTexts(target, scope, [...path, "target"]),
      body: expandData(body, scope, [...path, "patch"]),
      path,
    }));
}
