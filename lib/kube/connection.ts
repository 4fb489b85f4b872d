// Where an API server is, and how to authenticate to it.

import type { ConnectionOptions } from "node:tls";
import type { TargetAccess } from "../engine/contract/reconciler.ts";
import type { ProxyFor } from "../util/proxy.ts";

export interface Credentials {
  tls: Pick<ConnectionOptions, "ca" | "cert" | "key" | "servername" | "rejectUnauthorized">;
  headers: Record<string, string | string[]>;
}

export interface Connection {
  server: string;
  proxy?: string;
  /** Asked before every request, since tokens and certificates expire. */
  credentials(): Promise<Credentials>;
}

export function fixedConnection({ server, proxy, tls, authorization }: TargetAccess): Connection {
  const credentials: Credentials = { tls, headers: authorization ? { authorization } : {} };
  return { server, proxy, credentials: async () => credentials };
}

/** A proxy that the kubeconfig names wins over the environment's. */
export function throughProxy(connection: Connection, proxyFor: ProxyFor): Connection {
  return { ...connection, proxy: connection.proxy ?? proxyFor(connection.server) };
}
