// Sums up one Blueprint's addons on a cluster for that Blueprint's rollout.
import { traitsOf } from "../../api/reasons.ts";
import type { Standing } from "../../api/rollout.ts";
import { TARGET_UNREACHABLE } from "../../target/target.ts";
import type { Assessment } from "./addons/assessment.ts";
import { isGated } from "./gates.ts";
import type { ClusterSnapshot } from "./snapshot.ts";

const WORST_FIRST: Standing[] = ["skipped", "failing", "stuck", "progressing", "healthy"];

/** `assessments` are those of one Blueprint's addons. Ones that are leaving count only where nothing is assigned. */
export function standingOf(
  assessments: readonly Assessment[],
  snapshot: ClusterSnapshot,
  isAssigned: boolean,
): Standing {
  if (!snapshot.complete) return "stuck";
  if (snapshot.gate?.reason === TARGET_UNREACHABLE || snapshot.identity?.is === "changed") return "skipped";
  const standings = assessments.flatMap((assessment) => {
    if (assessment.addon.desired) return ofAddon(assessment, snapshot);
    return isAssigned || !assessment.health ? [] : ofAddon({ ...assessment, ...assessment.health }, snapshot);
  });
  if (snapshot.cluster.suspended) return "skipped";
  // A manifest needs no Flux, and may be what brings it.
  const hasManifest = assessments.some(({ addon }) => addon.desired?.isManifest);
  if (
    snapshot.chartGate &&
    !snapshot.gate &&
    hasManifest &&
    standings.includes("skipped") &&
    standings.some((each) => each !== "skipped")
  )
    return standings.includes("failing") ? "failing" : "stuck";
  return WORST_FIRST.find((standing) => standings.includes(standing)) ?? "healthy";
}

function ofAddon(assessment: Assessment, snapshot: ClusterSnapshot): Standing {
  const { phase, reason, root } = assessment;
  if (phase === "Available") return "healthy";
  if (root) return traitsOf(root).hasDeadline ? "progressing" : "stuck";
  if (reason === TARGET_UNREACHABLE || phase === "Suspended" || isGated(assessment, snapshot)) return "skipped";
  if (phase === "Unhealthy") return "failing";
  return traitsOf(assessment).hasDeadline ? "progressing" : "stuck";
}
