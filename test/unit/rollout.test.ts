import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { decideBlueprint } from "../../lib/controllers/blueprint/decide.ts";
import { slotCount } from "../../lib/controllers/blueprint/rollout/members.ts";
import { timerFor } from "../../lib/engine/queue.ts";
import { delaySecondsOf } from "../../lib/platform/aws/sqs.ts";

const START = Date.parse("2026-06-01T00:00:00Z");
const key = { namespace: "fleet", name: "platform" };
const version = { uid: "u", resourceVersion: "1" };
const stages = (...soaks) => soaks.map((soak, index) => ({ name: `s${index}`, clusterSelector: {}, soak }));

/** A hub in memory, driven by the Blueprint's real decisions. A revision whose name starts with "bad" breaks a cluster. */
class Fleet {
  now = START;
  revisions = [{ name: "v1", version, finished: 1 }];
  desired = "v1";
  clusters = [];
  joined = 0;

  constructor(rollout, stageOfEach) {
    this.blueprint = {
      ref: { kind: "Blueprint", ...key },
      version,
      generation: 1,
      finalizers: ["tender.dev/removals"],
      problems: [],
      bypasses: [],
      maxRemovals: 0,
      rollout,
    };
    for (const stage of stageOfEach) this.report(Object.assign(this.join(stage), { assigned: "v1" }));
  }

  join(stage) {
    this.clusters.push({
      namespace: "fleet",
      name: `c${String(this.joined++).padStart(5, "0")}`,
      version,
      selected: true,
      stage,
      granted: [],
      hasReported: true,
    });
    return this.clusters.at(-1);
  }

  /** The cluster takes up its revision, and comes to rest. */
  report(cluster) {
    const { assigned: revision, trouble, report: before } = cluster;
    const standing = trouble ?? (revision?.startsWith("bad") ? "failing" : "healthy");
    const healthySince = (before?.revision === revision && before?.healthySince) || new Date(this.now).toISOString();
    const cause =
      standing === "failing"
        ? { phase: "Unhealthy", reason: "CrashLoopBackOff", addon: "cni", message: "pod crashes" }
        : undefined;
    cluster.hasReported = true;
    cluster.report = revision && {
      ...key,
      revision,
      standing,
      cause,
      phase: cause?.phase ?? "Available",
      hasReleases: true,
      healthySince: standing === "healthy" ? healthySince : undefined,
    };
  }

  land({ ref, patch, status, do: verb }) {
    const annotations = patch?.metadata.annotations ?? {};
    if (status) this.blueprint.status = status;
    if (verb === "ensure") this.revisions.unshift({ name: ref.name, version, finished: 0 });
    if (verb === "delete") this.revisions = this.revisions.filter(({ name }) => name !== ref.name);
    if ("tender.dev/finished" in annotations)
      this.revisions.find(({ name }) => name === ref.name).finished = Number(annotations["tender.dev/finished"]);
    if ("tender.dev/rollout" in annotations)
      this.blueprint.progress = JSON.parse(annotations["tender.dev/rollout"]) ?? undefined;
    if (ref.kind !== "TargetCluster") return;
    const placement = {
      assigned: annotations["revision.tender.dev/platform"] ?? undefined,
      mark: annotations["rollout.tender.dev/platform"] ?? undefined,
    };
    Object.assign(
      this.clusters.find(({ name }) => name === ref.name),
      placement,
    );
  }

  /** It crashes after `writes` of them. */
  reconcile(writes = Number.POSITIVE_INFINITY) {
    const { blueprint, desired, revisions, clusters } = this;
    const decision = decideBlueprint(structuredClone({ key, blueprint, desired, revisions, clusters }), this.now, {});
    for (const action of decision.steps.flat().slice(0, writes)) this.land(action);
    return decision;
  }

  settle(rounds = 30) {
    for (let round = 0; round < rounds; round++) {
      this.reconcile();
      for (const cluster of this.clusters) this.report(cluster);
    }
    return this.clusters.map(({ assigned }) => assigned).join(" ");
  }

  push(revision) {
    this.desired = revision;
    return this.settle();
  }

  get rollout() {
    return this.blueprint.status.rollout;
  }
}

