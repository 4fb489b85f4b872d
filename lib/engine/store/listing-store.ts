// The Store of a function, which can hold no watch. It turns many single reads into a few lists.
import DataLoader from "dataloader";
import { LRUCache } from "lru-cache";
import { kinds } from "../../api/kinds.ts";
import { addonObjectName, LABELS } from "../../api/names.ts";
import { describe, isKind, type Kind, type KubeObject, type Ref, refOf } from "../../api/object.ts";
import type { GetOptions, ListOptions, Reader } from "../../kube/reader.ts";
import { isRoutine, type Message } from "../queue.ts";
import { type Store, StoreView } from "./store.ts";

/** A cluster's own, which one list from the API server's cache gives whole. */
const OWN: Kind[] = [kinds.helmRelease, kinds.addon];
const SOURCES: Kind[] = [kinds.helmChart, kinds.helmRepository];
/** The same for many clusters. */
const SHARED: Kind[] = [kinds.blueprint, kinds.controllerRevision, kinds.namespace, ...SOURCES];
/** The reconciles of one batch reach their lists within this time of each other. */
const BATCH_WINDOW_MS = 30;

/** Resolves with the earlier answer to the same request, if there is one. */
type Share = <T>(request: unknown, read: () => Promise<T>) => Promise<T>;

export class ListingStore implements Store {
  readonly #shared = new LRUCache<string, { answer: unknown }, () => Promise<unknown>>({
    max: 300,
    ttl: 60_000,
    ignoreFetchAbort: true,
    fetchMethod: async (_id, _stale, { context: read }) => ({ answer: await read() }),
  });

  view(hub: Reader, message?: Message): StoreView | undefined {
    if (message?.kind !== "TargetCluster") return undefined;
    // Only within one sweep, so that it sees all that happened before it began.
    const share: Share = async <T>(request: unknown, read: () => Promise<T>) =>
      (await this.#shared.forceFetch(JSON.stringify([message.hub, message.change, request]), { context: read }))
        .answer as T;
    if (message.why === "sweep") return new SweepView(hub, message, share);
    return message.addons && new ChangeView(hub, message);
  }
}

/** Takes the cluster's releases and Addons from the lists that name them, but for those that are known to have changed. */
abstract class ListingView extends StoreView {
  protected readonly cluster: Message;
  readonly #listed = new Map<string, KubeObject>();
  #hasListedAddons = false;

  constructor(hub: Reader, cluster: Message) {
    super(hub);
    this.cluster = cluster;
  }

  protected abstract listOwn(kind: Kind, options: ListOptions): Promise<KubeObject[]>;

  async get<T>(ref: Ref, options?: GetOptions): Promise<T | undefined> {
    const { name, addons = [] } = this.cluster;
    const hasChanged = addons.some((addon) => addonObjectName(name, addon) === ref.name);
    const listed = hasChanged ? undefined : this.#listed.get(describe(ref));
    // If such an Addon exists after all, its creation conflicts, which sweeps and timers must not keep trying.
    // A release that is not listed may be someone else's.
    const isAbsent = !hasChanged && !isRoutine(this.cluster) && this.#hasListedAddons && isKind(ref, kinds.addon);
    return listed || isAbsent ? (listed as T | undefined) : this.hub.get(ref, options);
  }

  async list<T>(kind: Kind, options?: ListOptions): Promise<T[]> {
    const isOwn = isOneOf(OWN, kind) && options?.labelSelector === `${LABELS.cluster}=${this.cluster.name}`;
    if (!isOwn || !options.cached) return this.hub.list<T>(kind, options);
    const objects = await this.listOwn(kind, { ...options, metadataOnly: false });
    for (const object of objects) this.#listed.set(describe(refOf(object)), object);
    this.#hasListedAddons ||= isKind(kind, kinds.addon);
    return objects as T[];
  }
}

/** It reads the cluster, its Blueprints, its kubeconfig and its sources live. */
class ChangeView extends ListingView {
  readonly #sources = new Map<string, Promise<KubeObject[]>>();

  async supports(): Promise<boolean> {
    return true;
  }

  protected listOwn(kind: Kind, options: ListOptions): Promise<KubeObject[]> {
    return this.hub.list(kind, options);
  }

  override async get<T>(ref: Ref, options?: GetOptions): Promise<T | undefined> {
    if (!isOneOf(SOURCES, ref)) return super.get(ref, options);
    const id = `${ref.kind} ${ref.namespace}`;
    const shared =
      this.#sources.get(id) ?? this.hub.list(ref, { namespace: ref.namespace, labelSelector: LABELS.shared });
    this.#sources.set(id, shared);
    return ((await shared).find(({ metadata }) => metadata.name === ref.name) as T) ?? this.hub.get(ref, options);
  }
}

/** The sweep finds nearly every cluster at rest, and reads that may lag are enough to tell that. */
class SweepView extends ListingView {
  readonly #share: Share;

  constructor(hub: Reader, cluster: Message, share: Share) {
    super(hub, cluster);
    this.#share = share;
  }

  /** No event follows to correct what it was late to see. */
  async supports(): Promise<boolean> {
    return false;
  }

  protected async listOwn(kind: Kind, options: ListOptions): Promise<KubeObject[]> {
    const listFor = async (clusters: readonly string[]): Promise<KubeObject[][]> => {
      const all = await this.hub.list(kind, { ...options, labelSelector: `${LABELS.cluster} in (${clusters})` });
      return clusters.map((name) => all.filter(({ metadata }) => metadata.labels?.[LABELS.cluster] === name));
    };
    const together = await this.#share(
      ["together", kind, options.namespace],
      async () => new DataLoader(listFor, { cache: false, batchScheduleFn: (run) => setTimeout(run, BATCH_WINDOW_MS) }),
    );
    return together.load(this.cluster.name);
  }

  override get<T>(ref: Ref, options?: GetOptions): Promise<T | undefined> {
    return isOneOf(SHARED, ref)
      ? this.#share([ref, options], () => this.hub.get<T>(ref, options))
      : super.get(ref, options);
  }

  override list<T>(kind: Kind, options?: ListOptions): Promise<T[]> {
    return isOneOf(SHARED, kind)
      ? this.#share([kind, options], () => this.hub.list<T>(kind, options))
      : super.list(kind, options);
  }
}

function isOneOf(some: readonly Kind[], kind: Kind): boolean {
  return some.some((each) => isKind(kind, each));
}
