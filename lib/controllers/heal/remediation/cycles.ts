// Whether Flux has uninstalled or rolled back a release on its way to the present spec.
import * as z from "zod";
import { ANNOTATIONS } from "../../../api/names.ts";
import { conditionOf } from "../../../api/object.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import { parseStored } from "../../../util/data.ts";
import { fluxPolicyOf, lastAction } from "./flux-policy.ts";

const tally = z.object({ v: z.literal(1), generation: z.int(), reinstalls: z.int(), rollbacks: z.int() });

export interface Cycles {
  reinstalls: number;
  rollbacks: number;
}

/** An install clears the history, so only the counters can tell. */
function counted(release: HelmRelease): Cycles {
  const [install, upgrade] = [fluxPolicyOf(release, "install"), fluxPolicyOf(release, "upgrade")];
  const history = release.status?.history ?? [];
  const remediated = conditionOf(release.status, "Remediated")?.reason ?? "";
  const isInstalling = lastAction(release) === "install";

  // An install's failure that still stands, or that an upgrade mended, was not followed by an uninstall.
  const standing = isInstalling && (history[0]?.status !== "failed" || remediated.startsWith("Uninstall")) ? 0 : 1;
  const afterInstalls = install.remedy ? Math.max(0, install.failures - standing) : 0;
  const afterUpgrades =
    upgrade.remedy === "uninstall" && (isInstalling || remediated.startsWith("Uninstall")) ? upgrade.failures : 0;

  // Upgrades over a failed install had nothing to roll back to.
  const hadTarget = install.failures === 0 || history.some(({ action }) => action === "rollback");
  const unanswered = history[0]?.status === "failed" ? 1 : 0;
  const rollbacks = upgrade.remedy === "rollback" && hadTarget ? Math.max(0, upgrade.failures - unanswered) : 0;
  return { reinstalls: afterInstalls + afterUpgrades, rollbacks };
}

/** The counters, or the tally that was saved before they were reset. A new spec starts afresh. */
export function cyclesOf(release: HelmRelease): Cycles {
  const { generation, annotations } = release.metadata;
  const saved = parseStored(tally, annotations?.[ANNOTATIONS.cycles]);
  const kept = saved?.generation === generation ? saved : undefined;
  const now = counted(release);
  return {
    reinstalls: Math.max(now.reinstalls, kept?.reinstalls ?? 0),
    rollbacks: Math.max(now.rollbacks, kept?.rollbacks ?? 0),
  };
}

/** The annotation's value for a release that will be at this generation. Undefined if there is nothing to save. */
export function tallyFor(release: HelmRelease, generation: number): string | undefined {
  const cycles = cyclesOf(release);
  return cycles.reinstalls + cycles.rollbacks > 0 ? JSON.stringify({ v: 1, generation, ...cycles }) : undefined;
}
