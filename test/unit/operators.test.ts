import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { validateBlueprint } from "../../lib/render/validate.ts";
import { checkCustomResource } from "../../lib/target/health/custom-resource.ts";
import { checkApiService } from "../../lib/target/health/objects.ts";
import { UserRules } from "../../lib/target/health/user-rules.ts";

const NOW = Date.parse("2026-01-01T12:00:00Z");
const metadata = { namespace: "n", name: "x", generation: 1, creationTimestamp: "2025-01-01T00:00:00Z" };
const resource = (status, id = "example.test/Thing") => {
  const [group, kind] = id.split("/");
  return { apiVersion: `${group}/v1`, kind, metadata, status };
};
const having = (conditions: Record<string, string>, reason = undefined) => ({
  conditions: Object.entries(conditions).map(([type, status]) => ({ type, status, reason })),
});

describe("a custom resource", () => {
  it.each([
    [undefined, "current"],
    [having({ Available: "True", Degraded: "False", Progressing: "False" }), "current"],
    [having({ Ready: "True", BackupReady: "False", Active: "False" }), "current"],
    [{ phase: "Running", lastState: { status: "Failed" }, error: "" }, "current"],
    [{ conditions: [...having({ Ready: "False" }).conditions, ...having({ Ready: "True" }).conditions] }, "current"],
    [having({ Available: "False" }), "starting"],
    [having({ Ready: "True", Synced: "False" }), "starting"],
    [having({ DatabaseReady: "False" }), "starting"],
    [{ parents: [having({ Accepted: "True" }), having({ Accepted: "False" })] }, "starting"],
    [{ phase: "Pending" }, "starting"],
    [{ readyToUse: false }, "starting"],
    [having({ Ready: "True", Degraded: "True" }), "failing"],
    [having({ Available: "True", Progressing: "False" }, "ProgressDeadlineExceeded"), "failing"],
    [{ state: "ConfigError" }, "failing"],
    [{ health: "red" }, "failing"],
    [{ applicationState: { state: "FAILED" } }, "failing"],
    [{ error: { message: "no such volume" } }, "failing"],
  ])("with the status %j is %s", (status, state) => {
    expect(checkCustomResource(resource(status), NOW).state).toBe(state);
  });

  it.each([
    ["monitoring.coreos.com/Prometheus", undefined, "starting"],
    ["monitoring.coreos.com/Prometheus", having({ Available: "Degraded" }), "starting"],
    ["monitoring.coreos.com/Prometheus", having({ Available: "True", Reconciled: "True" }), "current"],
    ["monitoring.coreos.com/ServiceMonitor", undefined, "current"],
    ["operator.tigera.io/Installation", undefined, "starting"],
    ["operator.tigera.io/Installation", { variant: "Calico" }, "starting"],
    ["operator.tigera.io/Installation", having({ Ready: "True", Degraded: "False" }), "current"],
    ["velero.io/BackupStorageLocation", { phase: "Unavailable" }, "failing"],
    ["velero.io/BackupStorageLocation", { phase: "Available" }, "current"],
    ["nvidia.com/ClusterPolicy", { state: "notReady" }, "starting"],
    ["templates.gatekeeper.sh/ConstraintTemplate", { byPod: [{ errors: [{ message: "rego" }] }] }, "failing"],
    ["gateway.networking.k8s.io/Gateway", having({ Programmed: "False" }, "AddressNotAssigned"), "current"],
  ])("of the kind %s with the status %j is %s", (id, status, state) => {
    expect(checkCustomResource(resource(status, id), NOW).state).toBe(state);
  });

  it("gets a short reason whatever shape its status has", () => {
    const keys = fc.constantFrom(
      "conditions",
      "phase",
      "error",
      "statuses",
      "jobStatus",
      "type",
      "status",
      "reason",
      "byPod",
      "errors",
      "message",
    );
    const kind = fc.constantFrom(undefined, "templates.gatekeeper.sh/ConstraintTemplate", "nvidia.com/ClusterPolicy");
    const { data } = fc.letrec((tie) => ({
      data: fc.oneof(
        { maxDepth: 4 },
        fc.constantFrom("Ready", "False", "Failed", null, 3),
        fc.array(tie("data"), { maxLength: 2 }),
        fc.dictionary(keys, tie("data"), { noNullPrototype: true }),
      ),
    }));
    fc.assert(
      fc.property(data, kind, (status, id) => /^\w{1,64}$/.test(checkCustomResource(resource(status, id), NOW).reason)),
    );
  });
});

it("an APIService must be Available", () => {
  const states = [undefined, having({ Available: "False" }, "MissingEndpoints"), having({ Available: "True" })];
  expect(states.map((status) => checkApiService(resource(status)).reason)).toEqual([
    "Starting",
    "MissingEndpoints",
    "Available",
  ]);
});

describe("a user's check", () => {
  const run = (check: object, status: object) => new UserRules().apply(check, resource(status));
  const byReady = (value: string) => `status.conditions.filter(e, e.type == 'Ready').all(e, e.status == '${value}')`;

  it.each([
    [{ failed: byReady("False"), current: byReady("True") }, having({ Ready: "True" }), "current"],
    [{ failed: byReady("False"), current: byReady("True") }, having({ Ready: "False" }), "failing"],
    [{ failed: byReady("False"), current: byReady("True") }, undefined, "starting"],
    [{ inProgress: "has(status.job)", failed: "true", current: "true" }, { job: "x" }, "starting"],
    [{ current: "status.ready * 2 >= status.wanted && metadata.generation == 1" }, { ready: 2, wanted: 3 }, "current"],
    [{ current: "status.?phase.orValue('Up') == 'Up'" }, {}, "current"],
  ])("%j over %j gives %s", (check, status, state) => {
    expect(run(check, status).state).toBe(state);
  });

  it("is stopped when it runs too long", () => {
    const current = "status.l.all(a, status.l.all(b, status.l.all(c, status.l.all(d, a + b + c + d >= 0))))";
    expect(run({ current }, { l: Array(500).fill(1) })).toMatchObject({
      state: "starting",
      message: expect.stringContaining("takes longer than"),
    });
  });

  it.each(["status.phase ==", "1 + 1"])("%j is refused with its place", (current) => {
    const addon = {
      name: "a",
      manifest: { url: "https://a.test" },
      health: { checks: [{ apiVersion: "a.test/v1", current }] },
    };
    const problems = validateBlueprint("n", { clusterSelector: { matchLabels: { a: "b" } }, addons: [addon] });
    expect(problems.map(({ path }) => path.join("."))).toEqual(["spec.addons.0.health.checks.0.current"]);
  });
});