describe("a rollout", () => {
  const canaryAnd = (others, settings = {}) =>
    new Fleet({ stages: stages(undefined), ...settings }, [0, ...Array(others).fill(1)]);

  it("halts at the canary with its cause, gives a newcomer the last good revision, and returns past stages and windows", () => {
    const fleet = canaryAnd(2);
    expect(fleet.push("bad")).toBe("bad v1 v1");
    expect(fleet.rollout).toMatchObject({
      state: "Halted",
      stage: "s0",
      failed: 1,
      pending: 2,
      message: expect.stringContaining("c00000: cni: pod crashes"),
    });
    fleet.join(0);
    expect(fleet.settle()).toBe("bad v1 v1 v1");
    fleet.blueprint.rollout.windows = [{ cron: "0 12 * * *", duration: "1h" }];
    expect([fleet.push("v1"), fleet.rollout.state, fleet.clusters[0].mark]).toEqual([
      "v1 v1 v1 v1",
      "Finished",
      undefined,
    ]);
  });

  it("names the pod's reason in the very decision that halts", () => {
    const fleet = canaryAnd(1);
    fleet.desired = "bad";
    fleet.settle(2);
    expect(fleet.blueprint.status).toMatchObject({ reason: "CrashLoopBackOff", rollout: { state: "Halted" } });
  });

  it("never passes a stage on health from the former revision", () => {
    const fleet = canaryAnd(2, { maxUpdate: "100%" });
    fleet.desired = "v2";
    for (const _again of [1, 2, 3]) fleet.reconcile();
    expect(fleet.clusters.map(({ assigned, report }) => `${assigned} ${report.standing}`)).toEqual([
      "v2 healthy",
      "v1 healthy",
      "v1 healthy",
    ]);
  });

  it("is not blocked by a cluster that is already broken or skipped, and gives neither a version ahead of its stage", () => {
    const fleet = new Fleet({ stages: stages("1h"), maxUpdate: 1 }, [0, 0, 0, 1, 1]);
    for (const [index, trouble] of [
      [0, "failing"],
      [1, "skipped"],
      [3, "failing"],
    ])
      fleet.report(Object.assign(fleet.clusters[index], { trouble }));
    expect([fleet.push("v2"), fleet.rollout.state]).toEqual(["v2 v1 v2 v1 v1", "Soaking"]);
    fleet.now += 3_600_000;
    expect([fleet.settle(), fleet.rollout]).toEqual([
      "v2 v1 v2 v2 v2",
      expect.objectContaining({ state: "Finished", skipped: 1, failed: 0 }),
    ]);
    fleet.clusters[1].trouble = undefined;
    expect(fleet.settle()).toBe("v2 v2 v2 v2 v2");
  });

  it("needs one cluster of a stage to have passed", () => {
    const fleet = canaryAnd(1);
    fleet.report(Object.assign(fleet.clusters[0], { trouble: "skipped" }));
    expect([fleet.push("v2"), fleet.rollout.state]).toEqual(["v1 v1", "Blocked"]);
  });

  it("passes no stage while every cluster is skipped, as just after a suspended Blueprint is resumed", () => {
    const fleet = canaryAnd(2, { maxUpdate: "100%" });
    for (const cluster of fleet.clusters) fleet.report(Object.assign(cluster, { trouble: "skipped" }));
    fleet.push("bad");
    for (const cluster of fleet.clusters) fleet.report(Object.assign(cluster, { trouble: undefined }));
    expect(fleet.settle()).toBe("bad v1 v1");
  });

  it.each(["v1", "v3"])("brings %s to a canary that its own revision has gated", (next) => {
    const fleet = canaryAnd(1);
    fleet.clusters[0].trouble = "skipped";
    expect(fleet.push("v2")).toBe("v2 v1");
    expect(fleet.push(next)).toBe(`${next} v1`);
  });

  it("goes past a cluster that was stuck before, and stops at one that it gets stuck", () => {
    const fleet = new Fleet({ maxUpdate: 1 }, [0, 0, 0]);
    fleet.report(Object.assign(fleet.clusters[0], { trouble: "stuck" }));
    expect([fleet.push("v2"), fleet.rollout.state]).toEqual(["v2 v2 v2", "Finished"]);
    expect(fleet.clusters[0].mark).toBeUndefined();
    fleet.desired = "v3";
    expect(fleet.settle(1)).toBe("v3 v2 v2");
    fleet.clusters[1].trouble = "stuck";
    expect(fleet.settle()).toBe("v3 v3 v2");
  });

  it("goes back to a pinned revision while the spec is invalid", () => {
    const fleet = canaryAnd(1);
    fleet.push("bad");
    Object.assign(fleet.blueprint, { problems: ["a cycle"], pin: "holds" });
    expect(fleet.push("v1")).toBe("v1 v1");
  });

  it("brings a fix to what a revision broke even when every slot is taken", () => {
    const fleet = new Fleet({ maxUpdate: 1, maxFailures: 1 }, [0, 0, 0]);
    fleet.clusters[1].trouble = "progressing";
    expect(fleet.push("bad")).toBe("bad bad v1");
    fleet.desired = "v3";
    fleet.reconcile();
    expect(fleet.clusters.map(({ assigned }) => assigned)).toEqual(["v3", "v3", "v1"]);
  });

  it("stays halted when the broken cluster's status is lost", () => {
    const fleet = new Fleet({ maxUpdate: 2 }, [0, 0, 0, 0]);
    fleet.push("bad");
    for (const cluster of fleet.clusters)
      Object.assign(cluster, { trouble: cluster.assigned === "bad" ? "progressing" : undefined, hasReported: false });
    expect([fleet.settle(), fleet.rollout.state]).toEqual(["bad bad v1 v1", "Halted"]);
  });

  it("ends a soak of three hours on time, by timers that SQS can hold, and starts it again after a break", () => {
    const fleet = new Fleet({ stages: stages("3h") }, [0, 1]);
    fleet.push("v2");
    fleet.now += 600_000;
    for (const trouble of ["progressing", undefined]) fleet.report(Object.assign(fleet.clusters[0], { trouble }));
    const end = fleet.now + 3 * 3_600_000;
    for (
      let { requeueAfterMs } = fleet.reconcile();
      fleet.clusters[1].assigned === "v1";
      { requeueAfterMs } = fleet.reconcile()
    ) {
      expect(fleet.rollout.until).toBe(new Date(end).toISOString().replace(".000", ""));
      const timer = timerFor({ hub: "hub", kind: "Blueprint", ...key }, "timer", fleet.now, requeueAfterMs);
      for (let delay = delaySecondsOf(timer, fleet.now); delay > 0; delay = delaySecondsOf(timer, fleet.now)) {
        expect(delay).toBeLessThanOrEqual(900);
        fleet.now += delay * 1000;
      }
    }
    expect(fleet.now - end).toBeGreaterThanOrEqual(0);
    expect(fleet.now - end).toBeLessThanOrEqual(2000);
  });

  it("waits for a window, and says when it opens", () => {
    const fleet = new Fleet({ windows: [{ cron: "0 2 * * *", duration: "1h" }] }, [0]);
    expect([fleet.push("v2"), fleet.rollout]).toEqual([
      "v1",
      expect.objectContaining({ state: "WindowClosed", until: "2026-06-01T02:00:00Z" }),
    ]);
    fleet.now += fleet.reconcile().requeueAfterMs;
    expect(fleet.settle()).toBe("v2");
  });

  it("keeps a cluster that missed a finished rollout to the windows", () => {
    const fleet = new Fleet({ windows: [{ cron: "0 0 * * *", duration: "1h" }] }, [0, 0]);
    fleet.report(Object.assign(fleet.clusters[1], { trouble: "skipped" }));
    expect([fleet.push("v2"), fleet.rollout.state]).toEqual(["v2 v1", "Finished"]);
    fleet.now += 12 * 3_600_000;
    fleet.clusters[1].trouble = undefined;
    expect([fleet.settle(), fleet.rollout.state]).toEqual(["v2 v1", "WindowClosed"]);
    fleet.now += fleet.reconcile().requeueAfterMs;
    expect(fleet.settle()).toBe("v2 v2");
  });

  it("has a status that stays small at 10,000 clusters", () => {
    const fleet = new Fleet({ maxUpdate: 100 }, Array(10_000).fill(0));
    fleet.desired = "bad";
    fleet.settle(2);
    expect(fleet.rollout).toMatchObject({ failed: 100, pending: 9900 });
    expect(JSON.stringify(fleet.blueprint.status).length).toBeLessThan(3000);
  });
});

