import pLimit from "p-limit";
import { kinds } from "../../lib/api/kinds.ts";
import { fixtureIn } from "../support/fixture.ts";
import { type Figure, memoryOf, range, type Size, timed } from "./figures.ts";
import { ADDONS, type Fleet, observe, startBareHub, startFleet } from "./fleet.ts";

const NAMES_ONLY = { namespace: "fleet", metadataOnly: true };

/** From applying the Blueprint until the last HelmRelease exists. */
export async function fanOut(fleet: Fleet, meanwhile = async (_done: Promise<unknown>) => {}) {
  const releases = await observe(fleet.sandbox, kinds.helmRelease, NAMES_ONLY);
  const done = timed(async () => {
    await fleet.blueprint(fleet.addons);
    await releases.untilCount((fleet.clusters + 1) * ADDONS);
  });
  await meanwhile(done);
  return done.finally(releases.stop);
}

/** A pooled client applies copies of one of Tender's releases, 16 at a time. */
export async function bareWrites(clusters: number, { metadata: { labels, annotations }, spec }) {
  const sandbox = await startBareHub();
  await fixtureIn(sandbox, "fleet");
  const releases = await observe(sandbox, kinds.helmRelease, NAMES_ONLY);
  const write = (index: number) =>
    sandbox.hub.client.apply(
      { ...kinds.helmRelease, metadata: { namespace: "fleet", name: `c${index}`, labels, annotations }, spec },
      "nothing",
    );
  const count = clusters * ADDONS;
  return timed(() => Promise.all([pLimit(16).map(range(count), write), releases.untilCount(count)])).finally(
    sandbox.stop,
  );
}

async function measure(clusters: number) {
  const fleet = await startFleet(clusters, "run");
  const ms = await fanOut(fleet);
  const peak = memoryOf(fleet.daemon);
  const sample = await fleet.release("c0-addon-0");
  await fleet.stop();
  return { ms, peak, sample };
}

export async function fanOutBench({ clusters }: Size): Promise<Figure[]> {
  const [tenth, run] = [await measure(clusters / 10), await measure(clusters)];
  const baseline = await bareWrites(clusters, run.sample);
  const title = `fan-out, ${clusters} × ${ADDONS}`;
  return [
    { measure: `${title}, tender run`, value: run.ms, unit: "ms", baseline, most: 2.5 },
    { measure: `the same, against ${clusters / 10} clusters`, value: run.ms, unit: "ms", baseline: tenth.ms, most: 11 },
    { measure: "its peak memory, against the same", value: run.peak, unit: "MiB", baseline: tenth.peak },
  ];
}
