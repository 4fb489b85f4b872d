import { expect, it } from "vitest";
import { addonHealthOf, freshHealth } from "../../lib/controllers/cluster/addons/health.ts";

const pods = (state, reason, ready = 0) => ({
  healthReport: { state, reason, message: reason, ready, unchecked: [], blind: false },
});
const applied = { is: "applied" };
const trouble = { reason: "InstallFailed", message: "timeout" };
const unreachable = { accessError: { phase: "Waiting", reason: "TargetUnreachable", message: "" } };

const STEPS = {
  starting: { state: applied, targetState: pods("starting", "Starting") },
  oneUp: { state: applied, targetState: pods("starting", "Starting", 1) },
  crashing: { state: applied, targetState: pods("failing", "CrashLoopBackOff") },
  running: { state: applied, targetState: pods("current", "Available", 2) },
  oldPodsRunning: { state: { is: "pending" }, targetState: pods("current", "Available", 2) },
  failed: { state: { is: "failed", trouble }, targetState: pods("current", "Available") },
  sourceGone: {
    state: { is: "applied", trouble: { reason: "SourceNotReady" } },
    targetState: pods("current", "Available"),
  },
  unreachable: { state: applied, targetState: unreachable },
  onlyFlux: { state: applied, targetState: unreachable, fluxWaits: true },
  noOne: { state: { is: "applied", trouble: { reason: "StateError" } }, targetState: unreachable, fluxWaits: true },
  newSpecCrashing: { digest: "new", state: applied, targetState: pods("failing", "CrashLoopBackOff") },
};

// Each step is "seconds what-is-seen phase", with a timeout of 60 s.
it.each([
  ["a slow start", "1 starting Progressing, 60 starting Progressing, 61 starting Unhealthy, 999 running Available"],
  [
    "progress winds the clock back",
    "1 starting Progressing, 50 oneUp Progressing, 100 oneUp Progressing, 110 oneUp Unhealthy",
  ],
  [
    "a pod that flaps is no progress",
    "1 oneUp Progressing, 30 starting Progressing, 50 oneUp Progressing, 61 oneUp Unhealthy",
  ],
  ["progress ends a timeout", "1 starting Progressing, 61 starting Unhealthy, 70 oneUp Progressing"],
  ["a crash on the way up gets the whole timeout", "1 crashing Progressing, 61 crashing Unhealthy"],
  [
    "a later crash counts at once, and until the pods run",
    "1 running Available, 2 crashing Unhealthy, 3 starting Unhealthy, 4 running Available",
  ],
  [
    "a later restart gets a timeout of its own",
    "1 running Available, 500 oneUp Progressing, 559 oneUp Progressing, 560 oneUp Unhealthy",
  ],
  ["a new spec starts afresh", "1 running Available, 2 newSpecCrashing Progressing"],
  ["pods do not count before the spec is applied", "1 oldPodsRunning Progressing, 60 oldPodsRunning Unhealthy"],
  [
    "Flux's retry does not flicker",
    "1 failed Unhealthy, 2 oldPodsRunning Unhealthy, 3 failed Unhealthy, 4 starting Progressing",
  ],
  ["a source that fails later", "1 running Available, 2 sourceGone Available"],
  ["a target that cannot be read", "1 running Available, 2 unreachable Waiting, 3 crashing Unhealthy"],
  ["one that only Flux can read, until it cannot either", "1 onlyFlux Available, 2 noOne Waiting"],
])("%s", (_, story) => {
  let health = freshHealth("spec", 0);
  const told = story.split(", ").map((step) => {
    const [seconds, seen] = step.split(" ");
    health = addonHealthOf(
      { digest: "spec", timeout: "60s", fluxWaits: false, ...STEPS[seen] },
      health,
      seconds * 1000,
    );
    return `${seconds} ${seen} ${health.phase}`;
  });
  expect(told.join(", ")).toBe(story);
});
