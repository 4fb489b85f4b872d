// Helpers for plain JSON data.
import type * as z from "zod";

export type Mapping = Record<string, unknown>;

export function isMapping(value: unknown): value is Mapping {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Looks up a key that a user chose: `constructor` must not find what every object inherits. */
export function own<T>(mapping: Record<string, T> | undefined, key: string): T | undefined {
  return mapping && Object.hasOwn(mapping, key) ? mapping[key] : undefined;
}

/** The data as it will be once stored: keys whose value is undefined are gone. */
export function asStored<T>(data: T): T {
  return JSON.parse(JSON.stringify(data));
}

/** Whether `live` holds all of `declared`. It may hold further keys, but no further list items. */
export function contains(live: unknown, declared: unknown): boolean {
  if (Array.isArray(declared)) {
    return Array.isArray(live) && live.length === declared.length && declared.every((x, i) => contains(live[i], x));
  }
  if (isMapping(declared)) {
    return isMapping(live) && Object.entries(declared).every(([key, value]) => contains(own(live, key), value));
  }
  return live === declared;
}

/** JSON that Tender stored where others can edit it. What does not fit the schema counts as absent. */
export function parseStored<T>(schema: z.ZodType<T>, text: string | undefined): T | undefined {
  try {
    return text ? schema.safeParse(JSON.parse(text)).data : undefined;
  } catch {
    return undefined;
  }
}

export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return groups;
}

/** For a stored list that is left out when it is empty. */
export function nonEmpty<T>(items: T[]): T[] | undefined {
  return items.length > 0 ? items : undefined;
}
