import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { eventually } from "../../sandbox/processes.ts";
import { customKind } from "../../support/custom-kind.ts";
import { containing } from "../../support/fixture.ts";
import { startProxy } from "../../support/proxy.ts";
import type { Scenarios } from "../suite.ts";

export const gates: Scenarios = {
  "a late kubeconfig Secret and a late datastore hold back every release, and then all proceeds unaided": async (
    scene,
  ) => {
    const dataStore = customKind("kamaji.test", "DataStore", "Cluster");
    await scene.blueprint([scene.addon("cni"), scene.addon("dns", { dependsOn: ["cni"] })]);
    await scene.cluster("keyless", undefined);
    await scene.cluster("storeless", "b", { waitFor: [{ ...dataStore.kind, name: "etcd", condition: "Ready" }] });

    for (const addon of ["cni", "dns"]) {
      await scene.untilAddon(`keyless-${addon}`, {
        phase: "Waiting",
        message: containing(`Secret ${scene.namespace}/keyless`),
      });
      await scene.untilAddon(`storeless-${addon}`, {
        phase: "Waiting",
        message: expect.stringMatching(/DataStore etcd.*does not serve.*spec\.waitFor\[0\]/),
      });
    }
    await scene.untilCluster("keyless", { phase: "Waiting", causes: [{ reason: "KubeconfigMissing" }] });
    await scene.untilBlueprint("platform", { phase: "Waiting", clusters: { waiting: 2 } });

    await scene.apply(kinds.secret, "keyless", { stringData: { other: "x" } });
    await scene.untilAddon("keyless-cni", { message: containing("key value") });
    await dataStore.serve(scene.sandbox.hub.client);
    await scene.sandbox.hub.client.create({ ...dataStore.kind, metadata: { name: "etcd" } });
    await scene.untilAddon("storeless-cni", { message: containing("is not Ready yet") });
    await eventually(async () => expect((await scene.list(kinds.helmChart))[0].status.artifact).toBeDefined());
    expect(await scene.list(kinds.helmRelease)).toEqual([]);

    await scene.kubeconfigSecret("keyless", "a");
    await scene.patch(dataStore.kind, "etcd", { status: { conditions: [{ type: "Ready", status: "True" }] } });
    await scene.untilBlueprint("platform", { phase: "Available", ready: "2/2" });
    for (const { status } of await scene.list(kinds.helmRelease))
      expect(status.history).toMatchObject([{ version: 1, status: "deployed" }]);
    expect((await scene.list(kinds.event)).filter(({ type }) => type === "Warning")).toEqual([]);

    // A gate that closes again holds changes, and removes nothing.
    await scene.remove(dataStore.kind, "etcd");
    await scene.patch(kinds.targetCluster, "storeless", { spec: { addons: { dns: { version: "1.1.0" } } } });
    await scene.untilAddon("storeless-dns", {
      phase: "Waiting",
      reason: "WaitingForObject",
      health: { phase: "Available" },
    });
    await scene.untilAddon("storeless-cni", "Available");
    expect(await scene.revisions("b", "dns")).toEqual(["1 deployed"]);
  },

  "a target that does not answer gets no release, and one that stops answering is a single finding": async (scene) => {
    const proxy = await startProxy(scene.sandbox.tenants.a.port, scene.sandbox.ground.signal);
    proxy.down();
    await scene.kubeconfigSecret("one", "a", `https://127.0.0.1:${proxy.port}`);
    await scene.cluster("one", undefined);
    await scene.blueprint([scene.addon("cni"), scene.addon("dns")]);
    await scene.untilCluster("one", { phase: "Waiting", reason: "TargetUnreachable" });
    expect(await scene.list(kinds.helmRelease)).toEqual([]);
    proxy.up();
    await scene.untilCluster("one", "Available");

    proxy.down();
    await scene.patch(kinds.targetCluster, "one", { metadata: { labels: { looked: "again" } } });
    await scene.untilCluster("one", { phase: "Unhealthy", ready: "0/2", causes: [{ reason: "TargetUnreachable" }] });
    proxy.up();
    await scene.untilCluster("one", "Available");
    expect(await scene.revisions("a", "cni")).toEqual(["1 deployed"]);
  },

  "where only Flux reaches the target, the phase follows Flux and says so": async (scene) => {
    const { a } = scene.sandbox.tenants;
    const stringData = {
      value: JSON.stringify(a.kubeconfig()),
      tender: JSON.stringify(a.kubeconfig("tender", "https://127.0.0.1:9")),
    };
    await scene.apply(kinds.secret, "one", { stringData });
    await scene.cluster("one", undefined, { readiness: "Flux" });
    await scene.blueprint([scene.addon("cni")]);
    await scene.untilCluster("one", "Available");
    await scene.untilCondition(kinds.addon, "one-cni", "Unchecked", { message: containing("follows Flux") });
    expect((await scene.release("one-cni")).spec.install.disableWait).toBeUndefined();
  },
};
