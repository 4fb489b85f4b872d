// One watch of a target's workloads, shared by all keys that have read one of them.
import { fullName, type Kind, type KubeObject } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { type ListWatchOptions, listWatch } from "../../kube/list-watch.ts";
import { ObjectCache, versionNumber } from "../../kube/object-cache.ts";
import { hasStatus } from "../../kube/reader.ts";
import { trimWorkload } from "../store/trim.ts";

const MAX_WORKLOADS = 5000;

export interface Subscriber {
  wake(): void;
}

/** A target that refuses it, or has too many workloads, is left to the timers and the sweep. */
export class WorkloadWatch extends ObjectCache {
  readonly #stop = new AbortController();
  /** By workload, the version that each subscriber has read. */
  readonly #read = new Map<string, Map<Subscriber, number>>();

  constructor(client: KubeClient, kind: Kind, scope: Omit<ListWatchOptions, "signal">) {
    super({ trim: trimWorkload, changed: (name) => this.#wakeFor(name) });
    void listWatch(client, kind, this, { ...scope, signal: this.#stop.signal });
  }

  get hasSubscribers(): boolean {
    return this.#read.size > 0;
  }

  override get isUsable(): boolean {
    return super.isUsable && !this.#stop.signal.aborted;
  }

  /** The subscriber is woken once when the workload is no longer as it was read, which may be at once. */
  subscribe(subscriber: Subscriber, workload: KubeObject): void {
    const name = fullName(workload.metadata);
    this.#read.set(name, (this.#read.get(name) ?? new Map()).set(subscriber, versionNumber(workload)));
    this.#wakeFor(name);
  }

  unsubscribe(subscriber: Subscriber, name: string): void {
    const subscribers = this.#read.get(name);
    if (subscribers?.delete(subscriber) && subscribers.size === 0) this.#read.delete(name);
  }

  stop(): void {
    this.#stop.abort();
  }

  override seen(workload: KubeObject): void {
    if (this.size < MAX_WORKLOADS) super.seen(workload);
    else this.stop();
  }

  override failed(error: Error): void {
    super.failed(error);
    if (hasStatus(error, 401, 403, 404, 405, 413)) this.stop();
  }

  #wakeFor(changed: string | undefined): void {
    if (this.#stop.signal.aborted) return;
    for (const name of changed ? [changed] : this.#read.keys()) {
      const [workload, subscribers] = [this.get({ name }), this.#read.get(name)];
      for (const [subscriber, version] of subscribers ?? []) {
        const isOutdated = workload ? versionNumber(workload) > version : (this.version ?? 0) >= version;
        if (!isOutdated) continue;
        subscribers?.set(subscriber, Number.POSITIVE_INFINITY);
        subscriber.wake();
      }
    }
  }
}
