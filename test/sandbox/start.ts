// `npm start`: a hub and three tenants on this machine, running the example fleet.

import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import logUpdate from "log-update";
import { kinds } from "../../lib/api/kinds.ts";
import { fleetOf, printFleet } from "../../lib/cli/output/fleet.ts";
import { FLUX_IN_USE } from "./flux/index.ts";
import { eventually, stdoutOf } from "./processes.ts";
import { ROOT } from "./programs.ts";
import { type Sandbox, startSandbox, TENDER } from "./sandbox.ts";
import { stallChain, tellStory } from "./story.ts";

const TENANTS = { harvey: 2, irma: 2, katia: 1 };
const GIVE_UP_MS = 300_000;

const flags = new Command("npm start --").option("--once", "exit as soon as all is Available").parse().opts();

// The programs die with this process, and its files go on exit.
let isUp = false;
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(isUp ? 0 : 130));

/** What a real hub would have already: each tenant's kubeconfig, and a chart repository. */
async function applyExample({ hub, tenants, charts, kubectl, tender }: Sandbox) {
  stdoutOf(await tender(["install"]));
  stdoutOf(await kubectl(["apply", "-f", join(ROOT, "examples/fleet.yaml")]));
  await hub.client.create({
    ...kinds.helmRepository,
    metadata: { namespace: "fleet", name: "charts" },
    spec: { url: charts.url, interval: "5m" },
  });
  for (const [name, tenant] of Object.entries(tenants)) {
    await hub.client.create({
      ...kinds.secret,
      metadata: { namespace: "fleet", name: `${name}-kubeconfig` },
      stringData: { value: JSON.stringify(tenant.kubeconfig()) },
    });
  }
}

async function showUntilAvailable({ hub, testEnv }: Sandbox) {
  const show = process.stdout.isTTY ? logUpdate : console.log;
  const deadline = Date.now() + GIVE_UP_MS;
  for (let shown = ""; Date.now() < deadline; await sleep(process.stdout.isTTY ? 250 : 1000)) {
    for (const daemon of testEnv.daemons) daemon.check();
    const [blueprints, clusters, addons] = await Promise.all(
      [kinds.blueprint, kinds.targetCluster, kinds.addon].map((kind) => hub.client.list(kind)),
    );
    const fleet = fleetOf([{ context: hub.name, blueprints, clusters, addons }]);
    const text = `\n${printFleet(fleet)}`;
    if (text !== shown) show(text);
    shown = text;
    if ([...fleet.blueprints, ...fleet.clusters].every(({ phase }) => phase === "Available")) return logUpdate.done();
  }
  throw new Error("The fleet did not turn Available. Run with SANDBOX_DEBUG=1 to keep the logs.");
}

async function printHowToLook({ testEnv: { folder, env, programs }, startTender }: Sandbox) {
  const ui = startTender(["ui", "--port", "0"]);
  const address = await eventually(() => ui.check() ?? /http:\S+/.exec(ui.log())[0]);
  const quote = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
  const functions = ["kubectl", "helm", "flux"].map((name) => `${name}() { ${quote(programs[name])} "$@"; }`);
  functions.push(`tender() { ${quote(process.execPath)} ${quote(TENDER)} "$@"; }`);
  writeFileSync(join(folder, "env"), [`export KUBECONFIG=${quote(env.KUBECONFIG)}`, ...functions, ""].join("\n"));
  console.log(`
The sandbox is up. See it in a browser: ${address}
Or in another terminal:

  . ${join(folder, "env")}    # sets KUBECONFIG, and finds tender, kubectl, helm and flux
  kubectl get tender -n fleet
  tender status -n fleet -w
  tender explain -A
  helm list -A --kube-context harvey

Edit examples/fleet.yaml and \`kubectl apply -f\` it. An image named images.test/crash, absent or slow does as it says.
Ctrl-C stops everything and removes it.`);
}

try {
  console.log(`${FLUX_IN_USE}\nStarting a hub and ${Object.keys(TENANTS).length} tenants…`);
  const sandbox = await startSandbox({ tenants: TENANTS });
  await applyExample(sandbox);
  sandbox.startTender(["run", "--sweep-interval", "10s"]);
  await stallChain(sandbox);
  await showUntilAvailable(sandbox);
  await tellStory(sandbox);
  if (!flags.once) {
    isUp = true;
    await printHowToLook(sandbox);
    await once(process, "SIGINT");
  }
  await sandbox.stop();
  process.exit(0);
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
