// Sequences that need each reconcile in a known place. The hub is its own target.
import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { blueprintReconciler } from "../../lib/controllers/blueprint/reconciler.ts";
import { clusterReconciler } from "../../lib/controllers/cluster/reconciler.ts";
import { discoveryReconciler } from "../../lib/controllers/clusterapi/reconciler.ts";
import { DownloadError } from "../../lib/engine/contract/reconciler.ts";
import { configMap, workload } from "../e2e/scenarios/manifests.ts";
import { job } from "../e2e/scenarios/pods.ts";
import { eventually } from "../sandbox/processes.ts";
import { byHand } from "../support/by-hand.ts";
import { customKind } from "../support/custom-kind.ts";
import { useSharedSandbox } from "../support/use-sandbox.ts";

const sandbox = useSharedSandbox();

async function sceneWith(namespace: string) {
  const fixture = await byHand(sandbox, namespace);
  fixture.clients.download = () => Promise.reject(new DownloadError("it is down"));
  await fixture.cluster("one", "hub");
  async function settle(...addons: object[]) {
    if (addons.length > 0) await fixture.blueprint(addons);
    for (const _round of [1, 2, 3, 4]) {
      await fixture.reconcile(clusterReconciler, "one");
      await fixture.cacheCatchesUp();
      await fixture.reconcile(blueprintReconciler, "platform");
    }
  }
  return { ...fixture, settle, has: async (name: string) => !!(await fixture.get(kinds.configMap, name)) };
}

it("an object that moves to a version not yet served gets its change once that is, and nothing is pruned before", async () => {
  const fixture = await sceneWith("versions");
  const { kind, crd, serve } = customKind("versions.test", "Widget");
  await serve(sandbox.hub.client);
  const widget = (version: string, size: number) => ({
    ...kind,
    apiVersion: `versions.test/${version}`,
    metadata: { name: "w" },
    spec: { size },
  });
  await fixture.settle(fixture.manifest("app", [widget("v1", 1), configMap("old")]));
  await fixture.settle(fixture.manifest("app", [widget("v2", 9)]));
  expect(await fixture.has("old")).toBe(true);

  const [v1] = crd.spec.versions;
  await sandbox.hub.client.apply(
    { ...crd, spec: { ...crd.spec, versions: [v1, { ...v1, name: "v2", storage: false }] } },
    "anything",
  );
  await eventually(async () => expect(await fixture.settle().then(() => fixture.has("old"))).toBe(false));
  expect((await fixture.get(kind, "w")).spec.size).toBe(9);
});

it("does not prune what Helm has taken over, a held addon holds, or an unreadable manifest may hold", async () => {
  const fixture = await sceneWith("holders");
  const manifest = (name: string, ...names: string[]) =>
    fixture.manifest(
      name,
      names.map((each) => configMap(each)),
    );
  await fixture.settle(manifest("a", "a", "helms", "shared", "moved"), manifest("b", "shared"), manifest("c", "c"));
  await fixture.patch(kinds.configMap, "helms", {
    metadata: { annotations: { "meta.helm.sh/release-name": "chart" } },
  });
  await fixture.settle(manifest("a", "a"), fixture.manifest("c", { url: "https://files.test/c.yaml" }));
  expect(await Promise.all(["helms", "shared", "moved"].map(fixture.has))).toEqual([true, true, true]);
  await fixture.settle(manifest("a", "a"), manifest("c", "c"));
  expect(await Promise.all(["helms", "shared", "moved"].map(fixture.has))).toEqual([true, true, false]);
});

it("does not run a Job again, after a lost status or while another object is refused", async () => {
  const fixture = await sceneWith("jobs");
  await fixture.settle(fixture.manifest("app", [job("migrate", "ok"), { ...configMap("bad"), dta: {} }]));
  await fixture.remove(kinds.job, "migrate");
  await sandbox.hub.client.mergePatch(
    { ...kinds.addon, namespace: "jobs", name: "one-app" },
    { status: null },
    "status",
  );
  await fixture.settle();
  expect([await fixture.get(kinds.job, "migrate"), (await fixture.get(kinds.addon, "one-app")).status.reason]).toEqual([
    undefined,
    "ApplyFailed",
  ]);
});

it("keeps a user's edit through a rename, and holds a rename that would move the objects", async () => {
  const fixture = await sceneWith("kept");
  const objects = [configMap("settings", { a: "1", b: "1" })];
  await fixture.settle(fixture.manifest("old", objects, { onDrift: "Keep" }));
  await fixture.patch(kinds.configMap, "settings", { data: { a: "mine" } });
  await fixture.settle(fixture.manifest("new", objects, { onDrift: "Keep", namespace: undefined }));
  expect((await fixture.get(kinds.addon, "one-new")).status.message).toContain("set namespace: kept");
  await fixture.settle(fixture.manifest("new", objects, { onDrift: "Keep" }));
  expect([(await fixture.get(kinds.configMap, "settings")).data, await fixture.get(kinds.addon, "one-old")]).toEqual([
    { a: "mine", b: "1" },
    undefined,
  ]);
});

it("judges health even while a field keeps drifting", async () => {
  const fixture = await sceneWith("drifting");
  await fixture.settle(fixture.manifest("app", [configMap("fought"), workload("Deployment", "app")]));
  const { health } = (await fixture.get(kinds.addon, "one-app")).status;
  await fixture.patch(kinds.configMap, "fought", { data: { a: "theirs" } });
  await fixture.reconcile(clusterReconciler, "one");
  expect([
    (await fixture.get(kinds.configMap, "fought")).data.a,
    (await fixture.get(kinds.addon, "one-app")).status.health,
  ]).toEqual(["1", health]);
});

it("keeps a discovered TargetCluster that was restored before its Cluster", async () => {
  const fixture = await byHand(sandbox, "restored");
  const capi = customKind("cluster.x-k8s.io", "Cluster", "Namespaced", "v1beta2");
  await capi.serve(sandbox.hub.client);
  await fixture.cluster("one", undefined, { labels: { "tender.dev/discovered": "true" } });
  await fixture.reconcile(discoveryReconciler, "one");
  expect(await fixture.get(kinds.targetCluster, "one")).toBeDefined();
});

it("from an inventory of version 0.1.0, prunes only what nobody else has written to", async () => {
  const fixture = await sceneWith("old-inventory");
  await fixture.settle(
    fixture.manifest("app", [configMap("stays"), configMap("own"), configMap("shared", { a: "1" })]),
  );
  const { inventory } = (await fixture.get(kinds.addon, "one-app")).spec.manifest;
  await fixture.patch(kinds.addon, "one-app", {
    spec: { manifest: { inventory: inventory.map(({ origin: _origin, ...ref }) => ref) } },
  });
  await fixture.patch(kinds.configMap, "shared", { data: { theirs: "2" } });
  await fixture.settle(fixture.manifest("app", [configMap("stays")]));
  expect([await fixture.has("own"), (await fixture.get(kinds.configMap, "shared")).data]).toEqual([
    false,
    { theirs: "2" },
  ]);
});
