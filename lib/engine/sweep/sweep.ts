// The sweep, which queues every key of a hub again and collects the fleet's statistics.

import { setImmediate } from "node:timers/promises";
import pLimit from "p-limit";
import * as z from "zod";
import type { KubeObject } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { notePresence } from "../../kube/presence.ts";
import { hasStatus } from "../../kube/reader.ts";
import { emptyFleetStats, type FleetStats, fleetStats, StatsCollector } from "../../telemetry/alerts/fleet-stats.ts";
import { readAlerts, tell } from "../../telemetry/alerts/webhook.ts";
import { causeOf } from "../../telemetry/log.ts";
import { keyId, message, messageFor } from "../queue.ts";
import type { Services } from "../services.ts";
import type { Store } from "../store/store.ts";
import { STAGES, type Stage } from "./stages.ts";

const PARALLEL_HUBS = 32;
const CACHED_PAGE_SIZE = 500;
const PRESENT_FOR_SECONDS = 300;

/** Where the sweep of one hub goes on. */
export const bookmark = z.object({
  v: z.literal(1),
  hub: z.string(),
  began: z.number(),
  stage: z.int().min(0),
  page: z.string().optional(),
  census: fleetStats.optional(),
});

export type Bookmark = z.infer<typeof bookmark>;

export async function startOfSweep({ hubs, clock }: Services): Promise<Bookmark[]> {
  return (await hubs.names()).map((hub) => ({ v: 1, hub, began: clock(), stage: 0 }));
}

/**
 * Queues every key again, which finds what no event announces: overdue actions, forgotten suspensions, hanging
 * deletions, remote pods and lost messages. Returns where to go on for the hubs that it had no time to finish.
 */
export async function sweep(
  services: Services,
  from: readonly Bookmark[],
  hasTime = (): boolean => true,
): Promise<Bookmark[]> {
  const left = await pLimit(PARALLEL_HUBS).map(from, (start) =>
    sweepHub(services, start, hasTime).catch((error) => {
      if (hasStatus(error, 401)) services.hubs.doubt?.();
      services.metrics.record("sweeps", 1, "failed");
      services.log.warn({ hub: start.hub, cause: causeOf(error) }, "could not sweep a hub");
    }),
  );
  return left.flatMap((each) => each ?? []);
}

async function sweepHub(services: Services, start: Bookmark, hasTime: () => boolean): Promise<Bookmark | undefined> {
  const { hubs, queue, clock, store } = services;
  const { hub, began, census = emptyFleetStats() } = start;
  const change = `sweep:${began}`;
  const client = await hubs.client(hub);
  if (!client) return undefined;
  const collector = new StatsCollector(census, services.webhook ? (await readAlerts(client)).open : [], clock());
  for (const [stage, { kind, options, picker }] of [...STAGES.entries()].slice(start.stage)) {
    const from = stage === start.stage ? start.page : undefined;
    if (!hasTime()) return { ...start, census, stage, page: from };
    const pick = await picker(collector, store?.view(client) ?? client, clock());
    for await (const { items, metadata } of pagesOf({ store, client }, { kind, options }, from)) {
      const messages = items.flatMap((item) => {
        const key = pick(item);
        // A key can come from a label that anyone wrote.
        const each = key && messageFor({ hub, namespace: item.metadata.namespace ?? "", ...key }, "sweep", change);
        return message.safeParse(each).data ?? [];
      });
      await queue.send([...new Map(messages.map((each) => [keyId(each), each])).values()]);
      if (metadata.continue && !hasTime()) return { ...start, census, stage, page: metadata.continue };
    }
  }
  // `tender run`, which has a store, says this on a timer of its own.
  if (!store) await notePresence(client, clock(), PRESENT_FOR_SECONDS);
  await publish(services, hub, client, census);
  return undefined;
}

async function* pagesOf(
  { store, client }: { store?: Store; client: KubeClient },
  { kind, options }: Pick<Stage, "kind" | "options">,
  from: string | undefined,
): AsyncGenerator<{ items: KubeObject[]; metadata: { continue?: string } }> {
  const items = store?.list?.(kind, options);
  if (!items) return yield* client.pages(kind, options, from);
  // In pages too, so that a change need not wait for the walk of a whole fleet.
  for (let start = 0; start < items.length; start += CACHED_PAGE_SIZE)
    yield await setImmediate({ items: items.slice(start, start + CACHED_PAGE_SIZE), metadata: {} });
}

async function publish(services: Services, hub: string, client: KubeClient, census: FleetStats): Promise<void> {
  const { metrics, log } = services;
  metrics.record("sweeps", 1, "done");
  metrics.replace("addons", census.addons);
  metrics.replace("stuck_releases", census.stuck);
  metrics.record("longest_stuck_seconds", Math.round(census.longestStuckMs / 1000));
  metrics.record("open_alerts", census.alerts.length);
  try {
    const webhook = await services.webhook?.();
    if (webhook) await tell(webhook, hub, client, census.alerts);
  } catch (error) {
    metrics.record("webhook_failures", 1);
    log.warn({ hub, cause: causeOf(error) }, "could not notify the webhook; the next sweep tries again");
  }
}
