// Turns snapshots and decisions into what the journal stores, and back.
// A field is stored only if an allow-list names it, so a new field cannot leak by default.

import { redactedMessage } from "../../flux/error-patterns.ts";
import { isMapping, type Mapping, own } from "../../util/data.ts";
import { digest } from "../../util/digest.ts";
import { withoutUrlSecrets } from "../../util/secrets.ts";
import { oneLine } from "../../util/strings.ts";

/**
 * How one field is stored.
 * - `keep`: a scalar, as it is.
 * - `sentence`: text that may quote values. A snapshot keeps its known error patterns, and a decision nothing.
 * - `url`: without its credentials, query and fragment.
 * - `labels`: a map of strings, whole.
 * - `annotations`: only the entries that Tender or Flux wrote.
 * - `drop`: not at all.
 */
type Rule = "keep" | "sentence" | "url" | "labels" | "annotations" | "drop";

/** A field whose key in the journal differs from its name in the code. */
class Renamed<Inner> {
  readonly key: string;
  readonly inner: Inner;

  constructor(key: string, inner: Inner) {
    this.key = key;
    this.inner = inner;
  }
}

export function storedAs<const Inner>(key: string, inner: Inner): Renamed<Inner> {
  return new Renamed(key, inner);
}

type KeysOf<T> = T extends unknown ? keyof T : never;
type ValueOf<T, Key> = T extends unknown ? (Key extends keyof T ? NonNullable<T[Key]> : never) : never;
type ItemOf<T> = T extends readonly (infer Item)[] ? ItemOf<Item> : T;

/** A rule for every field of T, and of each member if T is a union. A list takes the rule of its items. */
export type AllowList<T> = { [Key in KeysOf<T> & string]: FieldRule<ItemOf<ValueOf<T, Key>>> };
type FieldRule<T> = Rule | Nested<T> | Renamed<Rule | Nested<T>>;
type Nested<T> = [T] extends [string | number | boolean] ? never : string extends keyof T ? Fields : AllowList<T>;

/** An allow-list for data that has no type of its own, such as a patch. */
export interface Fields {
  [key: string]: Rule | Fields | Renamed<Rule | Fields>;
}

const OWN_ANNOTATION = /^(reconcile\.fluxcd\.io|([\w-]+\.)?tender\.dev)\//;

type Reword = (sentence: string) => string | undefined;

function applyRule(rule: Rule, value: unknown, reword: Reword): unknown {
  if (rule === "drop") return undefined;
  if (isMapping(value)) {
    const entries = Object.entries(value).filter(
      ([key, text]) => text !== undefined && (rule === "labels" || OWN_ANNOTATION.test(key)),
    );
    return rule === "labels" || rule === "annotations" ? Object.fromEntries(entries) : undefined;
  }
  if (typeof value !== "string" || rule === "keep") return value;
  if (rule === "url") return withoutUrlSecrets(value.replace(/\/\/[^/]*@/, "//").replace(/[?#].*/s, ""));
  return rule === "sentence" ? reword(value) : undefined;
}

function encode(rule: Rule | Fields, value: unknown, reword: Reword): unknown {
  if (value === null || value === undefined) return value;
  if (Array.isArray(value))
    return rule === "drop" ? undefined : value.map((item) => encode(rule, item, reword) ?? null);
  if (typeof rule === "string") return applyRule(rule, value, reword);
  return isMapping(value) ? encodeFields(rule, value, reword) : undefined;
}

function encodeFields(rule: Fields, value: Mapping, reword: Reword): Mapping {
  const encoded: Mapping = {};
  for (const key of Object.keys(value)) {
    const field = own(rule, key) ?? "drop";
    const stored = encode(field instanceof Renamed ? field.inner : field, value[key], reword);
    if (stored !== undefined) encoded[field instanceof Renamed ? field.key : key] = stored;
  }
  return encoded;
}

/** A sentence keeps what decisions rest on: the error patterns in it, and whether it equals another. */
export function storedSnapshot(allowed: Fields, snapshot: unknown): unknown {
  return encode(allowed, snapshot, redactedWithDigest);
}

export function storedDecision(allowed: Fields, decision: unknown): unknown {
  return encode(allowed, decision, () => undefined);
}

/** Gives stored data the names that the code uses. */
export function fromStored(rule: Rule | Fields, stored: unknown): unknown {
  if (Array.isArray(stored)) return stored.map((item) => fromStored(rule, item));
  if (typeof rule === "string" || !isMapping(stored)) return stored;
  const entries = Object.entries(rule).flatMap(([name, field]) => {
    const value = own(stored, field instanceof Renamed ? field.key : name);
    return value === undefined ? [] : [[name, fromStored(field instanceof Renamed ? field.inner : field, value)]];
  });
  return Object.fromEntries(entries);
}

export function redactedWithDigest(text: string): string {
  return text && oneLine(`${redactedMessage(text)} … #${digest(text, 8)}`);
}

/** The allow-list entries for scalars that are stored as they are. */
export function keep<Key extends string>(...keys: Key[]): Record<Key, "keep"> {
  return Object.fromEntries(keys.map((key) => [key, "keep"])) as Record<Key, "keep">;
}
