// The Store of `tender run`: the watcher's own watches fill it.
import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import { kinds } from "../../api/kinds.ts";
import { ANNOTATIONS, LABELS } from "../../api/names.ts";
import { isKind, type Kind, type KubeObject, type Ref } from "../../api/object.ts";
import { ObjectCache } from "../../kube/object-cache.ts";
import type { GetOptions, ListOptions, Reader } from "../../kube/reader.ts";
import { type Store, StoreView } from "./store.ts";
import { trimHubObject, trimToVersion } from "./trim.ts";

const WATCHED_WHOLE: Kind[] = [
  kinds.blueprint,
  kinds.targetCluster,
  kinds.addon,
  kinds.healPolicy,
  kinds.helmRelease,
  kinds.helmChart,
  kinds.helmRepository,
  kinds.ociRepository,
  kinds.gitRepository,
  kinds.kustomization,
  kinds.namespace,
];

const MAX_SECRET_BYTES = 32 * 2 ** 20;

type Secret = KubeObject & { type?: string; data?: Record<string, string> };

export class WatchedStore implements Store {
  /** Resolves once each cache has been filled, or has failed to be. */
  readonly started: Promise<void>;
  readonly #caches: [Kind, ObjectCache][];
  /** Those that were read, by UID. Only their versions are watched. */
  readonly #secrets = new LRUCache<string, Secret>({
    maxSize: MAX_SECRET_BYTES,
    sizeCalculation: (secret) => JSON.stringify(secret).length,
  });

  constructor() {
    let start: () => void;
    this.started = new Promise((resolve) => {
      start = resolve;
    });
    const changed = (name?: string): void => {
      if (!name && this.#caches.every(([, cache]) => cache.isSynced || cache.trouble)) start();
    };
    this.#caches = [...WATCHED_WHOLE, kinds.controllerRevision, kinds.secret].map((kind) => {
      const trim = kind === kinds.secret ? trimToVersion : trimHubObject;
      return [kind, new ObjectCache({ trim, changed, indexLabel: LABELS.cluster })];
    });
  }

  cacheOf(kind: Kind): ObjectCache | undefined {
    return this.#caches.find(([each]) => isKind(kind, each))?.[1];
  }

  view(hub: Reader): StoreView {
    return new WatchedView(hub, this, this.#secrets);
  }

  list(kind: Kind, options: ListOptions): KubeObject[] | undefined {
    const isHeld = isKind(kind, kinds.controllerRevision)
      ? options.labelSelector?.startsWith(LABELS.blueprint)
      : !isKind(kind, kinds.secret);
    const cache = this.cacheOf(kind);
    return isHeld && cache?.isUsable && !options.fieldSelector ? cache.list(options) : undefined;
  }

  note(object: KubeObject): void {
    this.cacheOf(object)?.note(object);
  }
}

class WatchedView extends StoreView {
  readonly #store: WatchedStore;
  readonly #secrets: LRUCache<string, Secret>;
  /** Each reads again what says where and whether Tender may write, and resolves with whether that still holds. */
  readonly #confirmations: (() => Promise<boolean>)[] = [];

  constructor(hub: Reader, store: WatchedStore, secrets: LRUCache<string, Secret>) {
    super(hub);
    this.#store = store;
    this.#secrets = secrets;
  }

  /** A status from a cache that lags is corrected when the event comes. */
  async supports(writes: "status" | "objects"): Promise<boolean> {
    return writes === "status" || (await Promise.all(this.#confirmations.map((confirm) => confirm()))).every(Boolean);
  }

  async get<T>(ref: Ref, options?: GetOptions): Promise<T | undefined> {
    const cache = this.#store.cacheOf(ref);
    if (!cache?.isUsable) return this.hub.get(ref, options);
    const object = cache.get(isKind(ref, kinds.namespace) ? { name: ref.name } : ref);
    if (isKind(ref, kinds.secret))
      return (options?.metadataOnly ? this.hub.get(ref, options) : this.#secret(ref, object)) as T;
    if (isKind(ref, kinds.targetCluster)) this.#confirmLater(ref, object, clusterIntent);
    // These are named by other objects, whose watch may be ahead of theirs.
    const mayBeLate = isKind(ref, kinds.controllerRevision) || isKind(ref, kinds.namespace);
    return !object && mayBeLate ? this.hub.get(ref, options) : (object as T);
  }

  async list<T>(kind: Kind, options: ListOptions = {}): Promise<T[]> {
    const objects = this.#store.list(kind, options);
    if (objects?.length && isKind(kind, kinds.blueprint))
      this.#confirmations.push(async () => {
        const live = await this.hub.list(kind, { ...options, metadataOnly: true });
        return isDeepStrictEqual(new Set(live.map(blueprintIntent)), new Set(objects.map(blueprintIntent)));
      });
    return (objects as T[]) ?? this.hub.list(kind, options);
  }

  async #secret(ref: Ref, watched: KubeObject | undefined): Promise<Secret | undefined> {
    const kept = watched && this.#secrets.get(watched.metadata.uid);
    if (kept && kept.metadata.resourceVersion === watched.metadata.resourceVersion) {
      this.#confirmLater(ref, kept, ({ metadata }) => metadata.resourceVersion);
      return kept;
    }
    const secret = await this.hub.get<Secret>(ref);
    if (secret)
      this.#secrets.set(secret.metadata.uid, { ...trimToVersion(secret), type: secret.type, data: secret.data });
    return secret;
  }

  #confirmLater(ref: Ref, cached: KubeObject | undefined, intentOf: (object: KubeObject) => unknown): void {
    this.#confirmations.push(async () => {
      const live = await this.hub.get(ref, { metadataOnly: true });
      return isDeepStrictEqual(live && intentOf(trimHubObject(live)), cached && intentOf(cached));
    });
  }
}

function clusterIntent({ metadata }: KubeObject): unknown[] {
  return [metadata.uid, metadata.generation, metadata.deletionTimestamp, metadata.labels, metadata.annotations];
}

function blueprintIntent({ metadata }: KubeObject): string {
  const { uid, generation, deletionTimestamp, annotations } = metadata;
  return JSON.stringify([uid, generation, deletionTimestamp, annotations?.[ANNOTATIONS.rollback]]);
}
