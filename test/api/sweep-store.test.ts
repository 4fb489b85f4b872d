import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { blueprintReconciler } from "../../lib/controllers/blueprint/reconciler.ts";
import { clusterReconciler } from "../../lib/controllers/cluster/reconciler.ts";
import { messageFor } from "../../lib/engine/queue.ts";
import { SweepStore } from "../../lib/engine/store/sweep-store.ts";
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
  const [store, key] = [new SweepStore(), { hub: "hub", kind: "TargetCluster", namespace, name: "one" }];
  const viewFor = (change: string, why = "sweep") => store.view(fixture.clients.hub, messageFor(key, why, change));
  /** The writes that the cheap reads ask for. */
  async function glance(change: string) {
    const { snapshot } = await clusterReconciler.observe({ ...fixture.clients, hub: viewFor(change) }, key, Date.now());
    return clusterReconciler.decide(snapshot, Date.now(), {}).steps.flat();
  }
  await eventually(async () => {
    await fixture.reconcile(blueprintReconciler, "platform");
    await fixture.reconcile(clusterReconciler, "one");
    expect(await glance("first")).toEqual([]);
  });
  return { ...fixture, glance, viewFor };
}

it("only a sweep is content with a glance", async () => {
  const { viewFor } = await atRest("rest");
  expect(viewFor("first", "HelmRelease changed")).toBeUndefined();
});

it("a further glance in one sweep reads only what is the cluster's own", async () => {
  const fixture = await atRest("cheap");
  const reads = () => sandbox.hub.audit().map(({ verb, objectRef }) => `${verb} ${objectRef?.resource ?? "ping"}`);
  async function mark(name: string) {
    await fixture.clients.hub.get({ ...kinds.configMap, namespace: "cheap", name });
    await eventually(() => expect(sandbox.hub.audit().at(-1).objectRef.name).toBe(name));
  }
  await fixture.glance("second");
  await mark("before");
  const from = reads().length;
  await fixture.glance("second");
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

it("a glance notices a release that is gone, and leaves the write to a careful read", async () => {
  const fixture = await atRest("gone");
  await fixture.dropRelease("one-dns");
  await eventually(async () => expect(await fixture.glance("first")).not.toEqual([]));
  expect(await fixture.viewFor("first").supports("status")).toBe(false);
});

it("what one sweep read for all clusters hides nothing from the next", async () => {
  const fixture = await atRest("shared");
  const [chart] = await fixture.list(kinds.helmChart);
  await fixture.remove(kinds.helmChart, chart.metadata.name);
  expect(await fixture.glance("second")).not.toEqual([]);
});
