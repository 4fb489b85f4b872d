// The dependency graphs that the page draws.
import type { Addon } from "../api/addon.ts";
import { fullName } from "../api/object.ts";
import { reportedPhase } from "../api/phases.ts";
import type { Phase } from "../api/status.ts";
import { dependenciesOf, idOf } from "../controllers/heal/release.ts";
import type { HelmRelease } from "../flux/types.ts";
import type { HubModel, Verdict } from "./hub.ts";
import { releaseRow } from "./overview.ts";
import { placeOf } from "./places.ts";
import type { GraphNode } from "./views.ts";

const MAX_RELEASES = 60;

/** A node, and before it the pod that its message blames. */
function withPod(node: GraphNode, trouble: { phase: Phase; reason: string; message: string } | undefined): GraphNode[] {
  const [name] = /\bpod [a-z0-9-]+\/[a-z0-9.-]*[a-z0-9]/.exec(trouble?.message ?? "") ?? [];
  if (!name || !trouble || !node.isRoot) return [node];
  return [
    { name, phase: trouble.phase, detail: trouble.reason, isRoot: false, isPod: true, needs: [] },
    { ...node, needs: [...node.needs, name] },
  ];
}

/** Without those that are Available and linked to none: a score of them would push the trouble out of view. */
export function addonGraph(hub: string, addons: readonly Addon[]): GraphNode[] {
  const roots = new Set(addons.map(({ status }) => status?.root));
  const linked = new Set(addons.flatMap(({ spec }) => (spec.needs?.length ? [spec.addon, ...spec.needs] : [])));
  return addons.flatMap((addon) => {
    const { phase, reason } = reportedPhase(addon);
    const { spec, status } = addon;
    if (phase === "Available" && !linked.has(spec.addon)) return [];
    const isRoot = !status?.root && phase !== "Available" && (phase === "Unhealthy" || roots.has(spec.addon));
    const detail = phase === "Available" ? (status?.version ?? "") : reason;
    return withPod(
      { name: spec.addon, phase, detail, isRoot, needs: spec.needs ?? [], place: placeOf("release", hub, addon) },
      status?.health,
    );
  });
}

/** The releases that are linked to this one by dependsOn, nearest first. */
export function releaseGraph(hub: HubModel, release: HelmRelease, verdicts: ReadonlyMap<string, Verdict>): GraphNode[] {
  const needsOf = (each: HelmRelease): string[] => dependenciesOf(each).map(fullName);
  const [all, linked] = [hub.releases.all, new Set([release])];
  for (const member of linked)
    for (const other of all)
      if (
        linked.size < MAX_RELEASES &&
        (needsOf(member).includes(idOf(other)) || needsOf(other).includes(idOf(member)))
      )
        linked.add(other);

  return [...linked].flatMap((each) => {
    const name = idOf(each);
    const verdict = verdicts.get(name) ?? hub.verdicts?.get(name);
    const { phase, cause, version } = releaseRow(hub.name, each, verdict);
    const isRoot = !!verdict?.root && fullName(verdict.root) === name;
    const pods = verdict?.evidence.pods;
    const node = {
      name,
      phase,
      detail: verdict?.root ? cause : version,
      isRoot,
      needs: needsOf(each),
      place: placeOf("release", hub.name, each),
    };
    return withPod(node, pods && { ...pods, phase: pods.state === "failing" ? "Unhealthy" : "Progressing" });
  });
}
