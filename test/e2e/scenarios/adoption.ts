import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { SYSTEM_NAMESPACE } from "../../../lib/api/names.ts";
import { eventually, stdoutOf } from "../../sandbox/processes.ts";
import { containing, type Scene } from "../../support/fixture.ts";
import { plainReleases } from "../../support/plain-releases.ts";
import type { Scenarios } from "../suite.ts";
import { workload } from "./manifests.ts";

const podUids = async (scene: Scene, target: string, app: string) => {
  const uids = (await scene.pods(target, app)).map(({ metadata }) => metadata.uid);
  expect(uids).not.toEqual([]);
  return uids;
};

/** As people write them: `spec.chart`, Flux's default release name and storage namespace, and an owner in Git. */
async function existing(scene: Scene, labels = undefined) {
  const plain = await plainReleases(scene, "b");
  const chart = {
    spec: {
      chart: "app",
      version: "1.0.0",
      reconcileStrategy: "Revision",
      sourceRef: { kind: "HelmRepository", name: "charts" },
    },
  };
  const spec = {
    chartRef: undefined,
    chart,
    targetNamespace: scene.namespace,
    values: { app: "dns", settings: { old: true } },
    uninstall: { timeout: "1m" },
    install: { remediation: { retries: 3 } },
  };
  await plain.release("one-dns", spec, labels);
  await plain.until("one-dns", "Ready");
  await scene.blueprint([
    { ...scene.addon("dns", { values: { app: "dns", settings: { fresh: true } } }), namespace: undefined },
  ]);
  return plain;
}

