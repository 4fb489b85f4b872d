// Reads a custom resource's status by the conventions that operators share. A status may have any shape.
import type { Condition } from "../../api/object.ts";
import { isMapping, type Mapping } from "../../util/data.ts";
import { shorten } from "../../util/strings.ts";

/** What a status holds against its object. */
export interface Complaint {
  /** The operator calls it an error, and not just unready. */
  isError: boolean;
  reason: string;
  detail: string;
}

/** Conditions that are trouble when True. */
const NEGATIVE = /(degraded|errors?|erroroccurred|failed|failure|failing|unhealthy|notready|unavailable)$|^invalid/i;
/** Each sums its object up, so that the lesser ones need not be read. */
const SUMMARIES = ["Ready", "Available"];
/** Conditions that must not be False, even beside a summary that is True. */
const ESSENTIAL = /^(Healthy|Synced|Reconciled|Accepted|Programmed|ResolvedRefs|Established|Valid)$/;
/** Conditions that must not be False where there is no summary. */
const POSITIVE =
  /(ready|available|healthy|synced|synchronized|succeeded|success|installed|deployed|compliant|uptodate|complete)$/i;

const STATE_FIELD = /^(phase|state|status|health)$/;
const OUTCOME_FIELD = /(Phase|State|Status)$|^compliant$/;
const ERROR_WORD =
  /fail|error|degraded|unavailable|unhealthy|invalid|noncompliant|crash|rejected|denied|broken|^(red|lost)$/i;
const UNREADY_WORD =
  /^(not ?ready|pending|progressing|in ?progress|provisioning|creating|initiali[sz]ing|installing|starting|deploying|waiting|warning)$/i;
const READY_FLAGS = ["ready", "healthy", "available", "readyToUse"];
const ERROR_FIELDS = ["error", "errorMessage", "errMsg", "failureMessage", "failureReason"];
const LISTS = /^(parents|ancestors|listeners|statuses)$/;
const SUB_STATUS = /^(?!last|previous).+(State|Status|Result)$/;

/** The worst that it says of itself, or undefined. */
export function complaintOf(status: Mapping): Complaint | undefined {
  const parts = partsOf(status);
  const ofParts = [...parts.flatMap(byConditions), ...parts.flatMap(byFields)];
  const complaints = [...byConditions(status), ...byFields(status), ...ofParts];
  return complaints.find(({ isError }) => isError) ?? complaints[0];
}

/** Some operators append, and then the last of each type holds. */
export function conditionsOf(status: unknown): Condition[] {
  const all = isMapping(status) && Array.isArray(status.conditions) ? status.conditions.filter(isMapping) : [];
  const named = all.filter(({ type }) => typeof type === "string") as unknown as Condition[];
  return [...new Map(named.map((each) => [each.type, each])).values()];
}

/** A reason goes into an Event and a table column, so only a short word will do. */
export function reasonOf({ reason }: { reason?: unknown }, fallback = "NotReady"): string {
  return typeof reason === "string" && /^[A-Za-z]\w{0,63}$/.test(reason) ? reason : fallback;
}

function byConditions(status: Mapping): Complaint[] {
  const conditions = conditionsOf(status);
  const summary = SUMMARIES.flatMap((name) => conditions.find(({ type }) => type === name) ?? [])[0];
  return conditions.flatMap((condition) => {
    const { type, message } = condition;
    const value = String(condition.status).toLowerCase();
    const isError = isErrorCondition(condition, value);
    const isNeeded = ESSENTIAL.test(type) || (!summary && POSITIVE.test(type) && !NEGATIVE.test(type));
    const isUnready = condition === summary ? value !== "true" : isNeeded && value === "false";
    if (!isError && !isUnready) return [];
    const detail = [(type !== "Ready" || !message) && `${type} is ${condition.status}`, message]
      .filter(Boolean)
      .join(": ");
    return { isError, reason: reasonOf(condition, isError ? "Degraded" : "NotReady"), detail };
  });
}

function isErrorCondition({ type, reason }: Condition, value: string): boolean {
  if (type === "Progressing") return value === "false" && /DeadlineExceeded|Aborted|Failed/.test(String(reason));
  return value === "true" && NEGATIVE.test(type);
}

function byFields(status: Mapping): Complaint[] {
  const why = typeof status.message === "string" && status.message ? `: ${status.message}` : "";
  return Object.entries(status).flatMap(([key, value]) => {
    const isError = isErrorField(key, value);
    if (!isError && !isUnreadyField(key, value)) return [];
    const text = shorten(String(isMapping(value) ? value.message : value), 200);
    return { isError, reason: isError ? "Degraded" : "NotReady", detail: `its ${key} is ${text}${why}` };
  });
}

function isErrorField(key: string, value: unknown): boolean {
  if (ERROR_FIELDS.includes(key)) return isMapping(value) ? !!value.message : typeof value === "string" && value !== "";
  return (STATE_FIELD.test(key) || OUTCOME_FIELD.test(key)) && typeof value === "string" && ERROR_WORD.test(value);
}

/** The parts that report for themselves: a sub-status, or one for each parent, listener or controller. */
function partsOf(status: Mapping): Mapping[] {
  return Object.entries(status)
    .flatMap(([key, value]) => {
      if (LISTS.test(key) && typeof value === "object") return Object.values(value ?? {});
      return SUB_STATUS.test(key) ? [value] : [];
    })
    .filter(isMapping);
}

function isUnreadyField(key: string, value: unknown): boolean {
  if (READY_FLAGS.includes(key)) return value === false || value === "False";
  return STATE_FIELD.test(key) && typeof value === "string" && UNREADY_WORD.test(value);
}
