// Reads the dead-letter queues, and returns or drops their messages.
import {
  ChangeMessageVisibilityCommand,
  DeleteMessageCommand,
  GetQueueAttributesCommand,
  ReceiveMessageCommand,
  SendMessageCommand,
  type SQSClient,
} from "@aws-sdk/client-sqs";
import pLimit from "p-limit";
import { deadLetterUrl } from "./sqs.ts";

const HOLD_SECONDS = 300;

export interface DeadLetter {
  id: string;
  body: string;
  sentAt: number;
  group?: string;
  receipt?: string;
}

export type Fate = "keep" | "return" | "drop";

/**
 * Reads the dead letters of one queue, and does the same with each. `unseen` were not reached: a FIFO queue shows only
 * the first of a group until those are gone.
 */
export async function sortDeadLetters(
  sqs: SQSClient,
  source: string,
  fate: Fate,
): Promise<{ letters: DeadLetter[]; unseen: number }> {
  const QueueUrl = deadLetterUrl(source);
  const { Attributes } = await sqs.send(
    new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ["ApproximateNumberOfMessages"] }),
  );
  // Only as many as there were, or one that fails again would be returned for ever. The count can lag at 0.
  const total = Number(Attributes?.ApproximateNumberOfMessages);
  const letters: DeadLetter[] = [];
  try {
    do {
      const received = await receive(sqs, QueueUrl);
      if (received.length === 0) break;
      letters.push(...received);
      if (fate !== "keep") for (const letter of received) await dispose(sqs, source, letter, fate);
    } while (letters.length < total);
  } finally {
    await pLimit(8).map(fate === "keep" ? letters : [], ({ receipt }) =>
      sqs.send(new ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle: receipt, VisibilityTimeout: 0 })),
    );
  }
  return { letters, unseen: Math.max(0, total - letters.length) };
}

async function receive(sqs: SQSClient, QueueUrl: string): Promise<DeadLetter[]> {
  const { Messages = [] } = await sqs.send(
    new ReceiveMessageCommand({
      QueueUrl,
      MaxNumberOfMessages: 10,
      // A short poll asks only some of SQS's servers.
      WaitTimeSeconds: 1,
      VisibilityTimeout: HOLD_SECONDS,
      MessageSystemAttributeNames: ["All"],
    }),
  );
  return Messages.map(({ MessageId = "", Body = "", ReceiptHandle, Attributes }) => ({
    id: MessageId,
    body: Body,
    sentAt: Number(Attributes?.SentTimestamp),
    group: Attributes?.MessageGroupId,
    receipt: ReceiptHandle,
  }));
}

/** Sent before it is deleted, so that an interruption loses nothing. */
async function dispose(sqs: SQSClient, source: string, letter: DeadLetter, fate: Fate): Promise<void> {
  const order = source.endsWith(".fifo") && {
    MessageGroupId: letter.group ?? letter.id,
    MessageDeduplicationId: `redrive:${letter.id}`,
  };
  if (fate === "return")
    await sqs.send(new SendMessageCommand({ QueueUrl: source, MessageBody: letter.body, ...order }));
  await sqs.send(new DeleteMessageCommand({ QueueUrl: deadLetterUrl(source), ReceiptHandle: letter.receipt }));
}
