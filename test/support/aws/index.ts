// The stack of serverless.yml on loopback: its queues, its functions, and pollers that act as its mappings.
import {
  CreateQueueCommand,
  DeleteMessageBatchCommand,
  GetQueueAttributesCommand,
  ReceiveMessageCommand,
  SQSClient,
} from "@aws-sdk/client-sqs";
import { queueUrls } from "../../../lib/platform/aws/sqs.ts";
import type { TestEnv } from "../../sandbox/control-plane.ts";
import { startGateway } from "./gateway.ts";
import { startFunction } from "./lambda.ts";
import { ACCOUNT, DUMMY_AWS, packagedTemplate, REGION, STAGE } from "./template.ts";

export type Aws = Awaited<ReturnType<typeof startAws>>;

/** `visibilitySeconds` shortens the template's, for tests that wait for a message to come back. */
export async function startAws(testEnv: TestEnv, { visibilitySeconds = undefined, params = {} } = {}) {
  const template = await packagedTemplate({ allowFetch: "127.0.0.1", ...params });
  const gateway = await startGateway(template, testEnv.signal);
  const clientAs = (accessKeyId: string) =>
    new SQSClient({
      endpoint: gateway.endpoint,
      region: REGION,
      credentials: { accessKeyId, secretAccessKey: "sandbox" },
      useQueueUrlAsEndpoint: false,
      requestHandler: { httpAgent: { maxSockets: 500, keepAlive: true } },
    });
  const sqs = clientAs("sandbox");
  const queues = template.ofType("SQS::Queue").sort((a, b) => Number(!!a.RedrivePolicy) - Number(!!b.RedrivePolicy));
  for (const { id: _id, Type: _type, QueueName, ...settings } of queues) {
    const Attributes = Object.entries({
      ...settings,
      VisibilityTimeout: visibilitySeconds ?? settings.VisibilityTimeout,
    });
    const asText = ([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)];
    await sqs.send(new CreateQueueCommand({ QueueName, Attributes: Object.fromEntries(Attributes.map(asText)) }));
  }
  const prefix = template.output("QueuePrefix");
  const env = {
    ...DUMMY_AWS,
    AWS_ENDPOINT_URL: gateway.endpoint,
    TENDER_QUEUE_PREFIX: prefix,
    TENDER_JOURNAL: template.output("Journal"),
    TENDER_STAGE: STAGE,
  };

  async function receive(QueueUrl: string, { client = sqs, batchSize = 10 } = {}) {
    const input = {
      QueueUrl,
      MaxNumberOfMessages: batchSize,
      WaitTimeSeconds: 1,
      MessageSystemAttributeNames: ["All"],
    };
    const { Messages = [] } = await client.send(new ReceiveMessageCommand(input));
    return Messages.map((message) => ({
      messageId: message.MessageId,
      receiptHandle: message.ReceiptHandle,
      body: message.Body,
      attributes: message.Attributes,
      messageAttributes: {},
      md5OfBody: message.MD5OfBody,
      eventSource: "aws:sqs",
      eventSourceARN: `arn:aws:sqs:${REGION}:${ACCOUNT}:${QueueUrl.split("/").at(-1)}`,
      awsRegion: REGION,
    }));
  }

  /** As one poller of a mapping does: a record is deleted unless the handler throws or lists it. */
  async function poll(url: string, handler, stop: AbortSignal, { client = sqs, batchSize = 10 } = {}) {
    while (!stop.aborted) {
      const Records = await receive(url, { client, batchSize });
      if (Records.length === 0) continue;
      const failed = await handler({ Records }).then(
        ({ batchItemFailures }) => batchItemFailures.map(({ itemIdentifier }) => itemIdentifier),
        () => Records.map(({ messageId }) => messageId),
      );
      const Entries = Records.filter(({ messageId }) => !failed.includes(messageId)).map((record, index) => ({
        Id: String(index),
        ReceiptHandle: record.receiptHandle,
      }));
      if (Entries.length > 0) await client.send(new DeleteMessageBatchCommand({ QueueUrl: url, Entries }));
    }
  }

  async function startFunctions() {
    const started = await Promise.all(
      template.ofType("Lambda::Function").map((each) => startFunction(testEnv, each, env)),
    );
    const functions = Object.fromEntries(started.map((each) => [each.name, each]));

    /** Polls for every mapping until `stop`. `around` wraps each function, and `pollers` spares the cores. */
    function map(stop: AbortSignal, { around = (invoke, _name) => invoke, pollers = 4 } = {}) {
      const mappings = template.ofType("Lambda::EventSourceMapping");
      const loops = mappings.flatMap(({ FunctionName, EventSourceArn, BatchSize, ScalingConfig }) => {
        const { invoke, role, name } = started.find(({ id }) => id === FunctionName);
        const url = prefix.replace(/[^/]+$/, EventSourceArn.split(":").at(-1));
        const options = { client: clientAs(role), batchSize: BatchSize };
        const length = Math.min(pollers, ScalingConfig.MaximumConcurrency);
        return Array.from({ length }, () =>
          poll(
            url,
            around((event) => invoke(event), name),
            stop,
            options,
          ),
        );
      });
      return Promise.all(loops);
    }
    return { ...functions, all: started, map, logs: () => started.map(({ daemon }) => daemon.log()).join("") };
  }

  async function backlog(QueueUrl: string) {
    const { Attributes } = await sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ["All"] }));
    return Number(Attributes.ApproximateNumberOfMessages) + Number(Attributes.ApproximateNumberOfMessagesNotVisible);
  }
  return {
    ...gateway,
    template,
    sqs,
    urls: queueUrls(prefix),
    env,
    watcherEnv: { ...env, AWS_ACCESS_KEY_ID: "WatcherPolicy" },
    register: (hub: string, kubeconfig: object | string) =>
      gateway.parameters.set(`/tender/${STAGE}/hubs/${hub}`, {
        Value: typeof kubeconfig === "string" ? kubeconfig : JSON.stringify(kubeconfig),
      }),
    refused: () => gateway.calls.filter(({ isAllowed }) => !isAllowed),
    receive,
    poll,
    backlog,
    startFunctions,
  };
}
