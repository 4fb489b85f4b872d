import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { stdoutOf } from "../../sandbox/processes.ts";
import { containing, type Fixture } from "../../support/fixture.ts";
import { startProxy } from "../../support/proxy.ts";
import type { Scenarios } from "../scenario.ts";
import { configMap } from "./manifests.ts";

const installed = async (fixture: Fixture, target: string) =>
  (await fixture.helm(target, "list")).map(({ name }) => name);

async function heldThenApproved(fixture: Fixture) {
  const { addon } = fixture;
  const addons = [
    addon("cni"),
    fixture.manifest("config", [configMap("config")], { dependsOn: ["cni"] }),
    addon("dns", { dependsOn: ["config"] }),
  ];
  await fixture.cluster("one", "a");
  await fixture.blueprint(addons);
  await fixture.untilBlueprint("platform", "Available");

  await fixture.blueprint(addons, { clusterSelector: { matchLabels: { tier: "tenat" } } });
  await fixture.untilBlueprint("platform", {
    phase: "Removing",
    held: { changes: 3 },
    message: expect.stringMatching(/tender approve platform \w{12} /),
  });
  await fixture.untilAddon("one-cni", { reason: "RemovalHeld", message: containing("tender approve platform") });
  await fixture.blueprint(addons);
  await fixture.untilBlueprint("platform", "Available");

  await fixture.remove(kinds.blueprint, "platform");
  await fixture.untilBlueprint("platform", { held: { changes: 3 } });
  expect(await installed(fixture, "a")).toEqual(["cni", "dns"]);
  expect(await fixture.onTarget("a", kinds.configMap, "config")).toBeDefined();

  await fixture.approve("platform", 3);
  await fixture.untilGone(kinds.blueprint, "platform");
  expect(await installed(fixture, "a")).toEqual([]);
  for (const kind of [kinds.addon, kinds.helmRelease, kinds.controllerRevision])
    expect(await fixture.list(kind)).toEqual([]);
  const deletes = [fixture.sandbox.hub, fixture.sandbox.tenants.a]
    .flatMap((plane) => plane.audit())
    .filter(
      ({ verb, objectRef, responseStatus }) =>
        verb === "delete" &&
        objectRef.namespace === fixture.namespace &&
        /helmreleases|configmaps/.test(objectRef.resource) &&
        responseStatus.code < 300,
    )
    .sort((a, b) => a.requestReceivedTimestamp.localeCompare(b.requestReceivedTimestamp));
  expect(deletes.map(({ objectRef }) => objectRef.name)).toEqual(["one-dns", "config", "one-cni"]);
}

async function behindProxy(fixture: Fixture, spec = {}) {
  const proxy = await startProxy(fixture.sandbox.tenants.b.port, fixture.sandbox.testEnv.signal);
  await fixture.kubeconfigSecret("one", "b", `https://127.0.0.1:${proxy.port}`);
  await fixture.cluster("one", undefined, spec);
  await fixture.blueprint([
    fixture.addon("cni"),
    fixture.addon("dns", { dependsOn: ["cni"] }),
    fixture.manifest("config", [configMap("config")]),
  ]);
  await fixture.untilBlueprint("platform", "Available");
  return proxy;
}

