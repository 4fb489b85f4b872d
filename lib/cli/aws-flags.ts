// The flags that name a deployment on AWS.
import type { SQSClient } from "@aws-sdk/client-sqs";
import { InvalidArgumentError, Option } from "commander";
import { objectName } from "../api/fields.ts";
import { queueUrls, SqsQueue, sqsClient } from "../platform/aws/sqs.ts";

export function queuePrefixOption(): Option {
  const parse = (text: string): string => {
    if (!URL.canParse(text)) throw new InvalidArgumentError("It must be a URL: use the stack's QueuePrefix output.");
    return text;
  };
  return new Option("--queue-prefix <url>", "the stack's QueuePrefix output")
    .env("TENDER_QUEUE_PREFIX")
    .argParser(parse);
}

export function parseHubName(text: string): string {
  if (!objectName(63).safeParse(text).success)
    throw new InvalidArgumentError("It must be up to 63 lower-case letters, digits, dots and dashes.");
  return text;
}

/** In the region that the URL names, which need not be the caller's own. */
export function sqsAt(prefix: string): SQSClient {
  return sqsClient(/^sqs\.([a-z0-9-]+)\./.exec(new URL(prefix).hostname)?.[1]);
}

export function queueAt(prefix: string): SqsQueue {
  return new SqsQueue(sqsAt(prefix), queueUrls(prefix), Date.now);
}
