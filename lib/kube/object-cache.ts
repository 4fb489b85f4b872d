// The objects of one kind, as a watch has told of them.
import { fullName, type KubeObject } from "../api/object.ts";
import { matches, parseSelectorQuery } from "../api/selector.ts";
import { compareText } from "../util/strings.ts";
import type { WatchHandler } from "./list-watch.ts";
import type { ListOptions } from "./reader.ts";

export interface CacheOptions<T> {
  /** Drops what need not be kept of an object. */
  trim?(object: T): T;
  /** A list that selects by this label scans only the objects that match. */
  indexLabel?: string;
  /** With the `namespace/name` of an object, or with none where the cache's own state has changed. */
  changed?(name?: string): void;
}

/** Of two versions of one kind, the later is greater. One that is no number compares with none. */
export function versionNumber({ metadata }: KubeObject): number {
  return Number(metadata.resourceVersion);
}

/** What it returns is shared, and must not be changed. */
export class ObjectCache<T extends KubeObject = KubeObject> implements WatchHandler<T> {
  isSynced = false;
  /** Why it may be out of date. */
  trouble?: string;
  /** How far the watch has come. Undefined while the kind is not served. */
  version?: number;
  readonly #options: CacheOptions<T>;
  readonly #objects = new Map<string, T>();
  readonly #namesByUid = new Map<string, string>();
  readonly #index = new Map<string | undefined, Set<string>>();
  /** What this process has read or written, and the watch has yet to bring. */
  readonly #ahead = new Map<string, T>();

  constructor(options: CacheOptions<T> = {}) {
    this.#options = options;
  }

  /** Whether it can stand in for a read. */
  get isUsable(): boolean {
    return this.version !== undefined && !this.trouble;
  }

  get size(): number {
    return this.#objects.size;
  }

  get all(): T[] {
    return [...this.#objects.values()];
  }

  get(ref: { namespace?: string; name: string }): T | undefined {
    return this.#ahead.get(fullName(ref)) ?? this.#objects.get(fullName(ref));
  }

  /** In the API server's order. */
  list({ namespace, labelSelector = "" }: Pick<ListOptions, "namespace" | "labelSelector">): T[] {
    const selector = parseSelectorQuery(labelSelector);
    const indexed = selector.matchExpressions?.find(({ key }) => key === this.#options.indexLabel);
    const values = indexed?.operator === "DoesNotExist" ? [undefined] : indexed?.operator === "In" && indexed.values;
    const names = values ? values.flatMap((value) => [...(this.#index.get(value) ?? [])]) : this.#objects.keys();
    const isSelected = (object: T | undefined): boolean =>
      !!object && (!namespace || object.metadata.namespace === namespace) && matches(selector, object.metadata.labels);
    const selected = [
      ...[...names].filter((name) => !this.#ahead.has(name) && isSelected(this.#objects.get(name))),
      ...[...this.#ahead].flatMap(([name, object]) => (isSelected(object) ? name : [])),
    ];
    return selected.sort(compareText).flatMap((name) => this.get({ name }) ?? []);
  }

  /** From now on the cache is no older than this answer of the API server. */
  note(object: T): void {
    const known = this.#ahead.get(fullName(object.metadata));
    if (versionNumber(object) > (known ? versionNumber(known) : (this.version ?? Number.NaN)))
      this.#ahead.set(fullName(object.metadata), this.#trimmed(object));
  }

  seen(object: T): void {
    const name = fullName(object.metadata);
    this.#remove(name);
    this.#objects.set(name, this.#trimmed(object));
    this.#namesByUid.set(object.metadata.uid, name);
    this.#index.set(
      this.#indexValue(object),
      (this.#index.get(this.#indexValue(object)) ?? new Set<string>()).add(name),
    );
    this.#options.changed?.(name);
  }

  gone(uid: string): void {
    const name = this.#namesByUid.get(uid);
    if (!name) return;
    this.#remove(name);
    if (this.#ahead.get(name)?.metadata.uid === uid) this.#ahead.delete(name);
    this.#options.changed?.(name);
  }

  /** After a restore of etcd, versions start lower. So nothing from before a list is held against it. */
  synced(resourceVersion?: string): void {
    this.#ahead.clear();
    this.version = resourceVersion === undefined ? undefined : Number(resourceVersion);
    [this.isSynced, this.trouble] = [true, undefined];
    this.#options.changed?.();
  }

  heard(resourceVersion?: string): void {
    if (resourceVersion === undefined) return;
    this.version = Number(resourceVersion);
    for (const [name, object] of this.#ahead) if (versionNumber(object) <= this.version) this.#ahead.delete(name);
    if (!this.trouble) return;
    this.trouble = undefined;
    this.#options.changed?.();
  }

  failed(error: Error): void {
    this.trouble = error.message;
    this.#options.changed?.();
  }

  #trimmed(object: T): T {
    return this.#options.trim?.(object) ?? object;
  }

  #indexValue({ metadata }: T): string | undefined {
    return this.#options.indexLabel && metadata.labels?.[this.#options.indexLabel];
  }

  #remove(name: string): void {
    const object = this.#objects.get(name);
    if (!object) return;
    this.#objects.delete(name);
    this.#namesByUid.delete(object.metadata.uid);
    const names = this.#index.get(this.#indexValue(object));
    if (names?.delete(name) && names.size === 0) this.#index.delete(this.#indexValue(object));
  }
}
