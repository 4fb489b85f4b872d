// Decides healing's writes for one HelmRelease: a request to Flux, an Event, or nothing.

import { ANNOTATIONS } from "../../api/names.ts";
import { describe, refOf, versionOf } from "../../api/object.ts";
import type { Action, Decision, EventSpec, WriteErrors } from "../../engine/contract/reconciler.ts";
import { pollMs } from "../../engine/contract/requeue.ts";
import { statusMessage } from "../../engine/contract/status.ts";
import { sourceRef } from "../../flux/source-state.ts";
import { TOKENS } from "../../flux/types.ts";
import type { Mapping } from "../../util/data.ts";
import { count } from "../../util/strings.ts";
import { CAUSES, type Diagnosis, type Rule } from "./diagnose/causes.ts";
import { diagnose, NOTICED_WITHIN_MS, stuckSince } from "./diagnose/diagnose.ts";
import { type HealSnapshot, holdsWorker, mayWrite, noticeName } from "./observe.ts";
import { isOwn, isReadyForFlux, type TrimmedRelease } from "./release.ts";
import { healRecordOf } from "./remediation/attempts.ts";
import { tallyFor } from "./remediation/cycles.ts";
import { helmState, lastAction, RETRY_IN_PLACE } from "./remediation/flux-policy.ts";
import { planRemediation, type Remediation } from "./remediation/plan.ts";
import { claimSlot } from "./remediation/slots.ts";

/** Those that wait for a slot look at different moments, so one that comes free is taken soon. */
const SLOT_POLL_MS = 8000;
const REFUSED_POLL_MS = 600_000;

const EVENT_REASONS: Record<string, string> = {
  Nudge: "Nudged",
  Force: "Forced",
  Reset: "Reset",
  Resume: "Resumed",
  StopLoop: "LoopStopped",
};

export interface HealDecision extends Decision {
  diagnosis: Diagnosis;
  remediation: Remediation;
}

export function decideHeal(snapshot: HealSnapshot, now: number, writeErrors: WriteErrors): HealDecision {
  const { evidence, policy, slots, maxForced } = snapshot;
  const { release } = evidence;
  const diagnosis = diagnose(evidence, now);
  const remediation = planRemediation(evidence, diagnosis, policy, now);
  const decision = { diagnosis, remediation, requeueAfterMs: requeueAfterMs(release, diagnosis, remediation, now) };
  if (Object.keys(writeErrors).length > 0) return { ...decision, steps: [[], [], []], requeueAfterMs: REFUSED_POLL_MS };
  if (!EVENT_REASONS[remediation.action] || !mayWrite(release, policy))
    return { ...decision, steps: [[], notes(snapshot, diagnosis, remediation), []] };

  const { record, source } = remediation;
  const token = record?.last.token ?? "";
  const { namespace, name, resourceVersion } = release.metadata;
  const claim =
    slots && holdsWorker(release, remediation)
      ? claimSlot(slots, { namespace, name, resourceVersion, token, at: now }, maxForced)
      : null;
  if (claim === undefined) {
    const advice = `Tender waits for a slot: it lets ${count(maxForced, "forced action")} run at a time.`;
    return { diagnosis, remediation: { action: "Wait", advice }, steps: [[], [], []], requeueAfterMs: SLOT_POLL_MS };
  }
  const request = { metadata: { annotations: { [TOKENS.request]: token } } };
  const toSource: Action[] = source?.objectVersion
    ? [{ do: "patch", ref: sourceRef(source), precondition: source.objectVersion, patch: request }]
    : [];
  return { ...decision, steps: [claim ? [claim] : [], [step(release, diagnosis, remediation)], toSource] };
}

