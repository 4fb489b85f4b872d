// Splits the values of several clusters into what they share and what each adds.
import { isDeepStrictEqual } from "node:util";
import { groupBy, isMapping, type Mapping, own } from "../../util/data.ts";
import { printYaml } from "../../util/yaml.ts";

export function sharedValues(all: readonly Mapping[]): Mapping {
  const entries = Object.entries(all[0] ?? {}).flatMap(([key, first]) => {
    const values = all.map((each) => own(each, key));
    if (values.every((value) => isDeepStrictEqual(value, first))) return [[key, first]];
    const inner = values.every(isMapping) ? sharedValues(values) : {};
    return Object.keys(inner).length > 0 ? [[key, inner]] : [];
  });
  return Object.fromEntries(entries);
}

/** Merged over `shared`, it gives `values`. */
export function ownValues(values: Mapping, shared: Mapping): Mapping {
  const entries = Object.entries(values).flatMap(([key, value]) => {
    const common = own(shared, key);
    if (isDeepStrictEqual(value, common)) return [];
    return [[key, isMapping(value) && isMapping(common) ? ownValues(value, common) : value]];
  });
  return Object.fromEntries(entries);
}

/** `kubectl apply` drops a null, which Helm needs in order to remove a default. In a string of YAML it stays. */
export function asWritten(values: Mapping): Mapping | string | undefined {
  const hasNull = (value: unknown): boolean =>
    value === null || (typeof value === "object" && Object.values(value).some(hasNull));
  if (Object.keys(values).length === 0) return undefined;
  return hasNull(values) ? printYaml([values]) : values;
}

export function commonest<T>(items: readonly T[]): T | undefined {
  return [...groupBy(items, String).values()].sort((a, b) => b.length - a.length)[0]?.[0];
}
