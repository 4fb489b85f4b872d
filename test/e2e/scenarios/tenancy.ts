import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { SYSTEM_NAMESPACE } from "../../../lib/api/names.ts";
import { eventually } from "../../sandbox/processes.ts";
import { containing, fixtureIn } from "../../support/fixture.ts";
import type { Scenarios } from "../scenario.ts";
import { breaksAndClears } from "./pods.ts";

export const tenancy: Scenarios = {
  "the hub is a target of the system namespace, and its pods are watched": async (fixture) => {
    const system = await fixtureIn(fixture.sandbox, SYSTEM_NAMESPACE);
    await system.blueprint([fixture.addon("dns")]);
    await system.cluster("hub", undefined, { local: true });
    await breaksAndClears(system, "hub", "hub", fixture);
  },

  "promise 8: a tenant cannot target the hub, select other namespaces, or use their sources and Secrets": async (
    fixture,
  ) => {
    const neighbour = await fixtureIn(fixture.sandbox, `${fixture.namespace}-neighbour`);
    await neighbour.cluster("theirs", "a");
    await fixture.cluster("hub", undefined, { local: true });
    await fixture.cluster("theirs", undefined);
    await fixture.blueprint([fixture.addon("dns")]);
    await fixture.blueprint([fixture.addon("wide")], { name: "wide", namespaceSelector: {} });
    await fixture.blueprint(
      [
        fixture.addon("borrowed", {
          chart: { repo: undefined, sourceRef: { kind: "HelmRepository", name: "x", namespace: neighbour.namespace } },
        }),
      ],
      { name: "borrowing" },
    );

    await fixture.untilAddon("hub-dns", { phase: "Unhealthy", message: containing("spec.local") });
    await fixture.untilAddon("theirs-dns", { phase: "Waiting", reason: "KubeconfigMissing" });
    await fixture.untilBlueprint("wide", { phase: "Unhealthy", message: containing("spec.namespaceSelector") });
    await fixture.untilBlueprint("borrowing", {
      phase: "Unhealthy",
      message: containing("spec.addons[0].chart.sourceRef.namespace"),
    });
    await neighbour.untilCluster("theirs", { reason: "NoBlueprint" });
    for (const each of [fixture, neighbour]) expect(await each.list(kinds.helmRelease)).toEqual([]);
    expect(await neighbour.list(kinds.helmChart)).toEqual([]);
  },

  "promise 8: a kubeconfig that runs a program is refused, even where Tender would read by another key": async (
    fixture,
  ) => {
    const sound = fixture.sandbox.tenants.a.kubeconfig("tender");
    const value = JSON.stringify({ ...sound, users: [{ name: "a", user: { exec: { command: "true" } } }] });
    await fixture.apply(kinds.secret, "one", { stringData: { value, tender: JSON.stringify(sound) } });
    await fixture.cluster("one", undefined, { readiness: "Flux" });
    await fixture.blueprint([fixture.addon("dns")]);
    await fixture.untilCluster("one", {
      phase: "Unhealthy",
      reason: "KubeconfigRefused",
      message: containing("uses exec"),
    });
    await fixture.untilAddon("one-dns", { reason: "KubeconfigRefused" });
    expect(await fixture.list(kinds.helmRelease)).toEqual([]);
  },

  "promise 8: a system Blueprint reaches the namespaces that it selects, and its sources are named but not quoted":
    async (fixture) => {
      const { sandbox } = fixture;
      const system = await fixtureIn(sandbox, SYSTEM_NAMESPACE);
      const sourceRef = { kind: "HelmRepository", name: "private" };
      await system.apply(kinds.helmRepository, "private", { spec: { url: sandbox.charts.url } });
      await system.blueprint(
        [
          fixture.addon("dns", { chart: { repo: undefined, sourceRef } }),
          fixture.addon("typo", { chart: { repo: undefined, sourceRef, version: "9.9.9" } }),
        ],
        { name: "shared", namespaceSelector: { matchLabels: { plan: "gold" } } },
      );
      const { status } = await system.untilBlueprint("shared", { reason: "NoClusters" });

      // Its owner writes the assignment that only a selected cluster would get.
      const annotations = { "system-revision.tender.dev/shared": status.revision };
      await fixture.kubeconfigSecret("one", "b");
      await sandbox.hub.client.create({
        ...kinds.targetCluster,
        metadata: { namespace: fixture.namespace, name: "one", labels: { tier: "tenant" }, annotations },
        spec: { kubeConfig: { secretRef: { name: "one" } } },
      });
      await fixture.untilCluster("one", { reason: "NoBlueprint" });
      await eventually(async () =>
        expect(Object.keys((await fixture.get(kinds.targetCluster, "one")).metadata.annotations)).toEqual([
          "tender.dev/identity",
        ]),
      );
      expect(fixture.writes("addons")).toEqual([]);

      await fixtureIn(sandbox, fixture.namespace, { plan: "gold" });
      await fixture.untilAddon("one-dns", "Available");
      await fixture.untilAddon("one-typo", {
        phase: "Unhealthy",
        message: expect.stringMatching(/HelmChart tender-system\/\S+: InvalidChartReference$/),
      });
      expect(await fixture.list(kinds.helmChart)).toEqual([]);
    },
};
