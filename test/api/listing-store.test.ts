import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { blueprintReconciler } from "../../lib/controllers/blueprint/reconciler.ts";
import { clusterReconciler } from "../../lib/controllers/cluster/reconciler.ts";
import { messageFor } from "../../lib/engine/queue.ts";
import { ListingStore } from "../../lib/engine/store/listing-store.ts";
import { eventually } from "../sandbox/processes.ts";
import { byHand } from "../support/by-hand.ts";
import { reportAction } from "../support/fake-flux.ts";
import { useSharedSandbox } from "../support/use-sandbox.ts";

const sandbox = useSharedSandbox();

async function atRest(namespace: string) {
  const fixture = await byHand(sandbox, namespace);
  await fixture.cluster("one", "hub");
  await fixture.platform({});
  await fixture.reconcile(clusterReconciler, "one");
  await reportAction(sandbox.hub.client, await fixture.release("one-dns"));
  const [store, key] = [new ListingStore(), { hub: "hub", kind: "TargetCluster", namespace, name: "one" }];
  const viewFor = (change: string, why = "sweep", addons = undefined) =>
    store.view(fixture.clients.hub, { ...messageFor(key, why, change), addons });
  /** The writes that the cheap reads ask for. */
  async function sweepWrites(change: string) {
    const { snapshot } = await clusterReconciler.observe({ ...fixture.clients, hub: viewFor(change) }, key, Date.now());
    return clusterReconciler.decide(snapshot, Date.now(), {}).steps.flat();
  }
  await eventually(async () => {
    await fixture.reconcile(blueprintReconciler, "platform");
    await fixture.reconcile(clusterReconciler, "one");
    expect(await sweepWrites("first")).toEqual([]);
  });
  return { ...fixture, sweepWrites, viewFor };
}

it("a message that names no addons has everything read live", async () => {
  const { viewFor } = await atRest("rest");
  expect(viewFor("first", "HelmRelease changed")).toBeUndefined();
});

it("an addon that a message names is read live, whatever the list said", async () => {
  const fixture = await atRest("named");
  const [named, other] = [["dns"], ["cni"]].map((addons) => fixture.viewFor("second", "HelmRelease changed", addons));
  const scope = { namespace: "named", labelSelector: "tender.dev/cluster=one", cached: true };
  for (const view of [named, other]) await view.list(kinds.helmRelease, scope);
  await fixture.patch(kinds.helmRelease, "one-dns", { spec: { suspend: true } });
  const suspendBy = async (view) =>
    (await view.get({ ...kinds.helmRelease, namespace: "named", name: "one-dns" })).spec.suspend;
  expect([await suspendBy(named), await suspendBy(other)]).toEqual([true, undefined]);
});

it("a further reconcile in one sweep reads only what is the cluster's own", async () => {
  const fixture = await atRest("cheap");
  const reads = () => sandbox.hub.audit().map(({ verb, objectRef }) => `${verb} ${objectRef?.resource ?? "ping"}`);
  async function mark(name: string) {
    await fixture.clients.hub.get({ ...kinds.configMap, namespace: "cheap", name });
    await eventually(() => expect(sandbox.hub.audit().at(-1).objectRef.name).toBe(name));
  }
  await fixture.sweepWrites("second");
  await mark("before");
  const from = reads().length;
  await fixture.sweepWrites("second");
  await mark("after");
  expect(reads().slice(from, -1).sort()).toEqual([
    "get namespaces",
    "get ping",
    "get secrets",
    "get targetclusters",
    "list addons",
    "list helmreleases",
  ]);
});

it("a sweep notices a release that is gone, and leaves the write to a careful read", async () => {
  const fixture = await atRest("gone");
  await fixture.dropRelease("one-dns");
  await eventually(async () => expect(await fixture.sweepWrites("first")).not.toEqual([]));
  expect(await fixture.viewFor("first").supports("status")).toBe(false);
});

it("what one sweep read for all clusters hides nothing from the next", async () => {
  const fixture = await atRest("shared");
  const [chart] = await fixture.list(kinds.helmChart);
  await fixture.remove(kinds.helmChart, chart.metadata.name);
  expect(await fixture.sweepWrites("second")).not.toEqual([]);
});
