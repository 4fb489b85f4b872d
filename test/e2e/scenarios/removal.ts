import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { stdoutOf } from "../../sandbox/processes.ts";
import { containing, type Scene } from "../../support/fixture.ts";
import { startProxy } from "../../support/proxy.ts";
import type { Scenarios } from "../suite.ts";
import { configMap } from "./manifests.ts";

const installed = async (scene: Scene, target: string) => (await scene.helm(target, "list")).map(({ name }) => name);

async function heldThenApproved(scene: Scene) {
  const { addon } = scene;
  const addons = [
    addon("cni"),
    scene.manifest("config", [configMap("config")], { dependsOn: ["cni"] }),
    addon("dns", { dependsOn: ["config"] }),
  ];
  await scene.cluster("one", "a");
  await scene.blueprint(addons);
  await scene.untilBlueprint("platform", "Available");

  await scene.blueprint(addons, { clusterSelector: { matchLabels: { tier: "tenat" } } });
  await scene.untilBlueprint("platform", {
    phase: "Removing",
    held: { changes: 3 },
    message: expect.stringMatching(/tender approve platform \w{12} /),
  });
  await scene.untilAddon("one-cni", { reason: "RemovalHeld", message: containing("tender approve platform") });
  await scene.blueprint(addons);
  await scene.untilBlueprint("platform", "Available");

  await scene.remove(kinds.blueprint, "platform");
  await scene.untilBlueprint("platform", { held: { changes: 3 } });
  expect(await installed(scene, "a")).toEqual(["cni", "dns"]);
  expect(await scene.onTarget("a", kinds.configMap, "config")).toBeDefined();

  await scene.approve("platform", 3);
  await scene.untilGone(kinds.blueprint, "platform");
  expect(await installed(scene, "a")).toEqual([]);
  for (const kind of [kinds.addon, kinds.helmRelease, kinds.controllerRevision])
    expect(await scene.list(kind)).toEqual([]);
  const deletes = [scene.sandbox.hub, scene.sandbox.tenants.a]
    .flatMap((plane) => plane.audit())
    .filter(
      ({ verb, objectRef, responseStatus }) =>
        verb === "delete" &&
        objectRef.namespace === scene.namespace &&
        /helmreleases|configmaps/.test(objectRef.resource) &&
        responseStatus.code < 300,
    )
    .sort((a, b) => a.requestReceivedTimestamp.localeCompare(b.requestReceivedTimestamp));
  expect(deletes.map(({ objectRef }) => objectRef.name)).toEqual(["one-dns", "config", "one-cni"]);
}

async function behindProxy(scene: Scene, spec = {}) {
  const proxy = await startProxy(scene.sandbox.tenants.b.port, scene.sandbox.ground.signal);
  await scene.kubeconfigSecret("one", "b", `https://127.0.0.1:${proxy.port}`);
  await scene.cluster("one", undefined, spec);
  await scene.blueprint([
    scene.addon("cni"),
    scene.addon("dns", { dependsOn: ["cni"] }),
    scene.manifest("config", [configMap("config")]),
  ]);
  await scene.untilBlueprint("platform", "Available");
  return proxy;
}

