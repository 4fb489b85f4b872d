import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { decideHeal } from "../../lib/controllers/heal/decide.ts";
import { policyFor } from "../../lib/controllers/heal/policy.ts";
import { cyclesOf } from "../../lib/controllers/heal/remediation/cycles.ts";
import { releaseState } from "../../lib/flux/release-state.ts";
import { asStored } from "../../lib/util/data.ts";
import { recorded } from "../support/recordings.ts";

const NOW = Date.parse("2026-12-31T09:26:00Z");
const stalled = recorded("force-could-uninstall", "HelmRelease");
const healthyPods = { state: "current", checked: 1, unchecked: [] };
const policy = { heals: true, maxAttempts: 3, resumeAfterMs: 1, stopsLoops: true };

const decide = (release, now = NOW, evidence = {}) =>
  decideHeal(
    { evidence: { release, pods: healthyPods, ...evidence }, policy, maxForced: 2, slots: { held: [] } },
    now,
    {},
  );
const patchOf = (decision) => asStored(decision.steps[1][0]?.patch ?? {});

describe("promise 1: healing never uninstalls", () => {
  const actionPolicy = (remedy) =>
    fc.record(
      {
        strategy: fc.constantFrom(undefined, undefined, { name: "RetryOnFailure" }),
        remediation: fc.record(
          { retries: fc.constantFrom(0, 0, 1, 3, -1), remediateLastFailure: fc.boolean(), strategy: remedy },
          { requiredKeys: [] },
        ),
      },
      { requiredKeys: [] },
    );
  const states = fc.record({
    install: actionPolicy(fc.constant(undefined)),
    upgrade: actionPolicy(fc.constantFrom("rollback", "uninstall")),
    helm: fc.constantFrom("absent", "failed", "failed", "deployed"),
    last: fc.constantFrom("install", "upgrade"),
    installFailures: fc.nat(4),
    upgradeFailures: fc.nat(4),
    trouble: fc.constantFrom("timeout", "timeout", "odd", "dependency", "suspended"),
    moved: fc.constantFrom(false, false, false, "namespace", "chart"),
    // What Tender cannot see: the values changed, which resets the counters; the force is lost on its way.
    valuesChanged: fc.boolean(),
    tokenLost: fc.boolean(),
  });

  const rulesOf = (spec, action) => {
    const {
      retries = 0,
      remediateLastFailure = action === "upgrade" && retries > 0,
      strategy = "rollback",
    } = spec[action].remediation ?? {};
    return {
      retries,
      remediateLastFailure,
      remedy: action === "install" ? "uninstall" : strategy,
      inPlace: !!spec[action].strategy,
    };
  };
  const isSpent = (spec, action, failures) =>
    rulesOf(spec, action).retries >= 0 && failures[action] > rulesOf(spec, action).retries;

  function nextMove(spec, { helm, last, failures, forced }) {
    const fresh = helm === "absent" ? "install" : "upgrade";
    if (helm !== "failed") return isSpent(spec, fresh, failures) && !forced ? "stall" : fresh;
    const { inPlace, remediateLastFailure, remedy } = rulesOf(spec, last);
    if (inPlace || failures[last] === 0 || forced) return "upgrade";
    return isSpent(spec, last, failures) && !remediateLastFailure ? "stall" : remedy;
  }

  /** Flux, written apart from the code under test, in a world where every install and upgrade fails. */
  function fluxUninstalls(spec, start) {
    let state = start;
    for (let moves = 0; moves < 30; moves++) {
      const move = nextMove(spec, state);
      if (move === "stall" || move === "uninstall") return move === "uninstall";
      const failures = move === "rollback" ? state.failures : { ...state.failures, [move]: state.failures[move] + 1 };
      state =
        move === "rollback" ? { ...state, helm: "deployed" } : { helm: "failed", last: move, failures, forced: false };
    }
    return false;
  }

  function releaseIn({ install, upgrade, helm, last, installFailures, upgradeFailures, trouble, moved }) {
    const spec = { ...stalled.spec, install, upgrade, suspend: trouble === "suspended" };
    if (moved === "namespace") spec.storageNamespace = "elsewhere";
    if (moved === "chart") spec.chart = { spec: { ...spec.chart.spec, chart: "other" } };
    const failures = { install: installFailures, upgrade: upgradeFailures };
    const condition = (type, status, reason, message) => ({
      ...stalled.status.conditions[0],
      type,
      status,
      reason,
      message,
    });
    const conditions =
      trouble === "dependency"
        ? [condition("Ready", "False", "DependencyNotReady", "")]
        : [
            condition("Released", "False", "InstallFailed", trouble === "odd" ? "odd" : "context deadline exceeded"),
            ...(nextMove(spec, { helm, last, failures }) === "stall"
              ? [condition("Stalled", "True", "RetriesExceeded", "")]
              : []),
          ];
    const history = helm === "absent" ? [] : [{ ...stalled.status.history[0], status: helm }];
    const status = {
      ...stalled.status,
      conditions,
      history,
      installFailures,
      upgradeFailures,
      lastAttemptedReleaseAction: last,
    };
    return { ...stalled, spec, status, suspension: { since: 0 } };
  }

  it("takes no step that Flux could follow with an uninstall, and writes nothing but its own fields", () => {
    const taken = new Set();
    const property = fc.property(states, (state) => {
      const release = releaseIn(state);
      const decision = decide(release);
      const { metadata, spec = {} } = patchOf(decision);
      expect(decision.steps.flat().filter((action) => action.do === "delete" || action.ref.kind === "Secret")).toEqual(
        [],
      );
      const tokens = Object.keys(metadata?.annotations ?? {}).join();
      if (!tokens.includes("fluxcd") && Object.keys(spec).length === 0) return;

      taken.add(decision.remediation.action);
      const isReset = state.valuesChanged || tokens.includes("resetAt") || Object.keys(spec).length > 0;
      const failures = isReset
        ? { install: 0, upgrade: 0 }
        : { install: state.installFailures, upgrade: state.upgradeFailures };
      const after = { install: { ...state.install, ...spec.install }, upgrade: { ...state.upgrade, ...spec.upgrade } };
      expect(state.moved && state.helm !== "absent").toBe(false);
      expect(
        fluxUninstalls(after, { ...state, failures, forced: tokens.includes("forceAt") && !state.tokenLost }),
      ).toBe(false);
    });
    fc.assert(property, { numRuns: 5000 });
    expect([...taken].sort()).toEqual(["Force", "Nudge", "Resume", "StopLoop"]);
  });
});

