// How far a cluster has come in proving a revision.

import { durationMs } from "../../../api/fields.ts";
import { causeText, unhealthy } from "../../../api/phases.ts";
import { traitsOf } from "../../../api/reasons.ts";
import type { PhaseStatus } from "../../../api/status.ts";
import { isOnTrial, type Proof } from "../../../api/trial.ts";
import type { Action } from "../../../engine/contract/reconciler.ts";
import { statusMessage, timestamp } from "../../../engine/contract/status.ts";
import { TOKENS } from "../../../flux/types.ts";
import { TARGET_UNREACHABLE } from "../../../target/target.ts";
import { nonEmpty } from "../../../util/data.ts";
import { digest } from "../../../util/digest.ts";
import { someOf } from "../../../util/strings.ts";
import { type Assessment, type DecisionContext, releaseRef } from "../addons/assessment.ts";
import type { ClusterSnapshot, Trial } from "../snapshot.ts";
import { causeOf, failureOf, harmTo, type Subjects } from "./subjects.ts";

/** A cluster that is silent for longer than this during its trial has failed it. */
const BLIP_MS = 30_000;
/** How often a cluster in flight is read. */
const POLL_MS = 8000;

/** The last proof of this same trial, or just its id. */
type Earlier = Partial<Proof> & Pick<Proof, "of">;

export interface ProofDecision {
  proof: Proof;
  /** Requests to Flux for a fresh answer from the cluster. */
  requests?: Action[];
  requeueAfterMs?: number;
}

export function prove(subjects: Subjects, trial: Trial, before: Earlier, context: DecisionContext): ProofDecision {
  const { tried, stillBroken, neighbours } = subjects;
  const { snapshot, now } = context;
  const healths = [...tried, ...stillBroken, ...neighbours].map(({ health }) => health);
  const silence = [snapshot.gate, ...healths].find((each) => each?.reason === TARGET_UNREACHABLE);
  const unreachableSince = silence && (before.unreachableSince ?? new Date(now).toISOString());
  const restarts = tried.reduce((sum, { health }) => sum + (health?.restarts ?? 0), 0);
  const seen = { of: before.of, unreachableSince, restarts: restarts || undefined };

  const isDark = now - Date.parse(unreachableSince ?? "") >= BLIP_MS;
  const broken = brokenProof(subjects, before, isDark ? silence : undefined, now);
  if (broken) return { proof: { ...seen, ...broken } };

  const isHealthy = !silence && tried.every(({ phase }) => phase === "Available");
  const isUnbroken = isHealthy && !!before.healthySince && restarts <= (before.restarts ?? 0);
  const healthySince = isUnbroken ? before.healthySince : new Date(now).toISOString();
  const { hasPassed, hasSoaked } = before;
  const sofar = {
    ...seen,
    hasPassed,
    hasSoaked: isUnbroken && hasSoaked,
    healthySince: isHealthy ? healthySince : undefined,
  };
  return withTime(subjects, trial, sofar, context);
}

/** After a cluster has passed, only a changed addon can still fail it. Other trouble may have another cause. */
function brokenProof(
  subjects: Subjects,
  before: Earlier,
  silence: PhaseStatus | undefined,
  now: number,
): Omit<Proof, "of"> | undefined {
  const failure = subjects.conflict ?? subjects.tried.flatMap((each) => failureOf(each, now) ?? [])[0];
  const harm = silence
    ? unhealthy(TARGET_UNREACHABLE, statusMessage(silence.message))
    : subjects.neighbours.flatMap((each) => harmTo(each) ?? [])[0];
  const cause = failure ?? harm;
  if (!cause) return undefined;
  const message = causeText(cause);
  return !failure && before.hasPassed
    ? { ...passing(subjects), state: "Lost", message, cause }
    : { state: "Failed", message, cause };
}

function passing({ tried, stillBroken }: Subjects): Pick<Proof, "hasPassed" | "proved" | "stillBroken"> {
  return { hasPassed: true, proved: nonEmpty(namesOf(tried)), stillBroken: nonEmpty(namesOf(stillBroken)) };
}

function namesOf(some: readonly Assessment[]): string[] {
  return some.map(({ addon }) => addon.name);
}

