// `tender watch`.

import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { Named } from "../../api/object.ts";
import { message } from "../../engine/queue.ts";
import { targetWatches } from "../../engine/watcher/target-handlers.ts";
import { watchHub } from "../../engine/watcher/watcher.ts";
import { causeOf } from "../../telemetry/log.ts";
import { parseHubName, queueAt, queuePrefixOption } from "../aws-flags.ts";
import { runService, type Service, type ServiceFlags, serviceCommand } from "../service.ts";

const HEARTBEAT_MS = 120_000;
const UNREADY_MS = 1000;
/** V8 trades memory for speed by default, and a watcher has little to do. */
const SMALL_HEAP = ["--optimize-for-size", "--semi-space-growth-factor=1", "--liftoff-only", "--no-wasm-tier-up"];

type Flags = ServiceFlags & { hub: string; queuePrefix: string; cluster?: Named };

export function watchCommand(): Command {
  return serviceCommand("watch")
    .description("run the watcher alone, and send what changes to SQS")
    .addOption(
      new Option("--hub <name>", "the name under which this hub is registered")
        .env("TENDER_HUB")
        .argParser(parseHubName)
        .makeOptionMandatory(),
    )
    .addOption(queuePrefixOption().makeOptionMandatory())
    .addOption(
      new Option(
        "--cluster <namespace/name>",
        "run in a target instead, and report its workloads as this TargetCluster",
      )
        .env("TENDER_CLUSTER")
        .argParser(parseCluster),
    )
    .action((flags: Flags) => runService(flags, (service) => watch(service, flags)));
}

function parseCluster(text: string): Named {
  const [namespace = "", name = "", ...rest] = text.split("/");
  if (rest.length > 0 || !message.pick({ namespace: true, name: true }).safeParse({ namespace, name }).success)
    throw new InvalidArgumentError("It must be a TargetCluster's namespace and name on the hub, like fleet/harvey.");
  return { namespace, name };
}

async function watch(service: Service, { hub, queuePrefix, cluster }: Flags): Promise<void> {
  const { watchHealth, log, signal } = service;
  for (const flag of SMALL_HEAP) setFlagsFromString(flag);
  const queue = queueAt(queuePrefix);
  if (cluster) return watchHub({ ...service, hub, queue, watches: targetWatches(cluster) });

  /** A quiet hub sends no keys, so this is how the deployment tells it from a dead watcher. */
  async function keepBeating(): Promise<void> {
    while (!signal.aborted) {
      const isWell = watchHealth.unready().length === 0;
      if (isWell)
        await queue.beat(hub).catch((error) => log.warn({ cause: causeOf(error) }, "could not send a heartbeat"));
      await sleep(isWell ? HEARTBEAT_MS : UNREADY_MS, undefined, { signal }).catch(() => {});
    }
  }
  await Promise.all([watchHub({ ...service, hub, queue }), keepBeating()]);
}
