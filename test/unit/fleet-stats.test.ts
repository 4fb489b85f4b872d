import { expect, it } from "vitest";
import { alertChangesOf, emptyFleetStats, MAX_ALERTS, StatsCollector } from "../../lib/telemetry/alerts/fleet-stats.ts";
import { notificationOf } from "../../lib/telemetry/alerts/notification.ts";
import { recording } from "../support/recordings.ts";

const cluster = (name: string, phase: string, reason = phase) => ({
  kind: "TargetCluster",
  metadata: { namespace: "fleet", name },
  status: {
    phase,
    addons: { [phase.toLowerCase()]: 2 },
    reason,
  },
});

function counted(open, count: (counter: StatsCollector) => void, now = 0) {
  const census = emptyFleetStats();
  count(new StatsCollector(census, open, now));
  return census;
}

it("a cluster fires once however it retries, and clears when it is Available or gone", () => {
  let open = [];
  const lives = [
    ["Progressing"],
    ["Unhealthy", "Timeout"],
    ["Progressing"],
    ["Unhealthy", "Crash"],
    ["Available"],
    ["Removing", "RemovalHeld"],
    ["Unhealthy"],
    undefined,
  ];
  const heard = lives.map((state) => {
    const { alerts } = counted(open, (counter) => state && counter.cluster(cluster("one", ...state)));
    const { firing, resolved } = alertChangesOf(open, alerts);
    open = alerts;
    return firing.length - resolved.length;
  });
  expect(heard).toEqual([0, 1, 0, 0, -1, 0, 1, -1]);
});

it("past the limit no open alert is pushed out, and every addon is still counted", () => {
  const fleet = (prefix: string) =>
    Array.from({ length: MAX_ALERTS }, (_, index) => cluster(prefix + index, "Unhealthy"));
  const count = (clusters) => (counter) => clusters.map((each) => counter.cluster(each));
  const { alerts } = counted([], count(fleet("b")));
  const later = counted(alerts, count([...fleet("a"), ...fleet("b")]));
  expect([alertChangesOf(alerts, later.alerts), later.addons.Unhealthy]).toEqual([
    { firing: [], resolved: [] },
    4 * MAX_ALERTS,
  ]);
});

it.each([
  ["field-immutable", undefined, { ImmutableField: 1 }, 0],
  ["field-immutable", { heals: false, maxAttempts: 5 }, { ImmutableField: 1 }, 1],
  ["deletion-hangs", { heals: true, maxAttempts: 5 }, { DeletionHangs: 1 }, 1],
  ["healthy", { heals: false, maxAttempts: 5 }, {}, 0],
])("the release of %s under policy %j counts as %j, with %i alerts", (state, policy, stuck, alerts) => {
  const release = recording(state).findLast(
    ({ kind, metadata }) => kind === "HelmRelease" && (state !== "deletion-hangs" || metadata.deletionTimestamp),
  );
  const now = Date.parse(release.metadata.creationTimestamp) + 3_600_000;
  const census = counted([], (counter) => counter.release(release, policy), now);
  expect([census.stuck, census.alerts.length]).toEqual([stuck, alerts]);
});

it("a broken fleet is one short message for Slack, in which names stay text", () => {
  const firing = Array.from({ length: 300 }, (_, index) => ({
    about: `TargetCluster fleet/c${index}`,
    need: "Person",
    cause: "<!channel>\nx",
    addon: "cni",
  }));
  const { text } = notificationOf("eu", { firing, resolved: [] }, "slack");
  expect(text.split("\n")[1]).toMatch(/^• Needs a person \(&lt;!channel&gt; x in cni\): .* and 295 more$/);
});

it("takes no cause from an annotation that Tender did not write", () => {
  const [release] = recording("field-immutable").filter(({ kind }) => kind === "HelmRelease");
  const note = { v: 1, generation: release.metadata.generation, attempts: 0, seen: [], told: "constructor Person" };
  release.metadata.annotations = { "tender.dev/heal": JSON.stringify(note) };
  const census = counted([], (counter) => counter.release(release, { heals: true }), Date.now() * 2);
  expect([census.stuck, census.alerts]).toEqual([{ ImmutableField: 1 }, []]);
});
