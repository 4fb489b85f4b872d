// The hub that version 0.1.0 left, put back exactly as it was, with the current code's worker on it.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { groupOf } from "../../lib/api/object.ts";
import { singleHub } from "../../lib/engine/hubs.ts";
import { messageFor } from "../../lib/engine/queue.ts";
import { Worker } from "../../lib/engine/worker.ts";
import { KubeClient } from "../../lib/kube/client.ts";
import { createLogger } from "../../lib/telemetry/log.ts";
import { PrometheusMetrics } from "../../lib/telemetry/prometheus.ts";
import { startNodes } from "../sandbox/node.ts";
import { eventually } from "../sandbox/processes.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { fixtureIn } from "./fixture.ts";

export const RELEASED = join(import.meta.dirname, "../fixtures/release-0.1.0");

export const releasedLines = (file: string) =>
  readFileSync(join(RELEASED, file), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

/** Straight into etcd, since the API would give each object a new UID, generation and creation time. */
async function restore({ etcd, hub }: Sandbox, object) {
  const { namespace, name } = object.metadata;
  const { name: plural } = await hub.client.resourceOf(object);
  const group = groupOf(object).includes(".") && groupOf(object);
  const key = `/${[hub.name, group, plural === "nodes" ? "minions" : plural, namespace, name].filter(Boolean).join("/")}`;
  const value = JSON.stringify({ ...object, metadata: { ...object.metadata, resourceVersion: undefined } });
  const body = JSON.stringify({ key: btoa(key), value: Buffer.from(value).toString("base64") });
  const response = await fetch(`${etcd}/v3/kv/put`, { method: "POST", body });
  if (!response.ok) throw new Error(await response.text());
  await eventually(async () => (await hub.client.get({ ...object, namespace, name })).metadata);
}

export async function restoreReleasedHub(sandbox: Sandbox) {
  const objects = releasedLines("hub.jsonl");

  for (const object of objects) await restore(sandbox, object);
  sandbox.hub.startControllers();
  startNodes(sandbox.hub, sandbox.testEnv.signal);
  const ofKind = (kind: string) => objects.filter((object) => object.kind === kind);
  for (const { metadata } of ofKind("TargetCluster"))
    await (await fixtureIn(sandbox, metadata.namespace)).kubeconfigSecret(metadata.name, "hub");

  let now = Math.max(...objects.map(({ metadata }) => Date.parse(metadata.creationTimestamp))) + 60_000;
  const worker = new Worker({
    hubs: singleHub("hub", new KubeClient(sandbox.hub.connection("tender"))),
    queue: { send: async () => {} },
    clock: () => now,
    log: createLogger("silent"),
    metrics: new PrometheusMetrics(),
  });
  return {
    objects,
    worker,
    stored: (kind: string, namespace: string, name: string) =>
      ofKind(kind).find(({ metadata }) => metadata.namespace === namespace && metadata.name === name),
    /** Moves the worker's clock on, and reconciles every key of the namespace once. */
    async reconcile(namespace: string, afterMs = 1000) {
      now += afterMs;
      for (const { kind, metadata } of ["TargetCluster", "Blueprint", "HelmRelease"].flatMap(ofKind))
        if (metadata.namespace === namespace)
          await worker.handle(messageFor({ hub: "hub", kind, ...metadata }, "test", String(now)));
    },
  };
}
