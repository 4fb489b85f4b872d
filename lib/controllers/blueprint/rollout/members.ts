// A selected cluster, as a rollout sees it.
import type { Standing } from "../../../api/rollout.ts";
import { type Admission, isOnTrial, type Proof, trialId } from "../../../api/trial.ts";
import type { ClusterView } from "../snapshot.ts";

export interface Member extends ClusterView {
  /** `unknown` until it has reported on its present spec. */
  standing: Standing | "unknown";
  /** Undefined until it has reported on its present admission. */
  proof?: Proof;
}

/** Where a cluster should be: the revision that it is assigned, and how it came to it. */
export interface Placement {
  revision?: string;
  admission?: Admission;
}

/** The revision that a rollout is about. */
export interface Goal {
  desired: string;
  lastFinished?: string;
  /** The way back to a revision that finished. It skips stages and windows. */
  isReturn: boolean;
  /** Revisions that finished before the desired one. A cluster on one is a latecomer, and not on its way back. */
  superseded: readonly string[];
}

/** What a cluster says of another revision or trial than its present one does not count. */
export function memberOf(cluster: ClusterView): Member {
  const { hasReported, report, assigned, admission } = cluster;
  if (!hasReported) return { ...cluster, standing: "unknown", proof: undefined };
  // A gate or a suspension holds whichever revision the report is about.
  if (assigned && report?.revision !== assigned)
    return { ...cluster, standing: report?.standing === "skipped" ? "skipped" : "progressing", proof: undefined };
  const isCurrent = admission && report?.proof && report.proof.of === trialId(assigned, admission);
  return { ...cluster, standing: report?.standing ?? "healthy", proof: isCurrent ? report.proof : undefined };
}

/** The member as it will be once it is placed. */
export function placed(member: Member, { revision, admission }: Placement): Member {
  return revision === member.assigned && admission === member.admission
    ? member
    : memberOf({ ...member, assigned: revision, admission });
}

export function hasRevision({ assigned, admission }: Member, revision: string): boolean {
  return assigned === revision && admission?.state !== "queued";
}

export function hasPassed({ proof }: Member): boolean {
  return proof?.state === "Passed";
}

/** Whether it was given a turn that has not been decided either way. */
export function isUnproven({ admission, proof }: Member): boolean {
  return isOnTrial(admission) && admission.state !== "failed" && !proof?.hasPassed && proof?.state !== "Failed";
}

/**
 * Only proof frees a slot at the revision that is being rolled out. A cluster that waits with no deadline at an earlier
 * revision, or on the way back, gives its slot up. Otherwise it could keep the fix from the others.
 */
export function holdsSlot(member: Member, { desired, isReturn }: Goal): boolean {
  const { admission, proof, assigned } = member;
  if (!isUnproven(member) || admission?.changed.length === 0 || proof?.state === "Unreachable") return false;
  return proof?.state !== "Waiting" || (assigned === desired && !isReturn);
}

export function isReturning({ assigned }: Member, { isReturn, superseded }: Goal): boolean {
  return isReturn && !!assigned && !superseded.includes(assigned);
}