export const removal: Scenarios = {
  "promise 2: a selector typo and a deleted Blueprint uninstall nothing, and an approval does so dependents first":
    heldThenApproved,

  "promise 2: an approval releases only the removals that it named": async (scene) => {
    const addons = ["a", "b", "c"].map((name) => scene.manifest(name, [configMap(name)]));
    const present = async () =>
      (await scene.sandbox.tenants.a.client.list(kinds.configMap, { namespace: scene.namespace })).map(
        ({ metadata }) => metadata.name,
      );
    await scene.cluster("one", "a");
    await scene.blueprint(addons);
    await scene.untilBlueprint("platform", "Available");

    await scene.blueprint(addons.slice(1));
    const { digest } = (await scene.untilBlueprint("platform", { held: { changes: 1 } })).status.held;
    await scene.blueprint(addons.slice(2));
    await scene.untilBlueprint("platform", { held: { changes: 2 } });
    expect(await scene.sandbox.tender(["approve", "platform", digest, "-n", scene.namespace])).toMatchObject({
      code: 2,
      stderr: containing("not the digest"),
    });
    await scene.patch(kinds.blueprint, "platform", { metadata: { annotations: { "tender.dev/approve": digest } } });
    expect(await scene.sandbox.tender(["approve", "platform", "-n", scene.namespace])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/one +a +uninstall.*one +b +uninstall/s),
    });
    expect(await present()).toEqual(["a", "b", "c"]);

    await scene.blueprint(addons.slice(1));
    await scene.untilBlueprint("platform", "Available");
    expect(await present()).toEqual(["b", "c"]);

    // The annotation stays, as it would in Git, and does not cover the same removal of a later installation.
    await scene.blueprint(addons);
    await scene.untilBlueprint("platform", "Available");
    await scene.blueprint(addons.slice(1));
    await scene.untilBlueprint("platform", { held: { changes: 1 } });
    expect(await present()).toEqual(["a", "b", "c"]);
  },

  "maxRemovals lets that many clusters lose an addon, and holds the rest": async (scene) => {
    const app = scene.manifest("app", [configMap("$(cluster.name)")], { when: { matchLabels: { app: "yes" } } });
    for (const name of ["one", "two", "three"]) await scene.cluster(name, "b", { labels: { app: "yes" } });
    await scene.blueprint([app], { rollout: { maxRemovals: 1 } });
    await scene.untilBlueprint("platform", { ready: "3/3" });
    for (const name of ["one", "two", "three"]) await scene.cluster(name, "b");
    await scene.untilBlueprint("platform", { ready: "1/3", held: { clusters: 2 } });
    expect(await scene.sandbox.tenants.b.client.list(kinds.configMap, { namespace: scene.namespace })).toHaveLength(2);
  },

  "a cluster's own enabled: false uninstalls at once, and Orphan leaves the release with no approval": async (
    scene,
  ) => {
    await scene.cluster("one", "b");
    await scene.blueprint([scene.addon("cni", { deletionPolicy: "Orphan" }), scene.addon("dns")]);
    await scene.untilBlueprint("platform", "Available");
    await scene.patch(kinds.targetCluster, "one", { spec: { addons: { dns: { enabled: false } } } });
    await scene.untilGone(kinds.addon, "one-dns");
    await scene.blueprint([]);
    await scene.untilGone(kinds.addon, "one-cni");
    expect([await scene.list(kinds.helmRelease), await installed(scene, "b")]).toEqual([[], ["cni"]]);
  },

  "a TargetCluster whose API server is dead is deleted, and leaves nothing on the hub": async (scene) => {
    const proxy = await behindProxy(scene);
    proxy.down();
    await scene.remove(kinds.targetCluster, "one");
    await scene.untilGone(kinds.targetCluster, "one");
    for (const kind of [kinds.addon, kinds.helmRelease]) expect(await scene.list(kind)).toEqual([]);
    expect(await installed(scene, "b")).toEqual(["cni", "dns"]);
  },

  "an uninstall that hangs says how to free it, and switching to Orphan does": async (scene) => {
    const proxy = await behindProxy(scene, { deletionPolicy: "Uninstall" });
    proxy.down();
    await scene.remove(kinds.targetCluster, "one");
    const { status } = await scene.untilAddon("one-config", { phase: "Removing", reason: "RemovalHangs" });
    await scene.untilAddon("one-dns", { reason: "RemovalHangs", message: containing("Flux cannot uninstall it") });
    await scene.untilAddon("one-cni", { reason: "DependentsRemain", message: containing("dns") });
    stdoutOf(await scene.sandbox.kubectl(/`kubectl (.*)`/.exec(status.message)[1].split(" ")));
    await scene.untilGone(kinds.addon, "one-config");
    await scene.patch(kinds.targetCluster, "one", { spec: { deletionPolicy: "Orphan" } });
    await scene.untilGone(kinds.targetCluster, "one");
    expect([await scene.list(kinds.helmRelease), await installed(scene, "b")]).toEqual([[], ["cni", "dns"]]);
  },

  "deleting a cluster that says Uninstall uninstalls all but what says Orphan": async (scene) => {
    await behindProxy(scene, { deletionPolicy: "Uninstall", addons: { cni: { deletionPolicy: "Orphan" } } });
    await scene.remove(kinds.targetCluster, "one");
    await scene.untilGone(kinds.targetCluster, "one");
    expect([await installed(scene, "b"), await scene.onTarget("b", kinds.configMap, "config")]).toEqual([
      ["cni"],
      undefined,
    ]);
  },

  "a chart that becomes a manifest is held, and then uninstalled first": async (scene) => {
    await scene.cluster("one", "a");
    await scene.blueprint([scene.addon("dns")]);
    await scene.untilBlueprint("platform", "Available");
    await scene.blueprint([scene.manifest("dns", { url: `${scene.sandbox.charts.url}/absent.yaml` })]);
    await scene.untilAddon("one-dns", { reason: "ReinstallHeld", message: containing("chart to a manifest") });
    await scene.approve("platform", 1);
    await scene.untilAddon("one-dns", { reason: "ManifestUnavailable" });
    expect(await installed(scene, "a")).toEqual(["dns"]);
    await scene.blueprint([scene.manifest("dns", [configMap("dns")])]);
    await scene.untilBlueprint("platform", "Available");
    expect(await installed(scene, "a")).toEqual([]);
    expect(await scene.onTarget("a", kinds.configMap, "dns")).toBeDefined();
  },
};

export const removalScrambled: Scenarios = {
  "removals are still held, and still go dependents first": heldThenApproved,
};
