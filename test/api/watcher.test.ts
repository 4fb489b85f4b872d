import { afterEach, expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { install } from "../../lib/cli/commands/install.ts";
import { Pulse } from "../../lib/engine/watcher/watch-health.ts";
import { watchHub } from "../../lib/engine/watcher/watcher.ts";
import { KubeClient } from "../../lib/kube/client.ts";
import { PrometheusMetrics } from "../../lib/telemetry/prometheus.ts";
import { installFluxCrds } from "../sandbox/flux/index.ts";
import { eventually } from "../sandbox/processes.ts";
import { startAws } from "../support/aws/index.ts";
import { isWrite, sceneIn } from "../support/fixture.ts";
import { startProxy } from "../support/proxy.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ crds: false });
let stop = new AbortController();
afterEach(() => {
  stop.abort();
  stop = new AbortController();
});

async function watching(namespace: string, watchSeconds = 60) {
  const scene = await sceneIn(sandbox, namespace);
  const proxy = await startProxy(sandbox.hub.port, stop.signal);
  const client = new KubeClient(sandbox.hub.connection("tender", `https://127.0.0.1:${proxy.port}`), {
    deadlineMs: 3000,
  });
  const [names, warnings] = [[], []];
  const queue = {
    send: async (messages) =>
      void names.push(
        ...messages
          .filter((each) => each.namespace === namespace && each.kind === "TargetCluster")
          .map(({ name }) => name),
      ),
  };
  await new Promise((info) =>
    watchHub({
      hub: "hub",
      client,
      queue,
      log: { info, warn: ({ cause }) => warnings.push(cause) },
      signal: stop.signal,
      metrics: new PrometheusMetrics(),
      pulse: new Pulse(watchSeconds, Date.now),
    }),
  );

  /** Waits for the last of `expected`, and then wants exactly those. */
  async function sent(...expected: string[]) {
    await eventually(() => expect(names).toEqual(expect.arrayContaining(expected)));
    expect([...new Set(names.splice(0))].sort()).toEqual(expected.sort());
  }
  return { ...scene, proxy, warnings, sent };
}

it("picks up CRDs that appear after it starts", async () => {
  const scene = await watching("late");
  await install(sandbox.hub.client);
  await scene.cluster("one", undefined);
  await scene.sent("one");

  await installFluxCrds(sandbox.ground, sandbox.hub);
  await scene.apply(
    kinds.helmRelease,
    "two-dns",
    { spec: { interval: "1h", chartRef: { kind: "HelmChart", name: "x" } } },
    { "tender.dev/cluster": "two" },
  );
  // Its coming alone is no news to the cluster that made it.
  await scene.patch(kinds.helmRelease, "two-dns", { spec: { suspend: true } });
  await scene.sent("two");
});

it("drops changes that no reconciler cares about, and Tender's own status", async () => {
  const scene = await watching("quiet");
  await scene.cluster("one", undefined);
  await scene.sent("one");
  await scene.patch(kinds.targetCluster, "one", { metadata: { annotations: { note: "x" } } });
  await sandbox.hub.client.mergePatch(
    { ...kinds.targetCluster, namespace: "quiet", name: "one" },
    { status: { phase: "Waiting" } },
    "status",
  );
  await scene.cluster("marker", undefined);
  await scene.sent("marker");
});

it("wakes only the clusters that use a shared chart", async () => {
  const scene = await watching("shared");
  for (const cluster of ["one", "two"]) {
    await scene.apply(kinds.addon, cluster, {
      spec: { cluster, addon: "dns", sources: [{ kind: "HelmChart", namespace: "shared", name: `for-${cluster}` }] },
    });
  }
  await scene.sent("one", "two");
  await scene.apply(kinds.helmChart, "for-two", {
    spec: { chart: "app", interval: "1h", sourceRef: { kind: "HelmRepository", name: "x" } },
  });
  await scene.sent("two");
});

it("resumes after a dropped connection, and misses nothing", async () => {
  const scene = await watching("dropped");
  await scene.cluster("before", undefined);
  await scene.sent("before");
  scene.proxy.down();
  await scene.cluster("meanwhile", undefined);
  await eventually(() => expect(scene.warnings).not.toEqual([]));
  scene.proxy.up();
  await scene.sent("meanwhile");
});

it("gives up on a watch that has gone silent", async () => {
  const scene = await watching("silent", 2);
  await scene.cluster("before", undefined);
  await scene.sent("before");
  scene.proxy.silence();
  await scene.cluster("meanwhile", undefined);
  await scene.sent("meanwhile");
  expect(scene.warnings.join()).toContain("timeout");
});

it("lists again after 410 Gone, and sends what changed or went meanwhile", async () => {
  const scene = await watching("gone");
  for (const name of ["same", "changed", "deleted"]) await scene.cluster(name, undefined);
  await scene.sent("same", "changed", "deleted");
  scene.proxy.down();
  await scene.patch(kinds.targetCluster, "changed", { spec: { suspend: true } });
  await scene.remove(kinds.targetCluster, "deleted");
  // A restarted API server no longer knows the versions from before.
  await sandbox.hub.restart();
  await eventually(() => sandbox.hub.client.list(kinds.targetCluster, { cached: true }));
  scene.proxy.up();
  await scene.sent("changed", "deleted");
  expect(scene.warnings.join()).toContain("too old resource version");
});

it("as `tender watch`, outlasts an outage of SQS", async () => {
  const scene = await sceneIn(sandbox, "outage");
  const aws = await startAws(sandbox.ground);
  const proxy = await startProxy(Number(new URL(aws.env.AWS_ENDPOINT_URL).port), stop.signal);
  proxy.down();
  const endpoint = `http://127.0.0.1:${proxy.port}`;
  const watcher = sandbox.startTender(["watch", "--hub", "hub", "--queue-prefix", aws.env.TENDER_QUEUE_PREFIX], {
    AWS_ENDPOINT_URL: endpoint,
  });
  await scene.cluster("one", undefined);
  await eventually(() => expect(watcher.log()).toContain("the queue takes no messages"));
  proxy.up();
  const received = [];
  await eventually(async () => {
    received.push(...(await aws.receive(aws.urls.TargetCluster)).map(({ body }) => JSON.parse(body)));
    expect(received).toContainEqual({
      v: 1,
      hub: "hub",
      kind: "TargetCluster",
      namespace: "outage",
      name: "one",
      why: expect.any(String),
      change: expect.any(String),
    });
  });
  expect(await watcher.stop("SIGTERM")).toBe(0);
});

it("has read no Secret and written nothing", () => {
  const requests = sandbox.hub.audit();
  expect(requests).not.toEqual([]);
  expect(requests.filter((entry) => isWrite(entry) || entry.objectRef?.resource === "secrets")).toEqual([]);
});
