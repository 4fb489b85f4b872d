// Puts the engine together for `tender run`.

import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { singleHub } from "../../engine/hubs.ts";
import type { Queue } from "../../engine/queue.ts";
import type { Services } from "../../engine/services.ts";
import { WatchedStore } from "../../engine/store/watched-store.ts";
import { startOfSweep, sweep } from "../../engine/sweep/sweep.ts";
import { WatchedTargets } from "../../engine/targets/watched-targets.ts";
import type { WatchHealth } from "../../engine/watcher/watch-health.ts";
import { watchHub } from "../../engine/watcher/watcher.ts";
import { Worker } from "../../engine/worker.ts";
import type { KubeClient } from "../../kube/client.ts";
import { notePresence } from "../../kube/presence.ts";
import { hasStatus } from "../../kube/reader.ts";
import { TargetClients } from "../../kube/target-clients.ts";
import { MemoryQueue } from "./memory-queue.ts";

const PRESENCE_MS = 60_000;
const NAMESPACE_RETRY_MS = 3000;
const FAREWELL_MS = 2000;
const JOURNAL_FLUSH_MS = 1000;
const SWEEP_GAP_MS = 60;

export interface InProcessOptions extends Omit<Services, "hubs" | "queue"> {
  hub: string;
  client: KubeClient;
  watchHealth: WatchHealth;
  sweepIntervalMs: number;
}

/** Watcher, queues, reconcilers and sweep in one process, until `signal` aborts. */
export async function runInProcess(options: InProcessOptions, signal: AbortSignal): Promise<void> {
  const { hub, client, sweepIntervalMs, clock, journal } = options;
  const store = new WatchedStore();
  // Until the caches are filled, every key would be read live.
  const started = Promise.race([store.started, signal.aborted || once(signal, "abort")]);
  // The worker has logged a crash, and the next sweep tries again.
  const queue: MemoryQueue = new MemoryQueue(
    (...delivered) => started.then(() => worker.handle(...delivered)).catch(() => {}),
    clock,
  );
  const clients = new TargetClients(options.eks?.connection, options.proxyFor);
  const targets = new WatchedTargets({ clients, queue, clock, watchSeconds: options.watchHealth.watchSeconds });
  const services: Services = { ...options, hubs: singleHub(hub, client), queue, store, targets };
  const worker = new Worker(services);

  let keysPerSweep = 1;
  /** Spread out, so that a change never waits behind a whole fleet at rest. */
  async function sweepSlowly(): Promise<void> {
    const [start, gapMs] = [clock(), Math.min(SWEEP_GAP_MS, sweepIntervalMs / keysPerSweep)];
    keysPerSweep = 1;
    const paced: Queue = {
      send: (messages) => queue.send(messages.map((each) => ({ ...each, due: start + gapMs * keysPerSweep++ }))),
    };
    await sweep({ ...services, queue: paced }, await startOfSweep(services), () => !signal.aborted);
  }

  /** Its namespace comes with `tender install`, which may be yet to run. */
  async function sayPresent(): Promise<void> {
    while (!signal.aborted && hasStatus(await notePresence(client, clock(), (2.5 * PRESENCE_MS) / 1000), 404))
      await sleep(NAMESPACE_RETRY_MS, undefined, { signal }).catch(() => {});
  }

  async function every(intervalMs: number, task: () => unknown): Promise<void> {
    while (!signal.aborted) {
      await task();
      await sleep(intervalMs, undefined, { signal }).catch(() => {});
    }
  }
  await Promise.all([
    watchHub({ ...options, queue, signal, store }),
    started.then(() => every(sweepIntervalMs, sweepSlowly)),
    every(PRESENCE_MS, sayPresent),
    every(JOURNAL_FLUSH_MS, () => journal?.flush()),
  ]);
  await Promise.all([
    queue.close(),
    Promise.race([notePresence(client, clock(), 0), sleep(FAREWELL_MS, undefined, { ref: false })]),
  ]);
  targets.close();
  await journal?.flush();
}
