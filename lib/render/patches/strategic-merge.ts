// Kubernetes' strategic merge, for the lists that built-in kinds merge by a key.
import { isMapping, own } from "../../util/data.ts";

/** By a list's field, the keys that name its items. The first that the patch's items have is used. */
const MERGE_KEYS: Record<string, string[]> = {
  containers: ["name"],
  initContainers: ["name"],
  env: ["name"],
  volumes: ["name"],
  imagePullSecrets: ["name"],
  secrets: ["name"],
  webhooks: ["name"],
  resourceClaims: ["name"],
  volumeMounts: ["mountPath"],
  volumeDevices: ["devicePath"],
  hostAliases: ["ip"],
  topologySpreadConstraints: ["topologyKey"],
  ports: ["containerPort", "port"],
};

const isDeletion = (patch: unknown): boolean => patch === null || (isMapping(patch) && patch.$patch === "delete");

/** Undefined where the patch deletes it. Without `mergesLists`, as for a custom resource, a list is replaced whole. */
export function strategicMerge(base: unknown, patch: unknown, mergesLists: boolean, field = ""): unknown {
  if (isDeletion(patch)) return undefined;
  if (Array.isArray(patch)) return mergeList(mergesLists && Array.isArray(base) ? base : [], patch, mergesLists, field);
  if (!isMapping(patch)) return patch;
  const { $patch: directive, ...fields } = patch;
  const kept = isMapping(base) && directive !== "replace" ? base : {};
  const patched = Object.entries(fields).map(([key, value]) => [
    key,
    strategicMerge(own(kept, key), value, mergesLists, key),
  ]);
  return Object.fromEntries(
    Object.entries({ ...kept, ...Object.fromEntries(patched) }).filter(([, value]) => value !== undefined),
  );
}

function mergeList(
  base: readonly unknown[],
  patch: readonly unknown[],
  mergesLists: boolean,
  field: string,
): unknown[] {
  const isMarker = (item: unknown): boolean =>
    isMapping(item) && item.$patch === "replace" && Object.keys(item).length === 1;
  const items = patch.filter((item) => !isMarker(item));
  const key = own(MERGE_KEYS, field)?.find((each) =>
    items.every((item) => isMapping(item) && item[each] !== undefined),
  );
  if (!key || items.length < patch.length) return items.filter((item) => !isDeletion(item));
  const idOf = (item: unknown): string => (isMapping(item) ? `${item[key]} ${item.protocol ?? "TCP"}` : "");
  const patches = new Map(items.map((item) => [idOf(item), item]));
  const present = new Set(base.map(idOf));
  return [
    ...base.map((item) =>
      patches.has(idOf(item)) ? strategicMerge(item, patches.get(idOf(item)), mergesLists) : item,
    ),
    ...items.filter((item) => !present.has(idOf(item))).map((item) => strategicMerge(undefined, item, mergesLists)),
  ].filter((item) => item !== undefined);
}
