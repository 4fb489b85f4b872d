// Promise 7. Each test changes the hub between a reconcile's reads and its writes.

import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { blueprintReconciler } from "../../lib/controllers/blueprint/reconciler.ts";
import { clusterReconciler } from "../../lib/controllers/cluster/reconciler.ts";
import { reconcile } from "../../lib/engine/reconcile.ts";
import { asStored } from "../../lib/util/data.ts";
import { byHand } from "../support/by-hand.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox();

async function aboutToWrite(namespace: string, { hasRelease }) {
  const scene = await byHand(sandbox, namespace);
  await scene.cluster("one", "hub");
  await scene.platform({ secret: "one" });
  if (!hasRelease) return scene;
  await scene.reconcile(clusterReconciler, "one");
  await scene.platform({ secret: "two" });
  return scene;
}

it("a create does not take over a release that appeared meanwhile", async () => {
  const scene = await aboutToWrite("appeared", { hasRelease: false });
  const spec = { interval: "1h", chartRef: { kind: "HelmChart", name: "theirs" } };
  const pass = await scene.reconcile(clusterReconciler, "one", () =>
    scene.apply(kinds.helmRelease, "one-dns", { spec }),
  );
  expect(pass.stale).toBe(true);
  expect((await scene.release("one-dns")).spec).toEqual(spec);
});

it("an update does not land on a release that was suspended meanwhile", async () => {
  const scene = await aboutToWrite("suspended", { hasRelease: true });
  const pass = await scene.reconcile(clusterReconciler, "one", () =>
    scene.patch(kinds.helmRelease, "one-dns", { spec: { suspend: true } }),
  );
  expect(pass.stale).toBe(true);
  expect((await scene.release("one-dns")).spec.values).toEqual({ secret: "one" });
});

it("an update does not bring back a release that was deleted meanwhile", async () => {
  const scene = await aboutToWrite("deleted", { hasRelease: true });
  const pass = await scene.reconcile(clusterReconciler, "one", () => scene.remove(kinds.helmRelease, "one-dns"));
  expect(pass.stale).toBe(true);
  expect(await scene.release("one-dns")).toBeUndefined();
});

it("a cluster that lost its label meanwhile is not assigned", async () => {
  const scene = await byHand(sandbox, "relabelled");
  await scene.cluster("one", "hub");
  await scene.blueprint([]);
  await scene.reconcile(clusterReconciler, "one");
  await scene.cacheCatchesUp();
  const pass = await scene.reconcile(blueprintReconciler, "platform", () =>
    scene.patch(kinds.targetCluster, "one", { metadata: { labels: null } }),
  );
  expect(pass.stale).toBe(true);
  expect((await scene.get(kinds.targetCluster, "one")).metadata.annotations).toBeUndefined();
});

it("two workers on one key make one release and one Event", async () => {
  const scene = await aboutToWrite("twice", { hasRelease: false });
  await scene.reconcile(clusterReconciler, "one", () => scene.reconcile(clusterReconciler, "one"));
  expect((await scene.release("one-dns")).metadata.generation).toBe(1);
  expect((await scene.events(kinds.addon, "one-dns")).map(({ reason }) => reason)).toEqual(["Applying"]);
});

it("a snapshot is plain data that holds no values, and decides the same once stored", async () => {
  const scene = await aboutToWrite("snapshot", { hasRelease: true });
  const { snapshot } = await clusterReconciler.observe(scene.clients, { namespace: "snapshot", name: "one" }, 0);
  const decision = clusterReconciler.decide(snapshot, 0, {});
  expect(decision.steps.flat().map(({ ref }) => ref.kind)).toContain("HelmRelease");
  expect(asStored(clusterReconciler.decide(asStored(snapshot), 0, {}))).toEqual(asStored(decision));
  expect(JSON.stringify([snapshot, decision])).not.toContain('"secret"');
});

it("a revision that is missing changes and removes nothing", async () => {
  const scene = await aboutToWrite("revisionless", { hasRelease: true });
  for (const { metadata } of await scene.list(kinds.controllerRevision))
    await scene.remove(kinds.controllerRevision, metadata.name);
  await scene.reconcile(clusterReconciler, "one");
  expect((await scene.get(kinds.targetCluster, "one")).status.causes.map(({ reason }) => reason)).toContain(
    "RevisionMissing",
  );
  await scene.untilCondition(kinds.addon, "one-dns", "Retained", undefined);
  expect((await scene.release("one-dns")).spec.values).toEqual({ secret: "one" });
  await scene.reconcile(blueprintReconciler, "platform");
  await scene.reconcile(clusterReconciler, "one");
  expect((await scene.release("one-dns")).spec.values).toEqual({ secret: "two" });
});

it("promise 6: a status write leaves a label its owner, who can still take it off", async () => {
  const scene = await byHand(sandbox, "owned");
  await scene.cluster("one", undefined, { labels: { ring: "canary" } });
  await scene.reconcile(clusterReconciler, "one");
  expect((await scene.cluster("one", undefined)).metadata.labels).toEqual({ tier: "tenant" });
});

it("reads that share a request each see every write that came before them, and share a refusal too", async () => {
  const scene = await byHand(sandbox, "shared");
  const read = () => scene.clients.hub.get({ ...kinds.configMap, namespace: "shared", name: "count" });
  expect(await Promise.all([read(), read(), read()])).toEqual([undefined, undefined, undefined]);
  for (let count = 0; count < 30; count++) {
    const writing = scene.apply(kinds.configMap, "count", { data: { count: `${count}` } });
    const [after] = await Promise.all([writing.then(read), read().then(read), read()]);
    expect(after.data.count).toBe(`${count}`);
  }
});

it("a hurried reconcile writes releases before status, and never over or beside what is another's", async () => {
  const scene = await byHand(sandbox, "hurried");
  const hurried = (name: string) =>
    reconcile(clusterReconciler, { ...scene.clients, isHurried: true }, { namespace: "hurried", name }, Date.now());
  const [clusters, chart] = [["one", "taken", "a"], { repo: "https://charts.test" }];
  for (const name of [...clusters, "a-b"])
    await scene.cluster(name, "hub").then(() => scene.reconcile(clusterReconciler, name));
  await scene.blueprint([scene.addon("b-c", { chart })]);
  await scene.cacheCatchesUp();
  await scene.reconcile(blueprintReconciler, "platform");
  await scene.reconcile(clusterReconciler, "a-b").then(scene.markChartsFetched);
  await scene.apply(kinds.helmRelease, "taken-b-c", {
    spec: { interval: "1h", chartRef: { kind: "HelmChart", name: "theirs" } },
  });
  await scene.apply(kinds.addon, "a-b-c", { spec: { cluster: "a-b", addon: "c", sources: [] } });

  expect(await Promise.all(clusters.map(hurried))).toMatchObject([{ isCut: true }, { stale: true }, { stale: false }]);
  const charts = await Promise.all(
    clusters.map(async (name) => (await scene.release(`${name}-b-c`))?.spec.chartRef.name),
  );
  expect([charts, await scene.get(kinds.addon, "one-b-c")]).toEqual([
    [expect.stringMatching(/^app-/), "theirs", undefined],
    undefined,
  ]);
});
