// The Blueprint controller.
import type { Reconciler } from "../../engine/contract/reconciler.ts";
import { decideBlueprint } from "./decide.ts";
import { observeBlueprint } from "./observe.ts";
import type { BlueprintSnapshot } from "./snapshot.ts";

/** Says which revision each cluster runs, and sums the fleet up. */
export const blueprintReconciler: Reconciler<BlueprintSnapshot> = {
  observe: observeBlueprint,
  decide: decideBlueprint,
};
