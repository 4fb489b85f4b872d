// How `tender run` follows a target, and what one target can cost it. The hub is the target.

import { createServer } from "node:https";
import { afterEach, expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { isRoutine, messageFor } from "../../lib/engine/queue.ts";
import { AwaitingTarget } from "../../lib/engine/targets/targets.ts";
import { WatchedTargets } from "../../lib/engine/targets/watched-targets.ts";
import { listWatch } from "../../lib/kube/list-watch.ts";
import { TargetClients } from "../../lib/kube/target-clients.ts";
import { listen } from "../sandbox/charts.ts";
import { eventually } from "../sandbox/processes.ts";
import { fixtureIn } from "../support/fixture.ts";
import { startProxy } from "../support/proxy.ts";
import { deploymentOf } from "../support/tried-fleet.ts";
import { useSharedSandbox } from "../support/use-sandbox.ts";

const sandbox = useSharedSandbox();
let stop = new AbortController();
afterEach(() => {
  stop.abort();
  stop = new AbortController();
});

const accessAt = (port: number) => ({
  server: `https://127.0.0.1:${port}`,
  tls: { ca: sandbox.hub.certificate.cert },
  authorization: `Bearer ${sandbox.hub.tokens.admin}`,
});

async function following(namespace: string, { labels = {}, watchSeconds = 600 } = {}) {
  const fixture = await fixtureIn(sandbox, namespace);
  const proxy = await startProxy(sandbox.hub.port, stop.signal);
  const queued = [];
  const queue = { send: async (messages) => void queued.push(...messages) };
  const targets = new WatchedTargets({ clients: new TargetClients(), queue, clock: Date.now, watchSeconds });
  stop.signal.addEventListener("abort", () => targets.close());
  for (const name of ["cni", "dns"])
    await fixture.apply(kinds.deployment, name, { spec: deploymentOf(name, "ok").spec }, labels);

  const visit = (name: string, why = "changed") =>
    targets.visit(messageFor({ hub: "hub", kind: "TargetCluster", namespace, name }, why, ""));
  /** A reconcile of the key of this name, which reads the workload of that name. */
  async function read(name: string, meanwhile = async () => {}) {
    const { open, end } = visit(name);
    const workload = await open(accessAt(proxy.port)).get({ ...kinds.deployment, namespace, name }, { cached: true });
    await meanwhile();
    end();
    return workload;
  }
  return {
    ...fixture,
    proxy,
    visit,
    read,
    scale: (name: string, replicas: number) => fixture.patch(kinds.deployment, name, { spec: { replicas } }),
    untilCached: (name: string) => eventually(async () => expect((await read(name)).spec.template).toBeUndefined()),
    async untilQueued(...names: string[]) {
      await eventually(() => expect(queued.map(({ name }) => name)).toEqual(names));
      return queued.splice(0);
    },
  };
}

it.each([
  ["chart", { "helm.toolkit.fluxcd.io/name": "one" }],
  ["manifest", {}],
])("a change to a %s's workload queues the key that read it, and no other", async (type, labels) => {
  const fixture = await following(`follow-${type}`, { labels });
  for (const name of ["cni", "dns"]) await fixture.untilCached(name);
  await fixture.scale("cni", 2);
  await fixture.untilQueued("cni");
  expect((await fixture.read("cni")).spec.replicas).toBe(2);
  await fixture.remove(kinds.deployment, "dns");
  await fixture.untilQueued("dns");
  expect(await fixture.read("dns")).toBeUndefined();
});

it.each([
  ["change", (fixture) => fixture.scale("cni", 2)],
  ["deletion", (fixture) => fixture.remove(kinds.deployment, "cni")],
])("a %s between the read and the start of the watch is not lost", async (name, change) => {
  const fixture = await following(`early-${name}`);
  await fixture.read("cni", () => change(fixture));
  await fixture.untilQueued("cni");
});

it.each(["drop", "silence"])("a watch outlasts a %s of its connection, and misses nothing", async (fault) => {
  const fixture = await following(`watch-${fault}`, { watchSeconds: 2 });
  await fixture.untilCached("cni");
  fixture.proxy[fault]();
  await fixture.scale("cni", 2);
  await fixture.untilQueued("cni");
});

it("a watch is renewed on the connection that it has", async () => {
  const proxy = await startProxy(sandbox.hub.port, stop.signal);
  const { namespace } = await fixtureIn(sandbox, "renewed");
  let ends = 0;
  const handler = { seen() {}, gone() {}, heard: (version) => version && ends++ };
  const client = new TargetClients().reader(accessAt(proxy.port));
  void listWatch(client, kinds.deployment, handler, { namespace, watchSeconds: 2, signal: stop.signal });
  await eventually(() => expect(ends).toBeGreaterThan(2));
  // One for the list, and one for all watches.
  expect(proxy.accepted()).toBe(2);
});

it.each([
  ["changed", false],
  ["sweep", true],
])(
  "a silent target holds up no reconcile for %j, whose key is queued again, no more urgently",
  async (why, routine) => {
    const fixture = await following(`silent-${why}`);
    const ping = () => fixture.visit("cni", why).open(accessAt(fixture.proxy.port)).ping();
    fixture.proxy.hang();
    await expect(ping()).rejects.toThrow(AwaitingTarget);
    fixture.proxy.down();
    expect((await fixture.untilQueued("cni")).map(isRoutine)).toEqual([routine]);
    await expect(ping()).rejects.toThrow("does not answer");
  },
);

it("a list that never ends is refused", async () => {
  const page = JSON.stringify({ metadata: { continue: "more" }, items: [{ metadata: { name: "x".repeat(2 ** 21) } }] });
  const resources = JSON.stringify({ resources: [{ name: "pods", kind: "Pod", namespaced: true }] });
  const server = createServer(sandbox.hub.certificate, ({ url }, response) =>
    response.end(url.includes("/pods") ? page : resources),
  );
  const target = new TargetClients().reader(accessAt(await listen(server, stop.signal)));
  await expect(target.list(kinds.pod)).rejects.toThrow("its list of pods is over 32 MiB");
  await expect(target.list(kinds.pod, { trim: () => ({}) })).rejects.toThrow("its list of pods is over 128 MiB");
});
