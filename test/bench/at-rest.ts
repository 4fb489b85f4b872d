// One cluster's change, in a fleet that is otherwise at rest.

import { setTimeout as sleep } from "node:timers/promises";
import { kinds } from "../../lib/api/kinds.ts";
import { clusterReconciler } from "../../lib/controllers/cluster/reconciler.ts";
import { byHand } from "../support/by-hand.ts";
import { reportAction } from "../support/fake-flux.ts";
import { fanOut } from "./fan-out.ts";
import { type Figure, median, memoryOf, percentile, range, type Size, timed } from "./figures.ts";
import { type Fleet, observe, startFleet } from "./fleet.ts";

/** So that the changes of the full size span two sweeps. */
const APART_MS = 600;
/** The looks that were planned while the releases were on their way. */
const LAST_TIMERS_MS = 35_000;

async function changes(fleet: Fleet, count: number) {
  const releases = await observe(fleet.sandbox, kinds.helmRelease, {
    namespace: "fleet",
    labelSelector: "tender.dev/addon=addon-0",
  });
  const samples = [];
  for (const index of range(count)) {
    const [cluster, mtu] = [`c${index % 10}`, 1000 + index];
    const arrival = releases.until(({ spec }) => spec.values.mtu === mtu);
    const edit = () =>
      fleet.patch(kinds.targetCluster, cluster, { spec: { addons: { "addon-0": { values: { mtu } } } } });
    samples.push(await timed(() => Promise.all([edit(), arrival])));
    await reportAction(fleet.sandbox.hub.client, await fleet.release(`${cluster}-addon-0`));
    await sleep(APART_MS);
  }
  releases.stop();
  return samples;
}

async function measure(clusters: number, count: number) {
  const fleet = await startFleet(clusters, "run");
  await fanOut(fleet);
  await fleet.bringToRest();
  await sleep(clusters > 100 ? LAST_TIMERS_MS : 0);
  const samples = await changes(fleet, count);
  const peak = memoryOf(fleet.daemon);
  await fleet.daemon.stop();
  const requests = await requestsForOneChange(fleet);
  await fleet.stop();
  return { samples, requests, peak };
}

/** One reconcile by hand, as the user that the audit log records. The second has its connections and discovery. */
async function requestsForOneChange(fleet: Fleet) {
  const fixture = await byHand(fleet.sandbox, "fleet");
  await fixture.reconcile(clusterReconciler, "c0");
  await fleet.patch(kinds.targetCluster, "c0", { spec: { addons: { "addon-0": { values: { mtu: 1 } } } } });
  const from = fleet.sandbox.hub.audit().length;
  await fixture.reconcile(clusterReconciler, "c0");
  await sleep(APART_MS);
  return fleet.sandbox.hub.audit().length - from;
}

export async function changeBench({ clusters, isFull }: Size): Promise<Figure[]> {
  const count = isFull ? 200 : 20;
  const [few, many] = [await measure(10, count), await measure(clusters, count)];
  const title = `one cluster's change, among ${clusters} against among 10`;
  return [
    {
      measure: `${title}, median of ${count}`,
      value: median(many.samples),
      unit: "ms",
      baseline: median(few.samples),
      most: 1.25,
    },
    { measure: "its 99th percentile", value: percentile(many.samples, 0.99), unit: "ms", most: 500 },
    { measure: "its worst", value: Math.max(...many.samples), unit: "ms" },
    { measure: "its requests to the hub", value: many.requests, unit: "", baseline: few.requests, most: 1 },
    { measure: "peak memory of tender run, up to here", value: many.peak, unit: "MiB", baseline: few.peak },
  ];
}
