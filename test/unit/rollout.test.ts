import { describe, expect, it } from "vitest";
import { trialId } from "../../lib/api/trial.ts";
import { decideBlueprint } from "../../lib/controllers/blueprint/decide.ts";
import { wavesOf } from "../../lib/controllers/blueprint/rollout/admit.ts";
import { timerFor } from "../../lib/engine/queue.ts";
import { delaySecondsOf } from "../../lib/platform/aws/sqs.ts";
import { KEY, ModelFleet, stages } from "../support/model-fleet.ts";

const plain = (size: number, rollout = {}, options = {}) => new ModelFleet(rollout, Array(size).fill({}), options);
const canaryAnd = (others: number, rollout = {}, canary = {}, options = {}) =>
  new ModelFleet(
    { stages: stages(undefined), ...rollout },
    [{ ring: 0, ...canary }, ...Array(others).fill({})],
    options,
  );
const GATE = { phase: "Waiting", reason: "WaitingForObject", message: "waits" };
const reached = (fleet: ModelFleet, version: string) => fleet.clusters.filter(({ ran }) => ran.has(version)).length;

describe("a bad change", () => {
  it.each([
    ["crash", "CrashLoopBackOff"],
    ["late", "CrashLoopBackOff"],
    ["harm", "CrashLoopBackOff"],
    ["slow", "Timeout"],
    ["cut", "TargetUnreachable"],
    ["dark", "TargetUnreachable"],
  ])("that does %s halts at one cluster of 16, with the reason %s", (kind, reason) => {
    const fleet = plain(16);
    fleet.push(kind);
    expect([reached(fleet, kind), fleet.blueprint.status]).toMatchObject([
      1,
      { reason, rollout: { state: "Halted", failed: 1 } },
    ]);
  });

  it("halts after a minute of failing, long before the addon's timeout", () => {
    const fleet = plain(2).edit({ cni: "crash" });
    expect([fleet.run(70).rollout.state, fleet.run(30).rollout.state]).toEqual(["Updating", "Halted"]);
  });

  it("never passes while its containers restart", () => {
    const fleet = plain(2);
    expect([fleet.push("restart"), fleet.clusters[0].proof.message]).toEqual([
      "restart v1",
      expect.stringContaining("with no restart"),
    ]);
  });

  it("is held to maxUpdate where other addons are broken or waiting", () => {
    const fleet = plain(8, { maxUpdate: 2 });
    for (const cluster of fleet.clusters) cluster.broken.add("other");
    fleet.run(20).push("crash");
    expect(reached(fleet, "crash")).toBe(2);
  });

  it.each(["off", "pins", "overlay"])("is tried on one cluster after a canary that %s it away", (trait) => {
    const fleet = canaryAnd(15, {}, { [trait]: true });
    fleet.push("crash");
    expect([reached(fleet, "crash"), fleet.rollout]).toMatchObject([1, { state: "Halted", stage: "rest" }]);
  });

  it("goes no further with an edit of another addon", () => {
    const fleet = plain(8, { maxUpdate: 2 });
    fleet.push("crash");
    fleet.edit({ dns: "v2" }).run(600);
    expect([reached(fleet, "crash"), fleet.rollout.state]).toEqual([2, "Halted"]);
  });

  it("goes no further with an edit of another addon just after it cut its first cluster off", () => {
    const fleet = plain(8).edit({ cni: "cut" }).run(20);
    fleet.edit({ dns: "v2" }).run(600);
    expect([reached(fleet, "cut"), fleet.rollout.state]).toEqual([1, "Halted"]);
  });

  it("starts with one among the latecomers, if no cluster tried it before the revision finished", () => {
    const fleet = new ModelFleet({}, [{ off: true }, ...Array(11).fill({})]);
    for (const cluster of fleet.clusters.slice(1)) cluster.gate = GATE;
    fleet.run(20).edit({ cni: "crash", dns: "v1" });
    for (const cluster of fleet.clusters.slice(1)) cluster.suspended = true;
    expect(fleet.run(20).run(100).rollout.state).toBe("Finished");
    for (const cluster of fleet.clusters) Object.assign(cluster, { gate: undefined, suspended: false });
    expect(reached(fleet.run(600), "crash")).toBe(1);
  });

  it("halts when most of the clusters that passed go silent, and not when one of many does", () => {
    const fleet = plain(8, { maxUpdate: 1 }).edit({ cni: "v2" }).run(110);
    fleet.clusters[0].isUnreachable = true;
    expect(fleet.run(50).rollout).toMatchObject({ state: "Halted", message: expect.stringContaining("c0: no answer") });
    expect(fleet.run(900).rollout).toMatchObject({ state: "Finished", updated: 7, skipped: 1 });
  });
});

