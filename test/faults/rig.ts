// What runs share: an API server, the proxy before it, a watcher behind that, and another cluster.

import { setMaxListeners } from "node:events";
import { install } from "../../lib/cli/commands/install.ts";
import { WatchHealth } from "../../lib/engine/watcher/watch-health.ts";
import { watchHub } from "../../lib/engine/watcher/watcher.ts";
import { KubeClient } from "../../lib/kube/client.ts";
import { createLogger } from "../../lib/telemetry/log.ts";
import { PrometheusMetrics } from "../../lib/telemetry/prometheus.ts";
import { startControlPlane } from "../sandbox/control-plane.ts";
import { installFluxCrds } from "../sandbox/flux/index.ts";
import { startSandbox } from "../sandbox/sandbox.ts";
import { storeFeeds } from "./lagging-store.ts";
import { startFaultProxy } from "./proxy.ts";

export type Rig = Awaited<ReturnType<typeof startRig>>;

export async function startRig() {
  const sandbox = await startSandbox({ flux: false });
  const { hub, testEnv } = sandbox;
  setMaxListeners(0, testEnv.signal);
  const [other] = await Promise.all([
    startControlPlane(testEnv, "other", sandbox.etcd, { controllers: false }),
    install(hub.client),
    installFluxCrds(testEnv, hub),
  ]);
  const proxy = await startFaultProxy(hub, testEnv.signal);
  /** Each run's queue, by its namespace. */
  const queues = new Map<string, (message) => void>();
  const queue = { send: async (messages) => messages.map((message) => queues.get(message.namespace)?.(message)) };
  const basics = { queue, log: createLogger("silent"), metrics: new PrometheusMetrics() };
  const client = new KubeClient(hub.connection("faults-tender", proxy.at("watcher")));
  const [feeds, watchHealth] = [storeFeeds(), new WatchHealth(60, Date.now)];
  void watchHub({ ...basics, hub: "hub", client, watchHealth, signal: testEnv.signal, store: feeds });
  const user = new KubeClient(hub.connection("faults-user"), { fieldManager: "user" });
  return { hub, other, proxy, queues, feeds, basics, user, runs: 0, stop: sandbox.stop };
}
