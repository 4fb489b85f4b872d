import { createServer } from "node:https";
import { join } from "node:path";
import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { ANNOTATIONS } from "../../lib/api/names.ts";
import { refOf } from "../../lib/api/object.ts";
import { clusterIdOf } from "../../lib/target/cluster-id.ts";
import { listen } from "../sandbox/charts.ts";
import { eventually, stdoutOf } from "../sandbox/processes.ts";
import { fixtureIn, image } from "../support/fixture.ts";
import { plainReleases } from "../support/plain-releases.ts";
import { startProxy } from "../support/proxy.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ flux: true, tenants: { a: 1 } });

it("a snapshot explains as the live hub and its target do, and holds no secret or value", async () => {
  const fixture = await fixtureIn(sandbox, "saved");
  const plain = await plainReleases(fixture, "a");
  await fixture.apply(kinds.secret, "values", { stringData: { "values.yaml": "token: marker-secret" } });
  await plain.slow("broken", {
    values: { image: image("absent"), password: "marker-value" },
    valuesFrom: [{ kind: "Secret", name: "values" }],
  });
  await plain.release("sound");
  await plain.release("orphan", { dependsOn: [{ name: "nobody" }] });
  await Promise.all([plain.until("broken", "Stalled"), plain.until("sound", "Ready")]);
  const live = await eventually(async () => {
    const found = JSON.parse(stdoutOf(await plain.tender("explain", "-o", "json")));
    expect(found.releases.map(({ cause }) => cause)).toEqual(["PodsFailing", "DependencyMissing", "Healthy"]);
    return found;
  });
  expect(live.releases[0].advice).toMatch(
    /`kubectl describe pod broken-\S+ -n saved` on the cluster of kubeconfig Secret saved\/target/,
  );

  const snapshot = stdoutOf(await plain.tender("snapshot"));
  for (const secret of ["marker-", "kind: Secret\n    metadata", ...Object.values(sandbox.tenants.a.tokens)])
    expect(snapshot).not.toContain(secret);
  expect(JSON.parse(stdoutOf(await sandbox.tender(["explain", "-f", "-", "-o", "json"], snapshot)))).toEqual(live);
});

it("a snapshot keeps two clusters apart whose kubeconfigs share a Secret", async () => {
  const fixture = await fixtureIn(sandbox, "keys");
  const stringData = {
    remote: JSON.stringify(sandbox.tenants.a.kubeconfig()),
    own: JSON.stringify(sandbox.hub.kubeconfig()),
  };
  const plain = await plainReleases(fixture, "a");
  await fixture.apply(kinds.secret, "both", { stringData });
  const on = (key: string) => ({ releaseName: "app", kubeConfig: { secretRef: { name: "both", key } } });
  await plain.slow("broken", { ...on("remote"), values: { image: image("absent") } });
  await plain.release("sound", on("own"));
  await Promise.all([plain.until("broken", "Stalled"), plain.until("sound", "Ready")]);

  const snapshot = stdoutOf(await plain.tender("snapshot"));
  const { releases } = JSON.parse(stdoutOf(await sandbox.tender(["explain", "-f", "-", "-o", "json"], snapshot)));
  expect(releases.map(({ cause }) => cause)).toEqual(["PodsFailing", "Healthy"]);
});

