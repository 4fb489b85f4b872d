// Maps kinds to the resources that one API server serves.
import { LRUCache } from "lru-cache";
import { kinds, OLDER_VERSIONS, pluralOf, WORKLOAD_KINDS } from "../api/kinds.ts";
import type { Kind } from "../api/object.ts";
import { own } from "../util/data.ts";
import { orAbsent, type Transport } from "./transport.ts";

const TTL_MS = 60_000;

/** A kind as one server serves it. */
export interface Resource extends Kind {
  name: string;
  namespaced: boolean;
  /** Whether it has the status subresource. */
  hasStatus: boolean;
}

/** Every server has these, so none is asked. */
const ALWAYS_SERVED: Resource[] = [kinds.namespace, kinds.node, kinds.pod, kinds.replicaSet, ...WORKLOAD_KINDS].map(
  (kind) => ({
    ...kind,
    name: pluralOf(kind.kind),
    namespaced: kind !== kinds.namespace && kind !== kinds.node,
    hasStatus: true,
  }),
);

export class Discovery {
  readonly #versions: LRUCache<string, Resource[]>;

  constructor(transport: Transport) {
    this.#versions = new LRUCache({
      // Not `max`, for which the cache would reserve room at once, in each of a thousand clients.
      maxSize: 200,
      sizeCalculation: () => 1,
      ttl: TTL_MS,
      ignoreFetchAbort: true,
      async fetchMethod(apiVersion) {
        const list = await orAbsent(transport.json<{ resources?: Resource[] }>({ path: apiPath(apiVersion) }));
        const names = new Set(list?.resources?.map(({ name }) => name));
        return (list?.resources ?? [])
          .filter(({ name }) => !name.includes("/"))
          .map(({ name, kind, namespaced }) => ({
            apiVersion,
            kind,
            name,
            namespaced,
            hasStatus: names.has(`${name}/status`),
          }));
      },
    });
  }

  /** Absence is never taken from the cache: CRDs appear at any time. */
  async find({ apiVersion, kind }: Kind): Promise<Resource | undefined> {
    const known = ALWAYS_SERVED.find((each) => each.apiVersion === apiVersion && each.kind === kind);
    if (known) return known;
    const versions = [apiVersion, own(OLDER_VERSIONS, apiVersion) ?? []].flat();
    const pick = (resources: Resource[] | undefined): Resource | undefined =>
      resources?.find((each) => each.kind === kind);
    const cached = versions.map((version) => this.#versions.get(version));
    let found = cached[0] && pick(cached.flatMap((resources) => resources ?? []));
    for (const version of versions) found ??= pick(await this.#versions.fetch(version, { forceRefresh: true }));
    return found;
  }
}

function apiPath(apiVersion: string): string {
  return `${apiVersion.includes("/") ? "/apis" : "/api"}/${apiVersion.split("/").map(encodeURIComponent).join("/")}`;
}

export function collectionPath({ apiVersion, name, namespaced }: Resource, namespace: string | undefined): string {
  const scope = namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "";
  return `${apiPath(apiVersion)}${scope}/${encodeURIComponent(name)}`;
}
