// Schema pieces that several kinds share, and rules that hold both in the API server and offline.
import * as z from "zod";
import { isMapping } from "../util/data.ts";

export interface Rule<T> {
  cel: string;
  holds: (value: T) => boolean;
  message: string;
}

/** Each rule is stated twice, side by side: in CEL for the API server, and as a function for offline use. */
export function withRules<S extends z.ZodType>(schema: S, ...rules: Rule<z.output<S>>[]): S {
  return rules
    .reduce((refined, { holds, message }) => refined.refine(holds, message), schema)
    .meta({ ...schema.meta(), "x-kubernetes-validations": rules.map(({ cel, message }) => ({ rule: cel, message })) });
}

export function exactlyOneOf<T extends object>(...fields: (keyof T & string)[]): Rule<T> {
  return {
    cel: `[${fields.map((field) => `has(self.${field})`).join(", ")}].exists_one(set, set)`,
    holds: (value) => fields.filter((field) => value[field] !== undefined).length === 1,
    message: `set exactly one of ${fields.join(", ")}`,
  };
}

export function onlyWith<T extends object>(needed: keyof T & string, ...fields: (keyof T & string)[]): Rule<T> {
  return {
    cel: `has(self.${needed}) || !(${fields.map((field) => `has(self.${field})`).join(" || ")})`,
    holds: (value) => value[needed] !== undefined || fields.every((field) => value[field] === undefined),
    message: `${fields.join(", ")}: only with ${needed}`,
  };
}

const LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";

export function dnsLabel(maxLength = 63): z.ZodString {
  return z
    .string()
    .max(maxLength)
    .regex(new RegExp(`^${LABEL}$`), "must be lower-case letters, digits and dashes");
}

export function objectName(maxLength = 253): z.ZodString {
  return z
    .string()
    .max(maxLength)
    .regex(new RegExp(`^${LABEL}(\\.${LABEL})*$`), "must be lower-case letters, digits, dashes and dots");
}

export const secretKey = z
  .string()
  .max(253)
  .regex(/^[-._a-zA-Z0-9]+$/, "must be letters, digits, dashes, dots and underscores");

export const localRef = z.strictObject({ name: objectName().describe("The name of the object.") });

export const stringMap = z.record(z.string(), z.string());

const DURATION = "^([0-9]+([.][0-9]+)?(ms|s|m|h))+$";
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const MAX_DURATION_HOURS = 8760;

export function durationMs(text: string): number {
  return [...text.matchAll(/([\d.]+)(ms|s|m|h)/g)].reduce(
    (sum, [, amount, unit]) => sum + Number(amount) * (UNIT_MS[unit ?? ""] ?? 0),
    0,
  );
}

function durationFrom(leastMs: 0 | 1): z.ZodString {
  const most = `${MAX_DURATION_HOURS}h`;
  return withRules(z.string().max(32), {
    cel: `self.matches('${DURATION}') && duration(self) >= duration('${leastMs}ms') && duration(self) <= duration('${most}')`,
    holds: (text) =>
      new RegExp(DURATION).test(text) && durationMs(text) >= leastMs && durationMs(text) <= durationMs(most),
    message: `must be a duration in ms, s, m or h, such as 90s or 1h30m, ${leastMs ? "above zero and " : ""}at most a year`,
  });
}

export const duration = durationFrom(1);
export const durationOrZero = durationFrom(0);

/** Kept as it is given, and checked when it is used: a CRD cannot say "one of these types". */
export const anything = z.unknown().meta({ "x-kubernetes-preserve-unknown-fields": true });

export const values = anything;

export const variables = z.record(z.string(), anything);

export const openMapping = z
  .unknown()
  .refine(isMapping, "must be a mapping")
  .meta({ type: "object", "x-kubernetes-preserve-unknown-fields": true });

export const readiness = z.enum(["Tender", "Flux"]);

export const deletionPolicy = z.enum(["Uninstall", "Orphan"]);
