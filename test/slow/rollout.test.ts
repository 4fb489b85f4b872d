import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { eventually, stdoutOf } from "../sandbox/processes.ts";
import { startSandbox } from "../sandbox/sandbox.ts";
import { containing, fixtureIn } from "../support/fixture.ts";
import { inOneProcess } from "../support/runtimes.ts";
import { canaryFirst, stagedFleet } from "../support/staged-fleet.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ flux: true, tenants: { a: 1 } });

async function withTender(on, test: () => Promise<unknown>) {
  const stop = await (await inOneProcess(on)).start({});
  await test().finally(stop);
}

it("a cluster that joins during a halt gets the last good revision, and `rollback` holds until the next edit", () =>
  withTender(sandbox, async () => {
    const fixture = await fixtureIn(sandbox, "rollback");
    const rollback = (...args: string[]) => sandbox.tender(["rollback", "platform", "-n", "rollback", ...args]);
    const fleet = await stagedFleet(fixture, 2, { stages: canaryFirst() });
    expect(await rollback()).toMatchObject({ code: 2, stderr: containing("no earlier revision has finished") });

    await fleet.edit("crash", 2);
    await fleet.until({ state: "Halted" });
    await fixture.cluster("joiner", "a");
    await fixture.untilAddon("joiner-cni", "Available");
    expect(await fleet.running("ok", 1)).toEqual(["c1", "joiner"]);
    expect(stdoutOf(await sandbox.tender(["status", "-n", "rollback"]))).toContain("halted in stage canary");
    expect(stdoutOf(await rollback("--list"))).toMatch(new RegExp(`${fleet.first} +yes +2`));
    expect(await rollback("--to", "other")).toMatchObject({ code: 2, stderr: containing("no earlier revision") });

    stdoutOf(await rollback());
    await fleet.until({ state: "Finished", updated: 3 });
    await fixture.untilCondition(kinds.blueprint, "platform", "RolledBack", { message: containing(fleet.first) });
    expect(await fleet.running("crash", 2)).toEqual([]);

    stdoutOf(await rollback("--undo"));
    await fleet.until({ state: "Halted" });
    stdoutOf(await rollback("--to", fleet.first));
    await fleet.until({ state: "Finished" });

    await fleet.edit("ok", 3);
    await fleet.untilFinished();
    expect(await fleet.running("ok", 3)).toHaveLength(3);
    await fixture.untilCondition(kinds.blueprint, "platform", "RolledBack", undefined);
    expect((await fixture.get(kinds.blueprint, "platform")).metadata.annotations).not.toHaveProperty([
      "tender.dev/rollback",
    ]);

    await fleet.edit("ok", 1, { rollout: { stages: canaryFirst("1h") } });
    await fleet.until({ state: "Soaking" });
    expect(await rollback()).toMatchObject({ code: 2, stderr: containing("already back") });
    stdoutOf(await rollback("--to", fleet.first));
    await fleet.until({ state: "Finished", updated: 3 });
  }));

it("promise 11: a hub exported in mid-rollout goes on in an empty one, and a re-created Blueprint skips nothing", async () => {
  const fixture = await fixtureIn(sandbox, "moved");
  const rollout = { stages: canaryFirst("1h") };
  let fleet: Awaited<ReturnType<typeof stagedFleet>>;
  await withTender(sandbox, async () => {
    fleet = await stagedFleet(fixture, 3, { stages: canaryFirst() });
    await fleet.edit("ok", 2, { rollout });
    await fleet.until({ state: "Soaking", updated: 1, pending: 2 });
  });
  const { secret, targetCluster, helmRelease, addon, blueprint, helmRepository, helmChart, controllerRevision } = kinds;
  const order = [secret, addon, blueprint, controllerRevision, helmChart, helmRelease, helmRepository, targetCluster];
  const exported = (await Promise.all(order.map(fixture.list))).flat();
  const specs = async (on) => (await on.list(helmRelease)).map(({ spec }) => spec);

  const empty = await startSandbox();
  try {
    stdoutOf(await empty.tender(["install"]));
    const restored = await fixtureIn(empty, "moved");
    for (const { status: _status, metadata, ...rest } of exported) {
      const { namespace, name, labels, annotations, finalizers } = metadata;
      await empty.hub.client.create({ ...rest, metadata: { namespace, name, labels, annotations, finalizers } });
    }
    await withTender(empty, async () => {
      await fleet.until({ state: "Soaking", updated: 1, pending: 2 }, restored);
      expect(await specs(restored)).toEqual(await specs(fixture));

      await eventually(async () => {
        await restored.patch(blueprint, "platform", { metadata: { finalizers: null } }).catch(() => {});
        await restored.remove(blueprint, "platform");
        expect(await restored.get(blueprint, "platform")).toBeUndefined();
      });
      await restored.blueprint([fleet.cni("ok", 2)], { rollout });
      await fleet.until({ state: "Soaking", updated: 1, pending: 2 }, restored);
      expect(await specs(restored)).toEqual(await specs(fixture));

      await restored.blueprint([fleet.cni("ok", 2)], { rollout: { stages: canaryFirst("2s") } });
      await fleet.untilFinished(restored);
      expect(await fleet.running("ok", 2, restored)).toHaveLength(3);
    });
  } finally {
    await empty.stop();
  }
});
