import fc from "fast-check";
import { expect, it } from "vitest";
import { decideApprovals } from "../../lib/controllers/blueprint/approvals.ts";

const step = fc.oneof(
  fc.record({ ask: fc.nat(4), change: fc.constantFrom("uninstall", "uninstall", "reinstall") }),
  fc.record({ reconcile: fc.constant(true), grantsLanding: fc.nat(5) }),
  fc.record({ finish: fc.nat(4) }),
  fc.constant({ approve: true }),
  fc.record({ minutes: fc.integer({ min: 1, max: 90 }) }),
);

/** A fleet whose Blueprint reconciles can crash after any number of their grants. */
class Fleet {
  clusters = [0, 1, 2, 3, 4].map((index) => ({
    namespace: "n",
    name: `c${index}`,
    hasReported: true,
    granted: [],
    report: { held: [] },
  }));
  now = 0;
  ids = 0;
  approvedIds = new Set();

  constructor(maxRemovals) {
    this.terms = { maxRemovals };
  }

  reconcile(grantsLanding = 5) {
    const approvals = decideApprovals(this.clusters, this.terms, this.now);
    this.terms.ledger = approvals.ledger;
    const grants = this.clusters.map(approvals.grantsFor);
    for (const [index, cluster] of this.clusters.slice(0, grantsLanding).entries()) cluster.granted = grants[index];
    return approvals;
  }

  take({ ask, change, reconcile, grantsLanding, finish, approve, minutes = 0 }) {
    this.now += minutes * 60_000;
    if (change) this.clusters[ask].report.held.push({ id: `id${this.ids++}`, addon: "a", change });
    if (reconcile) this.reconcile(grantsLanding);
    const done = this.clusters[finish];
    if (done) done.report.held = done.report.held.filter(({ id }) => !done.granted.includes(id));
    if (!approve) return;
    this.terms.approved = this.reconcile().held?.digest;
    for (const { id } of this.clusters.flatMap(({ report }) => report.held)) this.approvedIds.add(id);
  }
}

it("promise 2: nothing is granted but what a digest named, or an uninstall within the hour's budget", () => {
  fc.assert(
    fc.property(fc.nat(2), fc.array(step, { maxLength: 40, size: "max" }), (maxRemovals, steps) => {
      const fleet = new Fleet(maxRemovals);
      for (const each of steps) {
        fleet.take(each);
        const unasked = fleet.clusters.flatMap(({ report, granted }) =>
          report.held.filter(({ id }) => granted.includes(id) && !fleet.approvedIds.has(id)),
        );
        expect(unasked.filter(({ change }) => change === "reinstall" || maxRemovals === 0)).toEqual([]);
        expect(
          (fleet.terms.ledger?.unasked ?? []).filter((time) => fleet.now - time < 3_600_000).length,
        ).toBeLessThanOrEqual(maxRemovals);
      }
    }),
  );
});

it("an approval reaches every cluster although the reconcile crashes and others finish meanwhile", () => {
  const fleet = new Fleet(0);
  for (const ask of [0, 1, 2]) fleet.take({ ask, change: "uninstall" });
  fleet.take({ approve: true });
  fleet.reconcile(1);
  fleet.take({ finish: 0 });
  expect(fleet.reconcile().held).toBeUndefined();
  expect(fleet.clusters.map(({ granted }) => granted.length)).toEqual([0, 1, 1, 0, 0]);
});

it("what is beyond the budget waits for a person, not for the next hour", () => {
  const fleet = new Fleet(1);
  for (const ask of [0, 1, 2]) fleet.take({ ask, change: "uninstall" });
  fleet.reconcile();
  fleet.take({ finish: 0, minutes: 120 });
  expect(fleet.reconcile().held.clusters).toBe(2);
});

it("an approval that was used does not cover the same removal, withdrawn and asked for again", () => {
  const fleet = new Fleet(0);
  fleet.take({ ask: 0, change: "uninstall" });
  fleet.take({ approve: true });
  fleet.reconcile();
  const withdrawn = fleet.clusters[0].report.held.splice(0);
  fleet.reconcile();
  fleet.clusters[0].report.held = withdrawn;
  expect([fleet.reconcile().held.changes, fleet.clusters[0].granted]).toEqual([1, []]);
});
