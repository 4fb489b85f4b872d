// What `run` and `watch` share.
import { Command, InvalidArgumentError, Option } from "commander";
import { WatchHealth } from "../engine/watcher/watch-health.ts";
import { DEFAULT_WATCH_SECONDS } from "../kube/list-watch.ts";
import { type Address, serveMonitor } from "../platform/process/monitor.ts";
import { createLogger, type Logger } from "../telemetry/log.ts";
import { PrometheusMetrics } from "../telemetry/prometheus.ts";
import { type ClusterFlags, type Hub, openHub, parseDuration, untilStopped, withClusterFlags } from "./flags.ts";

export type ServiceFlags = ClusterFlags & { logLevel: string; listen?: Address; watchPeriod: number };

export interface Service extends Hub {
  log: Logger;
  metrics: PrometheusMetrics;
  watchHealth: WatchHealth;
  signal: AbortSignal;
}

export function serviceCommand(name: string): Command {
  const level = new Option("--log-level <level>", "how much to log").choices(["debug", "info", "warn", "error"]);
  return withClusterFlags(new Command(name))
    .addOption(level.env("TENDER_LOG_LEVEL").default("info"))
    .addOption(new Option("--listen <host:port>", "serve /metrics, /healthz and /readyz there").argParser(parseAddress))
    .addOption(
      new Option("--watch-period <duration>", "how long each watch lasts; three with no word fail /healthz")
        .argParser(parseDuration)
        .default(DEFAULT_WATCH_SECONDS * 1000, "1m"),
    );
}

export async function runService(flags: ServiceFlags, work: (service: Service) => Promise<void>): Promise<void> {
  const hub = openHub(flags);
  const [metrics, watchHealth] = [
    new PrometheusMetrics(),
    new WatchHealth(Math.ceil(flags.watchPeriod / 1000), Date.now),
  ];
  const close = flags.listen && (await serveMonitor(flags.listen, watchHealth, metrics));
  await work({ ...hub, log: createLogger(flags.logLevel), metrics, watchHealth, signal: untilStopped() }).finally(
    close,
  );
}

function parseAddress(text: string): Address {
  const [, host, port] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(text) ?? [];
  if (!port || Number(port) > 65_535)
    throw new InvalidArgumentError("It must be like 127.0.0.1:9464, or :9464 for every address.");
  return { host: host || undefined, port: Number(port) };
}
