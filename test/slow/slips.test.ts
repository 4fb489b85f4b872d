// Nothing is lost, overwritten or leaked by an ordinary slip.
import { describe, expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { hashedName } from "../../lib/api/names.ts";
import { configMap } from "../e2e/scenarios/manifests.ts";
import { job } from "../e2e/scenarios/pods.ts";
import { eventually, stdoutOf } from "../sandbox/processes.ts";
import { useTender } from "../support/bad-changes.ts";
import { customKind } from "../support/custom-kind.ts";
import { containing, type Fixture, fixtureIn, image } from "../support/fixture.ts";
import { DEPLOYMENT, deploymentOf } from "../support/tried-fleet.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ flux: true, tenants: { a: 1, b: 1, fresh: 1 } });
useTender(sandbox);

async function running(namespace: string, addonsOf: (fixture: Fixture) => object[]) {
  const fixture = await fixtureIn(sandbox, namespace);
  await fixture.cluster("one", "a");
  await fixture.blueprint(addonsOf(fixture));
  await fixture.untilBlueprint("platform", { phase: "Available", rollout: { state: "Finished" } });
  return fixture;
}

/** No sweep runs, so a change that no event announces needs a reconcile. */
const poke = (fixture: Fixture) =>
  fixture.patch(kinds.targetCluster, "one", { metadata: { labels: { poked: `${Date.now()}` } } });
const tender = (fixture: Fixture, ...args: string[]) => sandbox.tender([...args, "-n", fixture.namespace]);

describe("a slip", { concurrent: true }, () => {
  it("that deletes a HelmRelease, or its namespace on the hub, uninstalls nothing", async () => {
    const fixture = await running("deleted", ({ addon }) => [addon("cni"), addon("dns")]);
    await expect(fixture.remove(kinds.helmRelease, "one-cni")).rejects.toThrow("switch the addon off");
    await sandbox.hub.client.delete({ ...kinds.namespace, name: "deleted" });
    await fixture.untilGone(kinds.namespace, "deleted");
    for (const name of ["cni", "dns"]) expect(await fixture.revisions("a", name)).toEqual(["1 deployed"]);
  });

  it("that gives a cluster another's kubeconfig changes nothing there, until it is undone or approved", async () => {
    const fixture = await fixtureIn(sandbox, "swapped");
    await fixture.cluster("prod", "b");
    await fixture.cluster("one", "a", { addons: { cni: { values: { image: image("beta") } } } });
    await fixture.blueprint([fixture.addon("cni"), fixture.addon("csi")]);
    await fixture.untilBlueprint("platform", { phase: "Available", rollout: { state: "Finished" } });
    async function swap(target: string) {
      await fixture.kubeconfigSecret("one", target);
      await poke(fixture);
    }
    await swap("b");
    await fixture.patch(kinds.targetCluster, "one", { spec: { addons: { csi: { enabled: false } } } });
    await fixture.untilCluster("one", {
      reason: "ClusterChanged",
      message: containing("another TargetCluster leads there"),
    });
    expect([(await fixture.release("one-cni")).spec.suspend, (await fixture.release("one-csi")).spec.suspend]).toEqual([
      true,
      true,
    ]);

    await swap("a");
    await fixture.untilCluster("one", { phase: "Available", ready: "1/1" });
    expect([await fixture.revisions("a", "cni"), await fixture.revisions("a", "csi")]).toEqual([["1 deployed"], []]);
    for (const name of ["cni", "csi"]) expect(await fixture.revisions("b", name)).toEqual(["1 deployed"]);

    await fixture.remove(kinds.targetCluster, "prod");
    await fixture.untilGone(kinds.targetCluster, "prod");
    await swap("b");
    await fixture.untilCluster("one", { reason: "ClusterChanged", message: containing("has some of these addons") });
    await fixture.approve("platform", 1);
    await eventually(async () =>
      expect(JSON.stringify(await fixture.onTarget("b", DEPLOYMENT, "cni"))).toContain(image("beta")),
    );
  });

  it("is told from a rebuilt cluster, which gets everything again, in order", async () => {
    const fixture = await running("rebuilt", ({ addon, manifest }) => [
      addon("cni"),
      addon("dns", { dependsOn: ["cni"] }),
      manifest("agent", [deploymentOf("agent", "ok"), job("seed", "ok")], { dependsOn: ["dns"] }),
    ]);
    await fixture.kubeconfigSecret("one", "fresh");
    await poke(fixture);
    await eventually(async () => expect((await fixture.onTarget("fresh", kinds.job, "seed")).status.succeeded).toBe(1));
    await fixture.untilCluster("one", { phase: "Available", ready: "3/3" });
    const sets = await sandbox.tenants.fresh.client.list(kinds.replicaSet, { namespace: "rebuilt" });
    const order = sets.sort((a, b) => a.metadata.resourceVersion - b.metadata.resourceVersion);
    expect(order.map(({ metadata }) => metadata.labels.app)).toEqual(["cni", "dns", "agent"]);
  });

  it("that names a Helm release which another HelmRelease manages is a conflict, until that is adopted", async () => {
    const fixture = await running("rival", ({ addon }) => [addon("cni")]);
    const { chartRef, kubeConfig } = (await fixture.release("one-cni")).spec;
    const theirs = {
      interval: "1h",
      chartRef,
      kubeConfig,
      releaseName: "ingress",
      targetNamespace: "rival",
      storageNamespace: "rival",
      install: { disableWait: true },
    };
    await fixture.apply(kinds.helmRepository, "theirs", { spec: { url: sandbox.charts.url, interval: "1h" } });
    const chart = { spec: { chart: "app", version: "1.0.0", sourceRef: { kind: "HelmRepository", name: "theirs" } } };
    await fixture.apply(kinds.helmRelease, "legacy", { spec: { ...theirs, chartRef: undefined, chart } });
    const pod = async () => (await fixture.pods("a", "ingress"))[0].metadata.uid;
    const before = await eventually(pod);
    await eventually(async () => expect((await fixture.release("legacy")).status.history[0].status).toBe("deployed"));

    const spec = {
      clusterSelector: { matchLabels: { tier: "tenant" } },
      addons: [fixture.addon("cni"), fixture.addon("ingress")],
    };
    const edited = JSON.stringify({ ...kinds.blueprint, metadata: { namespace: "rival", name: "platform" }, spec });
    expect((await sandbox.tender(["diff", "-f", "-"], edited)).stdout).toContain(
      "HelmRelease legacy manages the same Helm release",
    );
    await fixture.blueprint(spec.addons);
    await fixture.untilAddon("one-ingress", {
      reason: "Conflict",
      message: expect.stringMatching(/HelmRelease legacy.*`tender adopt one -n rival`/),
    });

    const elsewhere = await fixture.sibling("rival-elsewhere");
    await elsewhere.cluster("one", "a");
    await elsewhere.blueprint([fixture.addon("cni")]);
    await elsewhere.untilAddon("one-cni", { reason: "Conflict", message: containing("in another namespace") });

    expect(await fixture.get(kinds.helmChart, "rival-legacy")).toBeDefined();
    expect(stdoutOf(await tender(fixture, "adopt", "one"))).toContain("HelmRelease rival/legacy");
    await fixture.untilAddon("one-ingress", "Available");
    await fixture.untilGone(kinds.helmRelease, "legacy");
    await fixture.untilGone(kinds.helmChart, "rival-legacy");
    expect(await pod()).toBe(before);

    await fixture.apply(kinds.helmRelease, "again", { spec: theirs });
    expect(stdoutOf(await tender(fixture, "explain", "again"))).toContain(
      "conflicts with HelmRelease rival/one-ingress",
    );
  });

  it("that names another key of the kubeconfig's Secret is a conflict, unless that key is another cluster's", async () => {
    const fixture = await fixtureIn(sandbox, "keyed");
    const value = JSON.stringify(sandbox.tenants.a.kubeconfig());
    await fixture.apply(kinds.secret, "both", { stringData: { value, other: value } });
    const cluster = (name: string, key: string, tier: string) =>
      fixture.apply(
        kinds.targetCluster,
        name,
        { spec: { kubeConfig: { secretRef: { name: "both", key } } } },
        { tier },
      );
    const theirs = {
      interval: "1h",
      chartRef: { kind: "HelmChart", name: "absent" },
      kubeConfig: { secretRef: { name: "both", key: "other" } },
      releaseName: "cni",
      targetNamespace: "keyed",
    };
    await fixture.apply(kinds.helmRelease, "legacy", { spec: theirs });
    await cluster("one", "value", "tenant");
    await fixture.blueprint([fixture.addon("cni")]);
    await fixture.untilAddon("one-cni", { reason: "Conflict", message: containing("HelmRelease legacy") });

    await cluster("two", "other", "none");
    await fixture.untilAddon("one-cni", "Available");
  });

  it("that drops a manifest's entry deletes only what Tender created", async () => {
    const { client } = sandbox.tenants.a;
    const inPlace = (object) => ({ ...object, metadata: { ...object.metadata, namespace: "pruned" } });
    await client.apply({ ...kinds.namespace, metadata: { name: "pruned" } }, "anything");
    for (const object of [configMap("coredns", { Corefile: "theirs" }), deploymentOf("dns", "ok")])
      await client.create(inPlace(object));
    const fixture = await running("pruned", ({ manifest }) => [
      manifest("tweaks", [
        configMap("stays"),
        configMap("own"),
        configMap("coredns", { extra: "ours" }),
        deploymentOf("dns", "ok", 2),
      ]),
    ]);
    await fixture.blueprint([fixture.manifest("tweaks", [configMap("stays")])]);
    await eventually(async () =>
      expect((await fixture.get(kinds.addon, "one-tweaks")).spec.manifest.inventory).toHaveLength(1),
    );
    expect((await fixture.onTarget("a", kinds.configMap, "coredns")).data).toEqual({ Corefile: "theirs" });
    expect([
      await fixture.onTarget("a", kinds.configMap, "own"),
      !!(await fixture.onTarget("a", DEPLOYMENT, "dns")),
    ]).toEqual([undefined, true]);
  });

  it("that switches off what others need is held for approval", async () => {
    const { kind, crd } = customKind("needed.test", "Thing");
    const fixture = await running("needed", ({ addon }) => [
      addon("cni"),
      addon("dns", { dependsOn: ["cni"] }),
      addon("operator", { values: { extra: [crd] } }),
      addon("spare"),
    ]);
    await sandbox.tenants.a.client.create({ ...kind, metadata: { namespace: "needed", name: "precious" } });
    const off = { enabled: false };
    await fixture.patch(kinds.targetCluster, "one", { spec: { addons: { cni: off, operator: off, spare: off } } });
    await fixture.untilGone(kinds.addon, "one-spare");
    await fixture.untilAddon("one-cni", { reason: "RemovalHeld", message: containing("addon dns depends on it") });
    await fixture.untilAddon("one-operator", { reason: "RemovalHeld", message: containing("CRD things.needed.test") });
    expect(await fixture.onTarget("a", kind, "precious")).toBeDefined();
    await fixture.approve("platform", 2);
    for (const name of ["one-cni", "one-operator"]) await fixture.untilGone(kinds.addon, name);
  });

  it("that deletes a workload or uninstalls a release on the target is put right", async () => {
    const fixture = await running("put-back", ({ addon }) => [addon("cni"), addon("dns")]);
    await sandbox.tenants.a.client.delete({ ...DEPLOYMENT, namespace: "put-back", name: "cni" });
    stdoutOf(await sandbox.helm(["uninstall", "dns", "-n", "put-back", "--kube-context", "a"]));
    await poke(fixture);
    for (const name of ["cni", "dns"]) {
      await eventually(async () => expect(await fixture.onTarget("a", DEPLOYMENT, name)).toBeDefined());
      expect(await fixture.events(kinds.helmRelease, `one-${name}`)).toMatchObject([{ reason: "PutBack" }]);
    }
    await fixture.untilCluster("one", "Available");
  });

  it("that put a token into a repository's name is mended, and no release is written for it", async () => {
    const repo = `${sandbox.charts.url}/mirrors/t0ken4you`;
    const fixture = await running("token", ({ addon }) => [addon("cni", { chart: { repo } })]);
    const [[repository], [chart]] = await Promise.all([kinds.helmRepository, kinds.helmChart].map(fixture.list));
    expect(repository.metadata.name).not.toContain("t0ken");

    // As version 0.1.0 named it, and its chart after it.
    const name = hashedName(repo.replace("http://", ""), { spec: { url: repo, interval: "5m" } });
    const sourceRef = { kind: "HelmRepository", name };
    expect(chart.metadata.name).toBe(
      hashedName("app-1.0.0", { spec: { chart: "app", version: "1.0.0", sourceRef, interval: "10m" } }),
    );
    await fixture.apply(kinds.helmRepository, name, { spec: repository.spec });
    await fixture.patch(kinds.helmChart, chart.metadata.name, { spec: { sourceRef } });
    await poke(fixture);
    await eventually(async () =>
      expect((await fixture.list(kinds.helmChart))[0].spec.sourceRef.name).toBe(repository.metadata.name),
    );
    expect([fixture.writes("helmreleases", "tender").length, await fixture.revisions("a", "cni")]).toEqual([
      1,
      ["1 deployed"],
    ]);
  });
});
