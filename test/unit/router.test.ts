import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { WATCHES } from "../../lib/engine/watcher/event-handlers.ts";
import { Router } from "../../lib/engine/watcher/router.ts";

const { handler } = WATCHES.find(({ kind }) => kind === kinds.helmRelease);
const report = (version, status, observedGeneration = 1) => ({
  observedGeneration,
  lastAttemptedGeneration: 1,
  history: [{ version, status: status === "True" ? "deployed" : "failed" }],
  conditions: ["Ready", "Released"].map((type) => ({ type, status, observedGeneration: 1 })),
});
const ready = report(1, "True");
const release = (generation, status = { observedGeneration: -1 }) =>
  handler({
    metadata: { namespace: "fleet", name: "one-dns", generation, labels: { "tender.dev/cluster": "one" } },
    spec: {},
    status,
  });
const clusters = (keys) => keys.filter(({ kind }) => kind === "TargetCluster").map(({ name }) => name);

it.each([
  ["Flux's report", (router) => router.seen("uid", release(1, ready))],
  ["an edit", (router) => router.seen("uid", release(2))],
  ["its deletion", (router) => router.gone("uid")],
])("a release that was just made does not wake its cluster, but %s does", (_what, next) => {
  const router = new Router();
  expect(clusters(router.seen("uid", release(1)))).toEqual([]);
  expect(clusters(next(router))).toContain("one");
});

it("a release that is first seen with Flux's report wakes its cluster", () => {
  expect(clusters(new Router().seen("uid", release(1, ready)))).toEqual(["one"]);
});

it("an install's history wakes its cluster only with the outcome, and a retry that fails again does too", () => {
  const router = new Router();
  const statuses = [undefined, report(1, "True", -1), ready, report(2, "False"), report(3, "False")];
  const wakes = statuses.map((status) => clusters(router.seen("uid", release(1, status))).includes("one"));
  expect(wakes).toEqual([false, false, true, true, true]);
});
