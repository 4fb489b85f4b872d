// The queue of `tender run`.

import { randomUUID } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import pLimit from "p-limit";
import { type Delivery, isRoutine, keyId, type Message, type Queue } from "../../engine/queue.ts";

type Handler = (message: Message, delivery: Delivery) => Promise<void>;

/** In each lane. Every kind has one for changes and one for routine looks, so that neither starves the other. */
const WORKERS = 32;
/** How often a routine message lets waiting changes go first. The limit keeps steady changes from starving it. */
const MOST_YIELDS = 3;

/** It starts one task in each turn of the event loop, so that a backlog never keeps the other lanes from their I/O. */
class Lane {
  readonly #workers = pLimit(WORKERS);
  readonly #starts = pLimit(1);

  get hasBacklog(): boolean {
    return this.#workers.pendingCount > 0;
  }

  /** Resolves when all that waits now has begun. */
  behind(): Promise<void> {
    return this.#workers(() => {});
  }

  run(task: () => Promise<void>): Promise<void> {
    return this.#workers(() => this.#starts(() => setImmediate()).then(task));
  }
}

type Lanes = Record<"changes" | "routine", Lane>;

/** The queues of `tender run`: one worker for a key at a time, and all that came meanwhile is one more run. */
export class MemoryQueue implements Queue {
  readonly #handle: Handler;
  readonly #clock: () => number;
  readonly #lanes = new Map<Message["kind"], Lanes>();
  readonly #waiting = new Map<string, { message: Message; sentAt: number }>();
  readonly #active = new Map<string, Promise<void>>();
  readonly #timers = new Map<string, { due: number; timeout: NodeJS.Timeout }>();
  #closed = false;

  /** `handle` must not reject. */
  constructor(handle: Handler, clock: () => number) {
    this.#handle = handle;
    this.#clock = clock;
  }

  async send(messages: readonly Message[]): Promise<void> {
    if (this.#closed) return;
    for (const message of messages) {
      if (message.due === undefined) this.#enqueue(message);
      else this.#schedule(message, message.due);
    }
  }

  /** Drops what waits, and resolves when what runs has ended. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#waiting.clear();
    for (const { timeout } of this.#timers.values()) clearTimeout(timeout);
    await Promise.all(this.#active.values());
  }

  /** The earliest timer is enough: the reconcile that it starts asks again for what it still needs. */
  #schedule(message: Message, due: number): void {
    const id = keyId(message);
    const pending = this.#timers.get(id);
    if (pending && pending.due <= due) return;
    clearTimeout(pending?.timeout);
    const timeout = setTimeout(
      () => {
        this.#timers.delete(id);
        this.#enqueue(message);
      },
      Math.max(0, due - this.#clock()),
    );
    this.#timers.set(id, { due, timeout });
  }

  #enqueue(message: Message): void {
    const id = keyId(message);
    const earlier = this.#waiting.get(id);
    if (earlier && (isRoutine(message) || !isRoutine(earlier.message))) return;
    // A change overtakes a routine look. That one then finds nothing waiting when its turn comes.
    this.#waiting.set(id, { message, sentAt: this.#clock() });
    if (!this.#active.has(id)) void this.#lineUp(message);
  }

  async #lineUp(message: Message): Promise<void> {
    const lanes = this.#lanes.get(message.kind) ?? { changes: new Lane(), routine: new Lane() };
    this.#lanes.set(message.kind, lanes);
    const { changes, routine } = lanes;
    if (!isRoutine(message)) return changes.run(() => this.#work(message));
    for (let yields = 0; yields < MOST_YIELDS && changes.hasBacklog; yields++) await changes.behind();
    return routine.run(() => this.#work(message));
  }

  async #work(message: Message): Promise<void> {
    const id = keyId(message);
    const taken = this.#waiting.get(id);
    if (taken?.message !== message || this.#active.has(id)) return;
    this.#waiting.delete(id);
    // Not at once: the handler may send to this key, and must find it active.
    const work = Promise.resolve().then(() => this.#handle(message, { id: randomUUID(), sentAt: taken.sentAt }));
    this.#active.set(id, work);
    await work;
    this.#active.delete(id);
    const next = this.#waiting.get(id);
    if (next) void this.#lineUp(next.message);
  }
}
