import { kinds } from "../../lib/api/kinds.ts";
import { conditionOf } from "../../lib/api/object.ts";
import { listWatch } from "../../lib/kube/list-watch.ts";
import { stdoutOf } from "../sandbox/processes.ts";
import { type Sandbox, startSandbox } from "../sandbox/sandbox.ts";
import { fixtureIn } from "../support/fixture.ts";
import { CHAIN, plainReleases } from "../support/plain-releases.ts";

const RUNS = 3;
/** Stalls a chain, and returns the function that lets its pods start and times what follows. */
async function stalledChain(sandbox: Sandbox, namespace: string, target?: string) {
  const fixture = await fixtureIn(sandbox, namespace);
  const plain = await plainReleases(fixture, target);
  await plain.policy();
  await plain.stallChain();
  return async () => {
    const first = new Map<string, number>();
    const note = (what: string, holds: unknown) => holds && !first.has(what) && first.set(what, performance.now());
    const stop = new AbortController();
    const options = { namespace, signal: stop.signal };
    const seenRelease = ({ metadata: { name }, status }) => {
      note(`${name} ready`, conditionOf(status, "Ready")?.status === "True");
      note(`${name} started`, conditionOf(status, "Reconciling")?.message.startsWith("Running"));
    };
    const seenPod = ({ status }) => note("pod", conditionOf(status, "Ready")?.status === "True");
    await Promise.all([
      new Promise((synced) =>
        listWatch(sandbox.hub.client, kinds.helmRelease, { seen: seenRelease, gone() {}, synced }, options),
      ),
      new Promise((synced) =>
        listWatch(
          (sandbox.tenants[target] ?? sandbox.hub).client,
          kinds.pod,
          { seen: seenPod, gone() {}, synced },
          options,
        ),
      ),
    ]);
    await fixture.behave(target ?? "hub", "cni", "ok");
    await plain.expectHealedByOneForce();
    stop.abort();
    const dependents = Object.entries(CHAIN).filter(([, needs]) => needs.length > 0);
    return {
      root: first.get("cni ready") - first.get("pod"),
      dependents: dependents.map(
        ([name, needs]) => first.get(`${name} started`) - Math.max(...needs.map((need) => first.get(`${need} ready`))),
      ),
    };
  };
}

export async function healBench() {
  const sandbox = await startSandbox({ tenants: { remote: 1 } });
  stdoutOf(await sandbox.tender(["install"]));
  sandbox.startTender(["run"]);
  const runs = Array.from({ length: RUNS }, (_, index) => index);
  const remote = await Promise.all(runs.map((index) => stalledChain(sandbox, `remote-${index}`, "remote")));
  const [onHub, onRemote] = [[], []];
  for (const index of runs) onHub.push(await (await stalledChain(sandbox, `local-${index}`))());
  for (const finish of remote) onRemote.push(await finish());
  await sandbox.stop();
  const worst = (what: string, samples: number[], most: number) => ({
    measure: `${what}, worst of ${samples.length}`,
    value: Math.max(...samples),
    unit: "ms",
    most,
  });
  return [
    worst(
      "pods healthy → root Ready, on the hub",
      onHub.map(({ root }) => root),
      2000,
    ),
    worst(
      "pods healthy → root Ready, remote",
      onRemote.map(({ root }) => root),
      2000,
    ),
    worst(
      "last dependency Ready → dependent starts",
      [...onHub, ...onRemote].flatMap(({ dependents }) => dependents),
      1000,
    ),
  ];
}
