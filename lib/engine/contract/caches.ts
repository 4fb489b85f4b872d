// What observations may remember between reconciles. The domain declares a cache, and whoever runs it holds it.
import { LRUCache } from "lru-cache";

export type CacheSpec<Value extends {}, Context = unknown> = LRUCache.Options<string, Value, Context>;

/** One instance serves every hub of a process, so a key must name its hub unless it is the content's own digest. */
export class Caches {
  readonly #caches = new Map<unknown, unknown>();

  /** The cache for this spec, which is made on first use. */
  of<Value extends {}, Context>(spec: CacheSpec<Value, Context>): LRUCache<string, Value, Context> {
    if (!this.#caches.has(spec)) this.#caches.set(spec, new LRUCache(spec));
    return this.#caches.get(spec) as LRUCache<string, Value, Context>;
  }
}
