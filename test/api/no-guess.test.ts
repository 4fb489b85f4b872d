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
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox();

/** A release whose removal would need no approval, so that only the guess stands in its way. */
async function installed(namespace: string) {
  const scene = await byHand(sandbox, namespace);
  await scene.cluster("one", "hub", { deletionPolicy: "Orphan" });
  await scene.platform({});
  await scene.reconcile(clusterReconciler, "one");
  async function expectUntouched() {
    for (const _again of [1, 2]) await scene.reconcile(clusterReconciler, "one");
    expect((await scene.release("one-dns")).metadata).toMatchObject({ generation: 1 });
  }
  return { ...scene, expectUntouched };
}

it("a list that fails ends the reconcile with no write", async () => {
  const scene = await installed("unlisted");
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
  const clients = { ...scene.clients, hub: new KubeClient(sandbox.hub.connection("guest")) };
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
  await scene.expectUntouched();
});

it("a Blueprint that is missing removes nothing, and the Addon says how to", async () => {
  const scene = await installed("missing");
  await scene.patch(kinds.blueprint, "platform", { metadata: { finalizers: null } });
  await scene.remove(kinds.blueprint, "platform");
  await scene.reconcile(blueprintReconciler, "platform");
  await scene.expectUntouched();
  await scene.untilCondition(kinds.addon, "one-dns", "Retained", {
    message: expect.stringContaining("enabled: false"),
  });
});

it("nor does a cluster that lost its assignment, a render error, or an invalid Blueprint", async () => {
  const scene = await installed("unsure");
  await scene.patch(kinds.targetCluster, "one", { metadata: { annotations: null } });
  await scene.expectUntouched();
  await scene.platform({ a: "$(vars.nope)" });
  await scene.expectUntouched();
  await scene.blueprint([scene.addon("other", { dependsOn: ["other"], chart: { repo: "https://charts.test" } })]);
  await scene.patch(kinds.targetCluster, "one", { metadata: { annotations: null } });
  await scene.expectUntouched();
});

it("a shared chart goes once nothing names it, and its repository after it", async () => {
  const scene = await installed("charts");
  const names = async (kind) => (await scene.list(kind)).map(({ spec }) => spec.version ?? spec.url);
  const collect = (minutesLater: number) =>
    reconcile(
      sourcesReconciler,
      scene.clients,
      { namespace: "charts", name: "all" },
      Date.now() + minutesLater * 60_000,
    );
  for (const addons of [{ dns: { version: "2.0.0" } }, null]) {
    await scene.patch(kinds.targetCluster, "one", { spec: { addons } });
    await scene.reconcile(clusterReconciler, "one");
    await collect(addons ? 60 : 0);
    expect(await names(kinds.helmChart)).toEqual(["1.0.0", "2.0.0"]);
  }
  await eventually(async () => expect(await collect(60).then(() => names(kinds.helmChart))).toEqual(["1.0.0"]));

  await scene.remove(kinds.targetCluster, "one");
  await eventually(async () =>
    expect(await scene.reconcile(clusterReconciler, "one").then(() => scene.list(kinds.targetCluster))).toEqual([]),
  );
  await collect(60);
  expect(await names(kinds.helmChart)).toEqual(["1.0.0"]);
  await scene.remove(kinds.blueprint, "platform");
  await scene.reconcile(blueprintReconciler, "platform");
  await eventually(async () => expect(await collect(60).then(() => names(kinds.helmRepository))).toEqual([]));
});
