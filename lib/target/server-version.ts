// Reads a target's Kubernetes version.
import type { CacheSpec, Caches } from "../engine/contract/caches.ts";
import { type Target, unreadable } from "./target.ts";

const VERSIONS: CacheSpec<string> = { max: 5000, ttl: 10_000 };

/** Undefined where the target does not say. `id` tells this cluster from all others, a rebuilt one too. */
export async function serverVersionOf({ reader }: Target, caches: Caches, id: string): Promise<string | undefined> {
  const known = caches.of(VERSIONS).get(id);
  if (known || !reader) return known;
  const given = await reader.version?.().catch((error) => void unreadable(error));
  const version = /^v?\d{1,3}\.\d{1,4}[\w.+-]{0,60}$/.exec(given ?? "")?.[0];
  caches.of(VERSIONS).set(id, version);
  return version;
}
