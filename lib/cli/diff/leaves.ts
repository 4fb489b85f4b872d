// Flattens data into paths and scalars.
import * as z from "zod";
import { isMapping } from "../../util/data.ts";

/** Every scalar of the data by its path, as in `a.b[0].c`. An empty mapping or list counts as one. */
export function leavesOf(data: unknown, { intoLists = true } = {}, path: PropertyKey[] = []): [string, unknown][] {
  const children = isMapping(data) ? Object.entries(data) : Array.isArray(data) && intoLists ? [...data.entries()] : [];
  if (children.length === 0) return path.length > 0 ? [[z.core.toDotPath(path), data]] : [];
  return children.flatMap(([key, child]) => leavesOf(child, { intoLists }, [...path, key]));
}
