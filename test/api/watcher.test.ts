import { afterEach, beforeEach, expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { install } from "../../lib/cli/commands/install.ts";
import { WatchHealth } from "../../lib/engine/watcher/watch-health.ts";
import { watchHub } from "../../lib/engine/watcher/watcher.ts";
import { KubeClient } from "../../lib/kube/client.ts";
import { PrometheusMetrics } from "../../lib/telemetry/prometheus.ts";
import { installFluxCrds } from "../sandbox/flux/index.ts";
import { eventually } from "../sandbox/processes.ts";
import { startAws } from "../support/aws/index.ts";
import { fixtureIn, isWrite } from "../support/fixture.ts";
import { startProxy } from "../support/proxy.ts";
import { deploymentOf } from "../support/tried-fleet.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ crds: false });
const installCrds = () => Promise.all([install(sandbox.hub.client), installFluxCrds(sandbox.testEnv, sandbox.hub)]);
let stop = new AbortController();
// The first test needs a hub without them, and installs them itself.
beforeEach(async ({ task }) => {
  if (!task.name.startsWith("picks up CRDs") && !(await sandbox.hub.client.serves(kinds.helmRelease)))
    await installCrds();
});
afterEach(() => {
  stop.abort();
  stop = new AbortController();
  const requests = sandbox.hub.audit();
  expect(requests).not.toEqual([]);
  expect(
    requests.filter((entry) => isWrite(entry) || entry.objectRef?.resource === "secrets"),
    "it reads no Secret, and writes nothing",
  ).toEqual([]);
});

async function watching(namespace: string, watchSeconds = 60) {
  const fixture = await fixtureIn(sandbox, namespace);
  const proxy = await startProxy(sandbox.hub.port, stop.signal);
  const client = new KubeClient(sandbox.hub.connection("tender", `https://127.0.0.1:${proxy.port}`), {
    deadlineMs: 3000,
  });
  const [names, warnings, whyBlueprint] = [[], [], []];
  const queue = {
    async send(messages) {
      for (const { kind, name, why } of messages.filter((each) => each.namespace === namespace)) {
        if (kind === "TargetCluster") names.push(name);
        if (kind === "Blueprint") whyBlueprint.push(why);
      }
    },
  };
  await new Promise((info) =>
    watchHub({
      hub: "hub",
      client,
      queue,
      log: { info, warn: ({ cause }) => warnings.push(cause) },
      signal: stop.signal,
      metrics: new PrometheusMetrics(),
      watchHealth: new WatchHealth(watchSeconds, Date.now),
    }),
  );

  /** Waits for the last of `expected`, and then wants exactly those. */
  async function sent(...expected: string[]) {
    await eventually(() => expect(names).toEqual(expect.arrayContaining(expected)));
    expect([...new Set(names.splice(0))].sort()).toEqual(expected.sort());
  }
  return { ...fixture, proxy, warnings, sent, whyBlueprint };
}

it("picks up CRDs that appear after it starts", async () => {
  const fixture = await watching("late");
  const asked = () => sandbox.hub.audit().filter(({ requestURI }) => requestURI.startsWith("/apis/cluster.x-k8s.io"));
  await install(sandbox.hub.client);
  await fixture.cluster("one", undefined);
  await fixture.sent("one");

  await installFluxCrds(sandbox.testEnv, sandbox.hub);
  await fixture.apply(
    kinds.helmRelease,
    "two-dns",
    { spec: { interval: "1h", chartRef: { kind: "HelmChart", name: "x" } } },
    { "tender.dev/cluster": "two" },
  );
  // Its coming alone is no news to the cluster that made it.
  await fixture.patch(kinds.helmRelease, "two-dns", { spec: { suspend: true } });
  await fixture.sent("two");
  expect(asked(), "it asks once for each version of a kind that does not come").toHaveLength(2);
});

it("tells a Blueprint of a cluster's first report apart from the later ones, which it collects", async () => {
  const fixture = await watching("joining");
  const untilTold = async (why: string) => {
    await eventually(() => expect(fixture.whyBlueprint).not.toEqual([]));
    expect(fixture.whyBlueprint.splice(0)).toEqual([why]);
  };
  await fixture.blueprint([]);
  await untilTold("Blueprint changed");
  await fixture.cluster("one", undefined);
  await untilTold("TargetCluster changed");
  const ref = { ...kinds.targetCluster, namespace: "joining", name: "one" };
  for (const [index, why] of ["TargetCluster joined", "TargetCluster changed"].entries()) {
    await sandbox.hub.client.mergePatch(ref, { status: { phase: "Waiting", observedGeneration: index } }, "status");
    await untilTold(why);
  }
});

it("drops changes that no reconciler cares about, and Tender's own status", async () => {
  const fixture = await watching("quiet");
  await fixture.cluster("one", undefined);
  await fixture.sent("one");
  await fixture.patch(kinds.targetCluster, "one", { metadata: { annotations: { note: "x" } } });
  await sandbox.hub.client.mergePatch(
    { ...kinds.targetCluster, namespace: "quiet", name: "one" },
    { status: { phase: "Waiting" } },
    "status",
  );
  await fixture.cluster("marker", undefined);
  await fixture.sent("marker");
});

it("wakes only the clusters that use a shared chart", async () => {
  const fixture = await watching("shared");
  for (const cluster of ["one", "two"]) {
    await fixture.apply(kinds.addon, cluster, {
      spec: { cluster, addon: "dns", sources: [{ kind: "HelmChart", namespace: "shared", name: `for-${cluster}` }] },
    });
  }
  await fixture.sent("one", "two");
  await fixture.apply(kinds.helmChart, "for-two", {
    spec: { chart: "app", interval: "1h", sourceRef: { kind: "HelmRepository", name: "x" } },
  });
  await fixture.sent("two");
});

it("resumes after a dropped connection, and misses nothing", async () => {
  const fixture = await watching("dropped");
  await fixture.cluster("before", undefined);
  await fixture.sent("before");
  fixture.proxy.down();
  await fixture.cluster("meanwhile", undefined);
  await eventually(() => expect(fixture.warnings).not.toEqual([]));
  fixture.proxy.up();
  await fixture.sent("meanwhile");
});

it("gives up on a watch that has gone silent", async () => {
  const fixture = await watching("silent", 2);
  await fixture.cluster("before", undefined);
  await fixture.sent("before");
  fixture.proxy.silence();
  await fixture.cluster("meanwhile", undefined);
  await fixture.sent("meanwhile");
  expect(fixture.warnings.join()).toContain("timeout");
});

it("lists again after 410 Gone, and sends what changed or went meanwhile", async () => {
  const fixture = await watching("gone");
  for (const name of ["same", "changed", "deleted"]) await fixture.cluster(name, undefined);
  await fixture.sent("same", "changed", "deleted");
  fixture.proxy.down();
  await fixture.patch(kinds.targetCluster, "changed", { spec: { suspend: true } });
  await fixture.remove(kinds.targetCluster, "deleted");
  // A restarted API server no longer knows the versions from before.
  await sandbox.hub.restart();
  await eventually(() => sandbox.hub.client.list(kinds.targetCluster, { cached: true }));
  fixture.proxy.up();
  await fixture.sent("changed", "deleted");
  expect(fixture.warnings.join()).toContain("too old resource version");
});

it("as `tender watch`, outlasts an outage of SQS", async () => {
  const fixture = await fixtureIn(sandbox, "outage");
  const aws = await startAws(sandbox.testEnv);
  const proxy = await startProxy(Number(new URL(aws.env.AWS_ENDPOINT_URL).port), stop.signal);
  proxy.down();
  const endpoint = `http://127.0.0.1:${proxy.port}`;
  const watcher = sandbox.startTender(["watch", "--hub", "hub", "--queue-prefix", aws.env.TENDER_QUEUE_PREFIX], {
    AWS_ENDPOINT_URL: endpoint,
  });
  await fixture.cluster("one", undefined);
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
      addons: [],
      why: expect.any(String),
      change: expect.any(String),
    });
  });
  expect(await watcher.stop("SIGTERM")).toBe(0);
});

