// Loads the kubeconfig of whoever runs Tender.
import { existsSync } from "node:fs";
import type { RequestOptions } from "node:https";
import { delimiter } from "node:path";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { LRUCache } from "lru-cache";
import type { Connection, Credentials } from "./connection.ts";

const CREDENTIALS_TTL_MS = 10_000;

export interface OwnCluster {
  context: string;
  namespace: string;
  connection: Connection;
}

/** The operator's own kubeconfig, found as kubectl finds it. Unlike a tenant's, it is trusted. */
export function loadOwnCluster(choice: { kubeconfig?: string; context?: string }, env: NodeJS.ProcessEnv): OwnCluster {
  const config = loadConfig(choice.kubeconfig, env);
  if (choice.context) config.setCurrentContext(choice.context);
  const context = config.getContextObject(config.getCurrentContext());
  const cluster = config.getCurrentCluster();
  if (!context || !cluster) {
    const known = config.getContexts().map(({ name }) => name);
    if (known.length === 0) throw new Error("no kubeconfig found: pass --kubeconfig, or set KUBECONFIG");
    throw new Error(
      `the kubeconfig has no context "${config.getCurrentContext() ?? ""}": pass --context, one of ${known.join(", ")}`,
    );
  }
  const cache = new LRUCache<string, Credentials>({
    max: 1,
    ttl: CREDENTIALS_TTL_MS,
    fetchMethod: () => credentialsOf(config),
  });
  return {
    context: context.name,
    namespace: context.namespace ?? "default",
    connection: { server: cluster.server, proxy: cluster.proxyUrl, credentials: () => cache.forceFetch("") },
  };
}

function loadConfig(path: string | undefined, env: NodeJS.ProcessEnv): KubeConfig {
  const files = path ? [path] : env.KUBECONFIG?.split(delimiter).filter(existsSync);
  const merged = new KubeConfig();
  if (!path && !env.KUBECONFIG) {
    merged.loadFromDefault();
    // The library's last resort is a made-up cluster on localhost.
    return merged.getCurrentContext() === "loaded-context" ? new KubeConfig() : merged;
  }
  // The library's own merge refuses a repeated name, where kubectl lets the first file win.
  for (const file of files ?? []) {
    const config = new KubeConfig();
    config.loadFromFile(file);
    merged.clusters.push(...config.clusters);
    merged.users.push(...config.users);
    merged.contexts.push(...config.contexts);
    merged.currentContext ||= config.currentContext;
  }
  return merged;
}

async function credentialsOf(config: KubeConfig): Promise<Credentials> {
  const options: RequestOptions = { headers: {} };
  await config.applyToHTTPSOptions(options);
  const { ca, cert, key, servername, rejectUnauthorized = true, auth } = options;
  const headers = options.headers as Record<string, string>;
  if (auth) headers.Authorization = `Basic ${Buffer.from(auth).toString("base64")}`;
  return { tls: { ca, cert, key, servername, rejectUnauthorized }, headers };
}