export const adoption: Scenarios = {
  "`tender adopt` shows the difference, and takes a release over with its identity, its waiting and its pods": async (
    scene,
  ) => {
    const plain = await existing(scene);
    const before = await podUids(scene, "b", "dns");
    await scene.cluster("one", undefined, { kubeConfig: { secretRef: { name: "target" } } });
    await scene.untilAddon("one-dns", { reason: "Conflict", message: containing("tender adopt") });

    expect(stdoutOf(await plain.tender("adopt", "one", "--dry-run"))).toMatch(
      /-chart:.*\+chartRef:.*- +old: true\n.*\+ +fresh: true.*It can be adopted/s,
    );
    expect((await scene.release("one-dns")).metadata.annotations).toBeUndefined();
    stdoutOf(await plain.tender("adopt", "one"));
    await scene.untilBlueprint("platform", "Available");

    const { spec } = await scene.release("one-dns");
    const releaseName = `${scene.namespace}-one-dns`;
    expect(spec).toMatchObject({ releaseName, storageNamespace: scene.namespace, uninstall: { timeout: "1m" } });
    expect([spec.chart, spec.install, spec.values.settings]).toEqual([
      undefined,
      { createNamespace: true, strategy: { name: "RetryOnFailure", retryInterval: "1m" } },
      { fresh: true },
    ]);
    expect((await scene.get(kinds.helmChart, spec.chartRef.name)).spec.reconcileStrategy).toBe("Revision");
    expect(await scene.revisions("b", releaseName)).toEqual(["1 superseded", "2 deployed"]);
    expect(await podUids(scene, "b", "dns")).toEqual(before);

    // The kept identity goes with an orphaned HelmRelease, and then the default one would be a second install.
    await scene.remove(kinds.targetCluster, "one");
    await scene.untilGone(kinds.targetCluster, "one");
    await scene.cluster("one", undefined, { kubeConfig: { secretRef: { name: "target" } } });
    await scene.untilAddon("one-dns", {
      reason: "ReinstallHeld",
      message: containing(`chart.releaseName: ${releaseName}`),
    });
    expect(await scene.release("one-dns")).toBeUndefined();
  },

  "adopt: true refuses while a former owner would delete the release, or Flux would reinstall it": async (scene) => {
    const plain = await existing(scene, { "kustomize.toolkit.fluxcd.io/name": "infra" });
    await scene.cluster("one", undefined, { adopt: true, kubeConfig: { secretRef: { name: "target" } } });
    await scene.untilAddon("one-dns", {
      reason: "AdoptionRefused",
      message: containing("kustomize.toolkit.fluxcd.io/prune: disabled"),
    });
    expect(await plain.tender("adopt", "one")).toMatchObject({ code: 1, stdout: containing("Refused") });

    await scene.blueprint([scene.addon("dns", { chart: { name: "ingress" } })]);
    await eventually(async () =>
      expect((await scene.get(kinds.addon, "one-dns")).spec.sources[0].name).toMatch(/^ingress/),
    );
    await scene.patch(kinds.helmRelease, "one-dns", {
      metadata: { annotations: { "kustomize.toolkit.fluxcd.io/prune": "disabled" } },
    });
    await scene.untilAddon("one-dns", { reason: "AdoptionRefused", message: containing("chart from app to ingress") });

    // Nor is it Tender's to remove.
    await scene.patch(kinds.targetCluster, "one", { spec: { addons: { dns: { enabled: false } } } });
    await scene.untilGone(kinds.addon, "one-dns");
    expect(scene.writes("helmreleases")).toEqual([]);
  },

  "a hub's release that Helm stores apart from its objects is adopted, and then renamed, with its pods unchanged":
    async (scene) => {
      const { client } = scene.sandbox.hub;
      const at = { namespace: SYSTEM_NAMESPACE, name: "own-dns" };
      await plainReleases(scene);
      const chartRef = { kind: "HelmChart", name: "app", namespace: scene.namespace };
      await client.create({
        ...kinds.helmRelease,
        metadata: at,
        spec: { interval: "1h", chartRef, targetNamespace: scene.namespace, releaseName: "own" },
      });
      await eventually(async () =>
        expect((await client.get({ ...kinds.helmRelease, ...at })).status.history[0].status).toBe("deployed"),
      );
      const before = await podUids(scene, "hub", "own");

      const system = await scene.sibling(SYSTEM_NAMESPACE);
      const platform = (name: string) =>
        system.blueprint([scene.addon(name, { chart: { releaseName: "own" } })], {
          name: "own",
          clusterSelector: { matchLabels: { tier: "own" } },
        });
      await system.cluster("own", undefined, { local: true, adopt: true, labels: { tier: "own" } });
      for (const name of ["dns", "coredns"]) {
        await platform(name);
        await system.untilBlueprint("own", "Available");
        expect((await system.release(`own-${name}`)).spec.storageNamespace).toBe(SYSTEM_NAMESPACE);
      }
      expect(await system.release("own-dns")).toBeUndefined();
      expect((await system.revisions("hub", "own"))[0]).toBe("1 superseded");
      expect(await podUids(scene, "hub", "own")).toEqual(before);
    },

  "promise 4: a renamed addon hands its release or its objects over, and one that would install a twin is held": async (
    scene,
  ) => {
    const platform = (chart: object, manifest: string) =>
      scene.blueprint([chart, scene.manifest(manifest, [workload("Deployment", "agent")])]);
    await scene.cluster("one", "a");
    await platform(scene.addon("dns", { deletionPolicy: "Orphan" }), "agent");
    await scene.untilBlueprint("platform", "Available");
    const uids = async () => [await podUids(scene, "a", "dns"), await podUids(scene, "a", "agent")];
    const before = await uids();

    await platform(scene.addon("coredns"), "node-agent");
    await scene.untilAddon("one-coredns", { reason: "ReinstallHeld", message: containing("chart.releaseName: dns") });
    await platform(scene.addon("coredns", { chart: { releaseName: "dns" } }), "node-agent");
    await scene.untilBlueprint("platform", "Available");
    expect((await scene.list(kinds.addon)).map(({ metadata }) => metadata.name)).toEqual([
      "one-coredns",
      "one-node-agent",
    ]);
    expect((await scene.list(kinds.helmRelease)).map(({ metadata }) => metadata.name)).toEqual(["one-coredns"]);
    expect(await uids()).toEqual(before);
  },

  "promise 4: two addons with one identity, or two clusters with one name for an addon, are a conflict": async (
    scene,
  ) => {
    await scene.cluster("one", "a");
    await scene.blueprint([
      scene.addon("a", { chart: { releaseName: "same" } }),
      scene.addon("b", { chart: { releaseName: "same" } }),
      scene.addon("x-y"),
    ]);
    for (const name of ["a", "b"])
      await scene.untilAddon(`one-${name}`, { reason: "Conflict", message: containing("same Helm release") });
    await scene.untilAddon("one-x-y", "Available");
    await scene.cluster("one-x", "b", { labels: { tier: "other" } });
    await scene.blueprint([scene.addon("y")], { name: "other", clusterSelector: { matchLabels: { tier: "other" } } });
    await scene.untilCluster("one-x", {
      reason: "Conflict",
      message: containing("belongs to addon x-y of cluster one"),
    });
    expect(scene.writes("helmreleases", "tender").map(({ objectRef }) => objectRef.name)).toEqual(["one-x-y"]);
  },
};
