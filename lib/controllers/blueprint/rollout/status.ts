// Words a rollout's progress for the Blueprint's status.
import { causeText } from "../../../api/phases.ts";
import type { RolloutStatus, Stage } from "../../../api/rollout.ts";
import type { Cause } from "../../../api/status.ts";
import { timestamp } from "../../../engine/contract/status.ts";
import { count } from "../../../util/strings.ts";
import type { Member } from "./members.ts";

/** Why a rollout is not finished. */
export interface RolloutBlocker {
  state: Exclude<RolloutStatus["state"], "Finished">;
  until?: number;
}

export type RolloutCounts = Pick<RolloutStatus, "updated" | "inFlight" | "pending" | "skipped" | "failed">;

/** What broke on a cluster that the revision has failed on. Undefined while it recovers. */
export function failureCauseOf({ proof, report }: Member): Cause | undefined {
  return proof?.cause ?? report?.cause;
}

export function rolloutStatusOf(
  blocker: RolloutBlocker | undefined,
  stage: Stage | undefined,
  counts: RolloutCounts,
  [firstFailed]: readonly Member[],
): RolloutStatus {
  const status = {
    state: blocker?.state ?? "Finished",
    stage: (blocker && stage?.name) || undefined,
    ...counts,
    // Rounded up to the second.
    until: blocker?.until === undefined ? undefined : timestamp(blocker.until + 999),
  } as const;
  return { ...status, message: messageOf(status, firstFailed) };
}

function messageOf(status: Omit<RolloutStatus, "message">, failed: Member | undefined): string {
  const { state, stage, updated, until } = status;
  const others = {
    "in flight": status.inFlight,
    pending: status.pending,
    skipped: status.skipped,
    failed: status.failed,
  };
  const total = Object.values(others).reduce((sum, each) => sum + each, updated);
  const progress = [
    `${updated} of ${total} updated`,
    ...Object.entries(others).flatMap(([what, amount]) => (amount > 0 ? `${amount} ${what}` : [])),
  ].join(", ");
  const where = stage ? `stage ${stage}` : "the rollout";
  const cause = failed && failureCauseOf(failed);
  const why = cause ? causeText(cause) : `it is recovering: ${failed?.proof?.message ?? "it has yet to report"}`;
  return {
    Finished: `finished: ${progress}`,
    Updating: `${stage ? `updating ${where}` : "updating"}: ${progress}`,
    Soaking: `${where} soaks until ${until}: ${progress}`,
    WindowClosed: `waits for the window that opens at ${until}: ${progress}`,
    AwaitingPromotion: `${where} begins when someone promotes this revision: ${progress}`,
    Blocked: `${where} needs one cluster that is Available at this revision, and has none: ${progress}`,
    Halted: `halted in ${where} by ${count(status.failed, "broken cluster")} (${progress}). ${failed?.name}: ${why}`,
  }[state];
}
