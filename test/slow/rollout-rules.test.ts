import { describe, expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { eventually, stdoutOf } from "../sandbox/processes.ts";
import { badChanges, useTender } from "../support/bad-changes.ts";
import { containing, fixtureIn } from "../support/fixture.ts";
import { canaryFirst } from "../support/staged-fleet.ts";
import { triedFleet } from "../support/tried-fleet.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ flux: true, tenants: { a: 1 } });
useTender(sandbox);
badChanges(sandbox, "manifest");
badChanges(sandbox, "chart");

describe("a rollout", { concurrent: true }, () => {
  it.each(["1.x", undefined])("pins the version %s, and takes a newer match to one cluster", async (version) => {
    const fixture = await fixtureIn(sandbox, `range-${!!version}`);
    const fleet = triedFleet(fixture, "chart");
    const publish = sandbox.charts.mirror(fixture.namespace, ["1.0.0"]);
    await fixture.apply(kinds.helmRepository, "charts", { spec: { url: publish.url, interval: "2s" } });
    const chart = {
      repo: undefined,
      sourceRef: { kind: "HelmRepository", name: "charts" },
      name: "regressing",
      version,
    };
    await fleet.join(2);
    const first = await fleet.finish([
      fixture.addon("cni", { timeout: "8s", chart: { ...chart, releaseName: "$(cluster.name)-cni" } }),
    ]);
    await fixture.untilCondition(kinds.blueprint, "platform", "BypassesRollout", undefined);

    publish(["1.0.0", "1.1.0"]);
    const { status } = await fleet.until({ state: "Halted", failed: 1, pending: 1 });
    expect(status.revision).not.toBe(first);
    await fleet.untilReached("crash", 1, ["c0"]);
    const tender = async (args: string[], input?: string) =>
      (await sandbox.tender([...args, "-n", fixture.namespace], input)).stdout;
    const { spec } = await fixture.get(kinds.blueprint, "platform");
    const diff = (more = {}) =>
      tender(
        ["diff", "-f", "-"],
        JSON.stringify({ ...kinds.blueprint, metadata: { name: "platform" }, spec: { ...spec, ...more } }),
      );
    const halted = await diff();
    expect(halted).toMatch(/has this revision already, and it has halted .* c0: /);
    expect(halted).not.toContain("rolls out");
    expect(await tender(["explain", "c0-cni"])).toContain("RolloutHalted");

    expect(await tender(["rollback", "platform"])).toContain("Revert that first");
    await fixture.untilBlueprint("platform", { phase: "Available", revision: first });
    expect(await fleet.reachedBy("ok", 1)).toEqual(["c0", "c1"]);
    const { creationTimestamp } = (await fixture.get(kinds.controllerRevision, first)).metadata;
    expect(await tender(["rollback", "platform", "--list"])).toMatch(
      new RegExp(`${first} +yes +2 +yes +${creationTimestamp}`),
    );
    expect(await diff()).toContain(`is pinned to ${first} by a rollback`);
    const edited = await diff({ variables: { unrelated: "1" } });
    expect(edited).toContain("This edit clears the rollback's pin");
    expect(edited).not.toContain("at least 0");
  });

  it("waits before a manual stage for `tender promote`, and for a cluster's own window", async () => {
    const fixture = await fixtureIn(sandbox, "promoted");
    const fleet = triedFleet(fixture, "manifest");
    const promote = (...args: string[]) => sandbox.tender(["promote", "platform", ...args, "-n", "promoted"]);
    await fleet.join(3);
    await fleet.finish([fleet.addon("cni")]);
    expect(await promote()).toMatchObject({ code: 2, stderr: containing("no stage waits") });

    const month = ((new Date().getUTCMonth() + 6) % 12) + 1;
    await fixture.patch(kinds.targetCluster, "c2", {
      spec: { windows: [{ cron: `0 2 1 ${month} *`, duration: "1h" }] },
    });
    const stages = [
      ...canaryFirst(),
      { name: "production", clusterSelector: { matchLabels: { ring: "other" } }, approval: "Manual" },
    ];
    await fixture.blueprint([fleet.addon("cni", "ok", 2)], { rollout: { stages } });
    const { status } = await fleet.until({ state: "AwaitingPromotion", stage: "production" });
    expect(await promote("another")).toMatchObject({ code: 2, stderr: containing(status.revision) });
    expect(await fleet.reachedBy("ok", 2)).toEqual(["c0"]);

    stdoutOf(await promote(status.revision));
    await fleet.until({ state: "Finished", updated: 2, skipped: 1 });
    expect(await fleet.reachedBy("ok", 2)).toEqual(["c0", "c1"]);
    await fixture.patch(kinds.targetCluster, "c2", { spec: { windows: null } });
    await eventually(async () => expect(await fleet.reachedBy("ok", 2)).toHaveLength(3));
  });

  it("ends its proof with an answer through Flux, where Tender cannot reach the cluster", async () => {
    const fixture = await fixtureIn(sandbox, "through-flux");
    const fleet = triedFleet(fixture, "chart");
    const [value, tender] = [undefined, "https://127.0.0.1:9"].map((at) =>
      JSON.stringify(sandbox.tenants.a.kubeconfig("admin", at)),
    );
    await fixture.apply(kinds.secret, "c0", { stringData: { value, tender } });
    await fixture.cluster("c0", undefined, { readiness: "Flux" });
    await fleet.finish([fleet.addon("cni")]);
    await fleet.finish([fleet.addon("cni", "ok", 2)], { rollout: { minHealthy: "2s" } });
    expect((await fixture.release("c0-cni")).status.lastHandledReconcileAt).toMatch(/^tender-proof-/);
  });

  it("of a tenant's Blueprint goes on beside a system Blueprint of the same name", async () => {
    const fixture = await fixtureIn(sandbox, "same-name");
    const system = await fixture.sibling("tender-system");
    const fleet = triedFleet(fixture, "manifest");
    const clusterSelector = { matchLabels: { namesake: "true" } };
    await fleet.join(2, () => ({ labels: { namesake: "true" } }));
    for (const tag of [1, 2]) {
      await Promise.all([
        system.blueprint([fleet.addon("cni", "ok", tag)], { clusterSelector, namespaceSelector: {} }),
        fixture.blueprint([fleet.addon("own", "ok", tag)]),
      ]);
      for (const each of [system, fixture])
        await each.untilBlueprint("platform", { phase: "Available", rollout: { state: "Finished", updated: 2 } });
      expect(await fleet.reachedBy("ok", tag)).toEqual(["c0", "c0", "c1", "c1"]);
    }
  });
});
