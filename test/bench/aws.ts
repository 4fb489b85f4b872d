// The fleet through SQS: its fan-out, the functions' memory, and what a month at rest asks of AWS.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { kinds } from "../../lib/api/kinds.ts";
import { eventually } from "../sandbox/processes.ts";
import { TENDER } from "../sandbox/sandbox.ts";
import { requestsForOneEdit, timeCrashes } from "./at-rest.ts";
import { bareWrites, fanOut } from "./fan-out.ts";
import { type Figure, median, memoryOf, type Size } from "./figures.ts";
import { ADDONS, type Fleet, LONG_MS, startFleet } from "./fleet.ts";

/** List prices in us-east-1, in dollars. */
const PRICES = { sqsRequest: 0.5e-6, invocation: 0.2e-6, gbSecond: 0.0000133334, s3Request: 5e-6, logByte: 0.5e-9 };
const SWEEPS_A_MONTH = 30 * 24 * 60;

/** What the functions ask of AWS until `work` is done and the queues are empty, and its price. */
async function usage({ aws, functions, requests }: Fleet, work: () => Promise<unknown>) {
  const from = { requests: requests().length, calls: aws.calls.length, logs: functions.logs().length };
  for (const each of functions.all) each.invocations.length = 0;
  await work();
  await eventually(async () => {
    for (const url of Object.values(aws.urls)) if (await aws.backlog(url)) throw new Error("a queue is not empty");
  }, LONG_MS);
  const calls = (pattern: RegExp) => aws.calls.slice(from.calls).filter(({ action }) => pattern.test(action)).length;
  const invocations = functions.all.flatMap((each) => each.invocations);
  const gigabytes = aws.template.get("ClusterLambdaFunction").MemorySize / 1024;
  const counts = {
    // A receive for each batch. Empty polls are counted apart, since these pollers are not Lambda's.
    sqsRequest: calls(/sqs:(Send|Delete)/) + invocations.filter(({ records }) => records > 0).length,
    invocation: invocations.length,
    gbSecond: (invocations.reduce((sum, { ms }) => sum + ms, 0) / 1000) * gigabytes,
    s3Request: calls(/^s3:/),
    logByte: functions.logs().length - from.logs,
  };
  return {
    ...counts,
    hubRequests: requests().length - from.requests,
    dollars: Object.entries(PRICES).reduce((sum, [name, price]) => sum + counts[name] * price, 0),
  };
}

/** With `tender watch` in one target. */
async function smallFleetFigures(fleet: Fleet): Promise<Figure[]> {
  const { testEnv } = fleet.sandbox;
  const requests = await requestsForOneEdit(fleet);
  const file = join(testEnv.folder, "target.kubeconfig");
  writeFileSync(file, Buffer.from((await fleet.get(kinds.secret, "c5")).data.value, "base64"));
  const args = [TENDER, "watch", "--hub", "hub", "--cluster", "fleet/c5", "--kubeconfig", file];
  const watcher = testEnv.start("target-watcher", process.execPath, args, fleet.aws.watcherEnv);
  await eventually(() => watcher.check() ?? watcher.log().match(/"watching"/)[0]);
  const crashes = await timeCrashes(fleet, ["c5", "c5", "c5", "c5", "c5"]);
  await watcher.stop();
  return [
    { measure: "hub requests for one edit, until Available", value: requests, unit: "", most: 40 },
    {
      measure: "a watched workload loses its pod → its Addon says so, worst of 5",
      value: Math.max(...crashes),
      unit: "ms",
      most: 1000,
    },
  ];
}

async function measure(clusters: number) {
  const fleet = await startFleet(clusters, "sqs");
  let ms: number;
  const install = await usage(fleet, async () => {
    ms = await fanOut(fleet);
    await fleet.bringToRest();
  });
  // The first is left out, since timers of the install may still fire.
  const sweeps = [];
  while (sweeps.length < 4) sweeps.push(await usage(fleet, () => fleet.functions.sweep.invoke({})));
  const sweep = Object.fromEntries(
    Object.keys(sweeps[0]).map((name) => [name, median(sweeps.slice(1).map((each) => each[name]))]),
  );
  const peak = Math.max(...fleet.functions.all.map(({ daemon }) => memoryOf(daemon)));
  const sample = await fleet.get(kinds.helmRelease, "c0-addon-0");
  const ofSmall = clusters === 10 ? await smallFleetFigures(fleet) : [];
  await fleet.stop();
  const figures = [
    ...ofSmall,
    { measure: `${clusters} clusters, one sweep at rest: hub requests`, value: sweep.hubRequests, unit: "" },
    ...Object.keys(PRICES).map((name) => ({
      measure: `${clusters} clusters, one sweep at rest: ${name}s`,
      value: sweep[name],
      unit: "",
    })),
    { measure: `${clusters} clusters, a month of sweeps: dollars`, value: sweep.dollars * SWEEPS_A_MONTH, unit: "" },
    { measure: `${clusters} clusters, installing every addon: dollars`, value: install.dollars, unit: "" },
  ];
  return { ms, peak, sample, figures };
}

export async function awsBench({ clusters }: Size): Promise<Figure[]> {
  const runs = [];
  for (let size = 10; size <= clusters; size *= 10) runs.push(await measure(size));
  const { ms, peak, sample } = runs.at(-1);
  return [
    {
      measure: `fan-out, ${clusters} × ${ADDONS}, through SQS`,
      value: ms,
      unit: "ms",
      baseline: await bareWrites(clusters, sample),
    },
    { measure: "the peak memory of a function", value: peak, unit: "MiB", most: 256 },
    ...runs.flatMap(({ figures }) => figures),
  ];
}