/** Nothing is broken, so what remains is to have been healthy for long enough. */
function withTime(subjects: Subjects, trial: Trial, sofar: Earlier, { snapshot, now }: DecisionContext): ProofDecision {
  const { tried, stillBroken } = subjects;
  const endOf = (wait = "0s"): number => Date.parse(sofar.healthySince ?? "") + durationMs(wait);
  const provenAt = endOf(tried.length + stillBroken.length > 0 ? trial.minHealthy : undefined);
  const soakedAt = Math.max(provenAt, endOf(trial.soak));
  const lastEnd = now >= soakedAt ? soakedAt : provenAt;
  const isDecided = sofar.hasSoaked || (sofar.hasPassed && now < soakedAt);
  const requests = now >= lastEnd && !isDecided ? unansweredRequests(tried, lastEnd, snapshot) : undefined;
  const hasLasted = (end: number): boolean => now >= end && unsettledOf(subjects).length === 0 && !requests;

  if (sofar.hasPassed || hasLasted(provenAt)) {
    const hasSoaked = (now >= soakedAt && sofar.hasSoaked) || hasLasted(soakedAt) || undefined;
    const message =
      stillBroken.length > 0
        ? `${someOf(namesOf(stillBroken))} was broken before this revision, and still is`
        : "it has passed";
    const proof: Proof = { ...sofar, ...passing(subjects), state: "Passed", message, hasSoaked };
    return { proof, requests, requeueAfterMs: now < soakedAt ? soakedAt - now : undefined };
  }
  return { ...unproven(subjects, trial, { ...sofar, hasSoaked: undefined }, { snapshot, now, provenAt }), requests };
}

function unproven(
  subjects: Subjects,
  { admission }: Trial,
  sofar: Earlier,
  { snapshot, now, provenAt }: Omit<DecisionContext, "writeErrors"> & { provenAt: number },
): ProofDecision {
  const stuck = subjects.tried.find((each) => each.phase !== "Available" && isStuck(each, snapshot));
  const root = stuck?.root ?? stuck;
  if (root) return { proof: { ...sofar, state: "Waiting", message: causeText(causeOf(root, root.addon)) } };
  const until = now < provenAt ? provenAt : undefined;
  const message = sofar.unreachableSince ? "the cluster must answer again" : remainingProof(subjects, until);
  // A whole fleet can join at once, and none of those holds a slot.
  const delays = [...(until ? [until - now] : []), ...(isOnTrial(admission) ? [POLL_MS] : [])];
  return { proof: { ...sofar, state: "Proving", message }, requeueAfterMs: nonEmpty(delays) && Math.min(...delays) };
}

/** A neighbour that is not ready may be about to turn out broken. That delays a proof, and does not restart it. */
function unsettledOf({ neighbours }: Subjects): Assessment[] {
  return neighbours.filter(({ health }) => health?.phase === "Progressing" || health?.phase === "Waiting");
}

function isStuck(assessment: Assessment, { gate, chartGate }: ClusterSnapshot): boolean {
  const root = assessment.root ?? assessment;
  const isGated = root.reason !== TARGET_UNREACHABLE && [gate, chartGate].some((each) => each?.reason === root.reason);
  return isGated || root.phase === "Suspended" || !traitsOf(root).hasDeadline;
}

/**
 * Where only Flux reaches the cluster, the fresh answer must come through Flux: it is asked to reconcile once more.
 * Undefined once it has, and otherwise the requests that are still to be sent.
 */
function unansweredRequests(
  tried: readonly Assessment[],
  end: number,
  snapshot: ClusterSnapshot,
): Action[] | undefined {
  const token = `tender-proof-${digest(end, 10)}`;
  const open = tried.flatMap(({ addon }) => {
    const { observed } = addon;
    return observed?.targetState.accessError && observed.handledRequest !== token ? { addon, observed } : [];
  });
  if (open.length === 0) return undefined;
  const patch = { metadata: { annotations: { [TOKENS.request]: token } } };
  return open
    .filter(({ observed }) => observed.request !== token)
    .map(({ addon, observed }) => ({
      do: "patch",
      ref: releaseRef(addon, snapshot),
      precondition: observed.version,
      patch,
    }));
}

function remainingProof(subjects: Subjects, until: number | undefined): string {
  const { tried } = subjects;
  const [unready, unsettled] = [tried.filter(({ phase }) => phase !== "Available"), unsettledOf(subjects)];
  const list = (some: readonly Assessment[]): string => someOf(namesOf(some));
  if (unready.length > 0) return `${list(unready)} must become Available`;
  if (until)
    return `${list(tried) || "its other addons"} must stay Available, with no restart, until ${timestamp(until + 999)}`;
  return unsettled.length > 0 ? `${list(unsettled)} must be Available again` : "Flux must reach the cluster once more";
}
