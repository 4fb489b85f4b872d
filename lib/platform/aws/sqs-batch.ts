// Handles one batch of SQS records, and reports those that failed.
import { setTimeout as sleep } from "node:timers/promises";
import type { SQSBatchResponse, SQSEvent, SQSRecord } from "aws-lambda";
import type * as z from "zod";
import type { Delivery } from "../../engine/queue.ts";
import { causeOf, LoggableError, type Logger } from "../../telemetry/log.ts";
import { parseStored } from "../../util/data.ts";

export interface Consumer<Body> {
  schema: z.ZodType<Body>;
  handle(body: Body, delivery: Delivery): Promise<void>;
  /** All were sent before the batch began, so one call answers every message of a group that has the same id. */
  idOf?(body: Body): string;
  log: Logger;
}

/**
 * A batch's groups run in parallel. A failure gives back its record and the rest of its group, to keep their order.
 * A group that outlasts `withinMs` is given back alone, where the function's timeout would fail them all.
 */
export async function handleBatch<Body>(
  event: SQSEvent,
  consumer: Consumer<Body>,
  withinMs?: number,
): Promise<SQSBatchResponse> {
  const groups = new Map<string, SQSRecord[]>();
  for (const record of event.Records) {
    const group = record.attributes.MessageGroupId ?? record.messageId;
    groups.set(group, [...(groups.get(group) ?? []), record]);
  }
  const ended = new AbortController();
  const overdue = withinMs === undefined ? [] : [sleep(withinMs, undefined, ended).catch(() => {})];
  const failed = await Promise.all(
    [...groups.values()].map((records) =>
      Promise.race([handleGroup(records, consumer), ...overdue.map((time) => time.then(() => records))]),
    ),
  );
  ended.abort();
  return { batchItemFailures: failed.flat().map(({ messageId }) => ({ itemIdentifier: messageId })) };
}

async function handleGroup<Body>(records: SQSRecord[], consumer: Consumer<Body>): Promise<SQSRecord[]> {
  const answered = new Set<string>();
  for (const [index, { body: text, messageId, attributes }] of records.entries()) {
    try {
      const body = parseStored(consumer.schema, text);
      if (!body) throw new LoggableError("it is not a message that this version of Tender reads");
      const id = consumer.idOf?.(body) ?? messageId;
      if (!answered.has(id)) await consumer.handle(body, { id: messageId, sentAt: Number(attributes.SentTimestamp) });
      answered.add(id);
    } catch (error) {
      consumer.log.error({ messageId, cause: causeOf(error) }, "a message failed, and goes back to its queue");
      return records.slice(index);
    }
  }
  return [];
}
