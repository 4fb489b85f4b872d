// What needs a person. The webhook, the metrics and the page all ask here, so that they agree.

import type { Blueprint } from "../../api/blueprint.ts";
import { conditionOf } from "../../api/object.ts";
import { traitsOf } from "../../api/reasons.ts";
import type { PhaseStatus } from "../../api/status.ts";
import type { HealAction } from "../../controllers/heal/remediation/plan.ts";

export const NEEDS = ["Person", "Approval", "RolloutHalted"] as const;

export interface Need {
  need: (typeof NEEDS)[number];
  cause: string;
}

/** For a cluster, or one of its causes. What is held for approval is its Blueprint's need. */
export function causeNeedsPerson(status: Partial<PhaseStatus>): boolean {
  return traitsOf(status).needs === "Person";
}

/** The most urgent comes first. */
export function needsOfBlueprint({ status = {} }: Blueprint): Need[] {
  const { rollout, held, reason = "" } = status;
  const rolledBack = conditionOf(status, "RolledBack")?.reason;
  const candidates: [unknown, Need][] = [
    [rollout?.state === "Halted", { need: "RolloutHalted", cause: reason }],
    [rolledBack === "RolloutFailed", { need: "RolloutHalted", cause: "RolledBack" }],
    [rollout?.state === "AwaitingPromotion", { need: "Approval", cause: "AwaitingPromotion" }],
    [held, { need: "Approval", cause: "ChangesHeld" }],
    [traitsOf(status).alertsOnBlueprint, { need: "Person", cause: reason }],
    // The reason is a cluster's own while that cluster is gated, and then does not tell of the rollout.
    [rollout?.state === "Blocked" && reason !== "Blocked", { need: "Person", cause: "Blocked" }],
  ];
  return candidates.flatMap(([applies, need]) => (applies ? need : []));
}

/** A step that no HealPolicy lets Tender take is left to a person too. */
export function releaseNeedsPerson(action: HealAction | string | undefined, isHealed: boolean): boolean {
  return action === "Person" || (!isHealed && action !== "None" && action !== "Wait");
}
