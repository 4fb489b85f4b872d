// What every Store must do, and that a cache which lags leads to no wrong write.
import { afterEach, describe, expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { clusterReconciler } from "../../lib/controllers/cluster/reconciler.ts";
import { messageFor } from "../../lib/engine/queue.ts";
import { reconcile } from "../../lib/engine/reconcile.ts";
import { ListingStore } from "../../lib/engine/store/listing-store.ts";
import { WatchedStore } from "../../lib/engine/store/watched-store.ts";
import { WatchHealth } from "../../lib/engine/watcher/watch-health.ts";
import { watchHub } from "../../lib/engine/watcher/watcher.ts";
import { KubeClient } from "../../lib/kube/client.ts";
import { createLogger } from "../../lib/telemetry/log.ts";
import { PrometheusMetrics } from "../../lib/telemetry/prometheus.ts";
import { eventually } from "../sandbox/processes.ts";
import { byHand } from "../support/by-hand.ts";
import { startProxy } from "../support/proxy.ts";
import { useSharedSandbox } from "../support/use-sandbox.ts";

const sandbox = useSharedSandbox();
let stop = new AbortController();
afterEach(() => {
  stop.abort();
  stop = new AbortController();
});

async function watchedStore() {
  const [store, proxy, queued] = [new WatchedStore(), await startProxy(sandbox.hub.port, stop.signal), []];
  void watchHub({
    hub: "hub",
    client: new KubeClient(sandbox.hub.connection("admin", `https://127.0.0.1:${proxy.port}`)),
    queue: { send: async (messages) => void queued.push(...messages) },
    log: createLogger("silent"),
    metrics: new PrometheusMetrics(),
    watchHealth: new WatchHealth(600, Date.now),
    signal: stop.signal,
    store,
  });
  await store.started;
  return { store, proxy, queued };
}

/** Cluster `one`, whose next reconcile writes the release of `dns`. */
async function scene(namespace: string, why = "sweep") {
  const fixture = await byHand(sandbox, namespace);
  await fixture.cluster("one", "hub");
  await fixture.platform({});
  const key = { hub: "hub", kind: "TargetCluster", namespace, name: "one" };
  const viewOf = (store) =>
    store.view(fixture.clients.hub, { ...messageFor(key, why, `${performance.now()}`), addons: [] });
  const through = (store) =>
    reconcile(
      clusterReconciler,
      { ...fixture.clients, view: viewOf(store), wrote: store.note?.bind(store) },
      key,
      Date.now(),
    );
  /** The writes that the store alone asks for. */
  async function wishesOf(store) {
    const { snapshot } = await clusterReconciler.observe({ ...fixture.clients, hub: viewOf(store) }, key, Date.now());
    const actions = clusterReconciler.decide(snapshot, Date.now(), {}).steps.flat();
    return actions.map((action) => `${action.do} ${action.ref.kind}`);
  }
  return { ...fixture, viewOf, through, wishesOf };
}

describe.each([
  ["watched", async () => (await watchedStore()).store],
  ["sweep", async () => new ListingStore()],
  ["change", async () => new ListingStore()],
])("the %s view", (name, open) => {
  it("comes to give the snapshot that live reads give, and writes what they would", async () => {
    const [store, fixture] = [await open(), await scene(`store-${name}`, name)];
    const snapshotBy = async (hub) =>
      (await clusterReconciler.observe({ ...fixture.clients, hub }, { namespace: fixture.namespace, name: "one" }, 0))
        .snapshot;
    const agrees = () =>
      eventually(async () =>
        expect(await snapshotBy(fixture.viewOf(store))).toEqual(await snapshotBy(fixture.clients.hub)),
      );
    await agrees();
    await fixture.through(store);
    expect((await fixture.release("one-dns")).spec.releaseName).toBe("dns");
    await agrees();
    await fixture.dropRelease("one-dns");
    await agrees();
  });
});

describe("a cache that lags", () => {
  it.each([
    ["cluster", (fixture) => fixture.patch(kinds.targetCluster, "one", { spec: { suspend: true } })],
    ["blueprint", (fixture) => fixture.patch(kinds.blueprint, "platform", { spec: { suspend: true } })],
    ["kubeconfig", (fixture) => fixture.kubeconfigSecret("one", "hub", "https://127.0.0.1:9")],
  ])("writes no release after an edit of the %s that forbids it", async (name, edit) => {
    const fixture = await scene(`lag-${name}`);
    const { store, proxy } = await watchedStore();
    expect(await fixture.wishesOf(store)).toContain("apply HelmRelease");
    proxy.hang();
    for (const kind of [kinds.targetCluster, kinds.blueprint, kinds.secret]) store.cacheOf(kind).failed = () => {};
    await edit(fixture);
    expect(await fixture.wishesOf(store)).toContain("apply HelmRelease");
    await fixture.through(store);
    expect(await fixture.release("one-dns")).toBeUndefined();
  });

  it("uninstalls nothing that has since been marked as to be kept, and sees its own writes", async () => {
    const fixture = await scene("lag-removal");
    await fixture.reconcile(clusterReconciler, "one");
    await fixture.patch(kinds.targetCluster, "one", { spec: { addons: { dns: { enabled: false } } } });
    const { store, proxy } = await watchedStore();
    proxy.hang();
    for (const kind of [kinds.addon, kinds.helmRelease, kinds.targetCluster]) store.cacheOf(kind).failed = () => {};
    await fixture.patch(kinds.addon, "one-dns", {
      metadata: { annotations: { "tender.dev/deletion-policy": "Orphan" } },
    });
    await fixture.through(store);
    const [first] = fixture.writes("helmreleases").slice(1);
    expect(first.requestObject).toMatchObject({ spec: { suspend: true } });
    const cluster = { ...kinds.targetCluster, namespace: "lag-removal", name: "one" };
    expect((await fixture.viewOf(store).get(cluster)).status).toEqual(
      (await fixture.get(kinds.targetCluster, "one")).status,
    );
  });
});

it("a changed kubeconfig queues its cluster at once", async () => {
  const fixture = await scene("rotated");
  const { queued } = await watchedStore();
  const reasons = () =>
    queued.filter(({ namespace, name }) => namespace === "rotated" && name === "one").map(({ why }) => why);
  await eventually(() => expect(reasons()).not.toEqual([]));
  let port = 1;
  await eventually(async () => {
    const before = reasons().length;
    await fixture.kubeconfigSecret("one", "hub", `https://127.0.0.1:${port++}`);
    await eventually(() => expect(reasons().slice(before)).toContain("Secret changed"), 5000);
  });
});
