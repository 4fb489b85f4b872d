// Handles queue messages.

import { describe } from "../api/object.ts";
import { ApiError, hasStatus, UnreachableError } from "../kube/reader.ts";
import { TargetClients } from "../kube/target-clients.ts";
import { type Invocation, journalRecordOf } from "../telemetry/journal/record.ts";
import { causeOf, framesOf } from "../telemetry/log.ts";
import { createArtifactFetcher } from "./artifacts.ts";
import { Caches } from "./contract/caches.ts";
import type { Downloader } from "./contract/reconciler.ts";
import { createDownloader } from "./downloader.ts";
import { type Delivery, isRoutine, keyId, type Message, messageFor, timerFor, whyAgain } from "./queue.ts";
import { type Result, reconcile } from "./reconcile.ts";
import { type Reconcilers, reconcilers } from "./reconcilers.ts";
import type { Services } from "./services.ts";
import { ListingStore } from "./store/listing-store.ts";
import type { Store } from "./store/store.ts";
import { AwaitingTarget, polledTargets, type Targets } from "./targets/targets.ts";
import type { Trace } from "./trace.ts";

/** After a conflict the cache has usually caught up. The last read is live. */
const READS_PER_MESSAGE = 3;
/** A message that waited this long has others behind it. */
const BACKLOG_MS = 500;
const HUB_REST_MS = 10_000;
const MOST_BACKOFF_MS = 30_000;

/** Turns a message into a reconcile, and the reconcile's wishes into timers. The same in both ways to run. */
export class Worker {
  readonly #services: Services;
  readonly #reconcilers: Reconcilers;
  readonly #download: Downloader;
  readonly #fetchArtifact = createArtifactFetcher();
  readonly #targets: Targets;
  readonly #caches = new Caches();
  readonly #store: Store;
  /** Until when each hub that was silent, or asked for a pause, is left alone. */
  readonly #restingHubs = new Map<string, number>();

  constructor(services: Services) {
    this.#services = services;
    this.#download = createDownloader(services.allowFetch ?? [], services.proxyFor);
    this.#reconcilers = reconcilers(services.maxForced);
    this.#targets = services.targets ?? polledTargets(new TargetClients(services.eks?.connection, services.proxyFor));
    this.#store = services.store ?? new ListingStore();
  }

  /** An expected failure is queued again, so that it does not block its key. It rejects only on a crash. */
  async handle(message: Message, { id: messageId, sentAt }: Delivery = {}): Promise<void> {
    const { clock, metrics } = this.#services;
    const lagMs = sentAt ? Math.max(0, clock() - sentAt) : 0;
    metrics.record("queue_lag_seconds", lagMs / 1000);
    if (clock() < (this.#restingHubs.get(message.hub) ?? 0))
      return this.#later(message, "deferred", HUB_REST_MS, message.failures);
    for (let reads = 1; reads <= READS_PER_MESSAGE; reads++) {
      const invocation = { message, messageId, now: clock() };
      const trace: Trace = { outcomes: [] };
      let result: Result;
      try {
        const defersStatus = reads === 1 && lagMs > BACKLOG_MS && !isRoutine(message);
        result = await this.#reconcile(invocation, trace, { defersStatus, isLive: reads === READS_PER_MESSAGE });
      } catch (error) {
        return this.#fail(invocation, trace, error);
      }
      this.#record(invocation, trace);
      metrics.record("reconciles", 1, result.stale ? "stale" : "done");
      if (result.isCut) return this.#services.queue.send([messageFor(message, "status", `status:${invocation.now}`)]);
      if (result.requeueAfterMs !== undefined) return this.#later(message, "timer", result.requeueAfterMs);
      if (!result.stale) return;
    }
    return this.#later(message, "conflict", 0);
  }

  async #reconcile(
    { message, now }: Invocation,
    trace: Trace,
    { defersStatus, isLive }: { defersStatus: boolean; isLive: boolean },
  ): Promise<Result> {
    const { hubs, log, eks } = this.#services;
    const { namespace, name, kind } = message;
    const hub = await hubs.client(message.hub);
    if (!hub) {
      log.warn({ key: keyId(message) }, "dropped a message of a hub that is not registered");
      return { outcomes: [], stale: false };
    }
    const client = hub.apart(kind === "HelmRelease" ? "heal" : isRoutine(message) ? "routine" : "change");
    const visit = this.#targets.visit(message);
    const clients = {
      hub: client,
      view: isLive ? undefined : this.#store.view(client, message),
      wrote: this.#store.note?.bind(this.#store),
      target: visit.open,
      download: this.#download,
      artifact: (url: URL) => this.#fetchArtifact(hub, url),
      caches: this.#caches,
      hubName: message.hub,
      allowedProxies: this.#services.allowProxy,
      cloud: eks?.accessFrom(message.hub),
      defersStatus,
    };
    const result = await reconcile(this.#reconcilers[kind], clients, { namespace, name }, now, trace);
    visit.end?.();
    return result;
  }

  async #fail(invocation: Invocation, trace: Trace, error: unknown): Promise<void> {
    if (error instanceof AwaitingTarget) return;
    const { message, messageId } = invocation;
    const { hubs, log, metrics, clock } = this.#services;
    const isExpected = error instanceof ApiError || error instanceof UnreachableError;
    const about = { key: keyId(message), messageId, cause: causeOf(error) };
    this.#record(invocation, trace, about.cause);
    metrics.record("reconciles", 1, isExpected ? "failed" : "crashed");
    if (!isExpected) {
      log.error({ ...about, frames: framesOf(error) }, "a reconcile crashed");
      throw error;
    }
    const restMs =
      error instanceof ApiError ? Math.min(error.retryAfterMs, MOST_BACKOFF_MS) : Number(error.timedOut) * HUB_REST_MS;
    if (restMs > 0) this.#restingHubs.set(message.hub, clock() + restMs);
    if (hasStatus(error, 401)) hubs.doubt?.();
    const failures = (message.failures ?? 0) + 1;
    log.warn({ ...about, failures }, "the hub failed a reconcile; it will be tried again");
    return this.#later(message, "retry", Math.min(MOST_BACKOFF_MS, 500 * 2 ** failures), failures);
  }

  #record(invocation: Invocation, trace: Trace, failure?: string): void {
    const { journal, log, metrics } = this.#services;
    const { message, messageId } = invocation;
    const { outcomes } = trace;
    const record =
      journal && (failure || outcomes.length > 0) ? journalRecordOf(invocation, trace, failure) : undefined;
    if (record) journal?.add(record);
    for (const { action, is } of outcomes) {
      metrics.record("writes", 1, is);
      if (message.kind === "HelmRelease" && is === "done" && "event" in action && action.event)
        metrics.record("heals", 1, action.event.reason);
    }
    const writes = outcomes.map(({ action, is }) => `${action.do} ${describe(action.ref)}: ${is}`);
    const level = outcomes.some(({ is }) => is === "refused") ? "warn" : outcomes.length > 0 ? "info" : "debug";
    log[level]({ key: keyId(message), messageId, why: message.why, record: record?.id, writes }, "reconciled");
  }

  #later(message: Message, why: string, withinMs: number, failures?: number): Promise<void> {
    const { queue, clock, pollIntervalMs = withinMs } = this.#services;
    // Any other stands in for a message that was not answered, and so for whatever that one named.
    const [reason, addons] = why === "timer" ? [why, []] : [whyAgain(message, why), undefined];
    const timer = timerFor(message, reason, clock(), Math.min(withinMs, pollIntervalMs));
    return queue.send([{ ...timer, failures, addons }]);
  }
}
