import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { eventually } from "../../sandbox/processes.ts";
import { customKind } from "../../support/custom-kind.ts";
import { containing } from "../../support/fixture.ts";
import { startProxy } from "../../support/proxy.ts";
import type { Scenarios } from "../scenario.ts";

export const gates: Scenarios = {
  "a late kubeconfig Secret and a late datastore hold back every release, and then all proceeds unaided": async (
    fixture,
  ) => {
    const dataStore = customKind("kamaji.test", "DataStore", "Cluster");
    await fixture.blueprint([fixture.addon("cni"), fixture.addon("dns", { dependsOn: ["cni"] })]);
    await fixture.cluster("keyless", undefined);
    await fixture.cluster("storeless", "b", { waitFor: [{ ...dataStore.kind, name: "etcd", condition: "Ready" }] });

    for (const addon of ["cni", "dns"]) {
      await fixture.untilAddon(`keyless-${addon}`, {
        phase: "Waiting",
        message: containing(`Secret ${fixture.namespace}/keyless`),
      });
      await fixture.untilAddon(`storeless-${addon}`, {
        phase: "Waiting",
        message: expect.stringMatching(/DataStore etcd.*does not serve.*spec\.waitFor\[0\]/),
      });
    }
    await fixture.untilCluster("keyless", { phase: "Waiting", causes: [{ reason: "KubeconfigMissing" }] });
    await fixture.untilBlueprint("platform", { phase: "Waiting", clusters: { waiting: 2 } });

    await fixture.apply(kinds.secret, "keyless", { stringData: { other: "x" } });
    await fixture.untilAddon("keyless-cni", { message: containing("key value") });
    await dataStore.serve(fixture.sandbox.hub.client);
    await fixture.sandbox.hub.client.create({ ...dataStore.kind, metadata: { name: "etcd" } });
    await fixture.untilAddon("storeless-cni", { message: containing("is not Ready yet") });
    await eventually(async () => expect((await fixture.list(kinds.helmChart))[0].status.artifact).toBeDefined());
    expect(await fixture.list(kinds.helmRelease)).toEqual([]);

    await fixture.kubeconfigSecret("keyless", "a");
    await fixture.patch(dataStore.kind, "etcd", { status: { conditions: [{ type: "Ready", status: "True" }] } });
    await fixture.untilBlueprint("platform", { phase: "Available", ready: "2/2" });
    for (const { status } of await fixture.list(kinds.helmRelease))
      expect(status.history).toMatchObject([{ version: 1, status: "deployed" }]);
    expect((await fixture.list(kinds.event)).filter(({ type }) => type === "Warning")).toEqual([]);

    // A gate that closes again holds changes, and removes nothing.
    await fixture.remove(dataStore.kind, "etcd");
    await fixture.patch(kinds.targetCluster, "storeless", { spec: { addons: { dns: { version: "1.1.0" } } } });
    await fixture.untilAddon("storeless-dns", {
      phase: "Waiting",
      reason: "WaitingForObject",
      health: { phase: "Available" },
    });
    await fixture.untilAddon("storeless-cni", "Available");
    expect(await fixture.revisions("b", "dns")).toEqual(["1 deployed"]);
  },

  "a target that does not answer gets no release, and one that stops answering is a single finding": async (
    fixture,
  ) => {
    const proxy = await startProxy(fixture.sandbox.tenants.a.port, fixture.sandbox.testEnv.signal);
    proxy.down();
    await fixture.kubeconfigSecret("one", "a", `https://127.0.0.1:${proxy.port}`);
    await fixture.cluster("one", undefined);
    await fixture.blueprint([fixture.addon("cni"), fixture.addon("dns")]);
    await fixture.untilCluster("one", { phase: "Waiting", reason: "TargetUnreachable" });
    expect(await fixture.list(kinds.helmRelease)).toEqual([]);
    proxy.up();
    await fixture.untilCluster("one", "Available");

    proxy.down();
    await fixture.patch(kinds.targetCluster, "one", { metadata: { labels: { looked: "again" } } });
    await fixture.untilCluster("one", { phase: "Unhealthy", ready: "0/2", causes: [{ reason: "TargetUnreachable" }] });
    proxy.up();
    await fixture.untilCluster("one", "Available");
    expect(await fixture.revisions("a", "cni")).toEqual(["1 deployed"]);
  },

  "where only Flux reaches the target, the phase follows Flux and says so": async (fixture) => {
    const { a } = fixture.sandbox.tenants;
    const stringData = {
      value: JSON.stringify(a.kubeconfig()),
      tender: JSON.stringify(a.kubeconfig("tender", "https://127.0.0.1:9")),
    };
    await fixture.apply(kinds.secret, "one", { stringData });
    await fixture.cluster("one", undefined, { readiness: "Flux" });
    await fixture.blueprint([fixture.addon("cni")]);
    await fixture.untilCluster("one", "Available");
    await fixture.untilCondition(kinds.addon, "one-cni", "Unchecked", { message: containing("follows Flux") });
    expect((await fixture.release("one-cni")).spec.install.disableWait).toBeUndefined();
  },
};
