// The packaged functions, one behaviour at a time, against a hub with no Flux.
import { SendMessageCommand } from "@aws-sdk/client-sqs";
import pLimit from "p-limit";
import { afterEach, beforeAll, expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { messageFor, timerFor } from "../../lib/engine/queue.ts";
import { STAGES } from "../../lib/engine/sweep/stages.ts";
import { deadLetterUrl, SqsQueue } from "../../lib/platform/aws/sqs.ts";
import { eventually, stdoutOf } from "../sandbox/processes.ts";
import { type Aws, startAws } from "../support/aws/index.ts";
import { containing, fixtureIn } from "../support/fixture.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox();
const key = (name: string, hub = "hub") => ({ hub, kind: "TargetCluster", namespace: "fleet", name });
const tender = (args: string[], input?: string) => sandbox.tender(args, input, aws.env);
let aws: Aws;
let functions: Awaited<ReturnType<Aws["startFunctions"]>>;
let queue: SqsQueue;

beforeAll(async () => {
  aws = await startAws(sandbox.testEnv, { visibilitySeconds: 2 });
  aws.register("hub", sandbox.hub.kubeconfig("tender"));
  functions = await aws.startFunctions();
  queue = new SqsQueue(aws.sqs, aws.urls, Date.now);
});
afterEach(() => expect(aws.refused()).toEqual([]));

/** Takes messages off a queue until `isEnough`. */
async function drain(
  url: string,
  isEnough: (bodies) => boolean,
  handler = async (_event) => ({ batchItemFailures: [] }),
) {
  const done = new AbortController();
  const bodies = [];
  const collect = async (event) => {
    bodies.push(...event.Records.map(({ body }) => JSON.parse(body)));
    if (isEnough(bodies)) done.abort();
    return handler(event);
  };
  await aws.poll(url, collect, done.signal);
  return bodies;
}

async function whileMapped(test: () => Promise<unknown>) {
  const stop = new AbortController();
  const polling = functions.map(stop.signal, { pollers: 2 });
  await test().finally(() => stop.abort() ?? polling);
}

/** Needs the mappings to be polling. */
async function reconciledOnce(name: string) {
  const fixture = await fixtureIn(sandbox, "fleet");
  await fixture.cluster(name, undefined);
  await queue.send([messageFor(key(name), "test", `${Date.now()}`)]);
  await fixture.untilCluster(name, {});
  await eventually(async () => expect(await aws.backlog(aws.urls.TargetCluster)).toBe(0));
}

const metricLines = () =>
  functions
    .logs()
    .match(/^\{"_aws".*/gm)
    .map((line) => JSON.parse(line));
const latest = (name: string) => metricLines().findLast((line) => name in line)?.[name];

it("drops a repeat of one change, and keeps a second change to the same key", async () => {
  await queue.send(["1", "1", "2"].map((change) => messageFor(key("x".repeat(253)), "test", change)));
  const bodies = await drain(aws.urls.TargetCluster, (all) => all.at(-1).change === "2");
  expect(bodies.map(({ change }) => change)).toEqual(["1", "2"]);
});

it("brings a timer to its queue once it is due", async () => {
  const timer = timerFor(key("one"), "timer", Date.now() + 1000, 1000);
  await queue.send([timer]);
  await drain(aws.urls.delay, () => true, functions.timer.invoke);
  expect(await drain(aws.urls.TargetCluster, () => true)).toEqual([timer]);
  expect(Date.now()).toBeGreaterThanOrEqual(timer.due);
});

it("poisoned messages reach the dead letters and block no other key, and `redrive` names and returns them", () =>
  whileMapped(async () => {
    const fixture = await fixtureIn(sandbox, "fleet");
    for (const name of ["one", "two"]) await fixture.cluster(name, undefined);
    aws.register("broken", "marker-not-a-kubeconfig");
    const garbage = { MessageBody: "marker-garbage", MessageGroupId: "bad", MessageDeduplicationId: "bad" };
    await aws.sqs.send(new SendMessageCommand({ QueueUrl: aws.urls.TargetCluster, ...garbage }));
    await queue.send([messageFor(key("one"), "test", "1")]);
    await fixture.untilCluster("one", { reason: "NoBlueprint" });
    // Until a function has read the new hub, it drops that hub's messages.
    await eventually(async () => {
      if (functions.logs().includes("a reconcile crashed")) return;
      await queue.send([messageFor(key("two", "broken"), "test", `${Date.now()}`)]);
      expect.fail("no crash yet");
    });
    await eventually(async () => expect(await aws.backlog(aws.urls.TargetCluster)).toBe(0));

    const listed = stdoutOf(await tender(["redrive", "--dry-run"]));
    expect(listed).toMatch(
      /cluster +\S+ +broken\/TargetCluster\/fleet\/two +what is given for hub broken is not a kubeconfig/,
    );
    expect(listed).toMatch(/cluster +\S+ +- +not a message that Tender reads/);
    expect(listed + functions.logs()).not.toContain("marker-");
    expect((await fixture.get(kinds.targetCluster, "two")).status?.reason).toBeUndefined();

    stdoutOf(await tender(["hub", "add", "broken", "--replace", "-f", sandbox.hub.kubeconfigFile("tender")]));
    expect(stdoutOf(await tender(["redrive"]))).toMatch(/\d+ dead letters returned/);
    await fixture.untilCluster("two", { reason: "NoBlueprint" });
    await eventually(async () => expect(await aws.backlog(aws.urls.TargetCluster)).toBe(0));
    expect(stdoutOf(await tender(["redrive", "--drop"]))).toContain("1 dead letter dropped");
    expect(await aws.backlog(deadLetterUrl(aws.urls.TargetCluster))).toBe(0);
    stdoutOf(await tender(["hub", "remove", "broken"]));
  }));

it("`hub` stores only credentials that work, encrypted, and never prints them", async () => {
  const add = (config: object, ...flags: string[]) =>
    tender(["hub", "add", "eu", "-f", "-", ...flags], JSON.stringify(config));
  const sound = sandbox.hub.kubeconfig("tender");
  expect(await add(sandbox.hub.kubeconfig("guest"))).toMatchObject({ code: 2, stderr: containing("do not work") });
  const withExec = { ...sound, users: [{ name: "hub", user: { exec: { command: "aws" } } }] };
  expect(await add(withExec)).toMatchObject({ code: 2, stderr: containing("uses exec") });
  expect(await tender(["hub", "add", "eu"])).toMatchObject({ code: 2, stderr: containing("install the chart") });
  stdoutOf(await add(sound));
  expect(await add(sound)).toMatchObject({ code: 2, stderr: containing("--replace") });
  expect(aws.parameters.get("/tender/test/hubs/eu").Type).toBe("SecureString");

  const server = `https://127.0.0.1:${sandbox.hub.port}`;
  expect(JSON.parse(stdoutOf(await tender(["hub", "list", "-o", "json"])))).toEqual({
    hubs: ["eu", "hub"].map((name) => ({ name, access: "kubeconfig", server })),
  });
  stdoutOf(await tender(["hub", "remove", "eu"]));
  expect(await tender(["hub", "remove", "eu"])).toMatchObject({ code: 2, stderr: containing("no hub eu") });
});

it("takes up a hub's rotated credentials, and reconciles through an outage of the journal, which it counts", () =>
  whileMapped(async () => {
    const fixture = await fixtureIn(sandbox, "fleet");
    await fixture.cluster("rotated", undefined);
    sandbox.hub.addUser("expired", "no-longer-known");
    aws.register("rotating", sandbox.hub.kubeconfig("expired"));
    await eventually(async () => {
      await queue.send([messageFor(key("rotated", "rotating"), "test", `${Date.now()}`)]);
      expect(functions.logs()).toContain("HTTP 401");
    });
    aws.outages.add("s3");
    aws.register("rotating", sandbox.hub.kubeconfig("tender"));
    await fixture.untilCluster("rotated", { reason: "NoBlueprint" });
    await eventually(() => expect(latest("journal_records_lost")[0]).toBeGreaterThan(0));
    aws.outages.clear();
    stdoutOf(await tender(["hub", "remove", "rotating"]));
    expect(await aws.backlog(deadLetterUrl(aws.urls.TargetCluster))).toBe(0);
  }));

it("`replay --enqueue` has a record's key reconciled afresh", () =>
  whileMapped(async () => {
    const fixture = await fixtureIn(sandbox, "fleet");
    await reconciledOnce("one");
    await fixture.patch(kinds.targetCluster, "one", { spec: { suspend: true } });
    const replay = () => tender(["replay", "--hub", "hub", "--cluster", "one", "--enqueue"]);
    await eventually(async () => expect(await replay()).toMatchObject({ code: 0, stderr: "Queued 1 key.\n" }));
    await fixture.untilCluster("one", "Suspended");
  }));

it("counts a hub as silent until its watcher is heard", () =>
  whileMapped(async () => {
    const silent = async () => (await functions.sweep.invoke({})) && latest("silent_hubs");
    await eventually(async () => expect(await silent()).toEqual([1]));
    const watcher = sandbox.startTender(["watch", "--hub", "hub"], aws.watcherEnv);
    await eventually(async () => expect(await silent()).toEqual([0]));
    await watcher.stop();
    await eventually(async () => expect(await aws.backlog(aws.urls.sweep)).toBe(0));
  }));

it("logs each reconcile with its key and message id, and emits the metrics that the alarms name", async () => {
  await whileMapped(async () => {
    await reconciledOnce("one");
    aws.register("crashing", "not a kubeconfig");
    await eventually(async () => {
      const Records = [
        { messageId: "m", body: JSON.stringify(messageFor(key("one", "crashing"), "test", "1")), attributes: {} },
      ];
      await functions.cluster.invoke({ Records });
      expect(metricLines()).toContainEqual(expect.objectContaining({ outcome: "crashed" }));
    });
    stdoutOf(await tender(["hub", "remove", "crashing"]));
    await eventually(async () => expect((await functions.sweep.invoke({})) && latest("addons")).toBeDefined());
    await eventually(async () =>
      expect((await aws.backlog(aws.urls.sweep)) + (await aws.backlog(aws.urls.TargetCluster))).toBe(0),
    );
  });
  const logs = functions
    .logs()
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(logs).toContainEqual(
    expect.objectContaining({ msg: "reconciled", key: "hub/TargetCluster/fleet/one", messageId: expect.any(String) }),
  );
  const emitted = metricLines().map(
    ({
      _aws: {
        CloudWatchMetrics: [{ Namespace, Dimensions, Metrics }],
      },
      ...line
    }) => ({
      Namespace,
      MetricName: Metrics[0].Name,
      Dimensions: Dimensions[0].map((Name) => ({ Name, Value: line[Name] })),
    }),
  );
  expect(new Set(emitted.flatMap(({ Dimensions }) => Dimensions.map(({ Name }) => Name)))).toEqual(
    new Set(["outcome", "phase"]),
  );
  for (const id of ["CrashesAlarm", "SilentHubAlarm"]) {
    const { Namespace, MetricName, Dimensions = [] } = aws.template.get(id);
    expect(emitted).toContainEqual({ Namespace, MetricName, Dimensions });
  }
});

it("a sweep that is short of time goes on in new invocations, page by page", async () => {
  const fixture = await fixtureIn(sandbox, "many");
  const names = Array.from({ length: 620 }, (_, index) => `c${index}`);
  await pLimit(16).map(names, (name) => fixture.cluster(name, undefined));
  await functions.sweep.invoke({});
  const bookmarks = await drain(
    aws.urls.sweep,
    (all) => all.at(-1).stage === STAGES.length - 1,
    // Time enough to begin one page.
    (event) => functions.sweep.invoke(event, [120_000, 0]),
  );
  expect(bookmarks[1]).toMatchObject({ hub: "hub", stage: 0, page: expect.any(String) });
  const ofMany = (bodies) => new Set(bodies.filter(({ namespace }) => namespace === "many").map(({ name }) => name));
  expect(ofMany(await drain(aws.urls.TargetCluster, (all) => ofMany(all).size >= names.length))).toEqual(
    new Set(names),
  );
});