describe("attempts", () => {
  const safe = { ...stalled, spec: { ...stalled.spec, upgrade: undefined } };

  /** Applies the decision's patch. Flux then handles the token, and either fails again or has lost it. */
  function after(release, decision, { lost = false } = {}) {
    const annotations = { ...release.metadata.annotations, ...patchOf(decision).metadata?.annotations };
    const status = {
      ...release.status,
      lastHandledReconcileAt: annotations["reconcile.fluxcd.io/requestedAt"],
      failures: release.status.failures + (lost ? 0 : 1),
    };
    return { ...release, metadata: { ...release.metadata, annotations }, status };
  }

  function runOut(release, options, evidence) {
    const steps = [];
    for (let now = NOW; steps.at(-1)?.action !== "Person"; ) {
      const decision = decide(release, now, evidence);
      const { action, until } = decision.remediation;
      if (action === "Wait") now = until;
      else steps.push({ action, seconds: (now - NOW) / 1000 });
      release = after(release, decision, options);
    }
    return { steps, release };
  }

  it("back off, end at maxAttempts with one Event, and start again only on new evidence or a new spec", () => {
    const { steps, release } = runOut(safe, {}, { pods: undefined });
    expect(steps.map(({ action }) => action)).toEqual(["Force", "Force", "Force", "Person"]);
    expect(steps[1].seconds).toBeGreaterThan(11);
    expect(steps[2].seconds - steps[1].seconds).toBeGreaterThan(22);
    expect(decide(release, NOW + 1e9, { pods: undefined }).steps.flat()).toEqual([]);
    expect(runOut(release).steps.map(({ action }) => action)).toEqual(["Force", "Person"]);

    const conditions = release.status.conditions.map((each) => ({ ...each, observedGeneration: 2 }));
    const edited = {
      ...release,
      metadata: { ...release.metadata, generation: 2 },
      status: { ...release.status, conditions },
    };
    expect(runOut(edited).steps).toHaveLength(4);
  });

  it("send a lost token again at once, at no cost, and then try a reset", () => {
    const { steps } = runOut(safe, { lost: true });
    expect(steps.slice(0, 4)).toEqual(["Force", "Force", "Reset", "Reset"].map((action) => ({ action, seconds: 0 })));
  });

  it("have a token that does not depend on the clock, and wait until Flux has handled it", () => {
    const token = (now) => patchOf(decide(safe, now)).metadata.annotations["reconcile.fluxcd.io/forceAt"];
    expect(token(NOW)).toBe(token(NOW + 5000));
    const sent = { ...after(safe, decide(safe)), status: safe.status };
    expect(decide(sent, NOW + 600_000).steps.flat()).toEqual([]);
  });

  it("are not made while every slot is held", () => {
    const held = ["a", "b"].map((name) => ({ namespace: "n", name }));
    const decision = decideHeal(
      { evidence: { release: safe, pods: healthyPods }, policy, maxForced: 2, slots: { held } },
      NOW,
      {},
    );
    expect([decision.steps.flat(), decision.remediation.action]).toEqual([[], "Wait"]);
  });
});