describe("a rollout", () => {
  it("halts at the canary with its cause, gives a newcomer the last good revision, and returns past stages and windows", () => {
    const fleet = canaryAnd(2);
    expect(fleet.push("crash")).toBe("crash v1 v1");
    expect(fleet.rollout).toMatchObject({
      state: "Halted",
      stage: "s0",
      failed: 1,
      pending: 2,
      message: expect.stringContaining("c0: cni: pod cni"),
    });
    fleet.join({ ring: 0 });
    expect(fleet.run(30).running()).toBe("crash v1 v1 v1");
    fleet.blueprint.rollout.windows = [{ cron: "0 12 * * *", duration: "1h" }];
    expect([fleet.push("v1"), fleet.rollout.state, fleet.clusters[0].annotations]).toEqual([
      "v1 v1 v1 v1",
      "Finished",
      { "revision.tender.dev/platform": fleet.desired },
    ]);
  });

  it("grows from one cluster to four times those that passed, up to a quarter", () => {
    const fleet = plain(40).edit({ cni: "v2" });
    const sizes = new Set();
    while (reached(fleet, "v2") < 40) sizes.add(reached(fleet.run(10), "v2"));
    expect([...sizes]).toEqual([0, 1, 5, 15, 25, 35, 40]);
    expect(wavesOf([Array(40).fill(["cni"])], 10, true)).toEqual([[1, 4, 10, 10, 10, 5]]);
  });

  it("leaves the Blueprint Ready during the last wait, and finishes after it", () => {
    const fleet = plain(1, {}, { instance: null }).edit({ cni: "v2" }).run(40);
    expect(fleet.blueprint.status).toMatchObject({ phase: "Available", rollout: { state: "Updating", inFlight: 1 } });
    expect(fleet.run(60).rollout.state).toBe("Finished");
  });

  it("never passes a stage on health from the former revision", () => {
    const fleet = canaryAnd(2, { maxUpdate: "100%", minHealthy: "0s" }).edit({ cni: "v2" });
    for (const _again of [1, 2, 3]) fleet.reconcile();
    expect(fleet.clusters.map(({ assigned }) => assigned === fleet.desired)).toEqual([true, false, false]);
  });

  it("forgives a blip, and clears a halt by itself once the cluster has passed", () => {
    const fleet = plain(2).edit({ cni: "v2" }).run(40);
    const silentFor = (seconds: number) => {
      fleet.clusters[0].isUnreachable = true;
      const { state } = fleet.run(seconds).rollout;
      fleet.clusters[0].isUnreachable = false;
      fleet.run(10);
      return state;
    };
    expect([silentFor(20), silentFor(50), fleet.running()]).toEqual(["Updating", "Halted", "v2 v1"]);
    expect([fleet.run(300).rollout.state, fleet.running()]).toEqual(["Finished", "v2 v2"]);
  });

  it.each([{ suspended: true }, { gate: GATE }])(
    "keeps the slot of a cluster that is %j after its admission",
    (state) => {
      const fleet = plain(3).edit({ cni: "v2" });
      fleet.reconcile();
      Object.assign(fleet.clusters[0], state);
      expect([fleet.run(600).running(), fleet.rollout.inFlight]).toEqual(["v1 v1 v1", 1]);
      expect([fleet.push("v1"), fleet.rollout.state, fleet.clusters[0].assigned]).toEqual([
        "v1 v1 v1",
        "Finished",
        fleet.desired,
      ]);
    },
  );

  it.each([
    [{ gate: { phase: "Unhealthy", reason: "InvalidSpec", message: "mistyped" } }, "InvalidSpec"],
    [{ gate: GATE }, "WaitingForObject"],
    [{ isUnreachable: true }, "TargetUnreachable"],
  ])("goes on telling why a cluster that is %j is skipped, while it is handed a finished revision", (state, reason) => {
    const fleet = new ModelFleet({}, [state, {}]).edit({ cni: "v2" });
    const [skipped] = fleet.clusters;
    skipped.reconcile = () => ({ steps: [] });
    fleet.run(600);
    expect([skipped.assigned, skipped.status.blueprints[0].revision === fleet.desired]).toEqual([fleet.desired, false]);
    expect(fleet.blueprint.status).toMatchObject({ reason, rollout: { state: "Finished", skipped: 1 } });
  });

  it("skips a cluster that turns out to have been unreachable before its turn", () => {
    const fleet = plain(3);
    fleet.clusters[0].isUnreachable = true;
    fleet.edit({ cni: "v2" }).reconcile();
    expect(fleet.clusters[0].assigned).toBe(fleet.desired);
    expect([fleet.run(600).running(), fleet.rollout]).toMatchObject(["v1 v2 v2", { state: "Finished", skipped: 1 }]);
  });

  it("is not blocked by a cluster that is already broken or skipped, and gives neither a version ahead of its stage", () => {
    const fleet = new ModelFleet(
      { stages: stages("1h"), maxUpdate: 1 },
      [0, 0, 0, 1, 1].map((ring) => ({ ring })),
    );
    for (const index of [0, 3]) fleet.clusters[index].broken.add("cni");
    fleet.clusters[1].suspended = true;
    expect([fleet.run(20).push("v2"), fleet.rollout.state]).toEqual(["v2 v1 v2 v1 v1", "Soaking"]);
    expect([fleet.run(3600, 60).running(), fleet.rollout]).toMatchObject([
      "v2 v1 v2 v2 v2",
      { state: "Finished", skipped: 1, failed: 0 },
    ]);
    fleet.clusters[1].suspended = false;
    expect(fleet.run(60).running()).toBe("v2 v2 v2 v2 v2");
  });

  it("halts where a fix for an addon that is broken everywhere does not fix it", () => {
    const fleet = plain(4);
    for (const cluster of fleet.clusters) cluster.broken.add("cni");
    expect([fleet.run(20).push("v2"), fleet.rollout.state]).toEqual(["v2 v1 v1 v1", "Halted"]);
  });

  it("needs one cluster of a stage to have passed", () => {
    const fleet = canaryAnd(1);
    fleet.clusters[0].suspended = true;
    expect([fleet.run(10).push("v2"), fleet.rollout.state]).toEqual(["v1 v1", "Blocked"]);
  });

  it("passes no stage while every cluster is skipped, as just after a suspended Blueprint is resumed", () => {
    const fleet = canaryAnd(2, { maxUpdate: "100%" });
    for (const cluster of fleet.clusters) cluster.suspended = true;
    fleet.run(10).push("crash");
    for (const cluster of fleet.clusters) cluster.suspended = false;
    expect(fleet.run(600).running()).toBe("crash v1 v1");
  });

  it.each(["v1", "v3"])("assigns %s to a canary that its own revision has cut off", (next) => {
    const fleet = canaryAnd(1);
    expect(fleet.push("cut")).toBe("cut v1");
    fleet.push(next);
    expect([fleet.clusters[0].assigned, fleet.clusters[1].runs()]).toEqual([fleet.desired, "v1"]);
  });

  it("goes past an addon that was waiting before, and stops at one that it makes wait", () => {
    const fleet = plain(3, { maxUpdate: 1 }).edit({ instance: "v2" });
    expect([fleet.run(100).rollout.state, fleet.run(20).clusters[0].admission]).toEqual(["Finished", undefined]);
    fleet.push("absent");
    expect([fleet.clusters.map(({ assigned }) => assigned === fleet.desired), fleet.clusters[0].proof.state]).toEqual([
      [true, false, false],
      "Waiting",
    ]);
  });

  it("goes back to a pinned revision while the spec is invalid", () => {
    const fleet = canaryAnd(1);
    const revision = fleet.desired;
    fleet.push("crash");
    fleet.blueprint.problems = ["a cycle"];
    fleet.pin = { revision, over: fleet.ofSpec };
    expect(fleet.run(30).running()).toBe("v1 v1");
  });

  it("brings a fix to what a revision broke even when every slot is taken", () => {
    const fleet = plain(3, { maxUpdate: 1, maxFailures: 1 });
    expect(fleet.edit({ cni: "crash" }).run(110).running()).toBe("crash crash v1");
    expect(fleet.edit({ cni: "v3" }).run(20).clusters[0].runs()).toBe("v3");
    expect(fleet.run(600).running()).toBe("v3 v3 v3");
  });

  it("stays halted when every status is lost", () => {
    const fleet = plain(4, { maxUpdate: 2 });
    fleet.push("harm");
    fleet.dropStatus();
    expect([fleet.run(10).rollout.state, fleet.run(600).running(), fleet.rollout.state]).toEqual([
      "Halted",
      "harm harm v1 v1",
      "Halted",
    ]);
  });

  it("ends a soak of three hours on time, by timers that SQS can hold, and starts it again after a break", () => {
    const fleet = canaryAnd(1, { stages: stages("3h") });
    const [canary, other] = fleet.clusters;
    fleet.push("v2");
    canary.broken.add("cni");
    fleet.run(10);
    canary.broken.clear();
    const end = fleet.run(10).now + 3 * 3_600_000;
    fleet.run(70);
    while (other.assigned !== fleet.desired) {
      expect(fleet.rollout.until).toBe(new Date(end).toISOString().replace(".000", ""));
      const timer = timerFor(
        { hub: "hub", kind: "Blueprint", ...KEY },
        "timer",
        fleet.now,
        fleet.reconcile().requeueAfterMs,
      );
      for (let delay = delaySecondsOf(timer, fleet.now); delay > 0; delay = delaySecondsOf(timer, fleet.now)) {
        expect(delay).toBeLessThanOrEqual(900);
        fleet.now += delay * 1000;
      }
      // The Blueprint's clock alone ends no soak: the canary must answer.
      fleet.reconcile();
      expect(other.assigned).not.toBe(fleet.desired);
      canary.reconcile(fleet);
      fleet.reconcile();
    }
    expect(fleet.now - end).toBeGreaterThanOrEqual(0);
    expect(fleet.now - end).toBeLessThanOrEqual(2000);
  });

  it("lets a scale-up change neither a phase nor a soak, until the addon's timeout", () => {
    const fleet = canaryAnd(1, { stages: stages("1h") });
    fleet.push("v2");
    const { until } = fleet.rollout;
    fleet.clusters[0].scalesUntil = fleet.now + 3_600_000;
    expect([fleet.run(290).rollout.until, fleet.clusters[0].records.get("cni").status.phase]).toEqual([
      until,
      "Available",
    ]);
    expect(fleet.run(30).blueprint.status).toMatchObject({ reason: "Unschedulable", rollout: { state: "Halted" } });
  });

  it("waits for a window, and says when it opens", () => {
    const fleet = plain(1, { windows: [{ cron: "0 2 * * *", duration: "1h" }] });
    expect([fleet.push("v2"), fleet.rollout]).toMatchObject([
      "v1",
      { state: "WindowClosed", until: "2026-06-01T02:00:00Z" },
    ]);
    fleet.now += fleet.reconcile().requeueAfterMs;
    expect(fleet.run(30).running()).toBe("v2");
  });

  it("keeps a cluster that missed a finished rollout to the windows", () => {
    const fleet = plain(2, { windows: [{ cron: "0 0 * * *", duration: "1h" }] });
    fleet.clusters[1].suspended = true;
    expect([fleet.run(10).push("v2"), fleet.rollout.state]).toEqual(["v2 v1", "Finished"]);
    fleet.now += 12 * 3_600_000;
    fleet.clusters[1].suspended = false;
    expect([fleet.run(30).running(), fleet.rollout.state]).toEqual(["v2 v1", "WindowClosed"]);
    fleet.now += fleet.reconcile().requeueAfterMs;
    expect(fleet.run(30).running()).toBe("v2 v2");
  });

  it("goes past a cluster whose own window is closed, comes back when it opens, and waits for such a canary", () => {
    const windows = [{ cron: "0 2 * * *", duration: "1h" }];
    const fleet = new ModelFleet({}, [{ windows }, {}]);
    expect([fleet.push("v2"), fleet.rollout]).toMatchObject(["v1 v2", { state: "Finished", skipped: 1 }]);
    fleet.now += fleet.reconcile().requeueAfterMs;
    expect(fleet.run(30).running()).toBe("v2 v2");
    const staged = canaryAnd(1, {}, { windows });
    expect([staged.push("v2"), staged.rollout]).toMatchObject([
      "v1 v1",
      { state: "WindowClosed", until: "2026-06-01T02:00:00Z" },
    ]);
  });

  it("waits before each manual stage until a promotion names the revision", () => {
    const manual = stages(undefined, undefined, undefined).map((stage, index) =>
      index ? { ...stage, approval: "Manual" } : stage,
    );
    const fleet = new ModelFleet(
      { stages: manual },
      [0, 1, 2].map((ring) => ({ ring })),
      { instance: null },
    );
    fleet.blueprint.promotion = fleet.desired;
    expect([fleet.push("v2"), fleet.blueprint.status]).toMatchObject([
      "v2 v1 v1",
      { reason: "AwaitingPromotion", message: expect.stringContaining("tender promote platform") },
    ]);
    fleet.blueprint.promotion = fleet.desired;
    fleet.run(10).blueprint.promotion = "what Git has";
    expect([fleet.run(600).running(), fleet.rollout.stage]).toEqual(["v2 v2 v1", "s2"]);
    fleet.blueprint.promotion = `${fleet.desired}/s2`;
    expect([fleet.run(600).running(), fleet.rollout.state]).toEqual(["v2 v2 v2", "Finished"]);
  });

  it("under onFailure: Rollback pins the last finished revision and says so, until the next edit", () => {
    const fleet = plain(3, { onFailure: "Rollback" });
    expect([fleet.push("crash"), reached(fleet, "crash")]).toEqual(["v1 v1 v1", 1]);
    expect(fleet.blueprint.status.conditions).toContainEqual(
      expect.objectContaining({
        type: "RolledBack",
        reason: "RolloutFailed",
        message: expect.stringContaining("cni on c0 (CrashLoopBackOff)"),
      }),
    );
    expect([fleet.push("v2"), fleet.pin]).toEqual(["v2 v2 v2", undefined]);
  });

  it("has a status that stays small at 10,000 clusters", () => {
    const admission = { v: 1, state: "failed", changed: ["cni"] };
    const cause = { phase: "Unhealthy", reason: "CrashLoopBackOff", message: "it crashes" };
    const report = {
      revision: "bad",
      phase: "Unhealthy",
      cause,
      proof: { of: trialId("bad", admission), state: "Failed", cause },
    };
    const clusters = Array.from({ length: 10_000 }, (_, index) => ({
      name: `c${index}`,
      selected: true,
      stage: 0,
      granted: [],
      hasReported: true,
      ...(index < 100
        ? { assigned: "bad", admission, report }
        : { assigned: "v1", report: { revision: "v1", hasReleases: true } }),
    }));
    const snapshot = { key: KEY, blueprint: plain(1).blueprint, desired: "bad", revisions: [], clusters };
    const { status } = decideBlueprint(snapshot, 0, {}).steps.flat().at(-1);
    expect(status.rollout).toMatchObject({ failed: 100, pending: 9900 });
    expect(JSON.stringify(status).length).toBeLessThan(3000);
  });
});

