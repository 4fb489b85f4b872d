// A large fleet, whose clusters each have their own credentials and workloads. No Flux runs.
import { EventEmitter, once } from "node:events";
import pLimit from "p-limit";
import { kinds } from "../../lib/api/kinds.ts";
import { install } from "../../lib/cli/commands/install.ts";
import { FLUX_LABELS } from "../../lib/flux/types.ts";
import { listWatch } from "../../lib/kube/list-watch.ts";
import { installFluxCrds } from "../sandbox/flux/index.ts";
import { eventually } from "../sandbox/processes.ts";
import { startSandbox } from "../sandbox/sandbox.ts";
import { startAws } from "../support/aws/index.ts";
import { markFetched, reportAction, runWorkload } from "../support/fake-flux.ts";
import { fixtureIn } from "../support/fixture.ts";
import { range } from "./figures.ts";
import { startTargets } from "./targets.ts";

export const ADDONS = 10;
export const LONG_MS = 1_800_000;

export type Fleet = Awaited<ReturnType<typeof startFleet>>;

export async function startBareHub() {
  const sandbox = await startSandbox({ flux: false });
  await Promise.all([install(sandbox.hub.client), installFluxCrds(sandbox.testEnv, sandbox.hub)]);
  return sandbox;
}

/** Follows a kind as cheaply as can be, for baseline and Tender alike. */
export async function observe({ hub, testEnv }, kind, options = {}) {
  const [names, changes] = [new Set<string>(), new EventEmitter().setMaxListeners(0)];
  const seen = (object) => names.add(object.metadata.name) && changes.emit("seen", object);
  const stop = new AbortController();
  testEnv.signal.addEventListener("abort", () => stop.abort());
  await new Promise((synced) =>
    listWatch(hub.client, kind, { seen, gone() {}, synced }, { ...options, signal: stop.signal }),
  );
  return {
    stop: () => stop.abort(),
    untilCount: async (count: number) => {
      while (names.size < count) await once(changes, "seen");
    },
    until: (holds: (object) => unknown) =>
      new Promise((resolve) =>
        changes.on("seen", function check(object) {
          if (holds(object)) resolve(changes.off("seen", check));
        }),
      ),
  };
}

/** The Deployment that a release stands for, in its cluster's namespace. */
export function workloadOf({ metadata: { namespace, name, labels } }) {
  return {
    namespace: labels["tender.dev/cluster"],
    name: labels["tender.dev/addon"],
    labels: { [FLUX_LABELS.name]: name, [FLUX_LABELS.namespace]: namespace },
  };
}

/** The audit log records every request of a small fleet's Tender. Of a large one's it records only the reads, for speed. */
export async function startFleet(clusters: number, runtime: "run" | "sqs") {
  const sandbox = await startBareHub();
  const { hub, testEnv } = sandbox;
  const [fixture, targets] = await Promise.all([fixtureIn(sandbox, "fleet"), startTargets(sandbox)]);
  const user = clusters > 10 ? "bench" : "tender";
  await pLimit(16).map(["warm-up", ...range(clusters).map((index) => `c${index}`)], async (name) => {
    await fixture.apply(kinds.secret, name, { stringData: { value: JSON.stringify(await targets.add(name)) } });
    const labels = { tier: name === "warm-up" ? name : "tenant" };
    await fixture.apply(kinds.targetCluster, name, { spec: { kubeConfig: { secretRef: { name } } } }, labels);
  });

  const aws = runtime === "sqs" ? await startAws(testEnv) : undefined;
  aws?.register("hub", JSON.stringify(hub.kubeconfig(user)));
  const functions = await aws?.startFunctions();
  const polls = new AbortController();
  // One process stands for each function, and Lambda gives a process one batch at a time.
  const polling = functions?.map(polls.signal, { pollers: 1 });
  const daemon = sandbox.startTender(aws ? ["watch", "--hub", "hub"] : ["run"], aws?.watcherEnv, user);

  const addons = range(ADDONS).map((index) =>
    fixture.addon(`addon-${index}`, {
      values: { replicas: 2, domain: "$(cluster.name).test" },
      chart: { repo: "https://charts.test", name: `chart-${index}` },
    }),
  );
  const untilAll = (kind, count: number, holds: (object) => boolean) =>
    eventually(async () => {
      const objects = await hub.client.list(kind, { namespace: "fleet", cached: true });
      if (objects.filter(holds).length < count) throw new Error(`too few of ${kind.kind}`);
    }, LONG_MS);

  // One cluster of its own has the shared charts made, so that they can be marked as fetched.
  await fixture.blueprint(addons, { name: "warm-up", clusterSelector: { matchLabels: { tier: "warm-up" } } });
  await untilAll(kinds.helmChart, ADDONS, () => true);
  for (const chart of await fixture.list(kinds.helmChart)) await markFetched(hub.client, chart);
  await untilAll(kinds.helmRelease, ADDONS, () => true);
  await untilAll(kinds.targetCluster, clusters + 1, ({ status }) => !!status.phase);

  const report = (release) => reportAction(hub.client, release, { workload: workloadOf(release) });
  return {
    ...fixture,
    clusters,
    targets,
    aws,
    functions,
    daemon,
    addons,
    report,
    /** Those that the audit log has, watches aside. */
    requests: () => hub.audit().filter(({ verb }) => verb !== "watch"),
    /** Installs every release as Flux would, and waits until Tender has nothing left to do. */
    async bringToRest() {
      await pLimit(16).map(await fixture.list(kinds.helmRelease), (release) =>
        runWorkload(targets.client, workloadOf(release)).then(() => report(release)),
      );
      await fixture.untilBlueprint("platform", { phase: "Available", rollout: { state: "Finished" } }, LONG_MS);
    },
    async stop() {
      polls.abort();
      await Promise.all([polling, daemon.stop("SIGTERM")]);
      await sandbox.stop();
    },
  };
}
