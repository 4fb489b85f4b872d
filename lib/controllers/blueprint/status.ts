// Sums the clusters' reports up into a Blueprint's status.

import type { BlueprintStatus } from "../../api/blueprint.ts";
import { fullName, type Named } from "../../api/object.ts";
import {
  available,
  causeText,
  countPhases,
  MAX_CAUSES,
  progressing,
  removing,
  suspended,
  unhealthy,
  waiting,
  worstFirst,
} from "../../api/phases.ts";
import type { Cause, ExtraCondition, PhaseStatus } from "../../api/status.ts";
import type { WriteErrors } from "../../engine/contract/reconciler.ts";
import { commonStatusOf, statusMessage } from "../../engine/contract/status.ts";
import type { RollbackPin } from "../../render/revision.ts";
import { count, someOf } from "../../util/strings.ts";
import type { Approvals } from "./approvals.ts";
import type { RolloutPlan } from "./rollout/plan.ts";
import { failureCauseOf } from "./rollout/status.ts";
import type { BlueprintSnapshot, BlueprintView, ClusterView } from "./snapshot.ts";

type FleetCause = BlueprintStatus["causes"][number];

interface Given {
  now: number;
  writeErrors: WriteErrors;
  approvals?: Approvals;
  rollout?: RolloutPlan;
}

const AWAITS_TURN = waiting("AwaitingTurn", "waits for its turn in the rollout");

export function blueprintStatusOf(
  { key, desired, clusters }: BlueprintSnapshot,
  blueprint: BlueprintView,
  given: Given,
): BlueprintStatus {
  const { now, writeErrors, approvals } = given;
  const rollout = given.rollout && { ...given.rollout.status, message: statusMessage(given.rollout.status.message) };
  const states = clusters
    .filter(({ selected, assigned, report }) => selected || assigned || report)
    .map((cluster) => ({
      ...(cluster.selected ? stateOf(cluster, desired, blueprint.suspended) : leavingState(cluster)),
      cluster: cluster.namespace === key.namespace ? cluster.name : fullName(cluster),
    }));
  const counts = countPhases(states);
  const causes = groupCauses(states.filter(({ phase }) => phase !== "Available"));
  const fleet = fleetStatus(causes[0], counts.total, blueprint.suspended && !blueprint.isDeleted);
  const firstFailed = given.rollout?.firstFailed;
  const halt =
    rollout?.state === "Halted"
      ? unhealthy((firstFailed && failureCauseOf(firstFailed)?.reason) ?? "Halted", rollout.message)
      : undefined;
  const phaseStatus =
    ownTrouble(blueprint, writeErrors) ??
    halt ??
    (fleet.phase === "Unhealthy" ? fleet : (heldStatus(approvals, key) ?? byRollout(fleet, rollout, key)));
  return {
    ...commonStatusOf(blueprint, phaseStatus, conditionsOf(blueprint, desired, halt), now),
    revision: desired,
    rollout,
    held: approvals?.held,
    ready: `${counts.available}/${counts.total}`,
    clusters: counts,
    causes,
  };
}

/** Where no cluster has a cause of its own, the rollout says what is being waited for. */
function byRollout(fleet: PhaseStatus, rollout: BlueprintStatus["rollout"], { namespace, name }: Named): PhaseStatus {
  if (!rollout || fleet.reason !== AWAITS_TURN.reason) return fleet;
  if (rollout.state === "AwaitingPromotion")
    return waiting(rollout.state, `${rollout.message}. To go on: \`tender promote ${name} -n ${namespace}\``);
  return rollout.state === "Updating"
    ? progressing("Updating", rollout.message)
    : waiting(rollout.state, rollout.message);
}

