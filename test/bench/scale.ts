// `tender run` over a large fleet, from its first install to its rest, beside one of ten clusters.
import { setTimeout as sleep } from "node:timers/promises";
import { requestsForOneEdit, timeCrashes, timeEdits } from "./at-rest.ts";
import { timeCommands } from "./commands.ts";
import { bareWrites, fanOut, healTimer } from "./fan-out.ts";
import { type Figure, median, memoryOf, percentile, range, type Size } from "./figures.ts";
import { ADDONS, type Fleet, startFleet } from "./fleet.ts";

/** So that the edits of the full size span a sweep. */
const EDITS_APART_MS = 200;
const MINUTE_MS = 60_000;

async function small() {
  const fleet = await startFleet(10, "run");
  await fanOut(fleet);
  await fleet.bringToRest();
  const edits = await timeEdits(fleet, 10, EDITS_APART_MS);
  await sleep(3000);
  const figures = { edits, requests: await requestsForOneEdit(fleet), commands: await timeCommands(fleet) };
  await fleet.stop();
  return figures;
}

async function install(fleet: Fleet) {
  const timeHeals = await healTimer(fleet);
  const idleHeals = await timeHeals(100);
  let isOver = false;
  const [fanOutMs, busyHeals] = await Promise.all([
    fanOut(fleet).finally(() => (isOver = true)),
    timeHeals(fleet.clusters, () => isOver),
  ]);
  await fleet.bringToRest();
  return { fanOutMs, idleHeals, busyHeals };
}

export async function scaleBench({ clusters, isFull }: Size): Promise<Figure[]> {
  const few = await small();
  const fleet = await startFleet(clusters, "run");
  const { fanOutMs, idleHeals, busyHeals } = await install(fleet);
  const commands = await timeCommands(fleet);
  const before = fleet.requests().length;
  await sleep(MINUTE_MS);
  const atRest = fleet.requests().length - before;
  const edits = await timeEdits(fleet, isFull ? 200 : 20, EDITS_APART_MS);
  const crashes = await timeCrashes(fleet, ["c1", "c2", "c3", "c4", "c5"]);
  const [peak, sample] = [memoryOf(fleet.daemon), await fleet.release("c0-addon-0")];
  await fleet.stop();

  const baseline = await bareWrites(clusters, sample);
  return [
    {
      measure: `fan-out, ${clusters} × ${ADDONS}, against a bare client`,
      value: fanOutMs,
      unit: "ms",
      baseline,
      most: 1.5,
    },
    {
      measure: "a heal meanwhile, against idle",
      value: median(busyHeals),
      unit: "ms",
      baseline: median(idleHeals),
      most: 3,
    },
    { measure: "hub requests in a minute at rest", value: atRest, unit: "", most: 40 },
    { measure: "hub requests for one edit, until Available", value: few.requests, unit: "", most: 25 },
    {
      measure: "one edit reaches its release, against among 10",
      value: median(edits),
      unit: "ms",
      baseline: median(few.edits),
    },
    { measure: "its 99th percentile", value: percentile(edits, 0.99), unit: "ms", most: 250 },
    {
      measure: "a workload loses its pod → its Addon says so, worst of 5",
      value: Math.max(...crashes),
      unit: "ms",
      most: 1000,
    },
    { measure: "peak memory", value: peak, unit: "MiB", most: 512 },
    ...Object.entries(commands).map(([measure, value]) => ({
      measure: `${measure}, against among 10`,
      value,
      unit: "ms",
      baseline: few.commands[measure],
    })),
  ];
}

/** Edits and crashes, one cluster after another, for `CHURN_MINUTES`. */
export async function churnBench({ clusters, isFull }: Size): Promise<Figure[]> {
  const minutes = Number(process.env.CHURN_MINUTES ?? (isFull ? 60 : 3));
  const fleet = await startFleet(clusters, "run");
  await fanOut(fleet);
  await fleet.bringToRest();
  const [resident, began] = [[], Date.now()];
  for (const minute of range(minutes)) {
    const end = sleep(MINUTE_MS);
    await timeEdits(fleet, 40, 1000);
    await timeCrashes(
      fleet,
      range(10).map((index) => `c${(minute * 10 + index) % clusters}`),
    );
    await end;
    resident.push(memoryOf(fleet.daemon, "VmRSS"));
    if (Date.now() - began >= minutes * MINUTE_MS) break;
  }
  const [third, peak] = [Math.ceil(resident.length / 3), memoryOf(fleet.daemon)];
  await fleet.stop();
  return [
    {
      measure: `memory in the last third of ${minutes} minutes of churn, against the first`,
      value: median(resident.slice(-third)),
      unit: "MiB",
      baseline: median(resident.slice(0, third)),
      most: 1.1,
    },
    { measure: "peak memory", value: peak, unit: "MiB", most: 512 },
  ];
}