export const removal: Scenarios = {
  "promise 2: a selector typo and a deleted Blueprint uninstall nothing, and an approval does so dependents first":
    heldThenApproved,

  "promise 2: an approval releases only the removals that it named": async (fixture) => {
    const addons = ["a", "b", "c"].map((name) => fixture.manifest(name, [configMap(name)]));
    const present = async () =>
      (await fixture.sandbox.tenants.a.client.list(kinds.configMap, { namespace: fixture.namespace })).map(
        ({ metadata }) => metadata.name,
      );
    await fixture.cluster("one", "a");
    await fixture.blueprint(addons);
    await fixture.untilBlueprint("platform", "Available");

    await fixture.blueprint(addons.slice(1));
    const { digest } = (await fixture.untilBlueprint("platform", { held: { changes: 1 } })).status.held;
    await fixture.blueprint(addons.slice(2));
    await fixture.untilBlueprint("platform", { held: { changes: 2 } });
    expect(await fixture.sandbox.tender(["approve", "platform", digest, "-n", fixture.namespace])).toMatchObject({
      code: 2,
      stderr: containing("not the digest"),
    });
    await fixture.patch(kinds.blueprint, "platform", { metadata: { annotations: { "tender.dev/approve": digest } } });
    expect(await fixture.sandbox.tender(["approve", "platform", "-n", fixture.namespace])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/one +a +uninstall.*one +b +uninstall/s),
    });
    expect(await present()).toEqual(["a", "b", "c"]);

    await fixture.blueprint(addons.slice(1));
    await fixture.untilBlueprint("platform", "Available");
    expect(await present()).toEqual(["b", "c"]);

    // The annotation stays, as it would in Git, and does not cover the same removal of a later installation.
    await fixture.blueprint(addons);
    await fixture.untilBlueprint("platform", "Available");
    await fixture.blueprint(addons.slice(1));
    await fixture.untilBlueprint("platform", { held: { changes: 1 } });
    expect(await present()).toEqual(["a", "b", "c"]);
  },

  "maxRemovals lets that many clusters lose an addon, and holds the rest": async (fixture) => {
    const app = fixture.manifest("app", [configMap("$(cluster.name)")], { when: { matchLabels: { app: "yes" } } });
    for (const name of ["one", "two", "three"]) await fixture.cluster(name, "b", { labels: { app: "yes" } });
    await fixture.blueprint([app], { rollout: { maxRemovals: 1 } });
    await fixture.untilBlueprint("platform", { ready: "3/3" });
    for (const name of ["one", "two", "three"]) await fixture.cluster(name, "b");
    await fixture.untilBlueprint("platform", { ready: "1/3", held: { clusters: 2 } });
    expect(await fixture.sandbox.tenants.b.client.list(kinds.configMap, { namespace: fixture.namespace })).toHaveLength(
      2,
    );
  },

  "a cluster's own enabled: false uninstalls at once, and Orphan leaves the release with no approval": async (
    fixture,
  ) => {
    await fixture.cluster("one", "b");
    await fixture.blueprint([fixture.addon("cni", { deletionPolicy: "Orphan" }), fixture.addon("dns")]);
    await fixture.untilBlueprint("platform", "Available");
    await fixture.patch(kinds.targetCluster, "one", { spec: { addons: { dns: { enabled: false } } } });
    await fixture.untilGone(kinds.addon, "one-dns");
    await fixture.blueprint([]);
    await fixture.untilGone(kinds.addon, "one-cni");
    expect([await fixture.list(kinds.helmRelease), await installed(fixture, "b")]).toEqual([[], ["cni"]]);
  },

  "a TargetCluster whose API server is dead is deleted, and leaves nothing on the hub": async (fixture) => {
    const proxy = await behindProxy(fixture);
    proxy.down();
    await fixture.remove(kinds.targetCluster, "one");
    await fixture.untilGone(kinds.targetCluster, "one");
    for (const kind of [kinds.addon, kinds.helmRelease]) expect(await fixture.list(kind)).toEqual([]);
    expect(await installed(fixture, "b")).toEqual(["cni", "dns"]);
  },

  "an uninstall that hangs says how to free it, and switching to Orphan does": async (fixture) => {
    const proxy = await behindProxy(fixture, { deletionPolicy: "Uninstall" });
    proxy.down();
    await fixture.remove(kinds.targetCluster, "one");
    const { status } = await fixture.untilAddon("one-config", { phase: "Removing", reason: "RemovalHangs" });
    await fixture.untilAddon("one-dns", { reason: "RemovalHangs", message: containing("Flux cannot uninstall it") });
    await fixture.untilAddon("one-cni", { reason: "DependentsRemain", message: containing("dns") });
    stdoutOf(await fixture.sandbox.kubectl(/`kubectl (.*)`/.exec(status.message)[1].split(" ")));
    await fixture.untilGone(kinds.addon, "one-config");
    await fixture.patch(kinds.targetCluster, "one", { spec: { deletionPolicy: "Orphan" } });
    await fixture.untilGone(kinds.targetCluster, "one");
    expect([await fixture.list(kinds.helmRelease), await installed(fixture, "b")]).toEqual([[], ["cni", "dns"]]);
  },

  "deleting a cluster that says Uninstall uninstalls all but what says Orphan": async (fixture) => {
    await behindProxy(fixture, { deletionPolicy: "Uninstall", addons: { cni: { deletionPolicy: "Orphan" } } });
    await fixture.remove(kinds.targetCluster, "one");
    await fixture.untilGone(kinds.targetCluster, "one");
    expect([await installed(fixture, "b"), await fixture.onTarget("b", kinds.configMap, "config")]).toEqual([
      ["cni"],
      undefined,
    ]);
  },

  "a chart that becomes a manifest is held, and then uninstalled first": async (fixture) => {
    await fixture.cluster("one", "a");
    await fixture.blueprint([fixture.addon("dns")]);
    await fixture.untilBlueprint("platform", "Available");
    await fixture.blueprint([fixture.manifest("dns", { url: `${fixture.sandbox.charts.url}/absent.yaml` })]);
    await fixture.untilAddon("one-dns", { reason: "ReinstallHeld", message: containing("chart to a manifest") });
    await fixture.approve("platform", 1);
    await fixture.untilAddon("one-dns", { reason: "ManifestUnavailable" });
    expect(await installed(fixture, "a")).toEqual(["dns"]);
    await fixture.blueprint([fixture.manifest("dns", [configMap("dns")])]);
    await fixture.untilBlueprint("platform", "Available");
    expect(await installed(fixture, "a")).toEqual([]);
    expect(await fixture.onTarget("a", kinds.configMap, "dns")).toBeDefined();
  },
};

export const removalScrambled: Scenarios = {
  "removals are still held, and still go dependents first": heldThenApproved,
};
