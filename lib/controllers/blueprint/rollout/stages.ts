// Which stage a rollout is in, and what that stage still waits for.
import type { Stage } from "../../../api/rollout.ts";
import { type Goal, hasPassed, hasRevision, holdsSlot, isUnproven, type Member } from "./members.ts";
import type { RolloutBlocker } from "./status.ts";

export interface StageRules extends Goal {
  /** The stages that have passed at this revision. */
  passed: readonly string[];
  /** The manual stages that a person has let begin. */
  promoted: readonly string[];
  /** Whether it is left out for now, as when it is gated or outside its own windows. */
  isSkipped(member: Member): boolean;
}

/** With no blocker, every stage has passed and the index is past the last. */
export function firstOpenStage(
  members: readonly Member[],
  stages: readonly Stage[],
  rules: StageRules,
  now: number,
): { index: number; blocker?: RolloutBlocker } {
  const { desired, passed, promoted, isReturn } = rules;
  for (const [index, stage] of stages.entries()) {
    const isLast = index === stages.length - 1;
    if (!isLast && passed.includes(stage.name)) continue;
    // The last stage answers for latecomers to the others too.
    const own = members.filter((member) => member.stage === index || isLast);
    if (stage.isManual && !promoted.includes(stage.name) && own.some((member) => !hasRevision(member, desired)))
      return { index, blocker: { state: "AwaitingPromotion" } };
    const needsWitness = isLast
      ? !isReturn
      : members.some((member) => member.stage > index && !hasRevision(member, desired));
    const blocker = blockerOf(own, { ...stage, needsWitness }, rules, now);
    if (blocker) return { index, blocker };
  }
  return { index: stages.length };
}

function blockerOf(
  members: readonly Member[],
  { soakMs, needsWitness }: Stage & { needsWitness: boolean },
  rules: StageRules,
  now: number,
): RolloutBlocker | undefined {
  const isBusy = (member: Member): boolean =>
    holdsSlot(member, rules) ||
    (hasRevision(member, rules.desired) ? isUnproven(member) && !member.proof : !rules.isSkipped(member));
  if (members.some(isBusy)) return { state: "Updating" };

  const updated = members.filter((member) => hasRevision(member, rules.desired));
  const witnesses = updated.filter((member) =>
    member.admission ? hasPassed(member) && !member.proof?.stillBroken : member.standing === "healthy",
  );
  if (witnesses.length === 0) {
    const isComing = ({ proof, standing, admission }: Member): boolean =>
      proof ? proof.state === "Proving" : !!admission || standing === "progressing" || standing === "unknown";
    return needsWitness ? { state: updated.some(isComing) ? "Updating" : "Blocked" } : undefined;
  }
  // Each cluster times its own soak, because a soak too must end with a fresh answer from it.
  const soaking = witnesses.flatMap(({ proof }) => (soakMs > 0 && proof) || []);
  if (soaking.some(({ healthySince }) => !healthySince)) return { state: "Updating" };
  const until = soaking.reduce(
    (latest, { healthySince = "" }) => Math.max(latest, Date.parse(healthySince) + soakMs),
    0,
  );
  return now < until || soaking.some(({ hasSoaked }) => !hasSoaked) ? { state: "Soaking", until } : undefined;
}
