import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { isRoutine, keyId, message, messageFor, timerFor } from "../../lib/engine/queue.ts";
import { MAX_WAITING_KEYS, Outbox } from "../../lib/engine/watcher/outbox.ts";
import { Worker } from "../../lib/engine/worker.ts";
import { UnreachableError } from "../../lib/kube/reader.ts";
import { answeredWith } from "../../lib/platform/aws/reconcile-handler.ts";
import { handleBatch } from "../../lib/platform/aws/sqs-batch.ts";
import { MemoryQueue } from "../../lib/platform/process/memory-queue.ts";
import { createLogger } from "../../lib/telemetry/log.ts";
import { PrometheusMetrics } from "../../lib/telemetry/prometheus.ts";
import { eventually } from "../sandbox/processes.ts";

const log = createLogger("silent");
const key = (name) => ({ hub: "hub", kind: "TargetCluster", namespace: "fleet", name });

describe("timers", () => {
  const now = fc.integer({ min: 1.7e12, max: 1.9e12 });

  it("are due soon enough, and never at once", () => {
    fc.assert(
      fc.property(now, fc.integer({ min: 0, max: 86_400_000 }), (time, withinMs) => {
        const delay = timerFor(key("a"), "timer", time, withinMs).due - time;
        return delay >= 250 && delay <= Math.max(withinMs, 1000) + 250;
      }),
    );
  });

  it("merge: a hundred reconciles within one delay leave at most two", () => {
    fc.assert(
      fc.property(
        now,
        (time) =>
          new Set(Array.from({ length: 100 }, (_, n) => timerFor(key("a"), "timer", time + n * 200, 30_000).change))
            .size <= 2,
      ),
    );
  });
});

it("the memory queue runs a key in one worker at a time, and once more for all that came meanwhile", async () => {
  const runs = [];
  const queue = new MemoryQueue((message) => new Promise((finish) => runs.push({ message, finish })), Date.now);
  const started = () => runs.map(({ message }) => `${message.name}${message.change}`);
  await queue.send([messageFor(key("a"), "", "1")]);
  await eventually(() => expect(started()).toEqual(["a1"]));
  await queue.send([messageFor(key("a"), "", "2"), messageFor(key("a"), "", "3"), messageFor(key("b"), "", "1")]);
  await eventually(() => expect(started()).toEqual(["a1", "b1"]));
  runs[0].finish();
  await eventually(() => expect(started()).toEqual(["a1", "b1", "a2"]));
  for (const { finish } of runs) finish();
  await queue.close();
});

it("a batch gives back a failed record and the rest of its group, and no other", async () => {
  const record = (messageId, group, body = JSON.stringify(messageFor(key(group), "", messageId))) => ({
    messageId,
    body,
    attributes: { MessageGroupId: group },
  });
  const Records = [
    record("1", "a"),
    record("2", "crash"),
    record("3", "b"),
    record("4", "crash"),
    record("5", "b", "{"),
    record("6", "b"),
    record("7", "a"),
  ];
  const handled = [];
  const handle = async ({ name }) => (name === "crash" ? Promise.reject(new Error("bug")) : void handled.push(name));
  const { batchItemFailures } = await handleBatch({ Records }, { schema: message, handle, idOf: keyId, log });
  expect(batchItemFailures.map(({ itemIdentifier }) => itemIdentifier).sort()).toEqual(["2", "4", "5", "6"]);
  expect(handled).toEqual(["a", "b"]);
});

it("a sweep's message does not answer a change that follows it in one batch", async () => {
  const Records = ["sweep", "changed", "changed", "sweep"].map((why, index) => ({
    messageId: `${index}`,
    body: JSON.stringify(messageFor(key("a"), why, "")),
    attributes: { MessageGroupId: "a" },
  }));
  const handled = [];
  const handle = async ({ why }) => void handled.push(why);
  await handleBatch({ Records }, { schema: message, handle, idOf: answeredWith, log });
  expect(handled).toEqual(["sweep", "changed"]);
});

it("a group that hangs is given back alone", async () => {
  const Records = ["hangs", "sound"].map((name) => ({
    messageId: name,
    body: JSON.stringify(messageFor(key(name), "", "")),
    attributes: {},
  }));
  const handle = async ({ name }) => name === "hangs" && new Promise(() => {});
  expect(await handleBatch({ Records }, { schema: message, handle, log }, 20)).toEqual({
    batchItemFailures: [{ itemIdentifier: "hangs" }],
  });
});

