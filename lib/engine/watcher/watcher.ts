// The watcher.
import { setMaxListeners } from "node:events";
import { kinds } from "../../api/kinds.ts";
import type { KubeClient } from "../../kube/client.ts";
import { listWatch } from "../../kube/list-watch.ts";
import type { Logger } from "../../telemetry/log.ts";
import type { Metrics } from "../../telemetry/metrics.ts";
import { message, messageFor, type Queue } from "../queue.ts";
import { type HubKey, WATCHES } from "./event-handlers.ts";
import { Outbox } from "./outbox.ts";
import { Router } from "./router.ts";
import type { WatchHealth } from "./watch-health.ts";

/** A Blueprint reads all its clusters to sum them up, so the more there are, the longer their reports are collected. */
const SUM_DELAY_MS_PER_CLUSTER = 2;

export interface WatcherOptions {
  hub: string;
  client: KubeClient;
  queue: Queue;
  log: Logger;
  signal: AbortSignal;
  metrics: Metrics;
  watchHealth: WatchHealth;
}

/** Forwards a hub's changes as keys, until `signal` aborts. It reads no Secret and writes nothing. */
export async function watchHub({
  hub,
  client,
  queue,
  log,
  metrics,
  watchHealth,
  signal,
}: WatcherOptions): Promise<void> {
  setMaxListeners(0, signal);
  const router = new Router();
  const outbox = new Outbox(queue, { log, metrics }, signal);
  const clusters = new Set<string>();
  function wake(keys: readonly HubKey[], why: string, change: string): void {
    for (const each of keys.map((key) => messageFor({ hub, ...key }, why, change))) {
      // A key can come from a label that anyone wrote.
      if (!message.safeParse(each).success) continue;
      const isSum = each.kind === "Blueprint" && why.startsWith(kinds.targetCluster.kind);
      if (isSum) outbox.addAfter(clusters.size * SUM_DELAY_MS_PER_CLUSTER, each);
      else outbox.add(each);
    }
  }
  await Promise.all(
    WATCHES.map(({ kind, labelSelector, handler }) => {
      watchHealth.began(kind.kind);
      return listWatch(
        client,
        kind,
        {
          seen(object) {
            const { uid, resourceVersion } = object.metadata;
            if (kind === kinds.targetCluster) clusters.add(uid);
            wake(router.seen(uid, handler(object as never)), `${kind.kind} changed`, `${uid}@${resourceVersion}`);
          },
          gone(uid) {
            clusters.delete(uid);
            wake(router.gone(uid), `${kind.kind} deleted`, `${uid}@gone`);
          },
          heard: () => watchHealth.heard(kind.kind),
          synced() {
            if (watchHealth.listed(kind.kind)) log.info({ hub }, "watching");
          },
          failed(error) {
            metrics.record("watch_failures", 1);
            log.warn({ hub, kind: kind.kind, cause: error.message }, "a watch broke; resuming");
          },
        },
        { signal, labelSelector, watchSeconds: watchHealth.watchSeconds },
      );
    }),
  );
}
