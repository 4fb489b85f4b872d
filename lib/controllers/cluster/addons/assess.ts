import { fullName } from "../../../api/object.ts";
import { suspended, waiting, worstFirst } from "../../../api/phases.ts";
import type { Finding } from "../../../api/status.ts";
import type { AddonView, ClusterSnapshot } from "../snapshot.ts";
import { type Assessment, type Hold, type Situation, unchanged } from "./assessment.ts";
import { conflictHold } from "./conflicts.ts";
import { judgeRelease } from "./health.ts";
import { assessManifest, manifestHealth } from "./manifest/assess.ts";
import { assessRelease } from "./release/assess.ts";
import { assessLeaving, assessReplacement } from "./removal/assess.ts";

/** Each wanted addon is assessed after those that it needs, and those that leave after all of them. */
export function assessAddons(situation: Situation): Assessment[] {
  const { addons } = situation.snapshot;
  const done = new Map<string, Assessment>();
  const assess = (addon: AddonView): Assessment => {
    const needs = (): Assessment[] => addons.filter(({ name }) => addon.wanted?.needs.includes(name)).map(assess);
    const assessment = done.get(addon.name) ?? assessWanted(addon, needs(), situation);
    done.set(addon.name, assessment);
    return assessment;
  };
  const wanted = addons.filter((addon) => addon.wanted).map(assess);
  const leaving = addons.filter((addon) => !addon.wanted && (addon.live || addon.record));
  return [...wanted, ...leaving.map((addon) => assessLeaving(addon, healthOf(addon, situation), wanted, situation))];
}

function healthOf(addon: AddonView, { now }: Situation): Assessment["health"] {
  return addon.live ? judgeRelease(addon.live, addon.record?.status?.health, now) : manifestHealth(addon, now);
}

function assessWanted(addon: AddonView, needs: readonly Assessment[], situation: Situation): Assessment {
  const { snapshot } = situation;
  const { wanted, live, installed } = addon;
  const health = healthOf(addon, situation);
  const { problem, release, manifest } = wanted ?? {};
  const stop = stopOf(addon, snapshot);
  const isAsWanted = live ? live.asWanted : !!installed && installed.digest === manifest?.digest;
  if (stop) return { ...unchanged(addon, stop, health), isCurrent: isAsWanted && !problem };
  if ((manifest && live) || (release && installed)) return assessReplacement(addon, health, situation);

  const turn =
    snapshot.gate ??
    (release && snapshot.chartGate) ??
    dependencyHold(needs, !!(live ?? installed ?? addon.predecessor));
  if (release) return assessRelease(addon, { release, health, turn }, situation);
  return manifest ? assessManifest(addon, { manifest, health, turn }, situation) : unchanged(addon, undefined, health);
}

/** What keeps an addon from being written, even one that is already as wanted. */
function stopOf(addon: AddonView, snapshot: ClusterSnapshot): Finding | undefined {
  const problem = addon.wanted?.problem;
  if (problem?.phase === "Unhealthy") return problem;
  return conflictHold(addon, snapshot.addons) ?? suspension(addon, snapshot) ?? problem;
}

function suspension({ blueprint }: AddonView, { cluster, assigned }: ClusterSnapshot): Finding | undefined {
  if (cluster.suspended) return suspended("the TargetCluster's spec.suspend is set");
  const by = assigned.find((each) => each.suspended && blueprint && fullName(each.blueprint) === fullName(blueprint));
  return by && suspended(`spec.suspend is set on Blueprint ${by.blueprint.name}`);
}

/** A first install needs its dependencies up now. A change needs only that each has been, at its own wanted spec. */
function dependencyHold(needs: readonly Assessment[], isChange: boolean): Hold | undefined {
  const isMet = ({ isCurrent, health }: Assessment): boolean =>
    isCurrent && (isChange ? !!health?.wasAvailable : health?.phase === "Available");
  const [blocker] = needs.filter((need) => !isMet(need)).sort((a, b) => worstFirst(a.root ?? a, b.root ?? b));
  if (!blocker) return undefined;
  const root = blocker.root ?? blocker;
  const chain = root === blocker ? root.addon.name : `${root.addon.name} (through ${blocker.addon.name})`;
  // A root that is simply on its way is not quoted, or each of its steps would rewrite all that wait.
  const isOnItsWay = root.phase === "Progressing" || root.reason === "ChartPending";
  const state = isOnItsWay ? "is not Available yet" : `is ${root.phase}: ${root.message}`;
  return { ...waiting("DependencyNotAvailable", `waits for ${chain}, which ${state}`), root };
}
