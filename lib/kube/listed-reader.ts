// A reader for a command that looks at much of a hub once.
import { LABELS } from "../api/names.ts";
import { isKind, type Kind, type Ref } from "../api/object.ts";
import { ObjectCache } from "./object-cache.ts";
import { type GetOptions, type ListOptions, orUnknown, type Reader } from "./reader.ts";

/** Lists each of `kinds` once in a namespace, and answers from that. Where the list is forbidden, it reads singly. */
export function listedReader(hub: Reader, kinds: readonly Kind[], { cached = true } = {}): Reader {
  const caches = new Map<string, Promise<ObjectCache | undefined>>();

  async function fill(kind: Kind, namespace: string): Promise<ObjectCache> {
    const cache = new ObjectCache({ indexLabel: LABELS.cluster });
    for (const object of await hub.list(kind, { namespace, cached })) cache.seen(object);
    return cache;
  }

  function cacheOf(kind: Kind, namespace: string | undefined): Promise<ObjectCache | undefined> | undefined {
    if (!namespace || !kinds.some((each) => isKind(kind, each))) return undefined;
    const id = `${kind.kind} ${namespace}`;
    if (!caches.has(id))
      caches.set(
        id,
        orUnknown(() => fill(kind, namespace)),
      );
    return caches.get(id);
  }

  return {
    async get<T>(ref: Ref, options?: GetOptions): Promise<T | undefined> {
      const cache = await cacheOf(ref, ref.namespace);
      return cache ? (cache.get(ref) as T | undefined) : hub.get(ref, options);
    },
    async list<T>(kind: Kind, options: ListOptions = {}): Promise<T[]> {
      const cache = options.fieldSelector ? undefined : await cacheOf(kind, options.namespace);
      return cache ? (cache.list(options) as T[]) : hub.list(kind, options);
    },
    serves: (kind) => hub.serves(kind),
    resourceOf: (kind) => hub.resourceOf(kind),
    ping: () => hub.ping(),
  };
}
