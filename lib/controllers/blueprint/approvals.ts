// Which held uninstalls and reinstalls may go ahead. Clusters report them, and the Blueprint grants them.

import type { BlueprintStatus } from "../../api/blueprint.ts";
import { fullName } from "../../api/object.ts";
import type { HeldChange } from "../../api/target-cluster.ts";
import { digest } from "../../util/digest.ts";
import type { ClusterView, Ledger, Terms } from "./snapshot.ts";

const HOUR_MS = 3_600_000;
const MAX_SHOWN = 5;

export interface Approvals {
  /** Undefined when there is nothing to keep. */
  ledger?: Ledger;
  /** The ids that a cluster should be granted. Undefined leaves them as they are. */
  grantsFor(cluster: ClusterView): string[] | undefined;
  held?: BlueprintStatus["held"];
  /** Whether any of the held changes is a reinstall. */
  holdsReinstall: boolean;
}

export function ungranted({ report, granted }: Pick<ClusterView, "report" | "granted">): HeldChange[] {
  return report?.held?.filter(({ id }) => !granted.includes(id)) ?? [];
}

const idsOf = (changes: readonly HeldChange[]): string[] => changes.map(({ id }) => id).sort();
const setOf = (cluster: ClusterView): string => digest(idsOf(ungranted(cluster)), 8);

export function heldDigest(clusters: readonly Pick<ClusterView, "report" | "granted">[], approvals = 0): string {
  return digest([idsOf(clusters.flatMap(ungranted)), approvals], 12);
}

export function decideApprovals(clusters: readonly ClusterView[], terms: Terms, now: number): Approvals {
  const asking = clusters.filter((cluster) => ungranted(cluster).length > 0);
  const decided = new Set(terms.ledger?.granting);
  const undecided = asking.filter((cluster) => !decided.has(setOf(cluster)));
  const unasked = (terms.ledger?.unasked ?? []).filter((time) => now - time < HOUR_MS);

  const isApproved = terms.approved === heldDigest(undecided, terms.ledger?.approvals);
  const uninstalling = undecided.filter((cluster) => ungranted(cluster).every(({ change }) => change === "uninstall"));
  const budget = isApproved || terms.ledger?.overflowed ? 0 : Math.max(0, terms.maxRemovals - unasked.length);
  const free = uninstalling.slice(0, budget);
  for (const cluster of isApproved ? undecided : free) decided.add(setOf(cluster));

  const waiting = undecided.filter((cluster) => !decided.has(setOf(cluster)));
  const next: Ledger = {
    v: 1,
    approvals: (terms.ledger?.approvals ?? 0) + Number(isApproved),
    granting: asking.map(setOf).filter((set) => decided.has(set)),
    unasked: [...unasked, ...free.map(() => now)],
    overflowed: terms.maxRemovals > 0 && uninstalling.some((cluster) => !decided.has(setOf(cluster))),
  };
  // Entries that have merely aged are left, since at rest there are no writes.
  const hasNews =
    free.length > 0 ||
    next.overflowed !== !!terms.ledger?.overflowed ||
    next.granting.join() !== (terms.ledger?.granting.join() ?? "");
  const changes = waiting.flatMap((cluster) =>
    ungranted(cluster).map(({ change, addon }) => `${change} ${addon} on ${fullName(cluster)}`),
  );
  return {
    ledger: hasNews ? next : terms.ledger,
    held:
      changes.length > 0
        ? {
            digest: heldDigest(waiting, next.approvals),
            changes: changes.length,
            clusters: waiting.length,
            first: changes.slice(0, MAX_SHOWN),
          }
        : undefined,
    holdsReinstall: waiting.flatMap(ungranted).some(({ change }) => change === "reinstall"),
    grantsFor: (cluster) =>
      cluster.hasReported
        ? idsOf(cluster.report?.held ?? []).filter((id) => cluster.granted.includes(id) || decided.has(setOf(cluster)))
        : undefined,
  };
}
