// Lists the fields that differ between two objects, with secrets masked.

import { isDeepStrictEqual } from "node:util";
import { describe, type Manifest, refOf } from "../../api/object.ts";
import { isMapping } from "../../util/data.ts";
import { looksSecret } from "../../util/secrets.ts";
import { shorten } from "../../util/strings.ts";
import { leavesOf } from "./leaves.ts";

export interface FieldChange {
  path: string;
  /** Undefined where it is absent. */
  from?: string;
  to?: string;
}

const MASK = "***";
const SECRET_NAME =
  /pass(word|phrase|wd|$)|pwd|token|secret|credential|(private|api|access).?key|keys?$|authorization|cookie|dsn$|webhook.?ur[il]|connection.?string/i;

/** A preview is pasted into pull requests, so whatever may be a secret shows only that it changed. */
function masked(data: unknown, isSecret = false): unknown {
  const isSecretFlag = (item: unknown): boolean =>
    typeof item === "string" && /^-[^=\s]+$/.test(item) && SECRET_NAME.test(item);
  if (Array.isArray(data)) return data.map((item, index) => masked(item, isSecret || isSecretFlag(data[index - 1])));
  if (!isMapping(data))
    return (isSecret && typeof data !== "boolean") || (typeof data === "string" && looksSecret(data)) ? MASK : data;
  const holdsSecret = (key: string): boolean =>
    SECRET_NAME.test(key) ||
    (data.kind === "Secret" && /^(data|stringData)$/.test(key)) ||
    (key === "value" && SECRET_NAME.test(String(data.name)));
  return Object.fromEntries(
    Object.entries(data).map(([key, value]) => [key, masked(value, isSecret || holdsSecret(key))]),
  );
}

/** `prefix` names what the data is part of, and plays no part in masking. */
export function fieldChanges(before: unknown, after: unknown, prefix = ""): FieldChange[] {
  const [from, to, shownFrom, shownTo] = [before, after, masked(before), masked(after)].map(
    (data) => new Map(leavesOf(data)),
  );
  const text = (leaves: Map<string, unknown> | undefined, path: string): string | undefined =>
    leaves?.has(path) ? (leaves.get(path) === MASK ? MASK : shorten(JSON.stringify(leaves.get(path)), 100)) : undefined;
  return [...new Set([...(from?.keys() ?? []), ...(to?.keys() ?? [])])]
    .filter((path) => !isDeepStrictEqual(from?.get(path), to?.get(path)))
    .map((path) => ({ path: prefix + path, from: text(shownFrom, path), to: text(shownTo, path) }));
}

/** Objects are matched by kind and name. One that comes or goes is one change. */
export function objectChanges(before: readonly Manifest[], after: readonly Manifest[]): FieldChange[] {
  const byName = (objects: readonly Manifest[]): Map<string, Manifest> =>
    new Map(objects.map((object) => [describe(refOf(object)), object]));
  const [from, to] = [byName(before), byName(after)];
  return [...new Set([...from.keys(), ...to.keys()])].flatMap((name): FieldChange[] => {
    if (from.has(name) && to.has(name)) return fieldChanges(from.get(name), to.get(name), `${name}: `);
    return [from.has(name) ? { path: name, from: "the whole object" } : { path: name, to: "the whole object" }];
  });
}

/** The text, without any string of the data that would be masked. */
export function withoutSecretsOf(data: unknown, text: string): string {
  const shown = new Map(leavesOf(masked(data)));
  return leavesOf(data)
    .filter(([path, value]) => shown.get(path) === MASK && typeof value === "string" && value.length > 3)
    .reduce((sofar, [, value]) => sofar.replaceAll(value as string, MASK), text);
}
