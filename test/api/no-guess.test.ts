// Promise 2: nothing is removed on a guess.
import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { blueprintReconciler } from "../../lib/controllers/blueprint/reconciler.ts";
import { clusterReconciler } from "../../lib/controllers/cluster/reconciler.ts";
import { sourcesReconciler } from "../../lib/controllers/sourcegc/reconciler.ts";
import { reconcile } from "../../lib/engine/reconcile.ts";
import { KubeClient } from "../../lib/kube/client.ts";
import { eventually } from "../sandbox/processes.ts";
import { byHand } from "../support/by-hand.ts";
import { useSharedSandbox } from "../support/use-sandbox.ts";

const sandbox = useSharedSandbox();

/** A release whose removal would need no approval, so that only the guess stands in its way. */
async function installed(namespace: string) {
  const fixture = await byHand(sandbox, namespace);
  await fixture.cluster("one", "hub", { deletionPolicy: "Orphan" });
  await fixture.platform({});
  await fixture.reconcile(clusterReconciler, "one");
  async function expectUntouched() {
    for (const _again of [1, 2]) await fixture.reconcile(clusterReconciler, "one");
    expect((await fixture.release("one-dns")).metadata).toMatchObject({ generation: 1 });
  }
  return { ...fixture, expectUntouched };
}

it("a list that fails ends the reconcile with no write", async () => {
  const fixture = await installed("unlisted");
  const rbac = { apiVersion: "rbac.authorization.k8s.io/v1", metadata: { name: "all-but-lists" } };
  await sandbox.hub.client.create({
    ...rbac,
    kind: "ClusterRole",
    rules: [{ apiGroups: ["*"], resources: ["*"], verbs: ["get", "create", "patch", "update", "delete"] }],
  });
  await sandbox.hub.client.create({
    ...rbac,
    kind: "ClusterRoleBinding",
    roleRef: { kind: "ClusterRole", name: "all-but-lists" },
    subjects: [{ kind: "User", name: "guest" }],
  });
  const clients = { ...fixture.clients, hub: new KubeClient(sandbox.hub.connection("guest")) };
  for (const [reconciler, name] of [
    [clusterReconciler, "one"],
    [blueprintReconciler, "platform"],
  ]) {
    await eventually(() =>
      expect(reconcile(reconciler, clients, { namespace: "unlisted", name }, Date.now())).rejects.toThrow(
        "cannot list",
      ),
    );
  }
  await fixture.expectUntouched();
});

it("a Blueprint that is missing removes nothing, and the Addon says how to", async () => {
  const fixture = await installed("missing");
  await fixture.patch(kinds.blueprint, "platform", { metadata: { finalizers: null } });
  await fixture.remove(kinds.blueprint, "platform");
  await fixture.reconcile(blueprintReconciler, "platform");
  await fixture.expectUntouched();
  await fixture.untilCondition(kinds.addon, "one-dns", "Retained", {
    message: expect.stringContaining("enabled: false"),
  });
});

it("nor does a cluster that lost its assignment, a render error, or an invalid Blueprint", async () => {
  const fixture = await installed("unsure");
  await fixture.patch(kinds.targetCluster, "one", { metadata: { annotations: null } });
  await fixture.expectUntouched();
  await fixture.platform({ a: "$(vars.nope)" });
  await fixture.expectUntouched();
  await fixture.blueprint([fixture.addon("other", { dependsOn: ["other"], chart: { repo: "https://charts.test" } })]);
  await fixture.patch(kinds.targetCluster, "one", { metadata: { annotations: null } });
  await fixture.expectUntouched();
});

it("a shared chart goes once nothing names it, and its repository after it", async () => {
  const fixture = await installed("charts");
  const names = async (kind) => (await fixture.list(kind)).map(({ spec }) => spec.version ?? spec.url);
  const collect = (minutesLater: number) =>
    reconcile(
      sourcesReconciler,
      fixture.clients,
      { namespace: "charts", name: "all" },
      Date.now() + minutesLater * 60_000,
    );
  for (const addons of [{ dns: { version: "2.0.0" } }, null]) {
    await fixture.patch(kinds.targetCluster, "one", { spec: { addons } });
    await fixture.reconcile(clusterReconciler, "one");
    await collect(addons ? 60 : 0);
    expect(await names(kinds.helmChart)).toEqual(["1.0.0", "2.0.0"]);
  }
  await eventually(async () => expect(await collect(60).then(() => names(kinds.helmChart))).toEqual(["1.0.0"]));

  await fixture.remove(kinds.targetCluster, "one");
  await eventually(async () =>
    expect(await fixture.reconcile(clusterReconciler, "one").then(() => fixture.list(kinds.targetCluster))).toEqual([]),
  );
  await collect(60);
  expect(await names(kinds.helmChart)).toEqual(["1.0.0"]);
  await fixture.remove(kinds.blueprint, "platform");
  await fixture.reconcile(blueprintReconciler, "platform");
  await eventually(async () => expect(await collect(60).then(() => names(kinds.helmRepository))).toEqual([]));
});
