// The heal controller.
import type { Reconciler } from "../../engine/contract/reconciler.ts";
import { decideHeal } from "./decide.ts";
import { type HealSnapshot, observeRelease } from "./observe.ts";

/** Diagnoses one HelmRelease, and frees it where a retry can. */
export function healReconciler(maxForced: number): Reconciler<HealSnapshot> {
  return {
    fieldManager: "tender-heal",
    async observe(clients, key, now) {
      const snapshot = await observeRelease(clients, key, now, maxForced);
      return snapshot && { snapshot, bodies: new Map() };
    },
    decide: decideHeal,
  };
}
