// Sums up one Blueprint's addons on a cluster for that Blueprint's rollout.
import { traitsOf } from "../../api/reasons.ts";
import type { Standing } from "../../api/rollout.ts";
import { TARGET_UNREACHABLE } from "../../target/target.ts";
import type { Assessment } from "./addons/assessment.ts";
import { isGated } from "./gates.ts";
import type { ClusterSnapshot } from "./snapshot.ts";

const WORST_FIRST: Standing[] = ["failing", "skipped", "stuck", "progressing", "healthy"];

/** `assessments` are those of one Blueprint's addons. Ones that are leaving count only where nothing is assigned. */
export function standingOf(
  assessments: readonly Assessment[],
  snapshot: ClusterSnapshot,
  isAssigned: boolean,
): Standing {
  if (!snapshot.complete) return "stuck";
  const standings = assessments.flatMap((assessment) => {
    if (assessment.addon.desired) return ofAddon(assessment, snapshot);
    return isAssigned || !assessment.health ? [] : ofAddon({ ...assessment, ...assessment.health }, snapshot);
  });
  if (snapshot.cluster.suspended && !standings.includes("failing")) return "skipped";
  return WORST_FIRST.find((standing) => standings.includes(standing)) ?? "healthy";
}

function ofAddon(assessment: Assessment, snapshot: ClusterSnapshot): Standing {
  const { phase, reason, health, root, isCurrent } = assessment;
  if (phase === "Available") return "healthy";
  // A root that is broken in another Blueprint is no fault of this one's revision.
  if (root)
    return root.addon.blueprint?.name === assessment.addon.blueprint?.name || root.phase === "Progressing"
      ? "progressing"
      : "skipped";
  // A bad CNI can take the way to its cluster down with it, and that is no reason to try the next.
  if (reason === TARGET_UNREACHABLE) return isCurrent && health && !health.wasAvailable ? "failing" : "skipped";
  if (phase === "Suspended" || isGated(assessment, snapshot)) return "skipped";
  if (phase === "Unhealthy") return "failing";
  return traitsOf(assessment).hasDeadline ? "progressing" : "stuck";
}
