// A cheap first check of a swept cluster.
import { LRUCache } from "lru-cache";
import { kinds } from "../../api/kinds.ts";
import { describe, type Kind, type KubeObject, type Ref, refOf } from "../../api/object.ts";
import type { ListOptions, Reader } from "../../kube/reader.ts";
import type { Clients, Reconciler } from "../contract/reconciler.ts";
import type { Message } from "../queue.ts";
import type { Result } from "../reconcile.ts";

/** A cluster's own, which one list from the API server's cache gives whole. */
const LISTED: Kind[] = [kinds.helmRelease, kinds.addon];
/** The same for many clusters. */
const SHARED: Kind[] = [kinds.blueprint, kinds.controllerRevision, kinds.helmChart, kinds.helmRepository];

type Read = () => Promise<unknown>;

/**
 * The sweep finds nearly every cluster at rest, and cheap reads that may lag are enough to tell that. Nothing is
 * written from them: a cluster that seems to need a write is read afresh.
 */
export class Glances {
  readonly #shared = new LRUCache<string, { answer: unknown }, Read>({
    max: 300,
    ttl: 10_000,
    ignoreFetchAbort: true,
    fetchMethod: async (_id, _stale, { context: read }) => ({ answer: await read() }),
  });

  /** Undefined unless the message is a sweep's, for a cluster that needs no write. */
  async resultAtRest<Snapshot>(
    reconciler: Reconciler<Snapshot>,
    clients: Clients,
    message: Message,
    now: number,
  ): Promise<Result | undefined> {
    const { why, kind, namespace, name } = message;
    if (why !== "sweep" || kind !== "TargetCluster") return undefined;
    const hub = this.#readerFor(clients.hub, message);
    const observation = await reconciler.observe({ ...clients, hub }, { namespace, name }, now);
    const decision = observation && reconciler.decide(observation.snapshot, now, {});
    return decision?.steps.flat().length
      ? undefined
      : { outcomes: [], stale: false, requeueAfterMs: decision?.requeueAfterMs };
  }

  #readerFor(hub: Reader, sweep: Message): Reader {
    const listed = new Map<string, KubeObject>();
    // Only within one sweep, so that it sees all that happened before it began.
    const shared = async <T>(request: unknown, read: () => Promise<T>): Promise<T> =>
      (await this.#shared.forceFetch(JSON.stringify([sweep.hub, sweep.change, request]), { context: read }))
        .answer as T;
    return {
      serves: (kind) => hub.serves(kind),
      resourceOf: (kind) => hub.resourceOf(kind),
      ping: () => hub.ping(),
      async get<T>(ref: Ref, options?: { metadataOnly?: boolean }): Promise<T | undefined> {
        const read = (): Promise<T | undefined> => hub.get<T>(ref, options);
        if (isOneOf(SHARED, ref)) return shared([ref, options], read);
        return (isOneOf(LISTED, ref) && (listed.get(describe(ref)) as T)) || read();
      },
      async list<T>(kind: Kind, options?: ListOptions): Promise<T[]> {
        if (isOneOf(SHARED, kind)) return shared([kind, options], () => hub.list<T>(kind, options));
        if (!isOneOf(LISTED, kind) || !options?.cached) return hub.list<T>(kind, options);
        const objects = await hub.list(kind, { ...options, metadataOnly: false });
        for (const object of objects) listed.set(describe(refOf(object)), object);
        return objects as T[];
      },
    };
  }
}

function isOneOf(some: readonly Kind[], { apiVersion, kind }: Kind): boolean {
  return some.some((each) => each.apiVersion === apiVersion && each.kind === kind);
}
