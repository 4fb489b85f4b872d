// The hubs that a process serves.
import type { KubeClient } from "../kube/client.ts";

/** The hubs that one deployment serves. */
export interface Hubs {
  names(): Promise<string[]>;
  /** Undefined if there is no such hub. */
  client(name: string): Promise<KubeClient | undefined>;
  /** A hub refused its credentials, so newer ones may have been stored. */
  doubt?(): void;
}

export function singleHub(name: string, client: KubeClient): Hubs {
  return { names: async () => [name], client: async () => client };
}
