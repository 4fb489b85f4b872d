// Words a rollout's progress for the Blueprint's status.
import { causeText } from "../../../api/phases.ts";
import type { RolloutStatus } from "../../../api/rollout.ts";
import { timestamp } from "../../../engine/contract/status.ts";
import { count } from "../../../util/strings.ts";
import type { Member, Stage } from "./members.ts";

/** Why a rollout is not finished. */
export interface RolloutBlocker {
  state: Exclude<RolloutStatus["state"], "Finished">;
  until?: number;
}

export type RolloutCounts = Pick<RolloutStatus, "updated" | "inFlight" | "pending" | "skipped" | "failed">;

export function rolloutStatusOf(
  blocker: RolloutBlocker | undefined,
  stage: Stage | undefined,
  counts: RolloutCounts,
  failed: readonly Member[],
): RolloutStatus {
  const status = {
    state: blocker?.state ?? "Finished",
    stage: (blocker && stage?.name) || undefined,
    ...counts,
    // Rounded up to the second.
    until: blocker?.until === undefined ? undefined : timestamp(blocker.until + 999),
  } as const;
  return {
    ...status,
    message: messageOf(
      status,
      failed,
      Object.values(counts).reduce((sum, each) => sum + each),
    ),
  };
}

function messageOf(status: Omit<RolloutStatus, "message">, [first]: readonly Member[], total: number): string {
  const { state, stage, updated, until } = status;
  const others = {
    "in flight": status.inFlight,
    pending: status.pending,
    skipped: status.skipped,
    failed: status.failed,
  };
  const progress = [
    `${updated} of ${total} updated`,
    ...Object.entries(others).flatMap(([what, amount]) => (amount > 0 ? `${amount} ${what}` : [])),
  ].join(", ");
  const where = stage ? `stage ${stage}` : "the rollout";
  const cause = first?.report?.cause ? causeText(first.report.cause) : "not Available since";
  return {
    Finished: `finished: ${progress}`,
    Updating: `updating ${where}: ${progress}`,
    Soaking: `${where} soaks until ${until}: ${progress}`,
    WindowClosed: `waits for the window that opens at ${until}: ${progress}`,
    Blocked: `${where} needs one cluster that is Available at this revision, and has none: ${progress}`,
    Halted: `halted in ${where} by ${count(status.failed, "broken cluster")} (${progress}). ${first?.name}: ${cause}`,
  }[state];
}
