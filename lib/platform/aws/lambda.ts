// What all five functions share.
import type { Context, SQSBatchResponse, SQSEvent } from "aws-lambda";
import * as z from "zod";
import { EmbeddedMetrics } from "../../telemetry/embedded.ts";
import { createLogger, type Logger, logDestination } from "../../telemetry/log.ts";
import { queueUrls, SqsQueue, sqsClient } from "./sqs.ts";

const settings = z.object({
  TENDER_QUEUE_PREFIX: z.url(),
  TENDER_METRICS_NAMESPACE: z.string(),
  TENDER_LOG_LEVEL: z.string().optional(),
});

export type Handler<Event = SQSEvent> = (
  event: Event,
  context: Pick<Context, "getRemainingTimeInMillis">,
) => Promise<SQSBatchResponse>;

export interface Basics {
  queue: SqsQueue;
  clock: () => number;
  log: Logger;
  metrics: EmbeddedMetrics;
}

export function basicsFrom(env: NodeJS.ProcessEnv): Basics {
  const { TENDER_QUEUE_PREFIX, TENDER_METRICS_NAMESPACE, TENDER_LOG_LEVEL } = settings.parse(env);
  return {
    queue: new SqsQueue(sqsClient(), queueUrls(TENDER_QUEUE_PREFIX), Date.now),
    clock: Date.now,
    log: createLogger(TENDER_LOG_LEVEL),
    metrics: new EmbeddedMetrics(TENDER_METRICS_NAMESPACE),
  };
}

/** Lambda freezes a process as soon as its handler returns, so an invocation's metrics are written before that. */
export function withMetrics<Event>({ metrics, clock }: Basics, handler: Handler<Event>): Handler<Event> {
  const destination = logDestination();
  return (event, context) => handler(event, context).finally(() => destination.write(metrics.take(clock())));
}
