// Parses the YAML texts of a spec ahead, so that rendering it for each cluster need not.
import type { BlueprintAddon, BlueprintSpec } from "../api/blueprint.ts";
import { ProblemError } from "../api/problem.ts";
import { ManifestError, readManifest } from "./manifest-objects.ts";
import { parseValues } from "./values.ts";

/** It renders as the spec does, but has another revision name. */
export function withTextsParsed(spec: BlueprintSpec): BlueprintSpec {
  return { ...spec, addons: spec.addons.map(parseAddon) };
}

function parseAddon(addon: BlueprintAddon): BlueprintAddon {
  const { chart, overlays, manifest } = addon;
  const withValues = <T extends { values?: unknown }>(owner: T): T => ({
    ...owner,
    values: parsed(owner.values, (text) => parseValues(text, [])),
  });
  return {
    ...addon,
    chart: chart && withValues(chart),
    overlays: overlays?.map(withValues),
    manifest: manifest && { ...manifest, objects: parsed(manifest.objects, (text) => readManifest(text)) },
  };
}

/** A text that is refused stays as it is, for rendering to say where. */
function parsed(given: unknown, parse: (text: string) => unknown): unknown {
  try {
    return typeof given === "string" ? parse(given) : given;
  } catch (error) {
    if (error instanceof ProblemError || error instanceof ManifestError) return given;
    throw error;
  }
}
