import { expect } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { blueprintReconciler } from "../../lib/controllers/blueprint/reconciler.ts";
import { clusterReconciler } from "../../lib/controllers/cluster/reconciler.ts";
import { Caches } from "../../lib/engine/contract/caches.ts";
import { reconcile } from "../../lib/engine/reconcile.ts";
import { KubeClient } from "../../lib/kube/client.ts";
import { TargetClients } from "../../lib/kube/target-clients.ts";
import { eventually } from "../sandbox/processes.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { markFetched } from "./fake-flux.ts";
import { fixtureIn } from "./fixture.ts";

/** A scene with no Tender and no Flux running, where the test runs each reconcile itself. */
export async function byHand(sandbox: Sandbox, namespace: string) {
  const fixture = await fixtureIn(sandbox, namespace);
  const { client } = sandbox.hub;
  const targets = new TargetClients();
  const clients = {
    hubName: "hub",
    caches: new Caches(),
    hub: new KubeClient(sandbox.hub.connection("tender")),
    target: (access) => targets.reader(access),
  };

  /** `meanwhile` runs between the reads and the writes. */
  function run(reconciler, name: string, meanwhile = async () => {}) {
    const observe = async (...args) => {
      const observation = await reconciler.observe(...args);
      await meanwhile();
      return observation;
    };
    return reconcile({ ...reconciler, observe }, clients, { namespace, name }, Date.now());
  }

  const cacheCatchesUp = () =>
    eventually(async () =>
      expect(await client.list(kinds.targetCluster, { namespace, cached: true })).toEqual(
        await fixture.list(kinds.targetCluster),
      ),
    );

  async function markChartsFetched() {
    for (const chart of await fixture.list(kinds.helmChart)) await markFetched(client, chart);
  }

  return {
    ...fixture,
    clients,
    reconcile: run,
    cacheCatchesUp,
    markChartsFetched,
    /** Brings the addon `dns` of cluster `one` to where the next reconcile writes its release. */
    async platform(values: object) {
      await fixture.blueprint([fixture.addon("dns", { values, chart: { repo: "https://charts.test" } })]);
      // A cluster joins once it has said that it has no releases.
      if (!(await fixture.get(kinds.targetCluster, "one")).status.phase) await run(clusterReconciler, "one");
      await cacheCatchesUp();
      await run(blueprintReconciler, "platform");
      if ((await fixture.list(kinds.helmChart)).length === 0) await run(clusterReconciler, "one");
      await markChartsFetched();
    },
  };
}
