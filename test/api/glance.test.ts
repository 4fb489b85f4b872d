import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { blueprintReconciler } from "../../lib/controllers/blueprint/reconciler.ts";
import { clusterReconciler } from "../../lib/controllers/cluster/reconciler.ts";
import { messageFor } from "../../lib/engine/queue.ts";
import { Glances } from "../../lib/engine/sweep/glance.ts";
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
  const [glances, key] = [new Glances(), { hub: "hub", kind: "TargetCluster", namespace, name: "one" }];
  const glance = (change: string, why = "sweep") =>
    glances.resultAtRest(clusterReconciler, fixture.clients, messageFor(key, why, change), Date.now());
  await eventually(async () => {
    await fixture.reconcile(blueprintReconciler, "platform");
    await fixture.reconcile(clusterReconciler, "one");
    expect(await glance("first")).toEqual({ outcomes: [], stale: false });
  });
  return { ...fixture, glance };
}

it("only a sweep is content with a glance", async () => {
  const { glance } = await atRest("rest");
  expect(await glance("first", "HelmRelease changed")).toBeUndefined();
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
  await eventually(async () => expect(await fixture.glance("first")).toBeUndefined());
  expect(await fixture.list(kinds.helmRelease)).toEqual([]);
});

it("what one sweep read for all clusters hides nothing from the next", async () => {
  const fixture = await atRest("shared");
  const [chart] = await fixture.list(kinds.helmChart);
  await fixture.remove(kinds.helmChart, chart.metadata.name);
  expect(await fixture.glance("second")).toBeUndefined();
});
