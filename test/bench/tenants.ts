// What one tenant's silence or size costs.
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { kinds } from "../../lib/api/kinds.ts";
import { refOf } from "../../lib/api/object.ts";
import { fixtureIn } from "../support/fixture.ts";
import { deploymentOf } from "../support/tried-fleet.ts";
import { type Figure, median, memoryOf, range, type Size, timed } from "./figures.ts";
import { observe, startBareHub } from "./fleet.ts";
import { startTargets } from "./targets.ts";

async function hubWithTargets(answer?: Parameters<typeof startTargets>[1]) {
  const sandbox = await startBareHub();
  const [fixture, targets] = await Promise.all([fixtureIn(sandbox, "fleet"), startTargets(sandbox, answer)]);
  async function join(name: string, port?: number) {
    await fixture.apply(kinds.secret, name, { stringData: { value: JSON.stringify(await targets.add(name, port)) } });
    return fixture.apply(
      kinds.targetCluster,
      name,
      { spec: { kubeConfig: { secretRef: { name } } } },
      { tier: "tenant" },
    );
  }
  return { ...fixture, targets, join, daemon: sandbox.startTender(["run"], {}, "admin") };
}

export async function silentTargetsBench(): Promise<Figure[]> {
  const hub = await hubWithTargets();
  const link = (index: number) =>
    hub.manifest(`a${index}`, [{ ...kinds.configMap, metadata: { name: `$(cluster.name)-${index}` } }], {
      dependsOn: index > 0 ? [`a${index - 1}`] : [],
    });
  await hub.blueprint(range(5).map(link));
  const addons = await observe(hub.sandbox, kinds.addon, { labelSelector: "tender.dev/addon=a4" });
  async function chains(prefix: string) {
    const samples = [];
    for (const name of range(5).map((index) => `${prefix}${index}`)) {
      const isUp = addons.until(({ spec, status }) => spec.cluster === name && status?.phase === "Available");
      samples.push(await timed(() => Promise.all([hub.join(name), isUp])));
    }
    return median(samples);
  }
  await chains("warm-up");
  const baseline = await chains("alone");
  const hole = createServer((socket) => socket.on("error", () => {}).unref()).listen(0, "127.0.0.1");
  await once(hole, "listening");
  await pLimit(16).map(range(200), (index) => hub.join(`silent${index}`, hole.address().port));
  await addons.untilCount(210);
  const value = await chains("beside");
  hole.close();
  await hub.sandbox.stop();
  return [
    { measure: "a chain of five beside 200 silent targets, against alone", value, unit: "ms", baseline, most: 1.5 },
  ];
}

const PAGE = 250;
const LONG_AGO = "2020-01-01T00:00:00Z";
const fieldsOf = (count: number) => [
  { manager: "kubelet", fieldsV1: Object.fromEntries(range(count).map((index) => [`f:field${index}`, {}])) },
];

/** Nodes of 9 kB and pods of 8 kB, as in a cloud. One pod of each DaemonSet is not ready. */
function nodeOf(index: number) {
  const images = range(45).map((each) => ({
    names: [`images.test/${each}@sha256:${"0".repeat(64)}`, `images.test/${each}:1`],
  }));
  return {
    metadata: { name: `n${index}`, creationTimestamp: LONG_AGO, managedFields: fieldsOf(200) },
    status: { conditions: [{ type: "Ready", status: "True" }], images },
  };
}

function podOf({ name, uid }, index: number) {
  const env = range(90).map((each) => ({ name: `SETTING_${each}`, value: `the value of setting ${each}` }));
  const metadata = {
    name: `${name}-${index}`,
    uid: `${uid}-${index}`,
    creationTimestamp: LONG_AGO,
    ownerReferences: [{ uid }],
  };
  return {
    metadata: { ...metadata, labels: { "pod-template-generation": "1" }, managedFields: fieldsOf(200) },
    spec: { nodeName: `n${index}`, containers: [{ name: "main", env }] },
    status: {
      phase: "Running",
      conditions: [{ type: "Ready", status: index > 0 ? "True" : "False", lastTransitionTime: LONG_AGO }],
    },
  };
}

/** Its nodes and pods are made up as they are asked for. */
export async function bigTenantBench({ isFull }: Size): Promise<Figure[]> {
  const [nodes, sets] = [isFull ? 2000 : 500, new Map()];
  function answer(path: string) {
    const { pathname, searchParams } = new URL(path, "https://target");
    const [from, set] = [Number(searchParams.get("continue") ?? 0), sets.get(searchParams.get("labelSelector"))];
    const itemAt = pathname.endsWith("/nodes")
      ? nodeOf
      : pathname.endsWith("/pods") && set && ((index) => podOf(set, index));
    const metadata = { resourceVersion: "1", continue: from + PAGE < nodes ? `${from + PAGE}` : undefined };
    return itemAt
      ? Buffer.from(JSON.stringify({ metadata, items: range(PAGE).map((index) => itemAt(from + index)) }))
      : undefined;
  }
  const hub = await hubWithTargets(answer);
  const objects = range(10).map((index) => ({ ...deploymentOf(`agent${index}`, "ok"), ...kinds.daemonSet }));
  for (const object of objects) {
    const set = await hub.targets.client.apply(
      { ...object, metadata: { ...object.metadata, namespace: "default" } },
      "anything",
    );
    const scheduled = { desiredNumberScheduled: nodes, currentNumberScheduled: nodes, updatedNumberScheduled: nodes };
    const status = {
      ...scheduled,
      observedGeneration: 1,
      numberReady: nodes - 1,
      numberAvailable: nodes - 1,
      numberMisscheduled: 0,
    };
    await hub.targets.client.mergePatch(refOf(set), { status }, "status");
    sets.set(`app=${set.metadata.name}`, set.metadata);
  }
  await hub.join("big");
  await hub.blueprint(objects.map((object) => hub.manifest(object.metadata.name, [object], { namespace: "default" })));
  await sleep(90_000);
  const peak = memoryOf(hub.daemon);
  await hub.sandbox.stop();
  const title = `${nodes} nodes with ten unsettled DaemonSets`;
  return [
    { measure: `${title}: read in 90 s`, value: hub.targets.served.bytes / 1e6, unit: "MB", most: 400 },
    { measure: "peak memory", value: peak, unit: "MiB", most: 300 },
  ];
}
