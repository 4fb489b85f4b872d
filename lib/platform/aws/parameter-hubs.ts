// The hubs that are registered in Parameter Store.
import type { SSMClient } from "@aws-sdk/client-ssm";
import { LRUCache } from "lru-cache";
import type { Hubs } from "../../engine/hubs.ts";
import { KubeClient } from "../../kube/client.ts";
import { UnreachableError } from "../../kube/reader.ts";
import type { Eks } from "./eks.ts";
import { accessOf, readRegistry } from "./registry.ts";

const REFRESH_MS = 60_000;
/** Doubt makes it read sooner, but never so often that Parameter Store throttles. */
const LEAST_AGE_MS = 3000;

/** The registered hubs, read again each minute. While Parameter Store is down, the last answer holds. */
export function parameterHubs(ssm: SSMClient, parameters: string, eks: Eks): Hubs {
  const registry = new LRUCache<string, Map<string, string>>({
    max: 1,
    ttl: REFRESH_MS,
    allowStaleOnFetchRejection: true,
    noDeleteOnFetchRejection: true,
    // An expected failure, to be tried again by timer.
    fetchMethod: () =>
      readRegistry(ssm, parameters).catch(({ name }) => Promise.reject(new UnreachableError("Parameter Store", name))),
  });
  const clients = new LRUCache<string, KubeClient, string>({
    max: 200,
    memoMethod: (entry, _stale, { context: hub }) => new KubeClient(eks.connection(accessOf(hub, entry))),
    dispose: (client) => void client.close(),
  });
  let isDoubted = false;

  function read(): Promise<Map<string, string>> {
    const forceRefresh = isDoubted && registry.getRemainingTTL("") < REFRESH_MS - LEAST_AGE_MS;
    isDoubted &&= !forceRefresh;
    return registry.forceFetch("", { forceRefresh });
  }
  function doubt(): void {
    isDoubted = true;
  }
  return {
    doubt,
    async names() {
      doubt();
      return [...(await read()).keys()];
    },
    async client(name) {
      if (!(await read()).has(name)) doubt();
      const entry = (await read()).get(name);
      if (entry === undefined) return undefined;
      try {
        return clients.memo(entry, { context: name });
      } catch (error) {
        doubt();
        throw error;
      }
    },
  };
}
