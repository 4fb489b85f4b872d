// Finds where a release's chart can be fetched from, by following Flux's sources.
import { kinds } from "../../api/kinds.ts";
import { describe } from "../../api/object.ts";
import type { SourceId } from "../../flux/source-state.ts";
import type { Source } from "../../flux/types.ts";

export interface ChartAddress {
  /** The chart's name in `repo`, or its whole oci:// URL. */
  chart: string;
  repo?: string;
  version?: string;
}

/** Undefined for a source that is not at hand. */
export type FindSource = (id: SourceId) => Promise<Pick<Source, "spec"> | undefined>;

/** Or why Helm cannot be pointed at it. */
export async function locateChart(id: SourceId, find: FindSource): Promise<ChartAddress | string> {
  const { spec } = (await find(id)) ?? {};
  if (!spec) return `${describe(id)} is not at hand`;
  if (id.kind === kinds.ociRepository.kind) {
    const { digest, semver, tag } = (spec as { ref?: Record<string, string> }).ref ?? {};
    return digest ? { chart: `${spec.url}@${digest}` } : { chart: spec.url ?? "", version: semver ?? tag };
  }
  if (spec.sourceRef?.kind !== kinds.helmRepository.kind) return "it is in no Helm repository";
  const repository = { ...spec.sourceRef, namespace: id.namespace };
  const url = (await find(repository))?.spec.url?.replace(/\/+$/, "");
  if (!url) return `${describe(repository)} is not at hand`;
  const { chart = "", version } = spec;
  return url.startsWith("oci://") ? { chart: `${url}/${chart}`, version } : { chart, repo: url, version };
}
