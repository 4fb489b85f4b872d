// Tender beside plain HelmReleases, on one Flux with its default flags and a remote target.
import { setTimeout as sleep } from "node:timers/promises";
import { kinds } from "../../lib/api/kinds.ts";
import { conditionOf } from "../../lib/api/object.ts";
import { stdoutOf } from "../sandbox/processes.ts";
import { type Sandbox, startSandbox } from "../sandbox/sandbox.ts";
import { fixtureIn, image, isWrite } from "../support/fixture.ts";
import { type Figure, range, type Size, timed } from "./figures.ts";
import { observe } from "./fleet.ts";

type Addons = { name: string; dependsOn?: string[]; values?: object }[];

/** From `apply` until the pod of each addon that can start is ready. */
async function untilPodsRun(
  { tenants, testEnv }: Sandbox,
  namespace: string,
  addons: Addons,
  apply: () => Promise<unknown>,
) {
  const pods = await observe({ hub: tenants.remote, testEnv }, kinds.pod, { namespace });
  const ready = addons
    .filter(({ values }) => !values)
    .map(({ name }) =>
      pods.until(
        ({ metadata, status }) => metadata.labels.app === name && conditionOf(status, "Ready")?.status === "True",
      ),
    );
  return timed(() => Promise.all([apply(), ...ready])).finally(pods.stop);
}

/** Then Flux's workers are free for what comes next. */
async function untilReleased(fixture, names: string[]) {
  for (const name of names) await fixture.untilCondition(kinds.helmRelease, name, "Ready", { status: "True" });
}

async function byTender(sandbox: Sandbox, namespace: string, addons: Addons) {
  const fixture = await fixtureIn(sandbox, namespace);
  await fixture.cluster("one", "remote");
  await fixture.untilCluster("one", { reason: "NoBlueprint" });
  const ms = await untilPodsRun(sandbox, namespace, addons, () =>
    fixture.blueprint(addons.map(({ name, ...rest }) => fixture.addon(name, rest))),
  );
  await untilReleased(
    fixture,
    addons.map(({ name }) => `one-${name}`),
  );
  return ms;
}

async function byFlux(sandbox: Sandbox, namespace: string, addons: Addons) {
  const fixture = await fixtureIn(sandbox, namespace);
  await fixture.kubeconfigSecret("one", "remote");
  const release = ({ name, dependsOn = [] }) =>
    fixture.apply(kinds.helmRelease, name, {
      spec: {
        interval: "10m",
        chart: { spec: { chart: "app", version: "1.0.0", sourceRef: { kind: "HelmRepository", name: "charts" } } },
        kubeConfig: { secretRef: { name: "one" } },
        releaseName: name,
        targetNamespace: namespace,
        storageNamespace: namespace,
        install: { createNamespace: true },
        dependsOn: dependsOn.map((each) => ({ name: each })),
      },
    });
  const repository = () =>
    fixture.apply(kinds.helmRepository, "charts", { spec: { url: sandbox.charts.url, interval: "10m" } });
  const ms = await untilPodsRun(sandbox, namespace, addons, () =>
    repository().then(() => Promise.all(addons.map(release))),
  );
  await untilReleased(
    fixture,
    addons.map(({ name }) => name),
  );
  return ms;
}

/** Shared objects and rollups aside. */
async function writesForOneAddon(sandbox: Sandbox): Promise<Figure[]> {
  const fixture = await fixtureIn(sandbox, "alone");
  await fixture.untilBlueprint("platform", "Available");
  const writes = () => sandbox.hub.audit().filter((entry) => isWrite(entry) && entry.objectRef.namespace === "alone");
  const isAddons = ({ objectRef, requestObject }) =>
    /^(addons|helmreleases)$/.test(objectRef.resource) || requestObject.involvedObject?.kind === "Addon";
  await sleep(2000);
  const settled = writes().length;
  const tender = sandbox.startTender(["run", "--sweep-interval", "1s"]);
  await sleep(6000);
  await tender.stop();
  return [
    {
      measure: "writes for one addon, from nothing to Available",
      value: writes().filter(isAddons).length,
      unit: "",
      most: 8,
    },
    { measure: "writes in five sweeps at rest", value: writes().length - settled, unit: "", most: 0 },
  ];
}

export async function againstFluxBench({ isFull }: Size): Promise<Figure[]> {
  const sandbox = await startSandbox({ tenants: { remote: 1 } });
  stdoutOf(await sandbox.tender(["install"]));
  const chain = range(isFull ? 5 : 2).map((index) => ({
    name: `link-${index}`,
    dependsOn: index > 0 ? [`link-${index - 1}`] : [],
  }));
  const many = range(isFull ? 60 : 12).map((index) => ({ name: `app-${index}` }));
  const hopeless = range(8).map((index) => ({ name: `hopeless-${index}`, values: { image: image("absent") } }));
  const plain = [await byFlux(sandbox, "plain-chain", chain), await byFlux(sandbox, "plain-many", many)];

  sandbox.startTender(["run"]);
  await byTender(sandbox, "warm-up", [{ name: "sound" }]);
  const alone = await byTender(sandbox, "alone", [{ name: "sound" }]);
  const writes = await writesForOneAddon(sandbox);
  const figures: Figure[] = [
    {
      measure: `a chain ${chain.length} deep, against dependsOn`,
      value: await byTender(sandbox, "chain", chain),
      unit: "ms",
      baseline: plain[0],
      faster: 12,
    },
    {
      measure: `${many.length} independent addons, against plain releases`,
      value: await byTender(sandbox, "many", many),
      unit: "ms",
      baseline: plain[1],
      faster: 6,
    },
    { measure: "a sound addon alone", value: alone, unit: "ms" },
    {
      measure: "how much longer beside eight that cannot start",
      value: (await byTender(sandbox, "beside", [...hopeless, { name: "sound" }])) - alone,
      unit: "ms",
      most: 2000,
    },
  ];
  await sandbox.stop();
  return [...figures, ...writes];
}
