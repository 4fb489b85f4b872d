import type { ScheduledEvent, SQSEvent } from "aws-lambda";
import type { Handler } from "../lib/platform/aws/lambda.ts";
import { sweepHandler } from "../lib/platform/aws/sweep-handler.ts";

export const handler: Handler<ScheduledEvent | SQSEvent> = sweepHandler(process.env);