it("in the memory queue a change overtakes a fleet's routine looks, and its key is still handled once", async () => {
  const [handled, held] = [[], []];
  const queue = new MemoryQueue(
    ({ name, why }) => new Promise((done) => (why === "sweep" ? held.push(done) : done()) ?? handled.push(name)),
    Date.now,
  );
  await queue.send(Array.from({ length: 100 }, (_, index) => messageFor(key(`c${index}`), "sweep", "")));
  await queue.send([messageFor(key("c99"), "TargetCluster changed", "")]);
  await vi.waitFor(() => expect(handled).toEqual(["c99"]));
  await vi.waitFor(() => expect(held.map((done) => done())).toHaveLength(99));
  await queue.close();
  expect(held).toHaveLength(99);
});

it("in the memory queue a routine look gives way to a backlog of changes, but not for ever", async () => {
  const handled = [];
  const change = (name) => queue.send([messageFor(key(name), "changed", "")]);
  const queue = new MemoryQueue(async ({ name, why }) => {
    handled.push(why);
    await new Promise(setImmediate);
    await (why === "changed" && change(name));
  }, Date.now);
  for (let index = 0; index < 100; index++) void change(`c${index}`);
  await queue.send([messageFor(key("idle"), "sweep", "")]);
  await vi.waitFor(() => expect(handled).toContain("sweep"));
  await queue.close();
  expect(handled.indexOf("sweep")).toBeGreaterThan(100);
});

it("the memory queue starts a backlog one key at a time, so that other work comes between", async () => {
  const order = [];
  const queue = new MemoryQueue(async () => {
    order.push("key");
    setImmediate(() => order.push("other"));
  }, Date.now);
  await queue.send(Array.from({ length: 50 }, (_, index) => messageFor(key(`c${index}`), "changed", "")));
  await eventually(() => expect(order).toHaveLength(100));
  expect(order.join()).not.toContain("key,key,key");
});

it.each([
  ["sweep", true],
  ["timer", true],
  ["TargetCluster changed", false],
])("a message for %j that the hub fails is tried again, no more urgently", async (why, routine) => {
  const sent = [messageFor(key("a"), why, "")];
  const worker = new Worker({
    hubs: { client: () => Promise.reject(new UnreachableError("https://hub.test", "timeout")) },
    queue: { send: async (messages) => void sent.push(...messages) },
    clock: Date.now,
    log,
    metrics: new PrometheusMetrics(),
  });
  // The second finds the hub resting.
  for (const index of [0, 1]) await worker.handle(sent[index]);
  expect(sent.map(isRoutine)).toEqual([routine, routine, routine]);
  expect(sent[2].addons).toBeUndefined();
});

describe("the watcher's outbox", () => {
  function outboxBeforeOutage() {
    const state = { isUp: false, tries: 0, sent: [] };
    const send = async (messages) =>
      ++state.tries && state.isUp ? void state.sent.push(...messages) : Promise.reject(new Error("down"));
    return {
      state,
      outbox: new Outbox({ send }, { log, metrics: new PrometheusMetrics() }, new AbortController().signal),
    };
  }

  it("holds one message for a key through an outage, under an id that no single change has", async () => {
    const { state, outbox } = outboxBeforeOutage();
    for (let change = 0; change < 10_000; change++) outbox.add(messageFor(key(`c${change % 3}`), "", String(change)));
    await eventually(() => expect(state.tries).toBeGreaterThan(1));
    expect(outbox.size).toBe(3);
    state.isUp = true;
    await eventually(() => expect(state.sent.map(({ name }) => name)).toEqual(["c0", "c1", "c2"]));
    expect(state.sent[0].change).not.toBe("9999");
  });

  it("holds a bounded number of keys", async () => {
    const { state, outbox } = outboxBeforeOutage();
    for (let index = 0; index < MAX_WAITING_KEYS + 100; index++) outbox.add(messageFor(key(`c${index}`), "", "1"));
    expect(outbox.size).toBe(MAX_WAITING_KEYS);
    state.isUp = true;
    await eventually(() => expect(state.sent).toHaveLength(MAX_WAITING_KEYS));
  });
});
