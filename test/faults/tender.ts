// One run's Tender: two workers behind their weather, a queue that misbehaves, and a clock that can skip.

import { pino } from "pino";
import { singleHub } from "../../lib/engine/hubs.ts";
import { keyId, messageFor } from "../../lib/engine/queue.ts";
import { startOfSweep, sweep } from "../../lib/engine/sweep/sweep.ts";
import { WatchedTargets } from "../../lib/engine/targets/watched-targets.ts";
import { Worker } from "../../lib/engine/worker.ts";
import { KubeClient } from "../../lib/kube/client.ts";
import { TargetClients } from "../../lib/kube/target-clients.ts";
import { laggingStore } from "./lagging-store.ts";
import type { Rig } from "./rig.ts";
import { type Conditions, weatherFor } from "./weather.ts";

const DEADLINE_MS = 2000;
/** A watch that has gone silent is given up after a quarter more. */
const TARGET_WATCH_SECONDS = 3;
const ON_MESSAGE = { dropped: 0.15, repeated: 0.15, delayed: 0.15 };

export function tenderIn(rig: Rig, namespace: string, conditions: Conditions, build = { Worker, KubeClient }) {
  const { hub, proxy } = rig;
  const output = { messages: [], logs: [], records: [] };
  /** Reconciles that failed though nothing was wrong with their hub. */
  const needlessFailures: string[] = [];
  let [pending, skippedMs] = [[], 0];
  const clock = () => Date.now() + skippedMs;
  const isDue = ({ due = 0 }) => due <= clock();

  function enqueue(message) {
    const fate = conditions.mode === "storm" ? conditions.dice.draw("message", ON_MESSAGE) : undefined;
    if (fate) conditions.count(fate);
    output.messages.push(message);
    if (fate !== "dropped") pending.push(fate === "delayed" ? { ...message, due: clock() + 20_000 } : message);
    if (fate === "repeated") pending.unshift(message);
  }
  rig.queues.set(namespace, enqueue);

  // One worker has the Store and the Targets of `tender run`, and the other reads as a function does.
  const cache = laggingStore(rig.feeds, namespace, conditions);
  const withStore = conditions.dice.pick("store", ["one", "one", "two"]);
  const targets = new WatchedTargets({
    clients: new TargetClients(),
    queue: { send: async (messages) => void messages.map(enqueue) },
    clock: Date.now,
    watchSeconds: TARGET_WATCH_SECONDS,
  });
  const workers = ["one", "two"].map((name) => {
    const { route, state, begin } = weatherFor(conditions, namespace);
    proxy.routes.set(`${namespace}-${name}`, route);
    const connection = hub.connection("faults-tender", proxy.at(`${namespace}-${name}`));
    function add(record) {
      output.records.push(record);
      if (record.failure === "HTTP 503" && !state.wasHit) needlessFailures.push(keyId(record.message));
    }
    const worker = new build.Worker({
      ...rig.basics,
      hubs: singleHub("hub", new build.KubeClient(connection, { deadlineMs: DEADLINE_MS })),
      // A process that has crashed sets no timer.
      queue: { send: async (messages) => state.hasCrashed || messages.map(enqueue) },
      log: pino({}, { write: (line) => output.logs.push(line) }),
      // Another build has its own error classes, and would not know those of this checkout's targets.
      ...(name === withStore && build.Worker === Worker && { store: cache.store, targets }),
      journal: { add },
      maxForced: 1000,
      clock,
    });
    return async (message) => {
      begin();
      cache.drift();
      await worker.handle(message);
      // The queue delivers again what a crashed worker never acknowledged.
      if (state.hasCrashed) pending.push(message);
    };
  });

  return {
    output,
    needlessFailures,
    close() {
      rig.queues.delete(namespace);
      cache.close();
      targets.close();
    },
    skip: (ms: number) => (skippedMs += ms),
    emptyQueues: () => (pending = []),
    hasDue: () => pending.some(isDue),

    /** A message is only a key. So the caller chooses the key, and a run does not hang on the watcher's timing. */
    deliver(named: { kind: string; name: string }, workerCount: number) {
      const key = { hub: "hub", namespace, ...named };
      const index = pending.findLastIndex((each) => keyId(each) === keyId(key));
      const message = index < 0 ? messageFor(key, "repeat", "") : pending.splice(index, 1)[0];
      return Promise.all(workers.slice(0, workerCount).map((handle) => handle(message)));
    },

    /** Each key once. Resolves with whether there was any. */
    async deliverDue() {
      const due = pending.filter(isDue);
      pending = pending.filter((each) => !due.includes(each));
      for (const message of new Map(due.map((each) => [keyId(each), each])).values()) await workers[0](message);
      return due.length > 0;
    },

    async sweep() {
      const queue = { send: async (messages) => messages.filter((each) => each.namespace === namespace).map(enqueue) };
      const services = { ...rig.basics, queue, hubs: singleHub("hub", hub.client), clock };
      await sweep(services, await startOfSweep(services));
    },
  };
}
