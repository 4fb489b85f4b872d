// Finds the shared sources that a cluster's releases need, and that are missing, outdated or misnamed.

import { describe, type Manifest, type Named, refOf, versionOf } from "../../api/object.ts";
import type { SourceReader } from "../../flux/source-reader.ts";
import type { PlannedAddon } from "../../render/cluster-plan.ts";
import type { RenderedRelease } from "../../render/helm-release.ts";
import { missingPinnedSource, outdatedPinnedSource } from "./addons/kustomization/pinned-source.ts";
import type { ClusterSnapshot } from "./snapshot.ts";

export async function missingSources(
  addons: readonly PlannedAddon[],
  hasHelm: boolean,
  sources: SourceReader,
): Promise<Manifest[]> {
  const wanted = await Promise.all(
    addons.map(({ rendered, kustomization }) =>
      kustomization ? missingPinnedSource(kustomization, sources) : (hasHelm && rendered?.sources) || [],
    ),
  );
  const manifests = new Map(wanted.flat().map((manifest) => [describe(refOf(manifest)), manifest]));
  const checked = await Promise.all(
    [...manifests.values()].map(async (manifest) => {
      const { exists } = await sources.state({ kind: manifest.kind, ...(manifest.metadata as Named) });
      return exists ? [] : manifest;
    }),
  );
  return checked.flat();
}

export async function outdatedSources(
  addons: readonly PlannedAddon[],
  sources: SourceReader,
): Promise<NonNullable<ClusterSnapshot["sourcesToUpdate"]>> {
  const copies = new Map(addons.flatMap(({ kustomization: each }) => (each ? [[describe(each.source), each]] : [])));
  return (await Promise.all([...copies.values()].map((each) => outdatedPinnedSource(each, sources)))).flat();
}

/** A chart keeps its name, and so its releases stay as they are, when its repository gets another. */
export async function misnamedSources(
  rendered: readonly RenderedRelease[],
  sources: SourceReader,
): Promise<NonNullable<ClusterSnapshot["sourcesToRepoint"]>> {
  const charts = new Map(
    rendered
      .flatMap(({ chart, upstream, range }) => [{ chart, upstream }, ...(range ? [range] : [])])
      .map((each) => [describe(each.chart), each]),
  );
  const found = await Promise.all(
    [...charts.values()].map(async ({ chart, upstream }) => {
      const live = upstream && (await sources.read(chart));
      const isDue = live && live.spec.sourceRef?.name !== upstream.name && (await sources.state(upstream)).exists;
      return isDue ? { ref: refOf(live), version: versionOf(live), repository: upstream.name } : [];
    }),
  );
  return found.flat();
}