describe("a first revision", () => {
  const isNew = true;
  it("reaches empty clusters at once, and one that is broken keeps no other waiting", () => {
    const fleet = plain(8, {}, { isNew });
    fleet.clusters[0].broken.add("cni");
    expect([reached(fleet.run(20), "v1"), fleet.run(100).rollout.state]).toEqual([8, "Finished"]);
  });

  it.each([
    ["has stages", () => canaryAnd(7, {}, {}, { isNew })],
    ["sets maxUpdate", () => plain(8, { maxUpdate: 1 }, { isNew })],
    ["has windows", () => plain(8, { windows: [{ cron: "* * * * *", duration: "1h" }] }, { isNew })],
    ["finds the clusters occupied", () => new ModelFleet({}, Array(8).fill({ isOccupied: true }), { isNew })],
  ])("is a rollout where it %s", (_why, fleetOf) => {
    const fleet = fleetOf();
    expect([fleet.push("crash"), fleet.rollout.state]).toEqual(["crash - - - - - - -", "Halted"]);
  });

  it("gives no slot to a cluster that was gated before its turn, nor does a later one to a gated newcomer", () => {
    const fleet = new ModelFleet({ maxUpdate: 1 }, [{ gate: GATE }, {}, {}], { isNew });
    expect([fleet.run(300).running(), fleet.rollout.state]).toEqual(["- v1 v1", "Finished"]);
    fleet.join({ gate: GATE });
    expect([fleet.push("v2"), fleet.rollout.state]).toEqual(["- v2 v2 -", "Finished"]);
  });

  it("reaches a cluster whose release it adopts", () => {
    const fleet = new ModelFleet({}, [{ isOccupied: true }], { isNew }).run(10);
    fleet.clusters[0].reconcile(fleet);
    fleet.clusters[0].status.blueprints[0].hasReleases = true;
    fleet.reconcile();
    expect(fleet.clusters[0].admission.state).toBe("trial");
  });

  it("that broke every empty cluster gets its fix at once", () => {
    const fleet = plain(4, {}, { isNew });
    fleet.push("crash");
    expect(fleet.edit({ cni: "v2" }).run(20).running()).toBe("v2 v2 v2 v2");
  });

  it("finishes once it is on every cluster and works on one", () => {
    const fleet = plain(3, { maxUpdate: "100%" }, { isNew });
    fleet.clusters[0].broken.add("other");
    expect([fleet.run(300).rollout.state, fleet.clusters[0].admission]).toEqual(["Finished", undefined]);
  });
});
