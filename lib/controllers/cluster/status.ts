// Sums the addons up into a TargetCluster's status.

import { fullName, type Named } from "../../api/object.ts";
import {
  available,
  causeText,
  countPhases,
  MAX_CAUSES,
  phaseStatusOf,
  suspended,
  unhealthy,
  waiting,
  worstFirst,
} from "../../api/phases.ts";
import type { Cause, ExtraCondition, PhaseStatus } from "../../api/status.ts";
import type { BlueprintReport, TargetClusterStatus } from "../../api/target-cluster.ts";
import type { Proof } from "../../api/trial.ts";
import { commonStatusOf, statusMessage } from "../../engine/contract/status.ts";
import { TARGET_UNREACHABLE } from "../../target/target.ts";
import { nonEmpty } from "../../util/data.ts";
import { count } from "../../util/strings.ts";
import type { Assessment } from "./addons/assessment.ts";
import { isGated } from "./gates.ts";
import type { ClusterSnapshot } from "./snapshot.ts";
import { standingOf } from "./standing.ts";
import { isIdle } from "./trial/subjects.ts";

export function clusterStatusOf(
  snapshot: ClusterSnapshot,
  assessments: readonly Assessment[],
  proofs: ReadonlyMap<string, Proof>,
  now: number,
): TargetClusterStatus {
  const causes = causesOf(snapshot, assessments, () => true);
  const counts = countPhases(assessments);
  return {
    ...commonStatusOf(
      snapshot.cluster,
      overallStatus(snapshot, causes[0], counts.total),
      conditionsOf(snapshot, assessments),
      now,
    ),
    kubernetesVersion: snapshot.kubernetesVersion ?? snapshot.cluster.status?.kubernetesVersion,
    ready: `${counts.available}/${counts.total}`,
    addons: counts,
    causes: causes.slice(0, MAX_CAUSES),
    blueprints: reportsOf(snapshot, assessments, proofs),
  };
}

/** On each Blueprint that the cluster is assigned to, or still has addons of. */
function reportsOf(
  snapshot: ClusterSnapshot,
  assessments: readonly Assessment[],
  proofs: ReadonlyMap<string, Proof>,
): BlueprintReport[] {
  const blueprints = new Map(
    [...snapshot.assigned, ...assessments.map(({ addon }) => addon)].flatMap(({ blueprint }) =>
      blueprint ? [[fullName(blueprint), blueprint] as const] : [],
    ),
  );
  return [...blueprints].map(([id, blueprint]) => {
    const isIts = (other: Named | undefined): boolean => !!other && fullName(other) === id;
    const [cause] = causesOf(snapshot, assessments, isIts);
    const held = assessments.flatMap((each) => (isIts(each.addon.blueprint) && each.held) || []);
    const revision = snapshot.assigned.find((each) => isIts(each.blueprint))?.revision;
    const its = assessments.filter(({ addon }) => isIts(addon.blueprint));
    const hasLost = snapshot.conflicts.some((conflict) => isIts(conflict.blueprint));
    const standing = hasLost ? "failing" : standingOf(its, snapshot, revision !== undefined);
    const names = (test: (assessment: Assessment) => boolean): string[] | undefined =>
      nonEmpty(its.filter((each) => each.addon.desired && test(each)).map(({ addon }) => addon.name));
    const newest = its.flatMap(({ addon }) => {
      const range = addon.desired?.release?.range;
      return range?.newest ? [[range.annotation, range.newest]] : [];
    });
    return {
      ...blueprint,
      revision,
      standing,
      available: names(({ health }) => health?.phase === "Available"),
      idle: names(isIdle),
      newestVersions: nonEmpty(newest) && Object.fromEntries(newest),
      proof: proofs.get(id),
      hasReleases: its.some(({ addon, writes }) => addon.observed || addon.installed || writes?.first?.length),
      phase: cause?.phase ?? "Available",
      cause,
      held: nonEmpty(held),
    };
  });
}

/** Roots only, worst first. What is the whole cluster's trouble counts once, however many addons it stops. */
function causesOf(
  snapshot: ClusterSnapshot,
  assessments: readonly Assessment[],
  isIncluded: (blueprint?: Named) => boolean,
): Cause[] {
  const { gate, complete, conflicts } = snapshot;
  const hasReleases = assessments.some(({ addon }) => addon.observed || addon.installed);
  const roots = assessments
    .filter(({ addon, phase }) => phase !== "Available" && isIncluded(addon.blueprint))
    .map((assessment) => assessment.root ?? assessment);
  const causes = [
    ...(gate && (gate.phase === "Unhealthy" || !complete) ? [gate] : []),
    ...conflicts
      .filter(({ blueprint }) => isIncluded(blueprint))
      .map(({ addon, message }) => ({ ...unhealthy("Conflict", message), addon })),
    ...roots.map((root): Cause => {
      const cause = phaseStatusOf(root);
      if (root.reason === TARGET_UNREACHABLE) return hasReleases ? { ...cause, phase: "Unhealthy" } : cause;
      return isGated(root, snapshot) || snapshot.identity?.is === "changed"
        ? cause
        : { ...cause, addon: root.addon.name };
    }),
  ]
    .filter(({ reason }) => reason !== "DependentsRemain" || roots.every((root) => root.reason === reason))
    .map((cause: Cause) => ({ ...cause, message: statusMessage(cause.message) }));
  return causes
    .filter(
      (cause, index) =>
        causes.findIndex(({ reason, addon }) => reason === cause.reason && addon === cause.addon) === index,
    )
    .sort(worstFirst);
}

function overallStatus({ cluster, assigned }: ClusterSnapshot, cause: Cause | undefined, total: number): PhaseStatus {
  if (cluster.suspended && cause?.phase !== "Unhealthy")
    return suspended("spec.suspend is set: no release is created or changed");
  if (cause) return { ...phaseStatusOf(cause), message: causeText(cause) };
  if (assigned.length === 0 && total === 0)
    return waiting("NoBlueprint", "no Blueprint selects this cluster: check its labels");
  return available(`${count(total, "addon")} Available`);
}

function conditionsOf(
  { idleOverrides, assigned, complete }: ClusterSnapshot,
  assessments: readonly Assessment[],
): ExtraCondition[] {
  if (!complete) return [];
  const retained = assessments
    .filter(({ addon }) => addon.removalReason === "blueprintMissing")
    .map(({ addon }) => addon.name);
  return [
    ...(idleOverrides.length > 0 && assigned.length > 0
      ? [{ type: "IdleOverrides", reason: "NoEffect", message: idleOverrides.join("; ") }]
      : []),
    ...(retained.length > 0
      ? [
          {
            type: "Retained",
            reason: "BlueprintMissing",
            message: `still installed, though their Blueprint is missing: ${retained.join(", ")}`,
          },
        ]
      : []),
  ];
}
