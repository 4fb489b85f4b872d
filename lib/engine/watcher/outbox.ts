// Buffers the watcher's messages until the queue accepts them.
import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import type { Logger } from "../../telemetry/log.ts";
import type { Metrics } from "../../telemetry/metrics.ts";
import { digest } from "../../util/digest.ts";
import { messageOf } from "../../util/strings.ts";
import { keyId, type Message, type Queue } from "../queue.ts";

/** Flux writes a status in several requests, which this is long enough to take as one. */
const COALESCE_MS = 25;
const SEND_AT_ONCE = 500;
export const MAX_WAITING_KEYS = 50_000;

/** Holds one message for each key until the queue has taken it, so an outage costs memory by keys, not by changes. */
export class Outbox {
  readonly #queue: Queue;
  readonly #log: Logger;
  readonly #metrics: Metrics;
  readonly #signal: AbortSignal;
  readonly #waiting = new Map<string, Message>();
  readonly #held = new Map<string, Message>();
  #draining?: Promise<void>;
  #dropped = 0;

  constructor(queue: Queue, { log, metrics }: { log: Logger; metrics: Metrics }, signal: AbortSignal) {
    this.#metrics = metrics;
    this.#queue = queue;
    this.#log = log;
    this.#signal = signal;
  }

  get size(): number {
    return this.#waiting.size;
  }

  /** All that comes for its key meanwhile goes with it. */
  addAfter(delayMs: number, message: Message): void {
    const id = keyId(message);
    const earlier = this.#held.get(id);
    this.#held.set(id, merged(earlier, message));
    if (earlier) return;
    setTimeout(() => {
      this.add(this.#held.get(id) ?? message);
      this.#held.delete(id);
    }, delayMs).unref();
  }

  add(message: Message): void {
    const id = keyId(message);
    const earlier = this.#waiting.get(id);
    if (!earlier && this.#waiting.size >= MAX_WAITING_KEYS) {
      this.#dropped++;
      return;
    }
    this.#waiting.set(id, merged(earlier, message));
    this.#draining ??= this.#drain();
  }

  async #drain(): Promise<void> {
    await sleep(COALESCE_MS);
    while (this.#waiting.size > 0 && !this.#signal.aborted) {
      await pRetry(() => this.#sendSome(), {
        retries: 100,
        minTimeout: 200,
        maxTimeout: 10_000,
        randomize: true,
        signal: this.#signal,
        onFailedAttempt: ({ error }) => {
          this.#metrics.record("queue_failures", 1);
          this.#log.warn(
            { waiting: this.size, dropped: this.#dropped, cause: messageOf(error) },
            "the queue takes no messages; trying again",
          );
        },
      }).catch(() => sleep(COALESCE_MS));
    }
    if (this.#dropped > 0)
      this.#log.warn({ dropped: this.#dropped }, "too many keys waited; the next sweep queues those that were dropped");
    this.#dropped = 0;
    this.#draining = undefined;
  }

  async #sendSome(): Promise<void> {
    const batch: Message[] = [];
    for (const message of this.#waiting.values()) if (batch.push(message) === SEND_AT_ONCE) break;
    await this.#queue.send(batch);
    // One that was replaced meanwhile announces a later change.
    for (const message of batch)
      if (this.#waiting.get(keyId(message)) === message) this.#waiting.delete(keyId(message));
  }
}

/** SQS drops a message whose id it has seen, so the id must stand for every change in the burst. */
function merged(earlier: Message | undefined, message: Message): Message {
  if (!earlier) return message;
  const addons = earlier.addons && message.addons && [...new Set([...earlier.addons, ...message.addons])];
  return { ...message, change: digest([earlier.change, message.change]), addons };
}
