// Replays what a real kubelet reported through the pod rules, with their memory.
import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { addonHealthOf, checkOptionsFor } from "../../lib/controllers/cluster/addons/health.ts";
import { probeFailuresOf } from "../../lib/target/health/events.ts";
import { checkReplicas } from "../../lib/target/health/replicas.ts";
import { restartingStatus } from "../sandbox/restarts.ts";

const RECORDED = JSON.parse(readFileSync(new URL("../fixtures/kubelet.json", import.meta.url), "utf8"));

/** Each health in turn, for a Tender that looks every `step` seconds, and whose clock is `skew` seconds ahead. */
function replay(
  { container, statuses, events },
  { step = 1, skew = 0, seconds = statuses.at(-1).at - statuses[0].at + 5 } = {},
) {
  const healths = [];
  for (let at = statuses[0].at; at < statuses[0].at + seconds; at += step) {
    const [now, { status }] = [(at + skew) * 1000, statuses.findLast((each) => each.at <= at)];
    const probeFailures = probeFailuresOf(events.filter((each) => each.at <= at));
    const pods = [
      { metadata: { name: "p" }, spec: { restartPolicy: "Always", containers: [container] }, status, probeFailures },
    ];
    const replicas = {
      name: "w",
      desired: 1,
      complete: status.conditions[0].status === "True",
      pods,
      counts: () => true,
    };
    const healthReport = checkReplicas(replicas, checkOptionsFor(healths.at(-1), "d", { now }));
    healths.push(
      addonHealthOf(
        { digest: "d", state: { is: "applied" }, timeout: "5m", targetState: { healthReport } },
        healths.at(-1),
        now,
      ),
    );
  }
  return healths;
}

const changesOf = (healths, field: string) =>
  healths.map((each) => each[field]).filter((each, index, all) => each !== all[index - 1]);

describe.each([
  ["exits", 0, "CrashLoopBackOff", "keeps crashing (exit code 3)"],
  ["dies", 1, "CrashLoopBackOff", "keeps crashing (exit code 1)"],
  ["unready", 0, "ProbeFailing", "fails its readiness probe"],
  ["unlive", 1, "CrashLoopBackOff", "keeps being killed by its liveness probe"],
  ["out-of-memory", 0, "CrashLoopBackOff", "keeps crashing (out of memory)"],
  ["noexec", 0, "RunContainerError", 'cannot start: exec: "/manager"'],
])("a container of the kind %s", (kind, mostAvailable, reason, words) => {
  it.each([{}, { step: 8 }, { skew: 3600 }, { skew: -3600 }])("is seen through with %j", (clock) => {
    const healths = replay(RECORDED[kind], { ...clock, seconds: 290 });
    expect(changesOf(healths, "phase").filter((phase) => phase === "Available").length).toBeLessThanOrEqual(
      mostAvailable,
    );
    const named = healths.slice(healths.findIndex((each) => each.reason === reason));
    expect([changesOf(named, "reason"), changesOf(named, "message")]).toEqual([
      [reason],
      [expect.stringContaining(words)],
    ]);
  });
});

it("a container that has recovered is Available once it has outlasted its failed runs", () => {
  const { statuses, ...rest } = RECORDED.dies;
  const recovered = statuses.slice(
    0,
    statuses.findIndex(({ status }) => status.containerStatuses[0].restartCount === 2) + 1,
  );
  const healths = replay({ ...rest, statuses: recovered }, { skew: -3600, seconds: 300 });
  const upFor =
    healths.findLastIndex(({ phase }) => phase !== "Available") + 1 - (recovered.at(-1).at - statuses[0].at);
  expect(upFor).toBe(2 * 21 + 10);
});

it.each(["exits", "dies", "noexec"])(
  "the stand-in node takes a container that %s through the real one's states",
  (kind) => {
    const shapeOf = ({ ready = false, state }) => {
      const [[name, { reason = "", exitCode = "" }]] = Object.entries(state);
      return `${ready} ${name} ${reason} ${exitCode}`;
    };
    const real = RECORDED[kind].statuses.slice(1).map(({ status }) => status.containerStatuses[0]);
    const played = Array.from({ length: 300 }, (_, at) =>
      restartingStatus(kind, RECORDED[kind].container, 0, at * 1000),
    );
    expect(new Set(played.map(shapeOf))).toEqual(new Set(real.map(shapeOf)));
  },
);
