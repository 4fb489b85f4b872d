// What every rollout must do, over generated fleets. The slow tests run these on broken Tenders too.
import assert from "node:assert/strict";
import fc from "fast-check";
import { isOnTrial } from "../../lib/api/trial.ts";
import { slotCount } from "../../lib/controllers/blueprint/rollout/admit.ts";
import { BAD_VERSIONS, ModelFleet, stages } from "./model-fleet.ts";

const rarely = fc.noBias(fc.nat(4)).map((roll) => roll === 4);
const cluster = fc.record({
  ring: fc.nat(2),
  pins: rarely,
  overlay: rarely,
  off: rarely,
  /** An unrelated addon is broken already. Another always waits for a dependency. */
  hasBrokenAddon: rarely,
  isDown: rarely,
});
const event = fc.oneof(
  { weight: 6, arbitrary: fc.constant({}) },
  fc.record({ join: fc.nat(2) }),
  fc.record({ scale: fc.nat(11) }),
  fc.record({ restore: fc.constant(true) }),
  fc.record({ crashAfter: fc.nat(3) }),
);
const scenario = fc.record({
  clusters: fc.array(cluster, { minLength: 5, maxLength: 9 }),
  events: fc.array(event, { maxLength: 25, size: "max" }),
  staged: fc.boolean(),
  isNew: rarely,
});

/** Each stage begins with a cluster that is reachable, since a stage with none blocks. */
function fleetFor({ clusters, staged, isNew }, rollout = {}) {
  const traits = [{ ...clusters[0], ring: 0, isDown: false }, { ring: 1 }, ...clusters.slice(1)];
  const settings = { ...rollout, stages: staged ? stages("1m", undefined) : undefined };
  // With no stages, a first revision is a rollout where the clusters are not empty, as on a hub made again from Git.
  const fleet = new ModelFleet(
    settings,
    // A first revision changes the addon under a pin or an overlay too, so such a cluster would rightly prove it.
    traits.map((each) => (isNew ? { ...each, pins: false, overlay: false, isOccupied: !staged } : each)),
    { isNew },
  );
  for (const each of fleet.clusters) {
    each.isUnreachable = !!each.isDown;
    if (each.hasBrokenAddon && !isNew) each.broken.add("other");
  }
  return isNew ? fleet : fleet.run(20);
}

function take(fleet: ModelFleet, { join, scale, restore, crashAfter }) {
  const isFirstRevision = fleet.revisions.every(({ finished }) => !finished);
  if (join !== undefined) fleet.join({ ring: join, isOccupied: isFirstRevision });
  if (fleet.clusters[scale]) fleet.clusters[scale].scalesUntil = fleet.now + 40_000;
  if (restore) fleet.dropStatus();
  if (crashAfter !== undefined) fleet.reconcile(crashAfter);
  fleet.run(10);
}

const isInFlight = ({ admission, proof }) =>
  isOnTrial(admission) && admission.state === "trial" && admission.changed.length > 0 && proof?.state === "Proving";

function untilFinished(fleet: ModelFleet, check = () => {}) {
  for (
    let ticks = 0;
    fleet.rollout?.state !== "Finished" || fleet.blueprint.status.revision !== fleet.desired;
    ticks++
  ) {
    assert.ok(ticks < 300, `it did not finish: ${fleet.rollout?.message}`);
    fleet.run(20, 20);
    check();
  }
}

export const badChangeStopsAtOne = fc.property(scenario, fc.constantFrom(...BAD_VERSIONS), (given, kind) => {
  // On a first install, the addon that would be harmed is itself new.
  const fleet = fleetFor(given).edit({ cni: kind });
  for (const each of given.events) take(fleet, each);
  fleet.run(420, 15);
  const reached = fleet.clusters.filter(({ ran }) => ran.has(kind));
  assert.equal(reached.length, 1, `promise 12: ${kind} reached ${fleet.running()}`);
  assert.equal(fleet.rollout.state, kind === "restart" ? "Updating" : "Halted");
});

export const soundChangeFinishes = fc.property(
  scenario,
  fc.constantFrom(undefined, 1, 2, "50%"),
  (given, maxUpdate) => {
    const fleet = fleetFor(given, { maxUpdate }).edit({ cni: "v2" });
    let mayBeRestored = false;
    function check() {
      assert.notEqual(fleet.rollout.state, "Halted", `a sound change halted: ${fleet.rollout.message}`);
      // After a restore, the clusters that had passed prove the revision again.
      if (!mayBeRestored)
        assert.ok(fleet.clusters.filter(isInFlight).length <= slotCount({ maxUpdate }, fleet.clusters.length));
      const [canary] = fleet.clusters;
      const isAhead = fleet.clusters.some((each) => each.metadata.labels.ring !== "0" && each.ran.has("v2"));
      if (given.staged && isAhead)
        assert.ok(canary.assigned === fleet.desired && fleet.blueprint.progress.passed.includes("s0"));
    }
    for (const each of given.events) {
      mayBeRestored ||= each.restore;
      take(fleet, each);
      check();
    }
    untilFinished(fleet, check);
    fleet.run(120, 20);
    assert.deepEqual(
      fleet.clusters.filter((each) => !each.isDown && each.assigned !== fleet.desired).map(({ name }) => name),
      [],
    );
  },
);

const mishap = fc.oneof(
  { weight: 3, arbitrary: event },
  fc.record({ edit: fc.constantFrom("v1", "v2", "v3", "slow", "absent", ...BAD_VERSIONS) }),
  fc.record({ at: fc.nat(9), state: fc.record({ suspended: rarely, isUnreachable: rarely }) }),
  fc.record({ leave: fc.nat(9) }),
  fc.record({ minutes: fc.nat(2) }),
);

/** Whatever came before, a sound revision then reaches every cluster, and Tender comes to rest. */
export const nothingDeadlocks = fc.property(
  scenario,
  fc.array(mishap, { maxLength: 25, size: "max" }),
  fc.record({ maxUpdate: fc.constantFrom(undefined, 1, "50%"), maxFailures: fc.nat(1) }),
  (given, mishaps, rollout) => {
    const fleet = fleetFor(given, rollout);
    for (const { edit, at, state, leave, minutes = 0, ...each } of mishaps) {
      if (edit) fleet.edit({ cni: edit });
      if (fleet.clusters[at]) Object.assign(fleet.clusters[at], state);
      if (leave > 1) fleet.clusters.splice(leave, 1);
      take(fleet.run(minutes * 60, 20), each);
    }
    fleet.edit({ cni: "fix" });
    for (const each of fleet.clusters) Object.assign(each, { suspended: false, isUnreachable: false });
    // A cluster that is cut off can only be mended by hand.
    for (const each of fleet.run(20).clusters)
      if (/cut|dark/.test(each.runs())) each.installed.get("cni").runs = "mended";
    untilFinished(fleet.run(20));
    untilFinished(fleet.run(240, 20));
    fleet.run(60, 20);
    assert.deepEqual(
      fleet.clusters.filter((each) => each.assigned !== fleet.desired || each.admission).map(({ name }) => name),
      [],
    );
    assert.deepEqual(
      [fleet, ...fleet.clusters].flatMap((each) => each.reconcile(each === fleet ? undefined : fleet).steps.flat()),
      [],
    );
  },
);

/** Each run is minutes of a whole fleet, so there are fewer of them than in other property tests. */
export function check(property, parameters = {}) {
  fc.assert(property, {
    numRuns: Math.ceil(Number(process.env.RUNS ?? 200) / 16),
    seed: Number(process.env.SEED ?? 1),
    ...parameters,
  });
}
