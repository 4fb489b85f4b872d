// Two addons that hold different versions of one CRD would each put their own back at every upgrade.
import { unhealthy } from "../../../api/phases.ts";
import type { PhaseStatus } from "../../../api/status.ts";
import type { AddonView } from "../snapshot.ts";

export interface CrdConflict {
  rival: AddonView;
  message: string;
}

function crdsOf({ desired }: AddonView): { name: string; spec: string }[] {
  const declared = desired?.manifest?.objects?.flatMap(({ ref, crdSpec }) =>
    crdSpec ? { name: ref.name, spec: crdSpec } : [],
  );
  return desired?.release?.crds ?? declared ?? [];
}

export function crdConflictsOf(addon: AddonView, all: readonly AddonView[]): CrdConflict[] {
  const ours = new Map(crdsOf(addon).map(({ name, spec }) => [name, spec]));
  return (ours.size > 0 ? all : []).flatMap((rival) => {
    const crd = rival !== addon && crdsOf(rival).find(({ name, spec }) => (ours.get(name) ?? spec) !== spec);
    if (!crd) return [];
    const chart = [addon, rival].find(({ desired }) => desired?.release)?.name;
    const remedy = chart ? `set chart.release.install.crds: Skip on ${chart}` : "take it out of one";
    return {
      rival,
      message: `addon ${rival.name} holds another version of CRD ${crd.name}: align their versions, or ${remedy}`,
    };
  });
}

/** An addon is not written over a rival that is installed. Of two new ones, the dependency or else the first by name goes on. */
export function crdConflictBlocker(addon: AddonView, all: readonly AddonView[]): PhaseStatus | undefined {
  const isInstalled = ({ observed, installed }: AddonView): boolean => !!(observed ?? installed);
  const needs = (one: AddonView, other: AddonView): boolean => !!one.desired?.needs.includes(other.name);
  const yieldsTo = (rival: AddonView): boolean =>
    isInstalled(rival) ||
    (!isInstalled(addon) && (needs(addon, rival) || (!needs(rival, addon) && rival.name < addon.name)));
  const conflict = crdConflictsOf(addon, all).find(({ rival }) => yieldsTo(rival));
  return conflict && unhealthy("Conflict", conflict.message);
}
