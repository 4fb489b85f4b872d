// Renders an addon's own health rules for one cluster.
import type { HealthRules } from "../api/health.ts";
import { asStored } from "../util/data.ts";
import type { AddonEntry } from "./entry.ts";
import { expandData, type Scope } from "./variables.ts";

/** Undefined for an addon that has none. */
export function renderHealthRules({ addon, index }: AddonEntry, scope: Scope): HealthRules | undefined {
  if (addon.readiness === "None") return { v: 1, ignoresAll: true };
  if (!addon.health) return undefined;
  const ignore =
    addon.health.ignore && expandData(addon.health.ignore, scope, ["spec", "addons", index, "health", "ignore"]);
  return asStored({ v: 1, checks: addon.health.checks, ignore });
}