it("as `tender watch --cluster`, sends that cluster's key when an addon's workload changes, and for no other", async () => {
  const fixture = await fixtureIn(sandbox, "in-target");
  const aws = await startAws(sandbox.testEnv);
  const flags = ["watch", "--hub", "hub", "--queue-prefix", aws.env.TENDER_QUEUE_PREFIX, "--cluster"];
  expect((await sandbox.tender([...flags, "one"])).stderr).toContain("like fleet/harvey");
  const watcher = sandbox.startTender([...flags, "fleet/one"], aws.watcherEnv);
  await eventually(() => expect(watcher.log()).toContain('"watching"'));

  const { spec } = deploymentOf("app", "ok");
  await fixture.apply(kinds.deployment, "theirs", { spec });
  const { metadata } = await fixture.apply(
    kinds.deployment,
    "cni",
    { spec },
    { "helm.toolkit.fluxcd.io/namespace": "fleet" },
  );
  const received = [];
  await eventually(async () => {
    received.push(...(await aws.receive(aws.urls.TargetCluster)).map(({ body }) => JSON.parse(body)));
    expect(received).not.toEqual([]);
  });
  const change = `${metadata.uid}@${metadata.resourceVersion}`;
  expect(received).toMatchObject([{ hub: "hub", kind: "TargetCluster", namespace: "fleet", name: "one", change }]);
  expect(await watcher.stop("SIGTERM")).toBe(0);
});
