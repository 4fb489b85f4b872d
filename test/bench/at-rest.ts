// What happens to one cluster, in a fleet that is otherwise at rest.
import { setTimeout as sleep } from "node:timers/promises";
import { kinds } from "../../lib/api/kinds.ts";
import { reportWorkload } from "../support/fake-flux.ts";
import { median, range, timed } from "./figures.ts";
import { type Fleet, observe, workloadOf } from "./fleet.ts";

let edits = 0;

/** Resolves with the time until the release had it, once Flux has reported that. */
async function edit(fleet: Fleet, releases, cluster: string) {
  const mtu = ++edits;
  const arrival = releases.until(({ spec }) => spec.values.mtu === mtu);
  const patch = () =>
    fleet.patch(kinds.targetCluster, cluster, { spec: { addons: { "addon-0": { values: { mtu } } } } });
  const ms = await timed(() => Promise.all([patch(), arrival]));
  await fleet.report(await fleet.release(`${cluster}-addon-0`));
  return ms;
}

const firstAddons = (fleet: Fleet, kind) =>
  observe(fleet.sandbox, kind, { namespace: "fleet", labelSelector: "tender.dev/addon=addon-0" });

export async function timeEdits(fleet: Fleet, count: number, apartMs: number) {
  const [releases, samples] = [await firstAddons(fleet, kinds.helmRelease), []];
  for (const index of range(count)) {
    samples.push(await edit(fleet, releases, `c${(index * 7) % fleet.clusters}`));
    await sleep(apartMs);
  }
  releases.stop();
  return samples;
}

/** From an edit until its Addon is Available, and for the three seconds in which the rollups follow. */
export async function requestsForOneEdit(fleet: Fleet) {
  const [releases, counts] = [await firstAddons(fleet, kinds.helmRelease), []];
  for (const cluster of ["c0", "c1", "c2"]) {
    const from = fleet.requests().length;
    await edit(fleet, releases, cluster);
    await fleet.untilCluster(cluster, "Available");
    await sleep(3000);
    counts.push(fleet.requests().length - from);
  }
  releases.stop();
  return median(counts);
}

/** From a workload's loss of its pod until the Addon says so. */
export async function timeCrashes(fleet: Fleet, clusters: string[]) {
  const [addons, samples] = [await firstAddons(fleet, kinds.addon), []];
  for (const cluster of clusters) {
    const name = `${cluster}-addon-0`;
    const workload = workloadOf(await fleet.release(name));
    const noticed = addons.until(({ metadata, status }) => metadata.name === name && status.phase !== "Available");
    samples.push(await timed(() => Promise.all([reportWorkload(fleet.targets.client, workload, false), noticed])));
    await reportWorkload(fleet.targets.client, workload, true);
    await fleet.untilAddon(name, "Available");
  }
  addons.stop();
  return samples;
}
