// The watcher's memory, and the functions' start.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { unzipSync } from "fflate";
import pLimit from "p-limit";
import { kinds } from "../../lib/api/kinds.ts";
import { ownerLabels } from "../../lib/api/names.ts";
import { eventually } from "../sandbox/processes.ts";
import { nodeOf, ROOT } from "../sandbox/programs.ts";
import { startAws } from "../support/aws/index.ts";
import { DUMMY_AWS, packagedTemplate } from "../support/aws/template.ts";
import { reportAction } from "../support/fake-flux.ts";
import { fixtureIn } from "../support/fixture.ts";
import { type Figure, median, memoryOf, range, type Size, timed } from "./figures.ts";
import { LONG_MS, startBareHub } from "./fleet.ts";

export async function watcherBench({ clusters }: Size): Promise<Figure[]> {
  const sandbox = await startBareHub();
  const [fixture, aws] = [await fixtureIn(sandbox, "fleet"), await startAws(sandbox.testEnv)];
  const releases = await pLimit(16).map(range(clusters * 10), async (index) => {
    const [cluster, addon] = [`c${Math.floor(index / 10)}`, `addon-${index % 10}`];
    const [name, labels] = [
      `${cluster}-${addon}`,
      ownerLabels(cluster, addon, { namespace: "fleet", name: "platform" }),
    ];
    const sources = ["HelmChart", "HelmRepository"].map((kind) => ({ kind, namespace: "fleet", name: addon }));
    await fixture.apply(kinds.addon, name, { spec: { cluster, addon, sources } }, labels);
    const spec = { interval: "1h", chartRef: sources[0], kubeConfig: { secretRef: { name: cluster } } };
    return fixture.apply(kinds.helmRelease, name, { spec }, labels);
  });
  const watcher = sandbox.startTender(["watch", "--hub", "hub"], aws.watcherEnv, "admin");
  await eventually(() => watcher.check() ?? watcher.log().match(/"watching"/)[0], LONG_MS);

  const resident = [];
  for (const _round of range(3)) {
    const report = async (index: number) => (releases[index] = await reportAction(sandbox.hub.client, releases[index]));
    await pLimit(16).map(range(releases.length), report);
    resident.push(memoryOf(watcher, "VmRSS"));
  }
  const peak = memoryOf(watcher);
  await sandbox.stop();
  return [
    { measure: `the watcher's peak memory, ${clusters * 20} objects`, value: peak, unit: "MiB", most: 128 },
    {
      measure: "its memory after every release changed three times, against once",
      value: resident[2],
      unit: "MiB",
      baseline: resident[0],
      most: 1.1,
    },
  ];
}

export async function coldStartBench(): Promise<Figure[]> {
  const [folder, node] = [mkdtempSync(join(tmpdir(), "tender-bench-")), nodeOf(24)];
  const env = { ...DUMMY_AWS, ...(await packagedTemplate()).get("ClusterLambdaFunction").Environment.Variables };
  const zipOf = (name: string) => join(ROOT, `dist/functions/${name}.zip`);
  async function start(code: Uint8Array | string) {
    writeFileSync(join(folder, "index.js"), code);
    const samples = [];
    for (const _again of range(21))
      samples.push(await timed(async () => execFileSync(node, [join(folder, "index.js")], { env })));
    return median(samples);
  }
  const baseline = await start("");
  const figures: Figure[] = [];
  for (const name of ["cluster", "sweep", "timer"]) {
    const value = await start(unzipSync(readFileSync(zipOf(name)))["index.js"]);
    figures.push({ measure: `cold start of ${name}, against an empty Node 24`, value, unit: "ms", baseline, most: 4 });
  }
  rmSync(folder, { recursive: true });
  return [
    ...figures,
    { measure: "the largest zip", value: statSync(zipOf("cluster")).size / 1000, unit: "kB", most: 1000 },
  ];
}
