// The HTTP server for probes and metrics.
import { once } from "node:events";
import { createServer } from "node:http";
import type { WatchHealth } from "../../engine/watcher/watch-health.ts";
import type { PrometheusMetrics } from "../../telemetry/prometheus.ts";

export interface Address {
  host?: string;
  port: number;
}

/** Serves the probes and the metrics, until the returned function is called. */
export async function serveMonitor(
  address: Address,
  watchHealth: WatchHealth,
  metrics: PrometheusMetrics,
): Promise<() => void> {
  const probes = new Map([
    ["/healthz", () => watchHealth.stuck()],
    ["/readyz", () => watchHealth.unready()],
  ]);
  const server = createServer(async ({ url = "" }, response) => {
    const [path = ""] = url.split("?");
    const { registry } = metrics;
    if (path === "/metrics")
      return response.writeHead(200, { "content-type": registry.contentType }).end(await registry.metrics());
    const kinds = probes.get(path)?.();
    if (!kinds) return response.writeHead(404).end();
    return kinds.length > 0 ? response.writeHead(503).end(`not watching ${kinds.join(", ")}\n`) : response.end("ok\n");
  });
  await once(server.listen(address), "listening");
  return () => server.close().closeAllConnections();
}