function conditionsOf(
  { pin, bypasses, rolledBackFrom }: BlueprintView,
  desired: string | undefined,
  halt: PhaseStatus | undefined,
): ExtraCondition[] {
  const outside = `these can change on every cluster at once, outside a rollout: ${someOf(bypasses, 10)}`;
  return [
    ...(halt ? [{ type: "Halted", reason: halt.reason, message: halt.message }] : []),
    ...(pin === "holds"
      ? [
          {
            type: "RolledBack",
            reason: rolledBackFrom ? "RolloutFailed" : "Pinned",
            message: rollbackMessage(desired, rolledBackFrom),
          },
        ]
      : []),
    ...(bypasses.length > 0 ? [{ type: "BypassesRollout", reason: "UnpinnedInputs", message: outside }] : []),
  ];
}

export function rollbackMessage(revision: string | undefined, failed: RollbackPin["failed"]): string {
  const pinned = `pinned to ${revision} until an edit to the spec makes a new revision`;
  if (!failed) return pinned;
  const what = failed.addon ? `${failed.addon} on ${failed.cluster}` : failed.cluster;
  return `revision ${failed.revision} broke ${what} (${failed.reason}), so the Blueprint is rolled back, and ${pinned}`;
}

/** Health counts only at the wanted revision. A cluster's own trouble is told at any. */
function stateOf(
  { report, assigned, admission }: ClusterView,
  desired: string | undefined,
  isSuspended: boolean,
): Cause {
  if (!assigned && isSuspended) return suspended("it joins when the Blueprint is resumed");
  if (admission?.state === "queued" && report?.cause?.reason === AWAITS_TURN.reason) return AWAITS_TURN;
  const isBehind = assigned ? report?.revision !== assigned : !report;
  const isHeldBack = report?.standing === "skipped" && report.cause;
  if (isBehind && !isHeldBack) return progressing("Updating", "taking up the latest change");
  if (report?.cause && assigned) return { ...report.cause, phase: report.phase };
  return assigned === desired ? available("") : AWAITS_TURN;
}

function leavingState({ report }: ClusterView): Cause {
  return report?.cause && !report.revision ? report.cause : removing("Leaving", "it is no longer selected");
}

function heldStatus(approvals: Approvals | undefined, { namespace, name }: Named): PhaseStatus | undefined {
  if (!approvals?.held) return undefined;
  const { held, holdsReinstall } = approvals;
  const message = `${count(held.changes, "change")} on ${count(held.clusters, "cluster")} held: ${held.first.join(", ")}${held.changes > held.first.length ? ", …" : ""}. To let them go ahead: \`tender approve ${name} ${held.digest} -n ${namespace}\``;
  return holdsReinstall ? waiting("ReinstallHeld", message) : removing("RemovalHeld", message);
}

function groupCauses(states: readonly (Cause & { cluster: string })[]): FleetCause[] {
  const groups = new Map<string, FleetCause>();
  for (const state of states) {
    const id = [state.phase, state.reason, state.addon].join();
    const group = groups.get(id) ?? { ...state, clusters: 0 };
    groups.set(id, { ...group, clusters: group.clusters + 1 });
  }
  return [...groups.values()].sort((a, b) => worstFirst(a, b) || b.clusters - a.clusters).slice(0, MAX_CAUSES);
}

function ownTrouble({ problems }: BlueprintView, writeErrors: WriteErrors): PhaseStatus | undefined {
  if (problems.length > 0) return unhealthy("InvalidSpec", `${problems.join("; ")}. What runs is left as it is`);
  const [refused] = Object.entries(writeErrors);
  return refused && unhealthy("WriteRefused", `the hub refused ${refused[0]}: ${refused[1]}`);
}

function fleetStatus(cause: FleetCause | undefined, total: number, isSuspended: boolean): PhaseStatus {
  if (isSuspended && cause?.phase !== "Unhealthy")
    return suspended("spec.suspend is set: no release is created or changed");
  if (total === 0) return waiting("NoClusters", "spec.clusterSelector matches no TargetCluster");
  if (!cause) return available(`Available on ${count(total, "cluster")}`);
  const others = cause.clusters > 1 ? ` (and ${cause.clusters - 1} more)` : "";
  return { phase: cause.phase, reason: cause.reason, message: `${cause.cluster}${others}: ${causeText(cause)}` };
}
