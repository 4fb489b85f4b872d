// `npm run bench -- [full] [PART...]`: the figures in docs/performance.md.
import { cpus } from "node:os";
import { table } from "../../lib/cli/output/table.ts";
import { FLUX_IN_USE } from "../sandbox/flux/index.ts";
import { DUMMY_AWS } from "../support/aws/template.ts";
import { againstFluxBench } from "./against-flux.ts";
import { changeBench } from "./at-rest.ts";
import { awsBench } from "./aws.ts";
import { busyHealBench } from "./busy-heal.ts";
import { explainBench } from "./explain.ts";
import { fanOutBench } from "./fan-out.ts";
import { rowOf } from "./figures.ts";
import { coldStartBench, watcherBench } from "./footprint.ts";
import { healBench } from "./heal.ts";

const PARTS = {
  "fan-out": fanOutBench,
  aws: awsBench,
  change: changeBench,
  flux: againstFluxBench,
  "busy-heal": busyHealBench,
  watcher: watcherBench,
  "cold-start": coldStartBench,
  explain: explainBench,
  heal: healBench,
};

Object.assign(process.env, DUMMY_AWS);
const args = process.argv.slice(2);
const isFull = args.includes("full");
const named = args.filter((arg) => arg !== "full");
if (named.some((name) => !Object.hasOwn(PARTS, name))) {
  console.error(`usage: npm run bench -- [full] [${Object.keys(PARTS).join("|")}]...`);
  process.exit(2);
}

console.log(`${FLUX_IN_USE}\n${cpus().length} × ${cpus()[0].model}, Node ${process.version}`);
for (const name of named.length > 0 ? named : Object.keys(PARTS)) {
  const figures = await PARTS[name]({ isFull, clusters: isFull ? 1000 : 100 });
  console.log(`\n${table([[name.toUpperCase(), "MEASURED", "BASELINE", "RATIO", "TARGET"], ...figures.map(rowOf)])}`);
}
process.exit(0);
