// One reconcile that acted or failed, as it is stored. Users keep these: a changed shape needs a new `v`.

import * as z from "zod";
import { kinds } from "../../api/kinds.ts";
import { LABELS } from "../../api/names.ts";
import type { Decision } from "../../engine/contract/reconciler.ts";
import { keyId, type Message, message } from "../../engine/queue.ts";
import type { Trace } from "../../engine/trace.ts";
import { digest } from "../../util/digest.ts";
import { DECISION_FIELDS, SNAPSHOT_FIELDS } from "./allow-lists/index.ts";
import { redactedWithDigest, storedDecision, storedSnapshot } from "./redact.ts";

const ref = z.looseObject({ kind: z.string(), namespace: z.string().optional(), name: z.string() });
const action = z.looseObject({
  do: z.string(),
  ref,
  on: z.literal("target").optional(),
  status: z.looseObject({ phase: z.string(), reason: z.string() }).optional(),
});
const decision = z.looseObject({
  steps: z.array(z.array(action)),
  diagnosis: z.looseObject({ cause: z.string() }).optional(),
  prescription: z.looseObject({ action: z.string() }).optional(),
});

export const journalRecord = z.object({
  v: z.literal([1, 2]),
  id: z.string(),
  now: z.int().min(0).max(8e15),
  message,
  /** The queue's own, as in the logs. */
  messageId: z.string().optional(),
  /** Absent if the reads failed. */
  snapshot: z.unknown().optional(),
  decision: decision.optional(),
  afterRefusals: z.object({ refusals: z.record(z.string(), z.string()), decision }).optional(),
  outcomes: z.array(action.extend({ is: z.string(), event: z.string().optional() })),
  failure: z.string().optional(),
});

export type JournalRecord = z.infer<typeof journalRecord>;
export type RecordedDecision = z.infer<typeof decision>;

export interface Invocation {
  message: Message;
  messageId?: string;
  now: number;
}

export function journalRecordOf(invocation: Invocation, trace: Trace, failure?: string): JournalRecord {
  const { snapshot, decision, afterWriteErrors, outcomes } = trace;
  const refusals = Object.entries(afterWriteErrors?.writeErrors ?? {}).map(([key, text]) => [
    key,
    redactedWithDigest(text),
  ]);
  return {
    v: 2,
    id: `${invocation.now.toString(36)}-${digest([keyId(invocation.message), invocation.message.change], 6)}`,
    ...invocation,
    snapshot: snapshot && storedSnapshot(SNAPSHOT_FIELDS[invocation.message.kind], snapshot),
    decision: decision && asRecorded(decision),
    afterRefusals: afterWriteErrors && {
      refusals: Object.fromEntries(refusals),
      decision: asRecorded(afterWriteErrors.decision),
    },
    outcomes: outcomes.map(({ action, is }) => ({
      do: action.do,
      ref: { ...action.ref },
      on: action.on,
      status:
        action.do === "report" ? { phase: `${action.status.phase}`, reason: `${action.status.reason}` } : undefined,
      event: "event" in action ? action.event?.reason : undefined,
      is,
    })),
    failure,
  };
}

/** A decision with no words, and so without the writes that change nothing else. */
export function asRecorded(decision: Decision): RecordedDecision {
  const steps = decision.steps.map((step) => step.filter((action) => !(action.do === "report" && action.isRewording)));
  return storedDecision(DECISION_FIELDS, { ...decision, steps }) as RecordedDecision;
}

/** An id begins with its record's time. NaN for what is no id. */
export function timeOfId(id: string): number {
  return Number.parseInt(/^([0-9a-z]{1,10})-[0-9a-f]{6}$/.exec(id)?.[1] ?? "", 36);
}

/** What a record is about, as "cluster NAME" and "release NAME". An Addon has the name of its release. */
export function subjectsOf({ message, snapshot, outcomes }: JournalRecord): string[] {
  type Healed = { facts?: { release?: { metadata?: { labels?: Record<string, string> } } } } | undefined;
  const owner = (snapshot as Healed)?.facts?.release?.metadata?.labels?.[LABELS.cluster];
  const objects = [message, ...outcomes.flatMap(({ ref, on }) => (on ? [] : ref))];
  const named = (noun: string, ...of: { kind: string }[]): string[] =>
    objects.filter(({ kind }) => of.some((each) => each.kind === kind)).map(({ name }) => `${noun} ${name}`);
  return [
    ...(owner ? [`cluster ${owner}`] : []),
    ...named("cluster", kinds.targetCluster, kinds.capiCluster),
    ...named("release", kinds.helmRelease, kinds.addon),
  ];
}
