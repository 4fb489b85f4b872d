// `[RUNS=3] npm run bench -- [full] [PART...]`: the figures in docs/performance.md.
import { cpus } from "node:os";
import { table } from "../../lib/cli/output/table.ts";
import { FLUX_IN_USE } from "../sandbox/flux/index.ts";
import { DUMMY_AWS } from "../support/aws/template.ts";
import { againstFluxBench } from "./against-flux.ts";
import { awsBench } from "./aws.ts";
import { explainBench } from "./explain.ts";
import { rowOf } from "./figures.ts";
import { coldStartBench, watcherBench } from "./footprint.ts";
import { healBench } from "./heal.ts";
import { churnBench, scaleBench } from "./scale.ts";
import { bigTenantBench, silentTargetsBench } from "./tenants.ts";

const PARTS = {
  flux: againstFluxBench,
  scale: scaleBench,
  aws: awsBench,
  silent: silentTargetsBench,
  "big-tenant": bigTenantBench,
  watcher: watcherBench,
  "cold-start": coldStartBench,
  explain: explainBench,
  heal: healBench,
  churn: churnBench,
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
  const runs = [];
  while (runs.length < Number(process.env.RUNS ?? 1))
    runs.push(await PARTS[name]({ isFull, clusters: isFull ? 1000 : 100 }));
  const rows = runs[0].map((_figure, index) => rowOf(runs.map((figures) => figures[index])));
  console.log(`\n${table([[name.toUpperCase(), "MEASURED", "BASELINE", "RATIO", "TARGET"], ...rows])}`);
}
process.exit(0);