it("finds two releases on one cluster by what the clusters say, and visits none that is on record as another", async () => {
  const fixture = await fixtureIn(sandbox, "namesakes");
  const plain = await plainReleases(fixture, "a");
  const proxy = await startProxy(sandbox.tenants.a.port, sandbox.testEnv.signal);
  const leadTo = (config: object) =>
    fixture.apply(kinds.secret, "other", { stringData: { value: JSON.stringify(config) } });
  const record = (id: string) =>
    fixture.patch(kinds.targetCluster, "other", {
      metadata: { annotations: { [ANNOTATIONS.identity]: JSON.stringify({ v: 1, id }) } },
    });
  const causesIn = (text: string) => JSON.parse(text).releases.map(({ cause }) => cause);
  const untilFirstIs = (cause: string, ...names: string[]) =>
    eventually(async () =>
      expect(causesIn((await plain.tender("explain", ...names, "-o", "json")).stdout)[0]).toBe(cause),
    );
  await leadTo(sandbox.tenants.a.kubeconfig("admin", `https://127.0.0.1:${proxy.port}`));
  const kubeConfig = { secretRef: { name: "other" } };
  await fixture.apply(kinds.targetCluster, "other", { spec: { kubeConfig } });
  await record("another cluster");
  await plain.release("first", { releaseName: "app" });
  await plain.until("first", "Ready");
  await plain.release("second", { releaseName: "app", kubeConfig, chartRef: { kind: "HelmChart", name: "absent" } });

  await untilFirstIs("Healthy", "first");
  expect(proxy.accepted()).toBe(0);
  // The record is old, but both clusters are asked about.
  await untilFirstIs("SharedRelease");

  await record(await clusterIdOf(sandbox.tenants.a.client));
  await untilFirstIs("SharedRelease", "first");
  const snapshot = stdoutOf(await plain.tender("snapshot", "first"));
  const saved = await sandbox.tender(["explain", "first", "-f", "-", "-o", "json"], snapshot);
  expect(causesIn(saved.stdout)).toEqual(["SharedRelease"]);

  // The record still names the first release's cluster.
  await leadTo(sandbox.hub.kubeconfig());
  await untilFirstIs("Healthy", "first");
});

it("shows a crashing container's last lines as inert text, on the terminal alone", async () => {
  const fixture = await fixtureIn(sandbox, "logged");
  const plain = await plainReleases(fixture, "a");
  const { client, certificate } = sandbox.tenants.a;
  const kubelet = createServer(certificate, (_request, response) => response.end("starting\n\u001b[2Jmarker-log\n"));
  const daemonEndpoints = { kubeletEndpoint: { Port: await listen(kubelet, sandbox.testEnv.signal) } };
  const status = { daemonEndpoints, addresses: [{ type: "InternalIP", address: "127.0.0.1" }] };
  for (const node of await client.list(kinds.node)) await client.mergePatch(refOf(node), { status }, "status");
  await plain.slow("crashing", { values: { image: image("crash") } });
  await plain.until("crashing", "Stalled");

  const text = await eventually(
    async () => stdoutOf(await plain.tender("explain")).match(/.*│ starting\n.*Person.*/s)[0],
  );
  expect(text).toMatch(/│ .*marker-log\n.*`kubectl logs pod\/crashing-\S+ -n logged -c main`/);
  expect(text).not.toContain("\u001b");
  for (const args of [["explain", "-o", "json"], ["snapshot"]])
    expect(stdoutOf(await plain.tender(...args))).not.toContain("marker-log");
});

it("takes a folder from Git as kubectl does, and says what it skipped", async () => {
  const release = `{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: web}, spec: {interval: 1h}}`;
  const folder = join(sandbox.write("git/values.yaml", "replicas: 2"), "..");
  sandbox.write("git/kustomization.yaml", "{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization}");
  sandbox.write("git/apps/web.yaml", Buffer.from(`\uFEFF${release}`, "utf16le"));

  expect(await sandbox.tender(["explain", "-f", folder])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(
      /Skipped \S+apps: pass -R[\s\S]*kustomization.yaml.*values.yaml[\s\S]*no HelmRelease/,
    ),
  });
  expect(stdoutOf(await sandbox.tender(["explain", "-R", "-f", folder]))).toContain("default/web: NoStatus");
});

it("`status` says when Tender is not running, and only then", async () => {
  const warning = async () => (await sandbox.tender(["status", "-A"])).stderr;
  expect(await warning()).toContain("Tender is not running: it has not been seen here");
  const tender = sandbox.startTender(["run"]);
  await eventually(async () => expect(await warning()).toBe(""));
  await tender.stop("SIGTERM");
  expect(await warning()).toContain("Tender is not running: it was last seen at");
});
