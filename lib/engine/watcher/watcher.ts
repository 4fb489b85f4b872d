// The watcher.

import { setMaxListeners } from "node:events";
import { kinds } from "../../api/kinds.ts";
import { LABELS } from "../../api/names.ts";
import type { Kind, KubeObject } from "../../api/object.ts";
import type { TargetCluster } from "../../api/target-cluster.ts";
import type { KubeClient } from "../../kube/client.ts";
import { listWatch, type WatchHandler } from "../../kube/list-watch.ts";
import { hasStatus } from "../../kube/reader.ts";
import type { Logger } from "../../telemetry/log.ts";
import type { Metrics } from "../../telemetry/metrics.ts";
import { message, messageFor, type Queue } from "../queue.ts";
import { type HubKey, STORE_WATCHES, WATCHES, type Watch } from "./event-handlers.ts";
import { Outbox } from "./outbox.ts";
import { Router } from "./router.ts";
import type { WatchHealth } from "./watch-health.ts";

/** A Blueprint reads all its clusters to sum them up, so the more there are, the longer their reports are collected. */
const sumDelayMs = (clusters: number): number => Math.max(clusters * 2, Math.min(1000, clusters * 25));

/** A cluster's first report is not held back, since the cluster waits for its revisions. */
const JOINED = "TargetCluster joined";

export interface WatcherOptions {
  hub: string;
  client: KubeClient;
  queue: Queue;
  log: Logger;
  signal: AbortSignal;
  metrics: Metrics;
  watchHealth: WatchHealth;
  /** Default: those of a hub. */
  watches?: Watch[];
  /** Each cache hears of a change before the keys are queued. */
  store?: { cacheOf(kind: Kind): WatchHandler<KubeObject> | undefined };
}

/** Forwards a hub's changes as keys, until `signal` aborts. It writes nothing, and without a store it asks for no Secret. */
export async function watchHub({
  hub,
  client,
  queue,
  log,
  metrics,
  watchHealth,
  signal,
  store,
  watches = WATCHES,
}: WatcherOptions): Promise<void> {
  setMaxListeners(0, signal);
  const router = new Router();
  const outbox = new Outbox(queue, { log, metrics }, signal);
  /** Those that have reported. */
  const clusters = new Set<string>();
  function wake(keys: readonly HubKey[], why: string, change: string, addons?: string[]): void {
    for (const key of keys) {
      const each = { ...messageFor({ hub, ...key }, why, change), ...(key.kind === "TargetCluster" && { addons }) };
      // A key can come from a label that anyone wrote.
      if (!message.safeParse(each).success) continue;
      const isSum = each.kind === "Blueprint" && why.startsWith(kinds.targetCluster.kind) && why !== JOINED;
      if (isSum) outbox.addAfter(sumDelayMs(clusters.size), each);
      else outbox.add(each);
    }
  }
  function follow({ kind, scope, handler }: Watch, isOptional: boolean): Promise<void> {
    const [cache, health] = [store?.cacheOf(kind), isOptional ? undefined : watchHealth];
    const stop = new AbortController();
    signal.addEventListener("abort", () => stop.abort());
    health?.began(kind.kind);
    return listWatch(
      client,
      kind,
      {
        seen(object) {
          const { uid, resourceVersion } = object.metadata;
          cache?.seen(object);
          const hasJoined =
            kind === kinds.targetCluster && !!(object as TargetCluster).status?.phase && !clusters.has(uid);
          if (hasJoined) clusters.add(uid);
          const keys = router.seen(uid, handler(object as never));
          wake(keys, hasJoined ? JOINED : `${kind.kind} changed`, `${uid}@${resourceVersion}`, addonsOf(kind, object));
        },
        gone(uid) {
          cache?.gone(uid);
          clusters.delete(uid);
          wake(router.gone(uid), `${kind.kind} deleted`, `${uid}@gone`);
        },
        heard(resourceVersion) {
          cache?.heard?.(resourceVersion);
          health?.heard(kind.kind);
        },
        synced(resourceVersion) {
          cache?.synced?.(resourceVersion);
          if (health?.listed(kind.kind)) log.info({ hub }, "watching");
        },
        failed(error) {
          cache?.failed?.(error);
          if (isOptional && hasStatus(error, 403)) stop.abort();
          metrics.record("watch_failures", 1);
          const what = stop.signal.aborted ? "a watch is forbidden; reading these instead" : "a watch broke; resuming";
          log.warn({ hub, kind: kind.kind, cause: error.message }, what);
        },
      },
      { ...scope, signal: stop.signal, watchSeconds: watchHealth.watchSeconds },
    );
  }
  if (signal.aborted) return;
  await Promise.all([
    ...watches.map((watch) => follow(watch, false)),
    ...(store ? STORE_WATCHES : []).map((watch) => follow(watch, true)),
  ]);
}

/** The addons whose own objects this is among. Undefined where its labels do not say. */
function addonsOf(kind: Kind, { metadata }: KubeObject): string[] | undefined {
  if (kind !== kinds.helmRelease && kind !== kinds.addon) return [];
  const addon = metadata.labels?.[LABELS.addon];
  return addon ? [addon] : undefined;
}
