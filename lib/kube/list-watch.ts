// The list-then-watch loop under informers and the watcher.
import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import type { Kind, KubeObject } from "../api/object.ts";
import type { KubeClient } from "./client.ts";
import { ApiError, type ListOptions } from "./reader.ts";

export interface WatchHandler<T> {
  seen(object: T): void;
  gone(uid: string): void;
  /** A whole list has been read. */
  synced?(): void;
  /** The server has been heard: a page, an event, or the regular end of a watch. */
  heard?(): void;
  /** It will be tried again. */
  failed?(error: Error): void;
}

export interface ListWatchOptions extends Pick<ListOptions, "namespace" | "labelSelector" | "metadataOnly"> {
  signal: AbortSignal;
  /** The server is asked to end each watch after this long. One that lasts a quarter longer has gone silent. */
  watchSeconds?: number;
}

export const DEFAULT_WATCH_SECONDS = 60;
const UNSERVED_POLL_MS = 2000;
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
    handler.synced?.();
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

  async function watch(from: string): Promise<void> {
    // Not AbortSignal.any, which on Node 20 can lose a timeout to the garbage collector.
    const stop = new AbortController();
    const abort = (): void => stop.abort(new DOMException("the watch went silent", "TimeoutError"));
    const silence = setTimeout(abort, watchSeconds * 1250);
    signal.addEventListener("abort", abort);
    try {
      const options = { ...scope, resourceVersion: from, timeoutSeconds: watchSeconds };
      for await (const event of client.watch<T>(kind, options, stop.signal)) {
        if (event.type === "ERROR") throw new ApiError(event.object.code, event.object.message);
        take(event.type, event.object);
        handler.heard?.();
      }
      handler.heard?.();
    } catch (error) {
      // A broken connection resumes where it was. A server that refuses (410 Gone, 504) may have lost that place.
      if (error instanceof ApiError && error.status !== 429) resourceVersion = undefined;
      throw error;
    } finally {
      clearTimeout(silence);
      signal.removeEventListener("abort", abort);
    }
  }

  async function round(): Promise<void> {
    resourceVersion ??= await list();
    signal.throwIfAborted();
    if (!resourceVersion) return sleep(UNSERVED_POLL_MS, undefined, { signal });
    await Promise.all([watch(resourceVersion), sleep(LEAST_WATCH_MS)]);
  }

  while (!signal.aborted) {
    await pRetry(round, {
      retries: 8,
      minTimeout: 200,
      maxTimeout: 10_000,
      randomize: true,
      signal,
      onFailedAttempt: ({ error }) => (signal.aborted ? undefined : handler.failed?.(error)),
    }).catch(() => sleep(UNSERVED_POLL_MS, undefined, { signal }).catch(() => {}));
  }
}
