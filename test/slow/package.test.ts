import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ListQueuesCommand, SQSClient } from "@aws-sdk/client-sqs";
import { beforeAll, expect, it, onTestFinished } from "vitest";
import { deadLetterUrl, queueUrls } from "../../lib/platform/aws/sqs.ts";
import { eventually, freePort, run, startDaemon } from "../sandbox/processes.ts";
import { condaEnvironment, ROOT } from "../sandbox/programs.ts";
import {
  allows,
  BUCKET,
  DUMMY_AWS,
  packagedTemplate,
  projectIn,
  SERVERLESS,
  type Template,
} from "../support/aws/template.ts";

const QUEUES = [...new Set(Object.values(queueUrls("tender-test")))];
let template: Template;

beforeAll(async () => {
  template = await packagedTemplate();
});

it("packages every function, each with a role of its own and a cap on its concurrency", () => {
  const functions = template.ofType("Lambda::Function");
  expect(functions.map(({ Code }) => Code.S3Key.split("/").at(-1)).sort()).toEqual(
    readdirSync(join(ROOT, "functions")).map((file) => file.replace(".ts", ".zip")),
  );
  expect(new Set(functions.map(({ Role }) => Role)).size).toBe(functions.length);
  for (const each of functions) expect(each).toMatchObject({ RecursiveLoop: "Allow", Runtime: "nodejs24.x" });
  expect(
    template.ofType("Lambda::EventSourceMapping").map(({ ScalingConfig }) => ScalingConfig.MaximumConcurrency >= 2),
  ).toEqual(QUEUES.map(() => true));
});

it("declares the queues that the code sends to, encrypted, with settings that AWS accepts", () => {
  const queues = template.ofType("SQS::Queue");
  const live = queues.filter(({ RedrivePolicy }) => RedrivePolicy);
  expect(
    Object.fromEntries(
      live.map(({ QueueName, RedrivePolicy }) => [QueueName, RedrivePolicy.deadLetterTargetArn.split(":").at(-1)]),
    ),
  ).toEqual(Object.fromEntries(QUEUES.map((name) => [name, deadLetterUrl(name)])));
  const longest = Math.max(...template.ofType("Lambda::Function").map(({ Timeout }) => Timeout));
  const highThroughput = {
    FifoQueue: true,
    DeduplicationScope: "messageGroup",
    FifoThroughputLimit: "perMessageGroupId",
  };
  for (const queue of queues) {
    expect(queue).toMatchObject({
      SqsManagedSseEnabled: true,
      ...(queue.QueueName.endsWith(".fifo") && highThroughput),
    });
    expect(queue.VisibilityTimeout).toBeGreaterThanOrEqual(longest);
  }
  for (const { BatchSize, MaximumBatchingWindowInSeconds, FunctionResponseTypes } of template.ofType(
    "Lambda::EventSourceMapping",
  ))
    expect([BatchSize <= 10, MaximumBatchingWindowInSeconds, FunctionResponseTypes]).toEqual([
      true,
      undefined,
      ["ReportBatchItemFailures"],
    ]);
});

it.each([
  ["WatcherPolicy", "sqs:ReceiveMessage", "arn:aws:sqs:us-east-1:000000000000:tender-test-cluster.fifo"],
  ["WatcherPolicy", "sqs:SendMessage", "arn:aws:sqs:us-east-1:000000000000:tender-test-sweep.fifo"],
  ["TimerRole", "ssm:GetParametersByPath", "arn:aws:ssm:us-east-1:000000000000:parameter/tender/test/hubs"],
  ["HealRole", "sqs:SendMessage", "arn:aws:sqs:us-east-1:000000000000:tender-test-cluster.fifo"],
  ["ClusterRole", "s3:GetObject", `arn:aws:s3:::${BUCKET}/journal/x`],
  ["SweepRole", "s3:PutObject", `arn:aws:s3:::${BUCKET}/journal/x`],
])("%s may not %s", (id, action, resource) => {
  const policy = template.get(id);
  expect(allows((policy.PolicyDocument ?? policy.Policies[0].PolicyDocument).Statement, { action, resource })).toBe(
    false,
  );
});

it("takes its settings as parameters, and joins a VPC only when given one", async () => {
  const given = await packagedTemplate({ subnets: "subnet-1,subnet-2", securityGroups: "sg-1", journalDays: 7 });
  const evidence = (each: Template) => [
    each.get("ClusterLambdaFunction").VpcConfig,
    each.get("ClusterRole").ManagedPolicyArns.length,
    Number(each.get("JournalBucket").LifecycleConfiguration.Rules[0].ExpirationInDays),
  ];
  expect(evidence(template)).toEqual([undefined, 0, 30]);
  expect(evidence(given)).toEqual([{ SubnetIds: ["subnet-1", "subnet-2"], SecurityGroupIds: ["sg-1"] }, 1, 7]);
  expect(Object.values(template.get("JournalBucket").PublicAccessBlockConfiguration)).toEqual([true, true, true, true]);
});

it("`serverless deploy` succeeds against moto", async () => {
  const [folder, port] = [mkdtempSync(join(tmpdir(), "tender-moto-")), await freePort()];
  const endpoint = `http://127.0.0.1:${port}`;
  const env = { ...DUMMY_AWS, AWS_ENDPOINT_URL: endpoint, PATH: process.env.PATH, HOME: folder };
  const server = join(condaEnvironment("moto", ["moto=5", "cfn-lint", "flask", "flask-cors"]), "moto_server");
  const moto = startDaemon(server, ["-H", "127.0.0.1", "-p", String(port)], join(folder, "log"), env);
  onTestFinished(() => moto.stop().then(() => rmSync(folder, { recursive: true })));
  await eventually(() => moto.check() ?? fetch(`${endpoint}/moto-api/`));

  const { code, stdout, stderr } = await run(SERVERLESS, ["deploy", "--stage", "test", "--verbose"], {
    env,
    cwd: projectIn(folder),
  });
  expect(code, stdout + stderr + moto.log().slice(-3000)).toBe(0);
  const { QueueUrls } = await new SQSClient({ endpoint }).send(new ListQueuesCommand({}));
  expect(QueueUrls.map((url) => url.split("/").at(-1)).sort()).toEqual(
    [...QUEUES, ...QUEUES.map(deadLetterUrl)].sort(),
  );
});
