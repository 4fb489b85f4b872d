// Words journal records for a person.
import { describe } from "../../api/object.ts";
import { count } from "../../util/strings.ts";
import type { JournalRecord } from "./record.ts";

/** A record as a timeline shows it. */
export interface Entry {
  id: string;
  time: string;
  hub: string;
  object: string;
  why: string;
  messageId?: string;
  /** For a release, the diagnosis and the step. */
  verdict?: string;
  writes: string[];
  failure?: string;
}

const UNWRITTEN = new Map([
  ["stale", " [not written: it had changed, so Tender looked again]"],
  ["skipped", " [not sent: its object could not be made]"],
  ["refused", " [not written: the cluster refused it]"],
]);

export function entryOf({ id, now, message, messageId, decision, outcomes, failure }: JournalRecord): Entry {
  return {
    id,
    time: new Date(now).toISOString(),
    hub: message.hub,
    object: describe(message),
    why: message.why,
    messageId,
    verdict: decision?.diagnosis && `${decision.diagnosis.cause}: ${decision.prescription?.action}`,
    writes: outcomes.map(({ do: verb, ref, on, status, event, is }) => {
      const state = status && (status.phase === status.reason ? status.phase : `${status.phase} (${status.reason})`);
      const detail = state ?? event;
      return `${verb} ${describe(ref)}${on ? " on the target" : ""}${detail ? `: ${detail}` : ""}${UNWRITTEN.get(is) ?? ""}`;
    }),
    failure,
  };
}

const WRITES_SHOWN = 12;

/** `focus` names a cluster or release whose writes come first. */
export function linesOf(entry: Entry, focus?: string): string[] {
  const isFocus = (write: string): number => Number(!!focus && write.includes(`/${focus}`));
  const writes =
    entry.writes.length > WRITES_SHOWN ? entry.writes.toSorted((a, b) => isFocus(b) - isFocus(a)) : entry.writes;
  return [
    `${entry.time} ${entry.id} ${entry.hub} ${entry.object} (${entry.why})`,
    ...(entry.verdict ? [entry.verdict] : []),
    ...writes.slice(0, WRITES_SHOWN),
    ...(writes.length > WRITES_SHOWN ? [`and ${count(writes.length - WRITES_SHOWN, "more write")}`] : []),
    ...(entry.failure ? [`failed: ${entry.failure}`] : []),
  ];
}
