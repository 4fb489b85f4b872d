import { expect, it } from "vitest";
import { putBack } from "../../lib/controllers/cluster/addons/release/put-back.ts";

const NOW = 10 ** 9;
const MINUTE = 60_000;
const missing = {
  state: { is: "applied" },
  targetState: { healthReport: { reason: "ObjectMissing", message: "Deployment a/b is gone" } },
};
const ago = (...minutes: number[]) => ({ putBackAt: minutes.map((each) => NOW - each * MINUTE) });
const decide = (observed: object) =>
  putBack({ kind: "HelmRelease", namespace: "fleet", name: "one-cni" }, { ...missing, ...observed }, NOW);

it.each([
  ["the first time", {}, "puts it back"],
  ["the third time in a day", ago(90, 60), "puts it back"],
  ["the fourth time in a day", ago(90, 60, 30), "asks a person"],
  ["the fourth time, a day after the first", ago(24 * 60, 60, 30), "puts it back"],
  ["just after the last time", ago(0.1), "waits"],
  ["while Flux has yet to handle the request", { request: "new", handledRequest: "old" }, "waits"],
  ["while the release is suspended", { state: { is: "suspended" } }, "waits"],
  ["for a pod that only fails", { targetState: { healthReport: { reason: "CrashLoopBackOff" } } }, "waits"],
])("%s", (_, observed, expected) => {
  const { writes, advice } = decide(observed);
  expect(writes ? "puts it back" : advice ? "asks a person" : "waits").toBe(expected);
});

it("records the times of the last day only", () => {
  const [{ patch }] = decide(ago(25 * 60, 60)).writes;
  expect(JSON.parse(patch.metadata.annotations["tender.dev/put-back"])).toEqual([NOW - 60 * MINUTE, NOW]);
});
