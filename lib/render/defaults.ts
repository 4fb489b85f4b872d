// Folds a Blueprint's `defaults` into its addons.
import type { BlueprintAddon, BlueprintSpec } from "../api/blueprint.ts";
import { type ImageOverride, image } from "../api/patches.ts";
import type { ReleaseOptions } from "../api/release-options.ts";
import { nonEmpty } from "../util/data.ts";
import { mergeValues } from "./values.ts";

export function addonsOf({ addons, defaults }: Pick<BlueprintSpec, "addons" | "defaults">): BlueprintAddon[] {
  if (!defaults) return addons;
  return addons.map((addon) => {
    const { chart, secrets = [], timeout = defaults.timeout } = addon;
    const inherited = (defaults.secrets ?? []).filter(({ name }) => !secrets.some((own) => own.name === name));
    return {
      ...addon,
      timeout,
      secrets: nonEmpty([...secrets, ...inherited]),
      chart: chart && { ...chart, release: mergeReleases(defaults.release, chart.release) },
    };
  });
}

/** The default post-renderers go last, so that an addon's own still find the images under their first names. */
function mergeReleases(defaults: ReleaseOptions = {}, own: ReleaseOptions = {}): ReleaseOptions {
  const postRenderers = nonEmpty([...(own.postRenderers ?? []), ...(defaults.postRenderers ?? [])]);
  return { ...mergeValues(defaults, own), ...(postRenderers && { postRenderers }) };
}

/** The images of the default post-renderers, for the addons that are no charts. */
export function defaultImagesOf({ defaults }: BlueprintSpec): ImageOverride[] {
  const renderers = (defaults?.release?.postRenderers ?? []) as { kustomize?: { images?: unknown } }[];
  return renderers.flatMap(({ kustomize }) => image.array().safeParse(kustomize?.images).data ?? []);
}
