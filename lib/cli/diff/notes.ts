// Why a Blueprint's spec would not simply roll out: a rollback's pin, or a halt.

import type { BlueprintStatus } from "../../api/blueprint.ts";
import { fullName } from "../../api/object.ts";
import type { BlueprintSnapshot } from "../../controllers/blueprint/snapshot.ts";

function statusOf({ blueprint }: BlueprintSnapshot): Partial<BlueprintStatus> {
  return blueprint?.status ?? {};
}

/** The files give the very revision that has halted. */
export function staysHalted(snapshot: BlueprintSnapshot): boolean {
  const { revision, rollout } = statusOf(snapshot);
  return rollout?.state === "Halted" && revision === snapshot.desired;
}

export function notesOn(snapshot: BlueprintSnapshot): string[] {
  const { key, blueprint, desired } = snapshot;
  const [subject, { revision, rollout }] = [`Blueprint ${fullName(key)}`, statusOf(snapshot)];
  if (blueprint?.pin === "holds")
    return [
      `${subject} is pinned to ${desired} by a rollback, so this spec does not run. Revert the bad change in it.`,
    ];
  if (blueprint?.pin === "lapsed" && desired !== revision)
    return [`This edit clears the rollback's pin on ${subject}. Check that it no longer holds the bad change.`];
  return staysHalted(snapshot) ? [`${subject} has this revision already, and it has ${rollout?.message}`] : [];
}
