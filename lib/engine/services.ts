// The dependencies that a platform passes to the engine.

import type { Connection } from "../kube/connection.ts";
import type { Webhook } from "../telemetry/alerts/webhook.ts";
import type { Journal } from "../telemetry/journal/journal.ts";
import type { Logger } from "../telemetry/log.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import type { ProxyFor } from "../util/proxy.ts";
import type { CloudAccess, TargetAccess } from "./contract/reconciler.ts";
import type { Network } from "./downloader.ts";
import type { Hubs } from "./hubs.ts";
import type { Queue } from "./queue.ts";
import type { Store } from "./store/store.ts";
import type { Targets } from "./targets/targets.ts";

/** What the reconcilers and the sweep are given. The two ways to run differ only in these. */
export interface Services {
  hubs: Hubs;
  queue: Queue;
  /** Default: live reads, and cheaper ones for the sweep. */
  store?: Store;
  /** Default: they are polled. */
  targets?: Targets;
  clock: () => number;
  log: Logger;
  metrics: Metrics;
  journal?: Journal;
  /** Tender's own cloud identity. */
  eks?: { connection(access: TargetAccess): Connection; accessFrom(hub: string): CloudAccess };
  /** Resolves to undefined where none is set. */
  webhook?: () => Promise<Webhook | undefined>;
  /** The longest wait before an object that asks to be requeued is reconciled again. Default: what it asks for. */
  pollIntervalMs?: number;
  /** How many forced Helm actions a hub may have in flight. */
  maxForced?: number;
  /** The private networks that manifests may be fetched from. */
  allowFetch?: Network[];
  /** The proxies that a tenant's kubeconfig may name. */
  allowProxy?: string[];
  /** The environment's proxies, for targets and downloads. */
  proxyFor?: ProxyFor;
}
