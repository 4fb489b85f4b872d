// Promise 7. Each test changes the hub between a reconcile's reads and its writes.

import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { blueprintReconciler } from "../../lib/controllers/blueprint/reconciler.ts";
import { clusterReconciler } from "../../lib/controllers/cluster/reconciler.ts";
import { reconcile } from "../../lib/engine/reconcile.ts";
import { asStored } from "../../lib/util/data.ts";
import { byHand } from "../support/by-hand.ts";
import { useSharedSandbox } from "../support/use-sandbox.ts";

const sandbox = useSharedSandbox();

async function aboutToWrite(namespace: string, { hasRelease }) {
  const fixture = await byHand(sandbox, namespace);
  await fixture.cluster("one", "hub");
  await fixture.platform({ secret: "one" });
  if (!hasRelease) return fixture;
  await fixture.reconcile(clusterReconciler, "one");
  await fixture.platform({ secret: "two" });
  return fixture;
}

it("a create does not take over a release that appeared meanwhile", async () => {
  const fixture = await aboutToWrite("appeared", { hasRelease: false });
  const spec = { interval: "1h", chartRef: { kind: "HelmChart", name: "theirs" } };
  const pass = await fixture.reconcile(clusterReconciler, "one", () =>
    fixture.apply(kinds.helmRelease, "one-dns", { spec }),
  );
  expect(pass.stale).toBe(true);
  expect((await fixture.release("one-dns")).spec).toEqual(spec);
});

it("an update does not land on a release that was suspended meanwhile", async () => {
  const fixture = await aboutToWrite("suspended", { hasRelease: true });
  const pass = await fixture.reconcile(clusterReconciler, "one", () =>
    fixture.patch(kinds.helmRelease, "one-dns", { spec: { suspend: true } }),
  );
  expect(pass.stale).toBe(true);
  expect((await fixture.release("one-dns")).spec.values).toEqual({ secret: "one" });
});

it("an update does not bring back a release that was deleted meanwhile", async () => {
  const fixture = await aboutToWrite("deleted", { hasRelease: true });
  const pass = await fixture.reconcile(clusterReconciler, "one", () => fixture.dropRelease("one-dns"));
  expect(pass.stale).toBe(true);
  expect(await fixture.release("one-dns")).toBeUndefined();
});

it("a cluster that lost its label meanwhile is not assigned", async () => {
  const fixture = await byHand(sandbox, "relabelled");
  await fixture.cluster("one", "hub");
  await fixture.blueprint([]);
  await fixture.reconcile(clusterReconciler, "one");
  await fixture.cacheCatchesUp();
  const pass = await fixture.reconcile(blueprintReconciler, "platform", () =>
    fixture.patch(kinds.targetCluster, "one", { metadata: { labels: null } }),
  );
  expect(pass.stale).toBe(true);
  expect(Object.keys((await fixture.get(kinds.targetCluster, "one")).metadata.annotations)).toEqual([
    "tender.dev/identity",
  ]);
});

it("two workers on one key make one release and one Event", async () => {
  const fixture = await aboutToWrite("twice", { hasRelease: false });
  await fixture.reconcile(clusterReconciler, "one", () => fixture.reconcile(clusterReconciler, "one"));
  expect((await fixture.release("one-dns")).metadata.generation).toBe(1);
  expect((await fixture.events(kinds.addon, "one-dns")).map(({ reason }) => reason)).toEqual(["Applying"]);
});

it("a snapshot is plain data that holds no values, and decides the same once stored", async () => {
  const fixture = await aboutToWrite("snapshot", { hasRelease: true });
  const { snapshot } = await clusterReconciler.observe(fixture.clients, { namespace: "snapshot", name: "one" }, 0);
  const decision = clusterReconciler.decide(snapshot, 0, {});
  expect(decision.steps.flat().map(({ ref }) => ref.kind)).toContain("HelmRelease");
  expect(asStored(clusterReconciler.decide(asStored(snapshot), 0, {}))).toEqual(asStored(decision));
  expect(JSON.stringify([snapshot, decision])).not.toContain('"secret"');
});

it("a revision that is missing changes and removes nothing", async () => {
  const fixture = await aboutToWrite("revisionless", { hasRelease: true });
  for (const { metadata } of await fixture.list(kinds.controllerRevision))
    await fixture.remove(kinds.controllerRevision, metadata.name);
  await fixture.reconcile(clusterReconciler, "one");
  expect((await fixture.get(kinds.targetCluster, "one")).status.causes.map(({ reason }) => reason)).toContain(
    "RevisionMissing",
  );
  await fixture.untilCondition(kinds.addon, "one-dns", "Retained", undefined);
  expect((await fixture.release("one-dns")).spec.values).toEqual({ secret: "one" });
  await fixture.reconcile(blueprintReconciler, "platform");
  await fixture.reconcile(clusterReconciler, "one");
  expect((await fixture.release("one-dns")).spec.values).toEqual({ secret: "two" });
});

it("promise 6: a status write leaves a label its owner, who can still take it off", async () => {
  const fixture = await byHand(sandbox, "owned");
  await fixture.cluster("one", undefined, { labels: { ring: "canary" } });
  await fixture.reconcile(clusterReconciler, "one");
  expect((await fixture.cluster("one", undefined)).metadata.labels).toEqual({ tier: "tenant" });
});

it("reads that share a request each see every write that came before them, and share a refusal too", async () => {
  const fixture = await byHand(sandbox, "shared");
  const read = () => fixture.clients.hub.get({ ...kinds.configMap, namespace: "shared", name: "count" });
  expect(await Promise.all([read(), read(), read()])).toEqual([undefined, undefined, undefined]);
  for (let count = 0; count < 30; count++) {
    const writing = fixture.apply(kinds.configMap, "count", { data: { count: `${count}` } });
    const [after] = await Promise.all([writing.then(read), read().then(read), read()]);
    expect(after.data.count).toBe(`${count}`);
  }
});

it("a reconcile under a backlog writes releases before status, and never over or beside what is another's", async () => {
  const fixture = await byHand(sandbox, "hurried");
  const hurried = (name: string) =>
    reconcile(
      clusterReconciler,
      { ...fixture.clients, defersStatus: true },
      { namespace: "hurried", name },
      Date.now(),
    );
  const [clusters, chart] = [["one", "taken", "a"], { repo: "https://charts.test" }];
  for (const name of [...clusters, "a-b"])
    await fixture.cluster(name, "hub").then(() => fixture.reconcile(clusterReconciler, name));
  await fixture.blueprint([fixture.addon("b-c", { chart })]);
  await fixture.cacheCatchesUp();
  await fixture.reconcile(blueprintReconciler, "platform");
  await fixture.reconcile(clusterReconciler, "a-b").then(fixture.markChartsFetched);
  await fixture.apply(kinds.helmRelease, "taken-b-c", {
    spec: { interval: "1h", chartRef: { kind: "HelmChart", name: "theirs" } },
  });
  await fixture.apply(kinds.addon, "a-b-c", { spec: { cluster: "a-b", addon: "c", sources: [] } });

  expect(await Promise.all(clusters.map(hurried))).toMatchObject([{ isCut: true }, { stale: false }, { stale: false }]);
  const charts = await Promise.all(
    clusters.map(async (name) => (await fixture.release(`${name}-b-c`))?.spec.chartRef.name),
  );
  expect([charts, await fixture.get(kinds.addon, "one-b-c")]).toEqual([
    [expect.stringMatching(/^app-/), "theirs", undefined],
    undefined,
  ]);
});
