// Removes the shared charts, repositories and pinned sources of a namespace that nothing names any more.

import type { Addon } from "../../api/addon.ts";
import { kinds } from "../../api/kinds.ts";
import { LABELS, SYSTEM_NAMESPACE } from "../../api/names.ts";
import { describe, type Named, type Ref, refOf, type Version, versionOf } from "../../api/object.ts";
import type { Clients, Observation, Reconciler } from "../../engine/contract/reconciler.ts";
import { sourceOf, upstreamOf } from "../../flux/source-state.ts";
import type { HelmRelease, Kustomization, Source } from "../../flux/types.ts";
import type { Reader } from "../../kube/reader.ts";
import { PINNABLE_KINDS } from "../../render/kustomization.ts";
import type { ControllerRevision } from "../../render/revision.ts";

/** A source is made a moment before the objects that name it. */
const YOUNG_MS = 10 * 60_000;

export interface SourcesSnapshot {
  unused: { ref: Ref; version: Version }[];
}

/** The sources that these take their charts or files from, by description. */
export function sourcesNamedBy(users: readonly (HelmRelease | Kustomization)[]): string[] {
  return users.flatMap((user) => {
    if ("sourceRef" in user.spec) return describe({ namespace: user.metadata.namespace, ...user.spec.sourceRef });
    const release = user as HelmRelease;
    const declared = release.spec.chart?.spec.sourceRef;
    return [sourceOf(release), declared && { namespace: release.metadata.namespace, ...declared }].flatMap((id) =>
      id ? describe(id) : [],
    );
  });
}

async function revisionCharts(hub: Reader, namespace: string): Promise<Set<string>> {
  const namespaces = [...new Set([namespace, SYSTEM_NAMESPACE])];
  const lists = await Promise.all(
    namespaces.map((each) =>
      hub.list<ControllerRevision>(kinds.controllerRevision, { namespace: each, labelSelector: LABELS.blueprint }),
    ),
  );
  const addons = lists.flat().flatMap(({ data }) => (Array.isArray(data?.spec?.addons) ? data.spec.addons : []));
  return new Set(addons.map((addon) => `${addon?.chart?.name} ${addon?.chart?.version ?? "*"}`));
}

async function observe(
  { hub }: Clients,
  { namespace }: Named,
  now: number,
): Promise<Observation<SourcesSnapshot> | undefined> {
  const [charts, repositories, kept, ...pinned] = await Promise.all([
    hub.list<Source>(kinds.helmChart, { namespace }),
    hub.list<Source>(kinds.helmRepository, { namespace, labelSelector: LABELS.shared }),
    revisionCharts(hub, namespace),
    ...PINNABLE_KINDS.map((kind) => hub.list<Source>(kind, { namespace, labelSelector: LABELS.shared })),
  ]);
  const upstreams = new Set(charts.flatMap((chart) => upstreamOf(chart) ?? []).map(describe));
  const candidates = [
    ...charts.filter(
      ({ metadata, spec }) => metadata.labels?.[LABELS.shared] && !kept.has(`${spec.chart} ${spec.version}`),
    ),
    ...repositories.filter((repository) => !upstreams.has(describe(refOf(repository)))),
    ...pinned.flat(),
  ].filter(({ metadata }) => !metadata.deletionTimestamp && now - Date.parse(metadata.creationTimestamp) >= YOUNG_MS);
  if (candidates.length === 0) return undefined;

  // A release in any namespace can name a chart in this one. The cache tells whether it is worth a consistent read.
  const unusedBy = async (cached: boolean): Promise<Source[]> => {
    const [releases, addons, kustomizations] = await Promise.all([
      hub.list<HelmRelease>(kinds.helmRelease, { cached }),
      hub.list<Addon>(kinds.addon, { cached }),
      pinned.flat().length > 0 ? hub.list<Kustomization>(kinds.kustomization, { cached }) : [],
    ]);
    const named = new Set([
      ...sourcesNamedBy([...releases, ...kustomizations]),
      ...addons.flatMap(({ spec }) => spec.sources.map(describe)),
    ]);
    return candidates.filter((source) => !named.has(describe(refOf(source))));
  };
  const unused = (await unusedBy(true)).length > 0 ? await unusedBy(false) : [];
  return {
    snapshot: { unused: unused.map((source) => ({ ref: refOf(source), version: versionOf(source) })) },
    bodies: new Map(),
  };
}

export const sourcesReconciler: Reconciler<SourcesSnapshot> = {
  observe,
  decide: ({ unused }) => ({
    steps: [unused.map(({ ref, version }) => ({ do: "delete", ref, precondition: version }))],
  }),
};
