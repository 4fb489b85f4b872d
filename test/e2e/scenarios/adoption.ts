import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { SYSTEM_NAMESPACE } from "../../../lib/api/names.ts";
import { eventually, stdoutOf } from "../../sandbox/processes.ts";
import { containing, type Fixture } from "../../support/fixture.ts";
import { plainReleases } from "../../support/plain-releases.ts";
import type { Scenarios } from "../scenario.ts";
import { workload } from "./manifests.ts";

const podUids = async (fixture: Fixture, target: string, app: string) => {
  const uids = (await fixture.pods(target, app)).map(({ metadata }) => metadata.uid);
  expect(uids).not.toEqual([]);
  return uids;
};

/** As people write them: `spec.chart`, Flux's default release name and storage namespace, and an owner in Git. */
async function existing(fixture: Fixture, labels = undefined) {
  const plain = await plainReleases(fixture, "b");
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
    targetNamespace: fixture.namespace,
    values: { app: "dns", settings: { old: true } },
    uninstall: { timeout: "1m" },
    install: { remediation: { retries: 3 } },
  };
  await plain.release("one-dns", spec, labels);
  await plain.until("one-dns", "Ready");
  await fixture.blueprint([
    { ...fixture.addon("dns", { values: { app: "dns", settings: { fresh: true } } }), namespace: undefined },
  ]);
  return plain;
}

