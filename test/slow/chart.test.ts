import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { KubeClient } from "../../lib/kube/client.ts";
import { eventually, freePort, stdoutOf } from "../sandbox/processes.ts";
import { ROOT } from "../sandbox/programs.ts";
import { CHART, installChart } from "../support/chart.ts";
import { containing, fixtureIn } from "../support/fixture.ts";
import { startProxy } from "../support/proxy.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ crds: false });
const system = { namespace: "tender-system", name: "tender" };
const podSpec = async () => (await sandbox.hub.client.get({ ...kinds.deployment, ...system })).spec.template.spec;

/** Starts what the Deployment would, with its own arguments and environment. */
async function startPod(more: string[] = [], user = "chart:tender") {
  const [{ args, env, livenessProbe, readinessProbe }] = (await podSpec()).containers;
  const port = await freePort();
  const daemon = sandbox.startTender(
    [...args.map((arg) => arg.replace(/^--listen=.*:9464$/, `--listen=127.0.0.1:${port}`)), ...more],
    { ...Object.fromEntries(env.map(({ name, value }) => [name, value])), TENDER_JOURNAL: "off" },
    user,
  );
  const get = (path: string) => eventually(() => daemon.check() ?? fetch(`http://127.0.0.1:${port}${path}`));
  const probes = () =>
    Promise.all([livenessProbe, readinessProbe].map(async ({ httpGet }) => (await get(httpGet.path)).status));
  const leads = () => daemon.log().includes('"watching"');
  return { ...daemon, get, probes, leads };
}

it("says what a value lacks", async () => {
  const failure = async (...flags: string[]) => (await sandbox.helm(["template", CHART, ...flags])).stderr;
  expect(await failure()).toContain("set image.repository");
  expect(await failure("--set", "image.repository=x,mode=watch")).toContain("needs hub and watch.queuePrefix");
});

it("the watcher's account can list and watch, and can neither read a Secret nor write", async () => {
  await installChart(sandbox, { mode: "watch", hub: "hub", watch: { queuePrefix: "http://127.0.0.1:9/0/tender" } });
  const watcher = new KubeClient(sandbox.hub.connection("chart:tender-watcher"));
  const fixture = await fixtureIn(sandbox, "fleet");
  await fixture.cluster("one", "hub");
  const ref = { ...kinds.targetCluster, namespace: "fleet", name: "one" };
  expect(await watcher.list(kinds.targetCluster)).toHaveLength(1);
  for (const attempt of [
    () => watcher.get({ ...ref, ...kinds.secret }),
    () => watcher.list(kinds.secret),
    () => watcher.mergePatch(ref, { spec: { suspend: true } }),
    () => watcher.delete(ref),
    () => watcher.create({ ...kinds.event, metadata: { namespace: "fleet", name: "x" } }),
  ])
    await expect(attempt()).rejects.toMatchObject({ status: 403 });

  const review = { apiVersion: "authorization.k8s.io/v1", kind: "SelfSubjectRulesReview", metadata: {} };
  const { status } = await watcher.create({ ...review, spec: { namespace: "tender-system" } });
  const rules = status.resourceRules.filter(({ resources }) => !resources[0].startsWith("selfsubject"));
  expect(new Set(rules.flatMap(({ verbs }) => verbs))).toEqual(new Set(["list", "watch"]));
  expect(rules.flatMap(({ resources }) => resources).join()).not.toMatch(/secrets|configmaps|\*/);
});

it("its pod passes the restricted profile, and can run on a hub that has no CNI", async () => {
  await installChart(sandbox, { hostNetwork: true, tolerations: [{ operator: "Exists" }] });
  expect(await podSpec()).toMatchObject({
    hostNetwork: true,
    dnsPolicy: "Default",
    tolerations: [{ operator: "Exists" }],
  });
  const fixture = await fixtureIn(sandbox, "strict", { "pod-security.kubernetes.io/enforce": "restricted" });
  await expect(fixture.apply(kinds.pod, "tender", { spec: await podSpec() })).rejects.toThrow("violates PodSecurity");
  await installChart(sandbox);
  const { spec } = await fixture.apply(kinds.pod, "tender", { spec: await podSpec() });
  expect(spec.containers[0].securityContext.readOnlyRootFilesystem).toBe(true);
});

