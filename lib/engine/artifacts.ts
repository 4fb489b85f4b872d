// Fetches what Flux's source-controller serves, from inside the hub or from anywhere that reaches its API server.
import type { KubeClient } from "../kube/client.ts";
import { messageOf } from "../util/strings.ts";
import { createFetcher, parseNetworks } from "./downloader.ts";

/** Where a source-controller can be. Link-local addresses, which serve a cloud's credentials, are not among them. */
const INTERNAL = parseNetworks("10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 127.0.0.0/8 ::1 fc00::/7");

export type ArtifactFetcher = (hub: Pick<KubeClient, "getThroughService">, url: URL) => Promise<Uint8Array>;

export function createArtifactFetcher(): ArtifactFetcher {
  const direct = createFetcher(INTERNAL, { maxRedirects: 0 });
  return async (hub, url) => {
    const [, name, namespace] = /^([a-z0-9-]+)\.([a-z0-9-]+)\.svc(\.|$)/.exec(url.hostname) ?? [];
    if (!name || !namespace) return direct(url);
    // Flux's own network policy keeps other namespaces out, so the API server's proxy is tried first.
    return hub.getThroughService({ namespace, name: `${name}:${url.port || 80}` }, url.pathname).catch((refusal) =>
      direct(url).catch(() => {
        throw new Error(`the hub's proxy for Service ${namespace}/${name} fails: ${messageOf(refusal)}`);
      }),
    );
  };
}
