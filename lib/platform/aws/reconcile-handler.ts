// The Lambda handler that runs reconciles.

import { S3Client } from "@aws-sdk/client-s3";
import { SSMClient } from "@aws-sdk/client-ssm";
import * as z from "zod";
import { parseNetworks } from "../../engine/downloader.ts";
import { keyId, type Message, message } from "../../engine/queue.ts";
import { Worker } from "../../engine/worker.ts";
import { Journal } from "../../telemetry/journal/journal.ts";
import { parseProxies, proxiesIn } from "../../util/proxy.ts";
import { Eks } from "./eks.ts";
import { basicsFrom, type Handler, withMetrics } from "./lambda.ts";
import { parameterHubs } from "./parameter-hubs.ts";
import { S3Store } from "./s3-store.ts";
import { AWS_SETTINGS } from "./settings.ts";
import { handleBatch } from "./sqs-batch.ts";

const settings = z.object({
  TENDER_PARAMETERS: z.string().startsWith("/"),
  TENDER_BUCKET: z.string(),
  TENDER_ALLOW_FETCH: z.string().default("").transform(parseNetworks),
  TENDER_ALLOW_PROXY: z.string().default("").transform(parseProxies),
  TENDER_MAX_FORCED: z.coerce.number().int().min(1).optional(),
});

/** For the journal, after the batch. */
const RESERVE_MS = 10_000;

/** A journal that hangs holds its batch up for this long, and no longer. */
const JOURNAL_SETTINGS = {
  maxAttempts: 2,
  requestHandler: { ...AWS_SETTINGS.requestHandler, connectionTimeout: 1000, requestTimeout: 2000 },
};

/** What a reconcile takes from a cache may be older than a change that its message does not name. */
export function answeredWith(each: Message): string {
  return JSON.stringify([keyId(each), each.why === "sweep", each.addons]);
}

export function reconcileHandler(env: NodeJS.ProcessEnv): Handler {
  const { TENDER_PARAMETERS, TENDER_BUCKET, TENDER_ALLOW_FETCH, TENDER_ALLOW_PROXY, TENDER_MAX_FORCED } =
    settings.parse(env);
  const [basics, eks] = [basicsFrom(env), new Eks()];
  const journal = new Journal(new S3Store(new S3Client(JOURNAL_SETTINGS), TENDER_BUCKET), basics);
  const worker = new Worker({
    ...basics,
    hubs: parameterHubs(new SSMClient(AWS_SETTINGS), TENDER_PARAMETERS, eks),
    eks,
    journal,
    allowFetch: TENDER_ALLOW_FETCH,
    allowProxy: TENDER_ALLOW_PROXY,
    proxyFor: proxiesIn(env),
    maxForced: TENDER_MAX_FORCED,
  });
  const consumer = { schema: message, handle: worker.handle.bind(worker), idOf: answeredWith, log: basics.log };
  return withMetrics(basics, (event, context) =>
    handleBatch(event, consumer, context.getRemainingTimeInMillis() - RESERVE_MS).finally(() => journal.flush()),
  );
}
