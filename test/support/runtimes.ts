// The two ways to run Tender against a sandbox, each with the chart's service accounts.

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect } from "vitest";
import { parseNetworks } from "../../lib/engine/downloader.ts";
import { singleHub } from "../../lib/engine/hubs.ts";
import { startOfSweep, sweep } from "../../lib/engine/sweep/sweep.ts";
import { WatchHealth } from "../../lib/engine/watcher/watch-health.ts";
import { watchHub } from "../../lib/engine/watcher/watcher.ts";
import { Worker } from "../../lib/engine/worker.ts";
import { KubeClient } from "../../lib/kube/client.ts";
import { MemoryQueue } from "../../lib/platform/process/memory-queue.ts";
import { FolderStore } from "../../lib/telemetry/journal/folder-store.ts";
import { Journal } from "../../lib/telemetry/journal/journal.ts";
import { createLogger } from "../../lib/telemetry/log.ts";
import { PrometheusMetrics } from "../../lib/telemetry/prometheus.ts";
import { eventually, stdoutOf } from "../sandbox/processes.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { startAws } from "./aws/index.ts";
import { STAGE } from "./aws/template.ts";
import { installChart } from "./chart.ts";
import { startWebhook } from "./webhook.ts";

export interface Settings {
  /** Without it, only events and timers drive Tender. */
  sweep?: boolean;
  /** False leaves the sweep, and the timers that follow from it, to find everything. */
  watcher?: boolean;
  /** Every message is delivered twice, each copy at a random later time. */
  scramble?: boolean;
}

export interface Running {
  /** Starts Tender, and resolves with the function that stops it. */
  start(settings: Settings): Promise<() => Promise<void>>;
  /** With it, the commands find this Tender's journal. */
  env: NodeJS.ProcessEnv;
  /** All that has left the hub, the journal aside. */
  output(): { messages: unknown[]; logs: string; notifications: unknown[] };
}

export type Runtime = (sandbox: Sandbox) => Promise<Running>;

/** What a user adds for the kind that a `waitFor` of the suite names. */
const rbac = { extraRules: [{ apiGroups: ["kamaji.test"], resources: ["datastores"], verbs: ["get"] }] };

const SWEEP_MS = 4000;
const MOST_COPIES = 16;

/** The copies overtake other messages, and can meet in two workers at once. */
function scrambler() {
  const delays = fc.sample(fc.noBias(fc.integer({ min: 0, max: 1200 })), 5000);
  const pending = new Set<Promise<unknown>>();
  const errors = [];
  let count = 0;
  return {
    async twice(deliver: () => Promise<unknown>) {
      // Each copy sets a timer that is doubled in turn, so on a busy machine they would multiply without end.
      while (pending.size >= MOST_COPIES) await Promise.race(pending);
      for (const delay of [delays[count++ % delays.length], delays[count++ % delays.length]]) {
        const delivery = sleep(delay)
          .then(deliver)
          .catch((error) => errors.push(error))
          .finally(() => pending.delete(delivery));
        pending.add(delivery);
      }
    },
    async finish() {
      await Promise.all(pending);
      expect(errors).toEqual([]);
    },
  };
}

