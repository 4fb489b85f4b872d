// A cache of one kind's objects.
import type { Kind, KubeObject } from "../api/object.ts";
import type { KubeClient } from "./client.ts";
import { type ListWatchOptions, listWatch } from "./list-watch.ts";

export interface InformerOptions<T> extends ListWatchOptions {
  /** Drops what need not be kept of an object. */
  trim?(object: T): T;
  changed(): void;
}

/** The objects of one kind, kept up to date until the signal aborts. */
export class Informer<T extends KubeObject> {
  readonly #objects = new Map<string, T>();
  isSynced = false;
  /** Why it may be out of date. */
  trouble?: string;

  constructor(client: KubeClient, kind: Kind, { trim = (object) => object, changed, ...options }: InformerOptions<T>) {
    const change = (state: Partial<Informer<T>>): void => {
      Object.assign(this, state);
      changed();
    };
    const handler = {
      seen: (object: T): void => void (this.#objects.set(object.metadata.uid, trim(object)) && changed()),
      gone: (uid: string): void => void (this.#objects.delete(uid) && changed()),
      synced: (): void => (this.isSynced ? undefined : change({ isSynced: true })),
      heard: (): void => (this.trouble ? change({ trouble: undefined }) : undefined),
      failed: (error: Error): void => change({ trouble: error.message }),
    };
    void listWatch(client, kind, handler, options);
  }

  get all(): T[] {
    return [...this.#objects.values()];
  }
}
