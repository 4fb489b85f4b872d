// The Lambda handler that runs the sweep.
import { S3Client } from "@aws-sdk/client-s3";
import { GetParameterCommand, ParameterNotFound, SSMClient } from "@aws-sdk/client-ssm";
import type { ScheduledEvent, SQSEvent } from "aws-lambda";
import { LRUCache } from "lru-cache";
import * as z from "zod";
import type { Services } from "../../engine/services.ts";
import { type Bookmark, bookmark, startOfSweep, sweep } from "../../engine/sweep/sweep.ts";
import { WEBHOOK_FORMATS } from "../../telemetry/alerts/notification.ts";
import { webhookAt } from "../../telemetry/alerts/webhook.ts";
import { causeOf } from "../../telemetry/log.ts";
import { Eks } from "./eks.ts";
import { noteHeartbeat, silentHubs } from "./heartbeats.ts";
import { basicsFrom, type Handler, withMetrics } from "./lambda.ts";
import { parameterHubs } from "./parameter-hubs.ts";
import { AWS_SETTINGS } from "./settings.ts";
import { handleBatch } from "./sqs-batch.ts";

const settings = z.object({
  TENDER_PARAMETERS: z.string().startsWith("/"),
  TENDER_BUCKET: z.string(),
  TENDER_WEBHOOK_FORMAT: z.enum(WEBHOOK_FORMATS).default("slack"),
});

const heartbeat = z.object({ v: z.literal(1), hub: z.string() });

/** What an older sweep had counted is out of date. */
const BOOKMARK_MS = 10 * 60_000;

/** Enough for a page that takes its whole deadline, and for handing over. */
const RESERVE_MS = 45_000;

/**
 * The schedule queues a sweep of each hub, so that hubs share neither time nor memory. One that runs short of time
 * queues its rest. The watchers' heartbeats have a queue of their own, since a bookmark is trusted.
 */
export function sweepHandler(env: NodeJS.ProcessEnv): Handler<ScheduledEvent | SQSEvent> {
  const { TENDER_PARAMETERS, TENDER_BUCKET, TENDER_WEBHOOK_FORMAT } = settings.parse(env);
  const [basics, ssm, s3] = [basicsFrom(env), new SSMClient(AWS_SETTINGS), new S3Client(AWS_SETTINGS)];
  const { queue, log, metrics, clock } = basics;
  const webhookUrl = secretParameter(ssm, `${TENDER_PARAMETERS}/webhook`);
  const services: Services = {
    ...basics,
    hubs: parameterHubs(ssm, TENDER_PARAMETERS, new Eks()),
    async webhook() {
      const url = await webhookUrl();
      return url ? webhookAt(url, TENDER_WEBHOOK_FORMAT) : undefined;
    },
  };

  async function begin(): Promise<void> {
    const starts = await startOfSweep(services);
    await queue.sweep(starts);
    try {
      const silent = await silentHubs(s3, TENDER_BUCKET, await services.hubs.names(), clock());
      metrics.record("silent_hubs", silent.length);
      for (const hub of silent) log.warn({ hub }, "a hub's watcher is silent");
    } catch (error) {
      log.warn({ cause: causeOf(error) }, "could not read the heartbeats");
    }
  }

  async function hear(hub: string): Promise<void> {
    if (!(await services.hubs.client(hub))) return log.warn({ hub }, "a watcher's hub is not registered");
    await noteHeartbeat(s3, TENDER_BUCKET, hub).catch((error) =>
      log.warn({ hub, cause: causeOf(error) }, "could not note a heartbeat"),
    );
  }

  return withMetrics(basics, async (event, context) => {
    if (!("Records" in event)) return begin().then(() => ({ batchItemFailures: [] }));
    if (event.Records[0]?.eventSourceARN.endsWith("-heartbeat"))
      return handleBatch(event, { schema: heartbeat, handle: ({ hub }) => hear(hub), log });
    async function handle(from: Bookmark): Promise<void> {
      if (clock() - from.began > BOOKMARK_MS)
        return log.warn({ hub: from.hub }, "dropped a sweep that had waited too long");
      await queue.sweep(await sweep(services, [from], () => context.getRemainingTimeInMillis() > RESERVE_MS));
    }
    return handleBatch(event, { schema: bookmark, handle, log });
  });
}

/** Resolves to "" while there is no such parameter. */
function secretParameter(ssm: SSMClient, Name: string): () => Promise<string> {
  async function fetchMethod(): Promise<string> {
    try {
      return (await ssm.send(new GetParameterCommand({ Name, WithDecryption: true }))).Parameter?.Value ?? "";
    } catch (error) {
      if (error instanceof ParameterNotFound) return "";
      throw error;
    }
  }
  const cache = new LRUCache<string, string>({ max: 1, ttl: 50_000, fetchMethod });
  return () => cache.forceFetch("");
}
