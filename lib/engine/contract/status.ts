// Builds kstatus conditions from a phase, and writes a status only when it has changed.
import { isDeepStrictEqual } from "node:util";
import { conditionOf, type Ref, type Version } from "../../api/object.ts";
import { traitsOf } from "../../api/reasons.ts";
import type { CommonStatus, ExtraCondition, PhaseStatus } from "../../api/status.ts";
import { asStored } from "../../util/data.ts";
import { oneLine, shorten } from "../../util/strings.ts";
import type { Action, EventSpec } from "./reconciler.ts";

/** An Event's limit. */
const MAX_MESSAGE = 1024;

export interface StatusOwner {
  ref: Ref;
  /** Undefined for an object that this decision creates. */
  version?: Version;
  generation: number;
  status?: Partial<CommonStatus>;
}

export function statusMessage(message: string): string {
  return shorten(oneLine(message), MAX_MESSAGE);
}

export function timestamp(now: number): string {
  return new Date(now).toISOString().replace(/\.\d+Z$/, "Z");
}

export function commonStatusOf(
  subject: StatusOwner,
  phaseStatus: PhaseStatus,
  extraConditions: readonly ExtraCondition[],
  now: number,
): CommonStatus {
  const { phase, reason } = phaseStatus;
  const message = statusMessage(phaseStatus.message);
  const { status: before, generation: observedGeneration } = subject;
  const { stalls } = traitsOf(phaseStatus);
  const atRest = phase === "Available" || phase === "Suspended";
  const states = [
    { type: "Ready", status: phase === "Available" ? "True" : "False", reason, message },
    ...(atRest ? [] : [{ type: stalls ? "Stalled" : "Reconciling", status: "True", reason, message }]),
    ...extraConditions.map((note) => ({ ...note, status: "True", message: statusMessage(note.message) })),
  ];
  return {
    observedGeneration,
    phase,
    reason,
    message,
    since: (before?.phase === phase && before.since) || timestamp(now),
    conditions: states.map((state) => {
      const old = conditionOf(before, state.type);
      const lastTransitionTime = old?.status === state.status ? old.lastTransitionTime : timestamp(now);
      return { ...state, observedGeneration, lastTransitionTime };
    }),
  };
}

/** The write that makes `status` the subject's, or none if it already is. */
export function statusWrite(subject: StatusOwner, status: CommonStatus): Action[] {
  const stored = asStored(status);
  if (isDeepStrictEqual(stored, subject.status)) return [];
  const { ref, version: precondition, status: before } = subject;
  const isRewording =
    (before?.reason === status.reason && isDeepStrictEqual(withoutMessages(stored), withoutMessages(before))) ||
    undefined;
  return [{ do: "report", ref, precondition, status: stored, isRewording, event: eventFor(before, status) }];
}

function eventFor(before: Partial<CommonStatus> | undefined, after: CommonStatus): EventSpec | undefined {
  const { phase, reason, message } = after;
  const changed = before?.phase !== phase || (phase !== "Progressing" && before.reason !== reason);
  if (!changed || !traitsOf(after).makesEvent) return undefined;
  return { type: conditionOf(after, "Stalled") ? "Warning" : "Normal", reason, message };
}

function withoutMessages(status: unknown): unknown {
  return JSON.parse(JSON.stringify(status, (key, value) => (key === "message" ? undefined : value)));
}
