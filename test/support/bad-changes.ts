// Promise 12 on real API servers: each way in which a change can fail, and how far it gets.
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { eventually, stdoutOf } from "../sandbox/processes.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { containing, type Fixture, fixtureIn } from "./fixture.ts";
import { startProxy } from "./proxy.ts";
import { inOneProcess } from "./runtimes.ts";
import { canaryFirst } from "./staged-fleet.ts";
import { triedFleet } from "./tried-fleet.ts";

type Scenario = (fixture: Fixture, fleet: ReturnType<typeof triedFleet>) => Promise<void>;

const LONG = { rollout: { minHealthy: "1h" } };
const halted = (failed: number, pending: number) => ({ state: "Halted", failed, pending, inFlight: 0 });

const SCENARIOS: Record<string, Scenario> = {
  "keeps to maxUpdate where another addon waits for a dependency, or is already Unhealthy": async (fixture, fleet) => {
    const { addon } = fleet;
    const others = [
      addon("dns"),
      addon("off", "ok", 1, { enabled: false }),
      addon("waits", "ok", 1, { dependsOn: ["off"] }),
    ];
    await fleet.join(3);
    await fleet.finish([addon("cni"), ...others]);
    for (const name of ["c0", "c1", "c2"]) {
      await fixture.behave("a", `${name}-dns`, "crash");
      await eventually(async () => {
        await fixture.patch(kinds.targetCluster, name, { metadata: { labels: { poked: `${Date.now()}` } } });
        expect((await fixture.get(kinds.addon, `${name}-dns`)).status.phase).toBe("Unhealthy");
      });
    }
    await fixture.blueprint([addon("cni", "crash", 2), ...others], { rollout: { maxUpdate: 2 } });
    await fleet.until(halted(2, 1));
    await fleet.untilReached("crash", 2, ["c0", "c1"]);
    await fleet.finish([addon("cni", "ok", 3), ...others], { rollout: { maxUpdate: 2 } });
    expect(await fleet.reachedBy("ok", 3)).toHaveLength(3);
  },

  "stops at a cluster that it cuts off, and goes on when that one is back": async (fixture, fleet) => {
    const { tenants, testEnv } = fixture.sandbox;
    const proxy = await startProxy(tenants.a.port, testEnv.signal);
    await fixture.kubeconfigSecret("c0", "a", `https://127.0.0.1:${proxy.port}`);
    await fixture.cluster("c0", undefined);
    await fixture.cluster("c1", "a");
    await fleet.finish([fleet.addon("cni")]);
    await fixture.blueprint([fleet.addon("cni", "ok", 2)], LONG);
    await fleet.untilProving("c0");
    proxy.down();
    expect((await fleet.until(halted(1, 1))).status.reason).toBe("TargetUnreachable");
    expect(await fleet.reachedBy("ok", 2)).toEqual(["c0"]);
    proxy.up();
    await fleet.finish([fleet.addon("cni", "ok", 2)]);
    expect(await fleet.reachedBy("ok", 2)).toEqual(["c0", "c1"]);
  },

  ...Object.fromEntries(
    [
      ["stops at a cluster where its pods are ready and then crash", "cni"],
      ["stops at a cluster where it breaks another addon", "dns"],
    ].map(([title, victim]): [string, Scenario] => [
      title,
      async (fixture, fleet) => {
        await fleet.join(2);
        await fleet.finish([fleet.addon("cni"), fleet.addon("dns")]);
        await fixture.blueprint([fleet.addon("cni", "ok", 2), fleet.addon("dns")], LONG);
        await fleet.untilProving("c0");
        expect(stdoutOf(await fixture.sandbox.tender(["status", "-n", fixture.namespace]))).toMatch(
          /c0.*cni must stay Available/,
        );
        await fixture.behave("a", `c0-${victim}`, "crash");
        await fleet.until({ ...halted(1, 1), message: containing(`c0: ${victim}: `) });
        expect(await fleet.reachedBy("ok", 2)).toEqual(["c0"]);
      },
    ]),
  ),

  "stops at the canary of a new Blueprint": async (fixture, fleet) => {
    await fleet.join(3);
    await fixture.blueprint([fleet.addon("cni", "crash", 2)], { rollout: { stages: canaryFirst() } });
    await fleet.until({ ...halted(1, 2), stage: "canary" });
    await fleet.untilReached("crash", 2, ["c0"]);
  },

  "stops at one cluster on a hub that is made again from Git": async (fixture, fleet) => {
    await fleet.join(3);
    await fleet.finish([fleet.addon("cni")]);
    // The new hub has none of the old one's objects, and its clusters still run what that one installed.
    for (const name of ["c0", "c1", "c2"]) {
      await fixture.remove(kinds.targetCluster, name);
      await fixture.untilGone(kinds.targetCluster, name);
    }
    const rebuilt = await fixture.sibling(`${fixture.namespace}-again`);
    for (const name of ["c0", "c1", "c2"]) await rebuilt.cluster(name, "a");
    await rebuilt.blueprint([fleet.addon("cni", "crash", 2)]);
    await rebuilt.untilBlueprint("platform", { rollout: halted(1, 2) });
    expect((await fleet.reachedBy("ok", 1)).length).toBeGreaterThanOrEqual(2);
  },

  "is tried on one cluster after a canary that has the addon off": async (fixture, fleet) => {
    await fleet.join(9, (index) => (index ? {} : { addons: { cni: { enabled: false } } }));
    await fleet.finish([fleet.addon("cni")]);
    await fixture.blueprint([fleet.addon("cni", "crash", 2)], { rollout: { stages: canaryFirst() } });
    await fleet.until({ ...halted(1, 7), stage: "rest" });
    await fleet.untilReached("crash", 2, ["c1"]);

    await fleet.finish([fleet.addon("cni")]);
    // With no stages, the first cluster that has the addon on is the one to try it.
    await fixture.blueprint([fleet.addon("cni", "crash", 3)]);
    await fleet.until({ state: "Halted", failed: 1, inFlight: 0 });
    await fleet.untilReached("crash", 3, ["c1"]);
  },

  "is not a replica that waits for a node": async (fixture, fleet) => {
    const pool = `pool.test/${fixture.namespace}`;
    const setPool = (value: string | null) =>
      fixture.sandbox.tenants.a.client.mergePatch(
        { ...kinds.node, name: "node-1" },
        { metadata: { labels: { [pool]: value } } },
      );
    const cni = (tag: number) => fleet.addon("cni", "ok", tag, { pod: { nodeSelector: { [pool]: "yes" } } });
    await setPool("yes");
    await fleet.join(2);
    await fleet.finish([cni(1)]);
    await fixture.blueprint([cni(2)], { rollout: { stages: canaryFirst("1h") } });
    const { status } = await fleet.until({ state: "Soaking" });
    await setPool(null);
    await fleet.scale("c0-cni", 2);
    await eventually(async () => {
      await fixture.patch(kinds.targetCluster, "c0", { metadata: { labels: { poked: `${Date.now()}` } } });
      expect((await fixture.get(kinds.addon, "c0-cni")).status).toMatchObject({
        phase: "Available",
        message: containing("cannot be scheduled"),
      });
    });
    await setPool("yes");
    await fixture.untilAddon("c0-cni", { message: "all that it installed is ready" });
    await fleet.until({ state: "Soaking", until: status.rollout.until });
  },

  "is undone by `tender rollback` where it added an addon": async (fixture, fleet) => {
    await fleet.join(2);
    const first = await fleet.finish([fleet.addon("cni")]);
    await fixture.blueprint([fleet.addon("cni"), fleet.addon("extra", "crash", 2)]);
    await fleet.until(halted(1, 1));
    stdoutOf(await fixture.sandbox.tender(["rollback", "platform", "-n", fixture.namespace]));
    await fixture.approve("platform", 1);
    await fixture.untilBlueprint("platform", { phase: "Available", revision: first });
    await eventually(async () => expect(await fleet.reachedBy("crash", 2)).toEqual([]));
  },

  "is rolled back under onFailure: Rollback": async (fixture, fleet) => {
    await fleet.join(2);
    const first = await fleet.finish([fleet.addon("cni")]);
    await fixture.blueprint([fleet.addon("cni", "crash", 2)], { rollout: { onFailure: "Rollback" } });
    await fixture.untilCondition(kinds.blueprint, "platform", "RolledBack", {
      reason: "RolloutFailed",
      message: containing("cni on c0"),
    });
    await fixture.untilBlueprint("platform", { phase: "Available", revision: first, rollout: { state: "Finished" } });
    expect(await fleet.reachedBy("ok", 1)).toEqual(["c0", "c1"]);
    expect(await fixture.events(kinds.blueprint, "platform")).toContainEqual(
      expect.objectContaining({ reason: "RolledBack" }),
    );
  },
};

/** Runs Tender for the tests of the calling file. */
export function useTender(sandbox: Sandbox): void {
  let stop: () => Promise<void>;
  beforeAll(async () => {
    stop = await (await inOneProcess(sandbox)).start({});
  });
  afterAll(() => stop?.());
}

export function badChanges(sandbox: Sandbox, type: "chart" | "manifest"): void {
  describe(`a bad change to a ${type}`, { concurrent: true }, () => {
    for (const [index, [title, scenario]] of Object.entries(SCENARIOS).entries())
      it(title, async () => {
        const fixture = await fixtureIn(sandbox, `${type}-${index}`);
        await scenario(fixture, triedFleet(fixture, type));
      });
  });
}
