import { setTimeout as sleep } from "node:timers/promises";
import { kinds } from "../../lib/api/kinds.ts";
import { reportAction } from "../support/fake-flux.ts";
import { fanOut } from "./fan-out.ts";
import { type Figure, median, range, type Size, timed } from "./figures.ts";
import { observe, startFleet } from "./fleet.ts";

const HEALS = 15;

/** From Flux's report of a stall until the force is on the release. */
export async function busyHealBench({ clusters }: Size): Promise<Figure[]> {
  const fleet = await startFleet(clusters, "run");
  const { client } = fleet.sandbox.hub;
  const fixture = await fleet.sibling("legacy");
  await fixture.apply(kinds.healPolicy, "default", { spec: {} });
  const spec = { interval: "1h", chartRef: { kind: "HelmChart", name: "app" } };
  const releases = await Promise.all(
    range(2 * HEALS).map((index) => fixture.apply(kinds.helmRelease, `r${index}`, { spec })),
  );
  const watch = await observe(fleet.sandbox, kinds.helmRelease, { namespace: "legacy" });

  async function heals(isOver = () => false) {
    const samples = [];
    for (await sleep(1000); samples.length < HEALS && !isOver(); await sleep(clusters)) {
      const release = await fixture.release(releases.pop().metadata.name);
      const { name } = release.metadata;
      const forced = watch.until(
        ({ metadata }) => metadata.name === name && metadata.annotations?.["reconcile.fluxcd.io/forceAt"],
      );
      samples.push(await timed(() => Promise.all([reportAction(client, release, { stalls: true }), forced])));
      await fixture.remove(kinds.helmRelease, name);
    }
    return samples;
  }
  const idle = await heals();
  let [busy, isOver] = [[], false];
  await fanOut(fleet, async (done) => {
    void done.then(() => (isOver = true));
    busy = await heals(() => isOver);
  });
  await fleet.stop();
  const measure = `a heal during a rollout of ${clusters * 10} addons, against idle, median of ${busy.length}`;
  return [{ measure, value: median(busy), unit: "ms", baseline: median(idle), most: 3 }];
}
