// Chooses the step that answers a diagnosis.
import { DEFAULT_MAX_ATTEMPTS } from "../../../api/heal-policy.ts";
import { timestamp } from "../../../engine/contract/status.ts";
import { runningAction } from "../../../flux/release-state.ts";
import { digest } from "../../../util/digest.ts";
import { count } from "../../../util/strings.ts";
import { retryInPlaceAdvice } from "../diagnose/advice.ts";
import { CAUSES, type Diagnosis, type Rule } from "../diagnose/causes.ts";
import { stuckSince } from "../diagnose/diagnose.ts";
import { type Evidence, type SourceEvidence, unmetPrerequisite } from "../evidence/evidence.ts";
import { maxWaitMs } from "../release.ts";
import { type Attempt, healRecordOf, isRequestPending, nextAttempt, recordAttempt } from "./attempts.ts";
import { hasGivenUp, RETRY_IN_PLACE, uninstallRisk } from "./flux-policy.ts";

export type HealAction = "None" | "Wait" | "Nudge" | "Force" | "Reset" | "Resume" | "StopLoop" | "Person";

export interface RemediationLimits {
  maxAttempts: number;
  resumeAfterMs?: number;
  stopsLoops?: boolean;
}

export const DEFAULT_LIMITS: RemediationLimits = { maxAttempts: DEFAULT_MAX_ATTEMPTS };

export interface Remediation {
  action: HealAction;
  /** What Tender does, or what a person must. */
  advice: string;
  /** For a step, the record to write with it. */
  record?: Attempt;
  /** For a nudge that goes to a source. */
  source?: SourceEvidence;
  /** When the answer changes by itself. */
  until?: number;
}

/** Flux reads a reset earlier in its pass than a force, so it can land where forces keep getting lost. */
const RESET_AFTER_RESENDS = 2;

const STEPS = {
  Nudge: "Tender asks Flux to look again now.",
  Force: "Tender forces one upgrade.",
  Reset: "Tender resets Flux's failure counts, which gives one more upgrade.",
};

/** From a cause to what is done now, within the limits and never at the risk of an uninstall. */
export function planRemediation(
  evidence: Evidence,
  diagnosis: Diagnosis,
  limits: RemediationLimits,
  now: number,
): Remediation {
  const rule: Rule = CAUSES[diagnosis.cause];
  const planner = new RemediationPlanner(evidence, diagnosis, now);
  switch (rule.response) {
    case "None":
      return { action: "None", advice: "" };
    case "Person":
      return planner.person();
    case "Wait":
      return rule.patient ? { action: "Wait", advice: diagnosis.advice } : planner.wait("Tender waits.");
    case "Resume":
      return planner.resume(limits.resumeAfterMs);
    case "StopLoop":
      return limits.stopsLoops ? planner.stopLoop() : planner.person();
    default:
      return planner.retry(rule, Math.min(rule.attempts ?? limits.maxAttempts, limits.maxAttempts));
  }
}

class RemediationPlanner {
  readonly #evidence: Evidence;
  readonly #diagnosis: Diagnosis;
  readonly #now: number;

  constructor(evidence: Evidence, diagnosis: Diagnosis, now: number) {
    this.#evidence = evidence;
    this.#diagnosis = diagnosis;
    this.#now = now;
  }

  person(why = ""): Remediation {
    return { action: "Person", advice: `${why} ${this.#diagnosis.advice}`.trim() };
  }

  wait(advice: string, since = this.#diagnosis.since ?? stuckSince(this.#evidence.release)): Remediation {
    const until = since + maxWaitMs(this.#evidence.release);
    return this.#now < until
      ? { action: "Wait", advice, until }
      : this.person(`This has lasted since ${timestamp(since)}.`);
  }

  resume(afterMs: number | undefined): Remediation {
    const since = this.#evidence.release.suspension?.since;
    const risk = this.#risk();
    if (risk) return this.person(`Take care: Flux could uninstall it once resumed, because ${risk}.`);
    if (afterMs === undefined || since === undefined) return this.person();
    if (this.#now < since + afterMs)
      return { action: "Wait", advice: `Tender resumes it at ${timestamp(since + afterMs)}.`, until: since + afterMs };
    return { action: "Resume", advice: "Tender resumes it, as resumeSuspendedAfter says." };
  }

  /** Not during an action: Flux would finish that pass by the old spec, and could still uninstall in it. */
  stopLoop(): Remediation {
    const { release } = this.#evidence;
    const spec = { ...release.spec, ...RETRY_IN_PLACE };
    if (this.#risk({ ...release, spec })) return this.person();
    if (runningAction(release)) return this.wait("Tender stops the loop when this lap ends.", this.#now);
    return {
      action: "StopLoop",
      advice: "Tender sets RetryOnFailure on its install and upgrade, as stopReinstallLoops says.",
    };
  }

  retry(rule: Rule, maxAttempts: number): Remediation {
    const { release } = this.#evidence;
    const { cause, clue } = this.#diagnosis;
    const source =
      rule.response === "NudgeSource"
        ? [this.#evidence.upstream, this.#evidence.source].find((each) => each?.trouble)
        : undefined;
    const needsForce =
      cause === "ActionOverdue" || cause === "StaleFailure" || (!unmetPrerequisite(release) && hasGivenUp(release));
    const blocker = this.#blocker(needsForce, source);
    if (blocker) return blocker;

    const turn = nextAttempt(release, digest([cause, clue], 8), maxAttempts, this.#now);
    if (turn.is === "never") return this.person(`Tender gave up after ${count(turn.attempts, "attempt")}.`);
    if (turn.is === "later")
      return { action: "Wait", advice: `Tender tries again at ${timestamp(turn.at)}.`, until: turn.at };
    const action = needsForce ? (turn.resends >= RESET_AFTER_RESENDS ? "Reset" : "Force") : "Nudge";
    const advice = source ? `Tender asks Flux to fetch ${source.kind} ${source.name} again now.` : STEPS[action];
    return {
      action,
      advice: `${advice} ${this.#diagnosis.advice}`,
      source,
      record: recordAttempt(release, turn, action, this.#now),
    };
  }

  #blocker(needsForce: boolean, source: SourceEvidence | undefined): Remediation | undefined {
    const { release } = this.#evidence;
    const running = runningAction(release);
    if (running && this.#diagnosis.cause !== "ActionOverdue") return this.wait("A retry is running.", running.since);
    const risk = this.#risk();
    if (risk && !needsForce) return this.wait(`Flux goes on by itself. Tender does not hurry it, because ${risk}.`);
    if (risk) {
      return {
        action: "Person",
        advice: `Tender does not retry it: Flux could uninstall it, because ${risk}. ${retryInPlaceAdvice(release)}`,
      };
    }
    if (source && source.namespace !== release.metadata.namespace)
      return this.wait("Flux retries the source, which is in another namespace.");
    if (!isRequestPending(release)) return undefined;
    return this.wait(
      "Flux has a request for it that it has not finished with.",
      release.touchedAt ?? healRecordOf(release).last?.at,
    );
  }

  #risk(release = this.#evidence.release): string | undefined {
    const { source } = this.#evidence;
    const declared = release.spec.chart?.spec;
    // A chart in Git is named by its path, and only the HelmChart knows what Chart.yaml says.
    return uninstallRisk(
      release,
      declared?.sourceRef.kind === "HelmRepository" ? declared.chart : source?.fetched ? source.chartName : undefined,
    );
  }
}