describe("under random edits, joins, leaves, failures, crashes and repeats", () => {
  const index = fc.nat(11);
  const step = fc.oneof(
    { weight: 2, arbitrary: fc.record({ edit: fc.constantFrom("v1", "v2", "v3", "bad1", "bad2") }) },
    { weight: 8, arbitrary: fc.record({ reconcile: fc.constantFrom(1, 2, 3, 99, 99, 99) }) },
    { weight: 6, arbitrary: fc.record({ reports: fc.subarray([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]) }) },
    fc.record({ at: index, trouble: fc.constantFrom("failing", "skipped", "progressing", "stuck", undefined) }),
    fc.record({ join: fc.nat(2) }),
    fc.record({ leave: index }),
    fc.record({ silent: index }),
    fc.record({ minutes: fc.nat(20) }),
  );
  const settings = fc.record({
    maxUpdate: fc.constantFrom(1, 2, "25%", "50%"),
    maxFailures: fc.nat(1),
    stages: fc.constant(stages("10m", undefined)),
  });
  const isSettled = ({ assigned, report, hasReported }) => hasReported && report?.revision === assigned;
  const isInFlight = (cluster) =>
    ["trial", "stuck"].includes(cluster.mark) && (!isSettled(cluster) || cluster.report.standing === "progressing");

  function checkedReconcile(fleet, writes) {
    const before = structuredClone(fleet.clusters);
    const { desired, blueprint } = fleet;
    const passed = blueprint.progress?.revision === desired ? blueprint.progress.passed : [];
    const isReturn = fleet.revisions.toSorted((a, b) => b.finished - a.finished)[0].name === desired;
    fleet.reconcile(writes);
    const wasBrokenByRevision = (old) =>
      old.mark === "failed" || (old.mark && isSettled(old) && old.report.standing === "failing");
    const moved = before.filter(
      (old, at) => old.assigned && fleet.clusters[at].assigned !== old.assigned && !wasBrokenByRevision(old),
    );
    const started = moved.filter(
      (old) => !isInFlight(old) && old.mark !== "repair" && !(isSettled(old) && old.report.standing === "failing"),
    );
    if (started.length > 0)
      expect(fleet.clusters.filter(isInFlight).length).toBeLessThanOrEqual(slotCount(blueprint.rollout, before.length));
    for (const earlier of isReturn
      ? []
      : [0, 1].filter((stage) => moved.some((old) => old.stage > stage) && !passed.includes(`s${stage}`))) {
      const members = before.filter(({ stage }) => stage === earlier);
      const hasPassed = (old) =>
        old.assigned === desired &&
        isSettled(old) &&
        old.report.standing === "healthy" &&
        fleet.now - Date.parse(old.report.healthySince) >= (earlier === 0 ? 600_000 : 0);
      expect(members.some(hasPassed)).toBe(true);
      expect(
        members.filter((old) => old.assigned !== desired && !(isSettled(old) && old.report?.standing === "skipped")),
      ).toEqual([]);
    }
    return moved.length;
  }

  function take(fleet, { edit, reports = [], at, trouble, join, leave, silent, minutes = 0 }) {
    fleet.now += minutes * 60_000;
    fleet.desired = edit ?? fleet.desired;
    for (const cluster of reports.flatMap((each) => fleet.clusters[each] ?? [])) fleet.report(cluster);
    if (fleet.clusters[at]) fleet.clusters[at].trouble = trouble;
    if (fleet.clusters[silent]) fleet.clusters[silent].hasReported = false;
    if (join !== undefined) fleet.join(join);
    // The first of each stage stays, since a stage with no cluster blocks.
    if (leave > 2) fleet.clusters.splice(leave, 1);
  }

  function expectConvergence(fleet) {
    if (fleet.desired.startsWith("bad")) fleet.desired = "fix";
    for (const cluster of fleet.clusters) cluster.trouble = undefined;
    for (let round = 0; round < 2 * fleet.clusters.length + 8; round++) {
      take(fleet, { minutes: 10, reports: [...fleet.clusters.keys()] });
      checkedReconcile(fleet);
    }
    expect(fleet.clusters.filter(({ assigned, mark }) => assigned !== fleet.desired || mark)).toEqual([]);
    expect([fleet.rollout.state, fleet.reconcile().steps.flat()]).toEqual(["Finished", []]);
  }

  it("no more than maxUpdate are in flight, no stage is ahead of its turn, and all converge once failures stop", () => {
    let moves = 0;
    fc.assert(
      fc.property(
        settings,
        fc.array(fc.nat(2), { maxLength: 7 }),
        fc.array(step, { maxLength: 80, size: "max" }),
        (rollout, others, steps) => {
          const fleet = new Fleet(rollout, [0, 1, 2, ...others]);
          for (const each of steps) {
            take(fleet, each);
            if (each.reconcile) moves += checkedReconcile(fleet, each.reconcile);
          }
          expectConvergence(fleet);
        },
      ),
    );
    expect(moves).toBeGreaterThan(100);
  });
});
