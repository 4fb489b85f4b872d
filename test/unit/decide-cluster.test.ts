import fc from "fast-check";
import { expect, it } from "vitest";
import { decideCluster } from "../../lib/controllers/cluster/decide.ts";

const NOW = 1_800_000_000_000;
const version = { uid: "u", resourceVersion: "7" };
const blueprint = { namespace: "fleet", name: "platform" };
const rarely = fc.integer({ min: 0, max: 5 }).map((roll) => roll === 5);

const traits = fc.record({
  needs: fc.subarray([0, 1, 2, 3]),
  release: fc.constantFrom("absent", "outdated", "current", "current"),
  flux: fc.constantFrom("applied", "applied", "pending", "suspended"),
  pods: fc.constantFrom("current", "current", "starting", "failing"),
  wasAvailable: fc.boolean(),
  unfetched: rarely,
  moved: rarely,
});

function addonOf({ needs, release, flux, pods, wasAvailable, unfetched, moved }, index) {
  const name = `a${index}`;
  const identity = { local: false, storageNamespace: name, targetNamespace: name, releaseName: name };
  const chart = { kind: "HelmChart", namespace: "fleet", name, exists: true, fetched: !unfetched, chartName: "app" };
  const digest = release === "current" ? "new" : "old";
  const observed = {
    version,
    blueprint,
    digest,
    isUpToDate: release === "current",
    identity: moved && release === "outdated" ? { ...identity, releaseName: "other" } : identity,
    chartName: "app",
    timeout: "5m",
    state: { is: flux },
    targetState: { healthReport: { state: pods, reason: pods, message: pods, ready: 0, unchecked: [] } },
  };
  const record = { version, generation: 1, spec: { sources: [] }, status: { health: { digest, wasAvailable } } };
  return {
    name,
    objectName: name,
    blueprint,
    desired: {
      blueprint,
      sourceField: "chart",
      extraConditions: [],
      needs: needs.filter((other) => other < index).map((other) => `a${other}`),
      release: { digest: "new", identity, chart },
    },
    ...(release !== "absent" && { observed, record }),
  };
}

const worlds = fc.record({
  addons: fc.array(traits, { minLength: 1, maxLength: 5 }),
  gated: rarely,
  suspended: rarely,
});

const snapshotOf = ({ addons, gated, suspended }) => ({
  cluster: {
    namespace: "fleet",
    name: "one",
    ref: { kind: "TargetCluster", name: "one" },
    version,
    generation: 1,
    suspended,
    finalizers: ["tender.dev/addons"],
  },
  granted: [],
  assigned: [{ blueprint, revision: "r", suspended: false }],
  complete: true,
  gate: gated ? { phase: "Waiting", reason: "KubeconfigMissing", message: "waits" } : undefined,
  sourcesToCreate: [],
  conflicts: [],
  idleOverrides: [],
  addons: addons.map(addonOf),
});

const actionsOf = (snapshot, now = NOW) => decideCluster(snapshot, now, {}).steps.flat();
const isUp = ({ release, flux, pods }) => release === "current" && flux === "applied" && pods === "current";

it("writes exactly the releases that nothing holds back", () => {
  fc.assert(
    fc.property(worlds, (world) => {
      const free = world.addons.flatMap((addon, index) => {
        const needs = addon.needs.filter((other) => other < index).map((other) => world.addons[other]);
        const isChange = addon.release === "outdated";
        const inTurn = needs.every(
          (need) => isUp(need) || (isChange && need.release === "current" && need.wasAvailable),
        );
        const isHeld =
          world.gated ||
          world.suspended ||
          addon.unfetched ||
          (isChange && (addon.moved || addon.flux === "suspended"));
        return addon.release !== "current" && inTurn && !isHeld ? `a${index}` : [];
      });
      const written = actionsOf(snapshotOf(world)).filter(({ ref }) => ref.kind === "HelmRelease");
      expect(written.map(({ ref }) => ref.name)).toEqual(free);
    }),
  );
});

it("calls Available only what runs as wanted, names a root that is not itself blocked, and keeps a timer until then", () => {
  fc.assert(
    fc.property(worlds, (world) => {
      const { steps, requeueAfterMs } = decideCluster(snapshotOf(world), NOW, {});
      const statuses = Object.fromEntries(
        steps
          .flat()
          .filter((action) => action.do === "report")
          .map(({ ref, status }) => [ref.name, status]),
      );
      const expected = world.addons.map((addon) => isUp(addon) && !world.suspended);
      expect(world.addons.map((_, index) => statuses[`a${index}`].phase === "Available")).toEqual(expected);
      expect(statuses.one.phase === "Available").toBe(expected.every(Boolean));
      for (const { root } of Object.values(statuses)) if (root) expect(statuses[root].root).toBeUndefined();
      if (!["Available", "Suspended"].includes(statuses.one.phase)) expect(requeueAfterMs).toBeLessThanOrEqual(30_000);
    }),
  );
});

it("promise 5: once its writes have landed, it decides on no more", () => {
  fc.assert(
    fc.property(worlds, (world) => {
      const snapshot = snapshotOf(world);
      const actions = actionsOf(snapshot);
      fc.pre(actions.every(({ ref }) => ref.kind !== "HelmRelease"));
      for (const { ref, body, status } of actions) {
        const addon = snapshot.addons.find(({ name }) => name === ref.name);
        if (body)
          addon.record = {
            version,
            generation: (addon.record?.generation ?? 0) + 1,
            spec: body.spec,
            labels: body.metadata.labels,
          };
        else (addon?.record ?? snapshot.cluster).status = status;
      }
      expect(actionsOf(snapshot, NOW + 60_000)).toEqual([]);
    }),
  );
});

it("the way to a rebuilt cluster repeats no write that has landed", () => {
  const snapshot = snapshotOf({ addons: [], gated: false, suspended: false });
  const manifest = { digest: "d", serial: 1, namespace: "apps", local: false, inventory: [] };
  const record = { version, generation: 1, spec: { sources: [], manifest } };
  const annotationsWritten = (applied) => {
    const installed = { digest: "d", applied, targetState: {} };
    const addons = [{ name: "settings", objectName: "settings", blueprint, record, installed }];
    const { steps } = decideCluster(
      { ...snapshot, addons, identity: { is: "changed", id: "new", from: "old" } },
      NOW,
      {},
    );
    return steps.flat().flatMap(({ patch }) => Object.keys(patch?.metadata.annotations ?? {}));
  };
  expect(annotationsWritten({ serial: 1, lacking: [] })).toEqual(["tender.dev/applied", "tender.dev/identity"]);
  expect(annotationsWritten(undefined)).toEqual(["tender.dev/identity"]);
});
