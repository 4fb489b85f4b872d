// Parses and merges Helm values.
import { type Path, ProblemError } from "../api/problem.ts";
import { isMapping, type Mapping, own } from "../util/data.ts";
import { FEW_TOKENS, parseYaml, YamlError } from "../util/yaml.ts";

/** Values as a user gives them: a mapping, or a string of YAML. */
export function parseValues(given: unknown, path: Path): Mapping {
  const documents = typeof given === "string" ? parseText(given, path) : [given ?? {}];
  if (!documents.every(isMapping))
    throw new ProblemError(path, "must be a mapping, or a string of YAML that holds one");
  if (documents.length > 1) throw new ProblemError(path, "must be one YAML document");
  return documents[0] ?? {};
}

function parseText(text: string, path: Path): unknown[] {
  try {
    return parseYaml(text, { maxTokens: FEW_TOKENS }).map(({ data }) => data);
  } catch (error) {
    throw error instanceof YamlError ? new ProblemError(path, error.message) : error;
  }
}

/** As Helm merges `-f` files: mappings deeply, all else whole. A null stays, for Helm to remove a default with. */
export function mergeValues(below: Mapping, above: Mapping): Mapping {
  const merged = Object.entries(above).map(([key, value]) => {
    const under = own(below, key);
    return [key, isMapping(under) && isMapping(value) ? mergeValues(under, value) : value];
  });
  return { ...below, ...Object.fromEntries(merged) };
}
