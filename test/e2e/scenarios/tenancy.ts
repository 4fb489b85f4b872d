import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { SYSTEM_NAMESPACE } from "../../../lib/api/names.ts";
import { eventually } from "../../sandbox/processes.ts";
import { containing, sceneIn } from "../../support/fixture.ts";
import type { Scenarios } from "../suite.ts";
import { breaksAndClears } from "./pods.ts";

export const tenancy: Scenarios = {
  "the hub is a target of the system namespace, and its pods are watched": async (scene) => {
    const system = await sceneIn(scene.sandbox, SYSTEM_NAMESPACE);
    await system.blueprint([scene.addon("dns")]);
    await system.cluster("hub", undefined, { local: true });
    await breaksAndClears(system, "hub", "hub", scene);
  },

  "promise 8: a tenant cannot target the hub, select other namespaces, or use their sources and Secrets": async (
    scene,
  ) => {
    const neighbour = await sceneIn(scene.sandbox, `${scene.namespace}-neighbour`);
    await neighbour.cluster("theirs", "a");
    await scene.cluster("hub", undefined, { local: true });
    await scene.cluster("theirs", undefined);
    await scene.blueprint([scene.addon("dns")]);
    await scene.blueprint([scene.addon("wide")], { name: "wide", namespaceSelector: {} });
    await scene.blueprint(
      [
        scene.addon("borrowed", {
          chart: { repo: undefined, sourceRef: { kind: "HelmRepository", name: "x", namespace: neighbour.namespace } },
        }),
      ],
      { name: "borrowing" },
    );

    await scene.untilAddon("hub-dns", { phase: "Unhealthy", message: containing("spec.local") });
    await scene.untilAddon("theirs-dns", { phase: "Waiting", reason: "KubeconfigMissing" });
    await scene.untilBlueprint("wide", { phase: "Unhealthy", message: containing("spec.namespaceSelector") });
    await scene.untilBlueprint("borrowing", {
      phase: "Unhealthy",
      message: containing("spec.addons[0].chart.sourceRef.namespace"),
    });
    await neighbour.untilCluster("theirs", { reason: "NoBlueprint" });
    for (const each of [scene, neighbour]) expect(await each.list(kinds.helmRelease)).toEqual([]);
    expect(await neighbour.list(kinds.helmChart)).toEqual([]);
  },

  "promise 8: a kubeconfig that runs a program is refused, even where Tender would read by another key": async (
    scene,
  ) => {
    const sound = scene.sandbox.tenants.a.kubeconfig("tender");
    const value = JSON.stringify({ ...sound, users: [{ name: "a", user: { exec: { command: "true" } } }] });
    await scene.apply(kinds.secret, "one", { stringData: { value, tender: JSON.stringify(sound) } });
    await scene.cluster("one", undefined, { readiness: "Flux" });
    await scene.blueprint([scene.addon("dns")]);
    await scene.untilCluster("one", {
      phase: "Unhealthy",
      reason: "KubeconfigRefused",
      message: containing("uses exec"),
    });
    await scene.untilAddon("one-dns", { reason: "KubeconfigRefused" });
    expect(await scene.list(kinds.helmRelease)).toEqual([]);
  },

  "promise 8: a system Blueprint reaches the namespaces that it selects, and its sources are named but not quoted":
    async (scene) => {
      const { sandbox } = scene;
      const system = await sceneIn(sandbox, SYSTEM_NAMESPACE);
      const sourceRef = { kind: "HelmRepository", name: "private" };
      await system.apply(kinds.helmRepository, "private", { spec: { url: sandbox.charts.url } });
      await system.blueprint(
        [
          scene.addon("dns", { chart: { repo: undefined, sourceRef } }),
          scene.addon("typo", { chart: { repo: undefined, sourceRef, version: "9.9.9" } }),
        ],
        { name: "shared", namespaceSelector: { matchLabels: { plan: "gold" } } },
      );
      const { status } = await system.untilBlueprint("shared", { reason: "NoClusters" });

      // Its owner writes the assignment that only a selected cluster would get.
      const annotations = { "system-revision.tender.dev/shared": status.revision };
      await scene.kubeconfigSecret("one", "b");
      await sandbox.hub.client.create({
        ...kinds.targetCluster,
        metadata: { namespace: scene.namespace, name: "one", labels: { tier: "tenant" }, annotations },
        spec: { kubeConfig: { secretRef: { name: "one" } } },
      });
      await scene.untilCluster("one", { reason: "NoBlueprint" });
      await eventually(async () =>
        expect((await scene.get(kinds.targetCluster, "one")).metadata.annotations).toBeUndefined(),
      );
      expect(scene.writes("addons")).toEqual([]);

      await sceneIn(sandbox, scene.namespace, { plan: "gold" });
      await scene.untilAddon("one-dns", "Available");
      await scene.untilAddon("one-typo", {
        phase: "Unhealthy",
        message: expect.stringMatching(/HelmChart tender-system\/\S+: InvalidChartReference$/),
      });
      expect(await scene.list(kinds.helmChart)).toEqual([]);
    },
};
