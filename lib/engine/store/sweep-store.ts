// The Store of a function, which can hold no watch.
import { LRUCache } from "lru-cache";
import { kinds } from "../../api/kinds.ts";
import { describe, isKind, type Kind, type KubeObject, type Ref, refOf } from "../../api/object.ts";
import type { GetOptions, ListOptions, Reader } from "../../kube/reader.ts";
import type { Message } from "../queue.ts";
import { type Store, StoreView } from "./store.ts";

/** A cluster's own, which one list from the API server's cache gives whole. */
const LISTED: Kind[] = [kinds.helmRelease, kinds.addon];
/** The same for many clusters. */
const SHARED: Kind[] = [kinds.blueprint, kinds.controllerRevision, kinds.helmChart, kinds.helmRepository];

type Share = <T>(request: unknown, read: () => Promise<T>) => Promise<T>;

/** The sweep finds nearly every cluster at rest, and cheap reads that may lag are enough to tell that. */
export class SweepStore implements Store {
  readonly #shared = new LRUCache<string, { answer: unknown }, () => Promise<unknown>>({
    max: 300,
    ttl: 10_000,
    ignoreFetchAbort: true,
    fetchMethod: async (_id, _stale, { context: read }) => ({ answer: await read() }),
  });

  view(hub: Reader, message?: Message): StoreView | undefined {
    if (message?.why !== "sweep" || message.kind !== "TargetCluster") return undefined;
    // Only within one sweep, so that it sees all that happened before it began.
    const share = async <T>(request: unknown, read: () => Promise<T>): Promise<T> =>
      (await this.#shared.forceFetch(JSON.stringify([message.hub, message.change, request]), { context: read }))
        .answer as T;
    return new SweepView(hub, share);
  }
}

class SweepView extends StoreView {
  readonly #share: Share;
  readonly #listed = new Map<string, KubeObject>();

  constructor(hub: Reader, share: Share) {
    super(hub);
    this.#share = share;
  }

  /** No event follows to correct what it was late to see. */
  async supports(): Promise<boolean> {
    return false;
  }

  async get<T>(ref: Ref, options?: GetOptions): Promise<T | undefined> {
    const read = (): Promise<T | undefined> => this.hub.get<T>(ref, options);
    if (isOneOf(SHARED, ref)) return this.#share([ref, options], read);
    return (isOneOf(LISTED, ref) && (this.#listed.get(describe(ref)) as T)) || read();
  }

  async list<T>(kind: Kind, options?: ListOptions): Promise<T[]> {
    if (isOneOf(SHARED, kind)) return this.#share([kind, options], () => this.hub.list<T>(kind, options));
    if (!isOneOf(LISTED, kind) || !options?.cached) return this.hub.list<T>(kind, options);
    const objects = await this.hub.list(kind, { ...options, metadataOnly: false });
    for (const object of objects) this.#listed.set(describe(refOf(object)), object);
    return objects as T[];
  }
}

function isOneOf(some: readonly Kind[], kind: Kind): boolean {
  return some.some((each) => isKind(kind, each));
}