it.each([
  ["a reinstall", { install: { remediation: { retries: 3 } } }, { installFailures: 1 }, "install", [1, 0]],
  [
    "a failed install that an upgrade mended",
    { install: { remediation: { retries: 3 } } },
    { installFailures: 1 },
    "upgrade",
    [0, 0],
  ],
  [
    "the same after one reinstall",
    { install: { remediation: { retries: 1 } } },
    { installFailures: 2 },
    "upgrade",
    [1, 0],
  ],
  ["a rollback", { upgrade: { remediation: { retries: 3 } } }, { upgradeFailures: 1 }, "upgrade", [0, 1]],
  ["a failed upgrade that was forced", {}, { upgradeFailures: 1 }, "upgrade", [0, 0]],
  [
    "one with nothing to roll back to",
    { upgrade: { remediation: { retries: 3 } } },
    { installFailures: 1, upgradeFailures: 1 },
    "upgrade",
    [0, 0],
  ],
  [
    "an uninstall after an upgrade",
    { upgrade: { remediation: { retries: 1, strategy: "uninstall" } } },
    { upgradeFailures: 1 },
    "install",
    [1, 0],
  ],
])(
  "counts the cycles of a release that is Ready after %s",
  (_, spec, counters, lastAttemptedReleaseAction, [reinstalls, rollbacks]) => {
    const status = { ...counters, lastAttemptedReleaseAction, history: [{ status: "deployed" }] };
    expect(cyclesOf({ metadata: {}, spec, status })).toEqual({ reinstalls, rollbacks });
  },
);

it("promise 8: only the system namespace's policy reaches another, and a namespace's own comes first", () => {
  const release = { metadata: { namespace: "team", name: "app" } };
  const at = (namespace, spec) => ({ metadata: { namespace, name: "p" }, spec });
  const [wide, system, own] = [
    at("other", { namespaceSelector: {} }),
    at("tender-system", { namespaceSelector: {} }),
    at("team", { mode: "Report" }),
  ];
  expect(
    [[wide, at("tender-system", {})], [system], [system, own]].map(
      (policies) => policyFor(release, policies, {})?.name,
    ),
  ).toEqual([undefined, "tender-system/p", "team/p"]);
});

describe("before Flux 2.8, the error of a template that was reverted", () => {
  const healthy = recorded("healthy", "HelmRelease");
  const { generation } = healthy.metadata;
  const message =
    'Helm upgrade failed for release a/b with chart app@1: template: app/templates/a.yaml:1:2: executing "app/templates/a.yaml" at <.Values.a.b>: nil pointer evaluating interface {}.b';
  const conditions = ["Ready", "Released"].map((type) => ({
    type,
    status: "False",
    reason: "UpgradeFailed",
    message,
    observedGeneration: generation,
  }));
  const withStatus = (status) => ({ ...healthy, status: { ...healthy.status, conditions, ...status } });

  it("is cleared by one force, and is no failure of the addon's meanwhile", () => {
    const { diagnosis, remediation } = decide(withStatus({}));
    expect([diagnosis.cause, remediation.action, releaseState(withStatus({})).is]).toEqual([
      "StaleFailure",
      "Force",
      "pending",
    ]);
  });

  it.each([{ lastAttemptedConfigDigest: "sha256:other" }, { failures: 1 }])("still stands with %j", (status) => {
    expect(decide(withStatus(status)).diagnosis.cause).toBe("TemplateError");
  });
});
