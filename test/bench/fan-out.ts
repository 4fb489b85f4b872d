// A Blueprint's first revision reaching a whole fleet, and heals meanwhile.
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { kinds } from "../../lib/api/kinds.ts";
import { reportAction } from "../support/fake-flux.ts";
import { fixtureIn } from "../support/fixture.ts";
import { range, timed } from "./figures.ts";
import { ADDONS, type Fleet, observe, startBareHub } from "./fleet.ts";

const NAMES_ONLY = { namespace: "fleet", metadataOnly: true };
const HEALS = 15;

/** From applying the Blueprint until the last HelmRelease exists. */
export async function fanOut(fleet: Fleet) {
  const releases = await observe(fleet.sandbox, kinds.helmRelease, NAMES_ONLY);
  return timed(async () => {
    await fleet.blueprint(fleet.addons);
    await releases.untilCount((fleet.clusters + 1) * ADDONS);
  }).finally(releases.stop);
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

/** Resolves with a function, good for two calls, that times heals: from Flux's report of a stall until the force. */
export async function healTimer(fleet: Fleet) {
  const { client } = fleet.sandbox.hub;
  const fixture = await fleet.sibling("legacy");
  await fixture.apply(kinds.healPolicy, "default", { spec: {} });
  const spec = { interval: "1h", chartRef: { kind: "HelmChart", name: "app" } };
  const releases = await Promise.all(
    range(2 * HEALS).map((index) => fixture.apply(kinds.helmRelease, `r${index}`, { spec })),
  );
  const watch = await observe(fleet.sandbox, kinds.helmRelease, { namespace: "legacy" });

  return async (apartMs: number, isOver = () => false) => {
    const samples = [];
    for (await sleep(1000); samples.length < HEALS && !isOver(); await sleep(apartMs)) {
      const release = await fixture.release(releases.pop().metadata.name);
      const { name } = release.metadata;
      const forced = watch.until(
        ({ metadata }) => metadata.name === name && metadata.annotations?.["reconcile.fluxcd.io/forceAt"],
      );
      samples.push(await timed(() => Promise.all([reportAction(client, release, { stalls: true }), forced])));
      await fixture.remove(kinds.helmRelease, name);
    }
    return samples;
  };
}
