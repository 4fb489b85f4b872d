// Runs today's decisions over a recorded snapshot, and lists what differs.

import diff from "microdiff";
import { type Decision, type Reconciler, writeErrorKey } from "../../engine/contract/reconciler.ts";
import type { Key } from "../../engine/queue.ts";
import { messageOf } from "../../util/strings.ts";
import { DECISION_FIELDS, SNAPSHOT_FIELDS } from "./allow-lists/index.ts";
import { comparablePart, isReplayedInPart } from "./format-1.ts";
import { asRecorded, type JournalRecord, type RecordedDecision } from "./record.ts";
import { fromStored } from "./redact.ts";

export interface Difference {
  at: string;
  recorded?: unknown;
  replayed?: unknown;
}

/** Decides again from what a record saw. It has no client, and so can write nothing. */
export function replay(record: JournalRecord, reconcilers: Record<Key["kind"], Reconciler<unknown>>): Difference[] {
  const { snapshot, now, decision, afterRefusals } = record;
  if (snapshot === undefined) return [];
  const { kind } = record.message;
  const part = isReplayedInPart(record) ? comparablePart : (whole: RecordedDecision): RecordedDecision => whole;
  const { decide } = reconcilers[kind];
  try {
    return [{ refusals: {}, decision }, ...(afterRefusals ? [afterRefusals] : [])].flatMap((recorded) => {
      const replayed = asRecorded(decide(fromStored(SNAPSHOT_FIELDS[kind], snapshot), now, recorded.refusals));
      // An older record can hold fields that are no longer kept.
      const stored = recorded.decision && asRecorded(fromStored(DECISION_FIELDS, recorded.decision) as Decision);
      return stored
        ? differences(part(stored), part(replayed))
        : [{ at: "the decision", recorded: record.failure, replayed: "is made" }];
    });
  } catch (error) {
    // One that crashed then, and crashes now, is the same.
    return decision ? [{ at: "the decision", recorded: "was made", replayed: `crashes: ${messageOf(error)}` }] : [];
  }
}

function differences(recorded: RecordedDecision, replayed: RecordedDecision): Difference[] {
  return diff(byWrite(recorded), byWrite(replayed)).map((change) => ({
    at: change.path.join(" › "),
    recorded: "oldValue" in change ? change.oldValue : undefined,
    replayed: "value" in change ? change.value : undefined,
  }));
}

/** Writes are matched by what they are, so that one more does not shift all that follow. */
function byWrite({ steps, ...rest }: RecordedDecision): Record<string, unknown> {
  const writes = steps.flatMap((actions, index) =>
    actions.map(({ ref, on, do: verb, ...body }) => [`step ${index + 1}: ${verb} ${writeErrorKey(ref, on)}`, body]),
  );
  return { ...rest, ...Object.fromEntries(writes) };
}
