// The queue on SQS.
import {
  SendMessageBatchCommand,
  type SendMessageBatchRequestEntry,
  SendMessageCommand,
  SQSClient,
} from "@aws-sdk/client-sqs";
import pLimit from "p-limit";
import { type Key, keyId, type Message, type Queue } from "../../engine/queue.ts";
import { LoggableError } from "../../telemetry/log.ts";
import { digest } from "../../util/digest.ts";
import { AWS_SETTINGS } from "./settings.ts";

const BATCH_SIZE = 10;
const MAX_DELAY_SECONDS = 900;
const PARALLEL_BATCHES = 8;

export type QueueUrls = Record<Key["kind"] | "delay" | "sweep" | "heartbeat", string>;

/** The queues are named as serverless.yml names them, after one prefix. */
export function queueUrls(prefix: string): QueueUrls {
  return {
    Blueprint: `${prefix}-blueprint.fifo`,
    // These two are rare, and like a Blueprint they concern a namespace more than a release.
    Cluster: `${prefix}-blueprint.fifo`,
    SharedSources: `${prefix}-blueprint.fifo`,
    TargetCluster: `${prefix}-cluster.fifo`,
    HelmRelease: `${prefix}-heal.fifo`,
    delay: `${prefix}-delay`,
    sweep: `${prefix}-sweep.fifo`,
    heartbeat: `${prefix}-heartbeat`,
  };
}

/** Each queue has its own, so that a dead letter's place says where it came from. */
export function deadLetterUrl(url: string): string {
  return url.replace(/(\.fifo)?$/, "-dead$1");
}

export function sqsClient(region?: string): SQSClient {
  return new SQSClient({ ...AWS_SETTINGS, region, useQueueUrlAsEndpoint: false });
}

/** FIFO queues have no delay for a single message, so a timer waits in a standard queue first. */
export class SqsQueue implements Queue {
  readonly #client: SQSClient;
  readonly #urls: QueueUrls;
  readonly #clock: () => number;

  constructor(client: SQSClient, urls: QueueUrls, clock: () => number) {
    this.#client = client;
    this.#urls = urls;
    this.#clock = clock;
  }

  /** One call each, since a bookmark can be large. A hub is swept by one invocation at a time. */
  async sweep(bookmarks: readonly { hub: string }[]): Promise<void> {
    await pLimit(PARALLEL_BATCHES).map(bookmarks, (bookmark) => {
      const order = { MessageGroupId: digest(bookmark.hub), MessageDeduplicationId: digest(bookmark, 32) };
      return this.#client.send(
        new SendMessageCommand({ QueueUrl: this.#urls.sweep, MessageBody: JSON.stringify(bookmark), ...order }),
      );
    });
  }

  async beat(hub: string): Promise<void> {
    await this.#client.send(
      new SendMessageCommand({ QueueUrl: this.#urls.heartbeat, MessageBody: JSON.stringify({ v: 1, hub }) }),
    );
  }

  async send(messages: readonly Message[]): Promise<void> {
    const now = this.#clock();
    const batches = new Map<string, SendMessageBatchRequestEntry[][]>();
    for (const message of messages) {
      const delay = delaySecondsOf(message, now);
      const url = delay > 0 ? this.#urls.delay : this.#urls[message.kind];
      const list = batches.get(url) ?? [];
      batches.set(url, list);
      if ((list.at(-1)?.length ?? BATCH_SIZE) === BATCH_SIZE) list.push([]);
      list
        .at(-1)
        ?.push({ Id: String(list.at(-1)?.length), MessageBody: JSON.stringify(message), ...routing(message, delay) });
    }
    const calls = [...batches].flatMap(([url, list]) => list.map((entries) => ({ QueueUrl: url, Entries: entries })));
    const limit = pLimit(PARALLEL_BATCHES);
    try {
      await limit.map(calls, async (call) => {
        const { Failed: [failure] = [] } = await this.#client.send(new SendMessageBatchCommand(call));
        if (failure) throw new LoggableError(`SQS refused a message: ${failure.Code}`);
      });
    } finally {
      limit.clearQueue();
    }
  }
}

/** A longer wait than SQS allows takes several stays in the delay queue. */
export function delaySecondsOf({ due }: Message, now: number): number {
  return Math.min(MAX_DELAY_SECONDS, Math.ceil(((due ?? now) - now) / 1000));
}

/** Hashed, because a key can be longer than SQS allows an id to be. */
function routing(message: Message, delay: number): Partial<SendMessageBatchRequestEntry> {
  if (delay > 0) return { DelaySeconds: delay };
  const id = keyId(message);
  return { MessageGroupId: digest(id, 32), MessageDeduplicationId: digest([id, message.change], 32) };
}