export const adoption: Scenarios = {
  "`tender adopt` shows the difference, and takes a release over with its identity, its waiting and its pods": async (
    fixture,
  ) => {
    const plain = await existing(fixture);
    const before = await podUids(fixture, "b", "dns");
    await fixture.cluster("one", undefined, { kubeConfig: { secretRef: { name: "target" } } });
    await fixture.untilAddon("one-dns", { reason: "Conflict", message: containing("tender adopt") });

    expect(stdoutOf(await plain.tender("adopt", "one", "--dry-run"))).toMatch(
      /-chart:.*\+chartRef:.*\+ +crds: CreateReplace.*- +old: true\n.*\+ +fresh: true.*It can be adopted/s,
    );
    expect((await fixture.release("one-dns")).metadata.annotations).toBeUndefined();
    stdoutOf(await plain.tender("adopt", "one"));
    await fixture.untilBlueprint("platform", "Available");

    const { spec } = await fixture.release("one-dns");
    const releaseName = `${fixture.namespace}-one-dns`;
    expect(spec).toMatchObject({ releaseName, storageNamespace: fixture.namespace, uninstall: { timeout: "1m" } });
    expect([spec.chart, spec.install, spec.values.settings]).toEqual([
      undefined,
      { createNamespace: true, strategy: { name: "RetryOnFailure", retryInterval: "1m" } },
      { fresh: true },
    ]);
    expect((await fixture.get(kinds.helmChart, spec.chartRef.name)).spec.reconcileStrategy).toBe("Revision");
    expect(await fixture.revisions("b", releaseName)).toEqual(["1 superseded", "2 deployed"]);
    expect(await podUids(fixture, "b", "dns")).toEqual(before);

    // The kept identity goes with an orphaned HelmRelease, and then the default one would be a second install.
    await fixture.remove(kinds.targetCluster, "one");
    await fixture.untilGone(kinds.targetCluster, "one");
    await fixture.cluster("one", undefined, { kubeConfig: { secretRef: { name: "target" } } });
    await fixture.untilAddon("one-dns", {
      reason: "ReinstallHeld",
      message: containing(`chart.releaseName: ${releaseName}`),
    });
    expect(await fixture.release("one-dns")).toBeUndefined();
  },

  "adopt: true refuses while a former owner would delete the release, or Flux would reinstall it": async (fixture) => {
    const plain = await existing(fixture, { "kustomize.toolkit.fluxcd.io/name": "infra" });
    await fixture.cluster("one", undefined, { adopt: true, kubeConfig: { secretRef: { name: "target" } } });
    await fixture.untilAddon("one-dns", {
      reason: "AdoptionRefused",
      message: containing("kustomize.toolkit.fluxcd.io/prune: disabled"),
    });
    expect(await plain.tender("adopt", "one")).toMatchObject({ code: 1, stdout: containing("Refused") });

    await fixture.blueprint([fixture.addon("dns", { chart: { name: "ingress" } })]);
    await eventually(async () =>
      expect((await fixture.get(kinds.addon, "one-dns")).spec.sources[0].name).toMatch(/^ingress/),
    );
    await fixture.patch(kinds.helmRelease, "one-dns", {
      metadata: { annotations: { "kustomize.toolkit.fluxcd.io/prune": "disabled" } },
    });
    await fixture.untilAddon("one-dns", {
      reason: "AdoptionRefused",
      message: containing("chart from app to ingress"),
    });

    // Nor is it Tender's to remove.
    await fixture.patch(kinds.targetCluster, "one", { spec: { addons: { dns: { enabled: false } } } });
    await fixture.untilGone(kinds.addon, "one-dns");
    expect(fixture.writes("helmreleases")).toEqual([]);
  },

  "a hub's release that Helm stores apart from its objects is adopted, and then renamed, with its pods unchanged":
    async (fixture) => {
      const { client } = fixture.sandbox.hub;
      const at = { namespace: SYSTEM_NAMESPACE, name: "own-dns" };
      await plainReleases(fixture);
      const chartRef = { kind: "HelmChart", name: "app", namespace: fixture.namespace };
      await client.create({
        ...kinds.helmRelease,
        metadata: at,
        spec: { interval: "1h", chartRef, targetNamespace: fixture.namespace, releaseName: "own" },
      });
      await eventually(async () =>
        expect((await client.get({ ...kinds.helmRelease, ...at })).status.history[0].status).toBe("deployed"),
      );
      const before = await podUids(fixture, "hub", "own");

      const system = await fixture.sibling(SYSTEM_NAMESPACE);
      const platform = (name: string) =>
        system.blueprint([fixture.addon(name, { chart: { releaseName: "own" } })], {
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
      expect(await podUids(fixture, "hub", "own")).toEqual(before);
    },

  "an orphaned addon is handed back to a HelmRelease of the user's own, with its pods unchanged": async (fixture) => {
    const plain = await plainReleases(fixture, "b");
    await fixture.cluster("one", "b");
    await fixture.blueprint([fixture.addon("dns")]);
    await fixture.untilBlueprint("platform", "Available");
    const { releaseName, targetNamespace, storageNamespace, values } = (await fixture.release("one-dns")).spec;
    const before = await podUids(fixture, "b", "dns");

    await fixture.patch(kinds.targetCluster, "one", {
      spec: { addons: { dns: { enabled: false, deletionPolicy: "Orphan" } } },
    });
    await fixture.untilGone(kinds.helmRelease, "one-dns");
    await plain.release("mine", { releaseName, targetNamespace, storageNamespace, values });
    await plain.until("mine", "Ready");
    expect(await fixture.revisions("b", releaseName)).toEqual(["1 superseded", "2 deployed"]);
    expect(await podUids(fixture, "b", "dns")).toEqual(before);
  },

  "promise 4: a renamed addon hands its release or its objects over, and one that would install a twin is held": async (
    fixture,
  ) => {
    const platform = (chart: object, manifest: string) =>
      fixture.blueprint([chart, fixture.manifest(manifest, [workload("Deployment", "agent")])]);
    await fixture.cluster("one", "a");
    await platform(fixture.addon("dns", { deletionPolicy: "Orphan" }), "agent");
    await fixture.untilBlueprint("platform", "Available");
    const uids = async () => [await podUids(fixture, "a", "dns"), await podUids(fixture, "a", "agent")];
    const before = await uids();

    await platform(fixture.addon("coredns"), "node-agent");
    await fixture.untilAddon("one-coredns", { reason: "ReinstallHeld", message: containing("chart.releaseName: dns") });
    await platform(fixture.addon("coredns", { chart: { releaseName: "dns" } }), "node-agent");
    await fixture.untilBlueprint("platform", "Available");
    expect((await fixture.list(kinds.addon)).map(({ metadata }) => metadata.name)).toEqual([
      "one-coredns",
      "one-node-agent",
    ]);
    expect((await fixture.list(kinds.helmRelease)).map(({ metadata }) => metadata.name)).toEqual(["one-coredns"]);
    expect(await uids()).toEqual(before);
  },

  "promise 4: two addons with one identity, or two clusters with one name for an addon, are a conflict": async (
    fixture,
  ) => {
    await fixture.cluster("one", "a");
    await fixture.blueprint([
      fixture.addon("a", { chart: { releaseName: "same" } }),
      fixture.addon("b", { chart: { releaseName: "same" } }),
      fixture.addon("x-y"),
    ]);
    for (const name of ["a", "b"])
      await fixture.untilAddon(`one-${name}`, { reason: "Conflict", message: containing("same Helm release") });
    await fixture.untilAddon("one-x-y", "Available");
    await fixture.cluster("one-x", "b", { labels: { tier: "other" } });
    await fixture.blueprint([fixture.addon("y")], {
      name: "other",
      clusterSelector: { matchLabels: { tier: "other" } },
    });
    await fixture.untilCluster("one-x", {
      reason: "Conflict",
      message: containing("belongs to addon x-y of cluster one"),
    });
    expect(fixture.writes("helmreleases", "tender").map(({ objectRef }) => objectRef.name)).toEqual(["one-x-y"]);
  },
};
