// The list-then-watch loop under informers and the watcher.
import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import { kinds, pluralOf } from "../api/kinds.ts";
import { groupOf, type Kind, type KubeObject } from "../api/object.ts";
import type { KubeClient, Page } from "./client.ts";
import { ApiError, hasStatus, type ListOptions } from "./reader.ts";

export interface WatchHandler<T> {
  seen(object: T): void;
  gone(uid: string): void;
  /** A whole list has been read. It has no version where the kind is not served. */
  synced?(resourceVersion?: string): void;
  /** The server has been heard. After an event, or the regular end of a watch, all up to the version has been told. */
  heard?(resourceVersion?: string): void;
  /** It will be tried again. */
  failed?(error: Error): void;
}

export interface ListWatchOptions
  extends Pick<ListOptions, "namespace" | "labelSelector" | "fieldSelector" | "metadataOnly" | "cached"> {
  signal: AbortSignal;
  /** The server is asked to end each watch after this long. One that lasts a quarter longer has gone silent. */
  watchSeconds?: number;
}

export const DEFAULT_WATCH_SECONDS = 60;
const REST_MS = 2000;
/** A CRD's kind is served a moment after it says so. */
const DISCOVERY_LAG_MS = 500;
const LEAST_WATCH_MS = 250;

/** Lists, then watches from the list's version, until `signal` aborts. It outlives every failure. */
export async function listWatch<T extends KubeObject>(
  client: KubeClient,
  kind: Kind,
  handler: WatchHandler<T>,
  { signal, watchSeconds = DEFAULT_WATCH_SECONDS, ...scope }: ListWatchOptions,
): Promise<void> {
  let known = new Set<string>();
  let resourceVersion: string | undefined;
  let crdVersion: string | undefined;

  async function list(): Promise<string | undefined> {
    const present = new Set<string>();
    let listed: string | undefined;
    for await (const page of client.pages<T>(kind, scope)) {
      for (const object of page.items) {
        present.add(object.metadata.uid);
        known.add(object.metadata.uid);
        handler.seen(object);
      }
      listed = page.metadata.resourceVersion;
      handler.heard?.();
    }
    for (const uid of known) if (!present.has(uid)) handler.gone(uid);
    known = present;
    handler.synced?.(listed);
    handler.heard?.();
    return listed;
  }

  function take(type: string, object: T): void {
    if (type === "DELETED") {
      known.delete(object.metadata.uid);
      handler.gone(object.metadata.uid);
    } else if (type !== "BOOKMARK") {
      known.add(object.metadata.uid);
      handler.seen(object);
    }
    resourceVersion = object.metadata.resourceVersion;
  }

  /** One watch, which fails if it goes silent. */
  async function* eventsOf(
    watched: Kind,
    options: ListOptions & { resourceVersion: string },
  ): AsyncGenerator<{ type: string; object: T }> {
    // Not AbortSignal.any, which on Node 20 can lose a timeout to the garbage collector.
    const stop = new AbortController();
    const abort = (): void => stop.abort(new DOMException("the watch went silent", "TimeoutError"));
    const silence = setTimeout(abort, watchSeconds * 1250);
    signal.addEventListener("abort", abort);
    try {
      for await (const event of client.watch<T>(watched, { ...options, timeoutSeconds: watchSeconds }, stop.signal)) {
        if (event.type === "ERROR") throw new ApiError(event.object.code, event.object.message);
        yield event;
      }
    } finally {
      clearTimeout(silence);
      signal.removeEventListener("abort", abort);
    }
  }

  async function watch(from: string): Promise<void> {
    try {
      for await (const { type, object } of eventsOf(kind, { ...scope, resourceVersion: from })) {
        take(type, object);
        handler.heard?.(resourceVersion);
      }
      handler.heard?.(resourceVersion);
    } catch (error) {
      // A broken connection resumes where it was. A server that refuses (410 Gone, 504) may have lost that place.
      if (error instanceof ApiError && error.status !== 429) resourceVersion = undefined;
      throw error;
    }
  }

  /** Resolves with whether the kind's CRD exists: at once if it has changed, and otherwise after one watch. */
  async function watchCrd(): Promise<boolean> {
    const crd = { fieldSelector: `metadata.name=${pluralOf(kind.kind)}.${groupOf(kind)}`, metadataOnly: true };
    const { items, metadata } = (await client.pages(kinds.crd, crd).next()).value as Page<KubeObject>;
    const before = crdVersion;
    crdVersion = items[0]?.metadata.resourceVersion;
    if (crdVersion !== before) return true;
    for await (const { type } of eventsOf(kinds.crd, { ...crd, resourceVersion: metadata.resourceVersion }))
      if (type !== "BOOKMARK") return true;
    handler.heard?.();
    return !!crdVersion;
  }

  /** Resolves when the kind may have come to be served. Where its CRD may not be watched, that is after a while. */
  async function untilCrdChanges(): Promise<void> {
    try {
      for (let exists = false; !exists; await sleep(DISCOVERY_LAG_MS, undefined, { signal })) exists = await watchCrd();
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      await sleep(watchSeconds * 500, undefined, { signal });
    }
  }

  async function round(): Promise<void> {
    resourceVersion ??= await list();
    signal.throwIfAborted();
    await Promise.all([resourceVersion ? watch(resourceVersion) : untilCrdChanges(), sleep(LEAST_WATCH_MS)]);
  }

  while (!signal.aborted) {
    await pRetry(round, {
      retries: 8,
      minTimeout: 200,
      maxTimeout: 10_000,
      randomize: true,
      signal,
      onFailedAttempt: ({ error }) => (signal.aborted ? undefined : handler.failed?.(error)),
    }).catch(() => sleep(REST_MS, undefined, { signal }).catch(() => {}));
  }
}