/** The record goes in one patch with Flux's tokens, so that no attempt is made without being counted. */
function step(release: TrimmedRelease, diagnosis: Diagnosis, { action, record, source }: Remediation): Action {
  const spec = { Resume: { suspend: null }, StopLoop: RETRY_IN_PLACE }[action as string];
  const token = source ? undefined : record?.last.token;
  const annotations = {
    [ANNOTATIONS.heal]: record && JSON.stringify(record),
    // A reset or a write to the spec zeroes the counters by which `tender check` knows of a cycle.
    [ANNOTATIONS.cycles]: tallyFor(release, (release.metadata.generation ?? 0) + (spec ? 1 : 0)),
    [TOKENS.request]: token,
    [TOKENS.force]: action === "Force" ? token : undefined,
    [TOKENS.reset]: action === "Reset" ? token : undefined,
  };
  const remarks = [
    source && `Asked Flux to fetch ${describe(source)} again.`,
    record &&
      (record.last.resends ? "Flux dropped the last request, so it is sent again." : `Attempt ${record.attempts}.`),
    record &&
      lastAction(release) === "install" &&
      helmState(release) === "failed" &&
      "The retry of a failed install is an upgrade, which runs no post-install hook.",
  ];
  const message = statusMessage([`${diagnosis.cause}: ${diagnosis.summary}`, ...remarks].filter(Boolean).join(" "));
  return patchOf(
    release,
    { metadata: { annotations }, spec },
    { type: "Normal", reason: EVENT_REASONS[action] ?? action, message },
  );
}

/** What is written where no step is taken: the end of an incident, a call for a person, or the tally of cycles. */
function notes(
  { evidence: { release }, policy, isAnnounced }: HealSnapshot,
  diagnosis: Diagnosis,
  remediation: Remediation,
): Action[] {
  const notice = noticeFor(diagnosis, remediation);
  if (!mayWrite(release, policy)) {
    const name = noticeName(release, diagnosis.cause, remediation);
    return notice && isAnnounced === false
      ? [{ do: "announce", ref: refOf(release), about: versionOf(release), name, event: notice }]
      : [];
  }
  const { annotations = {}, generation = 0 } = release.metadata;
  const record = healRecordOf(release);
  const write = (heal: string | null | undefined, event?: EventSpec): Action[] => [
    patchOf(
      release,
      { metadata: { annotations: { [ANNOTATIONS.heal]: heal, [ANNOTATIONS.cycles]: tallyFor(release, generation) } } },
      event,
    ),
  ];
  const told = `${diagnosis.cause} ${remediation.action}`;
  if (notice && record.told !== told) return write(JSON.stringify({ ...record, told }), notice);
  if (diagnosis.cause === "Healthy" && isReadyForFlux(release) && annotations[ANNOTATIONS.heal]) {
    const after = record.attempts > 0 ? ` after ${count(record.attempts, "attempt")}` : "";
    return write(null, { type: "Normal", reason: "Recovered", message: `It is Ready${after}.` });
  }
  const tally = tallyFor(release, generation);
  return tally && tally !== annotations[ANNOTATIONS.cycles] ? write(undefined) : [];
}

function noticeFor({ cause, summary, advice }: Diagnosis, remediation: Remediation): EventSpec | undefined {
  const warning = (reason: string, rest: string): EventSpec => ({
    type: "Warning",
    reason,
    message: statusMessage(`${cause}: ${summary} ${rest}`),
  });
  if (remediation.action === "Person") return warning("NeedsPerson", remediation.advice);
  if (cause === "WorkersBusy") return warning(cause, advice);
  return EVENT_REASONS[remediation.action]
    ? warning("WouldHeal", `Its HealPolicy only reports; the step would be ${remediation.action}.`)
    : undefined;
}

function patchOf(release: TrimmedRelease, patch: Mapping, event?: EventSpec): Action {
  return { do: "patch", ref: refOf(release), precondition: versionOf(release), patch, event };
}

function requeueAfterMs(
  release: TrimmedRelease,
  diagnosis: Diagnosis,
  { action, until }: Remediation,
  now: number,
): number | undefined {
  const rule: Rule = CAUSES[diagnosis.cause];
  const since = diagnosis.since ?? stuckSince(release);
  // Some causes turn into others after a minute. For Tender's own, which are many, the sweep finds that.
  const ripens = ["Queued", "NoController", "Locked"].includes(diagnosis.cause) && now - since < NOTICED_WITHIN_MS;
  if (isOwn(release) && ["Queued", "NoController", "Running"].includes(diagnosis.cause)) return undefined;
  const delays = [
    ...(rule.polls ? [pollMs(now - since)] : []),
    ...(ripens ? [since + NOTICED_WITHIN_MS - now] : []),
    ...(until ? [until - now] : []),
    ...(rule.response === "NudgeSource" && action === "Nudge" ? [SLOT_POLL_MS] : []),
  ];
  return delays.length > 0 ? Math.min(...delays) : undefined;
}
