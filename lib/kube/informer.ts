// A cache with a watch of its own.
import type { Kind, KubeObject } from "../api/object.ts";
import type { KubeClient } from "./client.ts";
import { type ListWatchOptions, listWatch } from "./list-watch.ts";
import { type CacheOptions, ObjectCache } from "./object-cache.ts";

/** The objects of one kind, kept up to date until the signal aborts. */
export class Informer<T extends KubeObject> extends ObjectCache<T> {
  constructor(client: KubeClient, kind: Kind, { trim, changed, ...options }: ListWatchOptions & CacheOptions<T>) {
    super({ trim, changed });
    void listWatch(client, kind, this, options);
  }
}