it("of two replicas one works, and the other takes over after a SIGTERM and after a crash", async () => {
  const fixture = await fixtureIn(sandbox, "fleet");
  await installChart(sandbox);
  const first = await startPod();
  await eventually(() => expect(first.leads()).toBe(true));
  const second = await startPod();
  await eventually(() => expect(second.log()).toContain("waiting for the Lease"));
  await fixture.cluster("two", undefined);
  await fixture.untilCluster("two", { reason: "NoBlueprint" });
  expect([second.leads(), await second.probes()]).toEqual([false, [200, 200]]);

  expect(await first.stop("SIGTERM")).toBe(0);
  await eventually(() => expect(second.leads()).toBe(true));
  const third = await startPod();
  await second.stop("SIGKILL");
  await fixture.cluster("three", undefined);
  await fixture.untilCluster("three", { reason: "NoBlueprint" });

  const metrics = await (await third.get("/metrics")).text();
  const queries = ["infra/chart/files/alerts.yaml", "infra/grafana-dashboard.json"].map((file) =>
    readFileSync(join(ROOT, file), "utf8"),
  );
  for (const name of queries.join().match(/tender_\w+/g))
    expect(metrics).toContain(`# TYPE ${name.replace(/_bucket$/, "")} `);
  expect(metrics).toMatch(/^tender_writes_total\{outcome="done"\} [1-9]/m);
  expect(metrics).not.toMatch(/fleet|three/);

  await sandbox.hub.client.mergePatch({ ...kinds.lease, ...system }, { spec: { holderIdentity: "another" } });
  await eventually(() => expect(third.log()).toContain("lost Lease tender-system/tender"));
  expect(await third.stop()).toSatisfy((code) => code !== 0);
});

it("the probes fail while the watches are stuck, and pass again after", async () => {
  const proxy = await startProxy(sandbox.hub.port, sandbox.testEnv.signal);
  await installChart(sandbox, { mode: "watch", hub: "hub", watch: { queuePrefix: "http://127.0.0.1:9/0/tender" } });
  sandbox.hub.addUser("proxied", sandbox.hub.tokens["chart:tender-watcher"], `https://127.0.0.1:${proxy.port}`);
  const pod = await startPod(["--watch-period", "2s"], "proxied");
  await eventually(async () => expect(await pod.probes()).toEqual([200, 200]));
  proxy.hang();
  await eventually(async () => expect(await pod.probes()).toEqual([503, 503]));
  expect(await (await pod.get("/healthz")).text()).toEqual(containing("not watching"));
  proxy.up();
  await eventually(async () => expect(await pod.probes()).toEqual([200, 200]));
  expect(await pod.stop("SIGTERM")).toBe(0);
});

it.each(["tender-system", "elsewhere"])(
  "uninstalling it from %s keeps the CRDs, the objects and tender-system",
  async (namespace) => {
    const flags = ["-n", namespace, "--create-namespace", "--take-ownership", "--set", "image.repository=x"];
    stdoutOf(await sandbox.helm(["upgrade", "--install", "tender", CHART, ...flags]));
    await (await fixtureIn(sandbox, "fleet")).cluster(`kept-in-${namespace}`, undefined);
    const clusters = await sandbox.hub.client.list(kinds.targetCluster);
    stdoutOf(await sandbox.helm(["uninstall", "tender", "-n", namespace]));
    const { client } = sandbox.hub;
    expect(await client.list(kinds.deployment)).toEqual([]);
    const kept = [...(await client.list(kinds.crd)), await client.get({ ...kinds.namespace, name: "tender-system" })];
    expect(kept.map(({ metadata }) => metadata.deletionTimestamp)).toEqual(Array(5).fill(undefined));
    expect(await client.list(kinds.targetCluster)).toEqual(clusters);
  },
);