async function startCommand(sandbox: Sandbox, args: string[], env: NodeJS.ProcessEnv, user: string) {
  const daemon = sandbox.startTender(args, env, user);
  await eventually(() => daemon.check() ?? expect(daemon.log()).toContain('"watching"'));
  return async () => {
    expect(await daemon.stop("SIGTERM")).toBe(0);
    expect(
      daemon
        .log()
        .split("\n")
        .filter((line) => line && !/^\{"level":"(debug|info|warn)"/.test(line)),
    ).toEqual([]);
  };
}

async function sweepEvery(sweep: () => Promise<unknown>, settings: Settings, stop: AbortSignal) {
  while (settings.sweep && !stop.aborted) await Promise.all([sweep(), sleep(SWEEP_MS)]);
}

/** The parts of `tender run`, put together in ways that the command does not offer. */
function startParts({ hub }: Sandbox, settings: Settings, folder: string, messages: unknown[]) {
  const stop = new AbortController();
  const chaos = scrambler();
  const client = new KubeClient(hub.connection("chart:tender"));
  const queue = new MemoryQueue(async (message) => {
    messages.push(message);
    return settings.scramble ? chaos.twice(() => worker.handle(message)) : worker.handle(message);
  }, Date.now);
  const basics = { queue, clock: Date.now, log: createLogger("error"), metrics: new PrometheusMetrics() };
  const journal = new Journal(new FolderStore(folder), basics);
  const services = {
    ...basics,
    hubs: singleHub("hub", client),
    journal,
    pollIntervalMs: 4000,
    allowFetch: parseNetworks("127.0.0.1"),
  };
  const worker = new Worker(services);
  const watchHealth = new WatchHealth(60, Date.now);
  const running = [
    settings.watcher === false || watchHub({ ...basics, hub: "hub", client, watchHealth, signal: stop.signal }),
    sweepEvery(async () => sweep(services, await startOfSweep(services)), settings, stop.signal),
  ];
  return async () => {
    stop.abort();
    await Promise.all([...running, queue.close()]);
    await chaos.finish();
    await journal.flush();
  };
}

const logsOf = ({ testEnv }: Sandbox) =>
  testEnv.daemons
    .map((daemon) => daemon.log())
    .filter((log) => /^\{"(level":"\w+","time"|_aws")/.test(log))
    .join("");

export const inOneProcess: Runtime = async (sandbox) => {
  await installChart(sandbox, { rbac });
  const webhook = await startWebhook(sandbox.testEnv.signal);
  const env = { TENDER_JOURNAL: join(sandbox.testEnv.folder, "journal"), TENDER_WEBHOOK_URL: webhook.url };
  const messages = [];
  const flags = ({ sweep }: Settings) => [
    "--allow-fetch",
    "127.0.0.1",
    ...["--hub", "hub", "--poll-interval", "4s", "--log-level", sweep ? "debug" : "info"],
    "--sweep-interval",
    sweep ? `${SWEEP_MS}ms` : "24h",
  ];
  return {
    env,
    output: () => ({ messages, logs: logsOf(sandbox), notifications: webhook.bodies }),
    start: async (settings) =>
      settings.scramble || settings.watcher === false
        ? startParts(sandbox, settings, env.TENDER_JOURNAL, messages)
        : startCommand(sandbox, ["run", ...flags(settings)], env, "chart:tender"),
  };
};

export const throughSqs: Runtime = async (sandbox) => {
  const aws = await startAws(sandbox.testEnv, { params: { logLevel: "debug" } });
  await installChart(sandbox, { rbac, mode: "watch", hub: "hub", watch: { queuePrefix: aws.env.TENDER_QUEUE_PREFIX } });
  await eventually(async () => stdoutOf(await sandbox.tender(["hub", "add", "hub"], undefined, aws.env)));
  const webhook = await startWebhook(sandbox.testEnv.signal);
  aws.parameters.set(`/tender/${STAGE}/webhook`, { Value: webhook.url });
  const functions = await aws.startFunctions();

  async function start(settings: Settings) {
    const stop = new AbortController();
    const chaos = scrambler();
    const failures = [];
    const noting = (invoke) => async (event) => {
      const response = await invoke(event).catch((error) => ({ batchItemFailures: [error] }));
      failures.push(...response.batchItemFailures);
      return response;
    };
    const scrambling = (invoke) => async (event) => {
      for (const record of event.Records) await chaos.twice(() => noting(invoke)({ Records: [record] }));
      return { batchItemFailures: [] };
    };
    async function sweepOnce() {
      await functions.sweep.invoke({});
      // On two cores, a sweep every few seconds would only grow the queues.
      for (const [url, most] of [
        [aws.urls.sweep, 0],
        [aws.urls.TargetCluster, 20],
      ])
        await eventually(
          async () => stop.signal.aborted || expect(await aws.backlog(url)).toBeLessThanOrEqual(most),
          120_000,
        );
    }
    const running = [
      functions.map(stop.signal, { around: settings.scramble ? scrambling : noting, pollers: 6 }),
      sweepEvery(sweepOnce, settings, stop.signal),
    ];
    const stopWatcher =
      settings.watcher === false
        ? () => {}
        : await startCommand(sandbox, ["watch", "--hub", "hub"], aws.watcherEnv, "chart:tender-watcher");
    return async () => {
      stop.abort();
      await Promise.all([stopWatcher(), ...running]);
      await chaos.finish();
      expect([failures, aws.refused()]).toEqual([[], []]);
    };
  }
  const messages = () => aws.calls.filter(({ action }) => action === "sqs:SendMessage").map(({ input }) => input);
  return {
    start,
    env: aws.env,
    output: () => ({ messages: messages(), logs: logsOf(sandbox), notifications: webhook.bodies }),
  };
};
