// `tender run`.

import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setFlagsFromString } from "node:v8";
import { type Command, Option } from "commander";
import { kinds } from "../../api/kinds.ts";
import { SYSTEM_NAMESPACE } from "../../api/names.ts";
import { type Network, parseNetworks } from "../../engine/downloader.ts";
import { whileLeading } from "../../kube/lease.ts";
import { Eks } from "../../platform/aws/eks.ts";
import { runInProcess } from "../../platform/process/run.ts";
import { WEBHOOK_FORMATS, type WebhookFormat } from "../../telemetry/alerts/notification.ts";
import { webhookAt } from "../../telemetry/alerts/webhook.ts";
import { Journal } from "../../telemetry/journal/journal.ts";
import { causeOf } from "../../telemetry/log.ts";
import { parseProxies, proxiesIn } from "../../util/proxy.ts";
import { maxForcedOption, parseCount, parseDuration } from "../flags.ts";
import { journalOption, storeAt } from "../journal-flags.ts";
import { runService, type Service, type ServiceFlags, serviceCommand } from "../service.ts";

/** By default V8 lets the heap grow to four times what is live before it collects. */
const HEAP_GROWTH = "--heap-growing-percent=50";

interface Flags extends ServiceFlags {
  hub?: string;
  sweepInterval: number;
  pollInterval?: number;
  maxForced: number;
  allowFetch?: Network[];
  allowProxy?: string[];
  journal: string;
  journalSize: number;
  webhookFormat: WebhookFormat;
  lease?: boolean;
}

export function runCommand(): Command {
  return serviceCommand("run")
    .description("run the watcher, the queues and the reconcilers in this process")
    .addOption(
      new Option("--hub <name>", "this hub's name in logs and the journal (default: the context's)").env("TENDER_HUB"),
    )
    .addOption(
      new Option("--sweep-interval <duration>", "how often to look at every cluster again")
        .argParser(parseDuration)
        .default(60_000, "1m"),
    )
    .option(
      "--poll-interval <duration>",
      "check what is unsettled at least this often (default: it backs off from 1s to 30s)",
      parseDuration,
    )
    .addOption(maxForcedOption())
    .addOption(
      new Option(
        "--allow-fetch <networks>",
        "private addresses, CIDR ranges or names that manifests may be fetched from, comma-separated",
      )
        .env("TENDER_ALLOW_FETCH")
        .argParser(parseNetworks),
    )
    .addOption(
      new Option("--allow-proxy <urls>", "proxies that a target's kubeconfig may name, comma-separated")
        .env("TENDER_ALLOW_PROXY")
        .argParser(parseProxies),
    )
    .addOption(journalOption("a folder, s3://BUCKET, or off"))
    .addOption(new Option("--journal-size <MiB>", "how large the folder may grow").argParser(parseCount).default(256))
    .addOption(
      new Option("--webhook-format <format>", "what to send to the URL in TENDER_WEBHOOK_URL")
        .choices(WEBHOOK_FORMATS)
        .env("TENDER_WEBHOOK_FORMAT")
        .default("slack"),
    )
    .option("--lease", `work only while holding the Lease ${SYSTEM_NAMESPACE}/tender`)
    .action((flags: Flags) => runService(flags, (service) => run(service, flags)));
}

async function run(service: Service, flags: Flags): Promise<void> {
  const { client, log, signal } = service;
  setFlagsFromString(HEAP_GROWTH);
  // Not a flag: a command line is there for every user of the machine to read.
  const url = process.env.TENDER_WEBHOOK_URL;
  const webhook = url ? webhookAt(url, flags.webhookFormat) : undefined;
  const options = {
    ...service,
    hub: flags.hub || service.context,
    sweepIntervalMs: flags.sweepInterval,
    pollIntervalMs: flags.pollInterval,
    maxForced: flags.maxForced,
    allowFetch: flags.allowFetch,
    allowProxy: flags.allowProxy,
    proxyFor: proxiesIn(process.env),
    clock: Date.now,
    eks: new Eks(),
    journal: flags.journal === "off" ? undefined : new Journal(storeAt(flags.journal, flags.journalSize), service),
    webhook: webhook && (async () => webhook),
  };
  if (!(await client.serves(kinds.blueprint)))
    log.warn("Tender's CRDs are not on the hub; waiting for `tender install`");
  if (!flags.lease) return runInProcess(options, signal);

  const holder = `${hostname()}_${randomUUID()}`;
  const failed = (error: unknown): void => log.warn({ cause: causeOf(error) }, "could not take or renew the Lease");
  log.info({ holder }, "waiting for the Lease");
  await whileLeading(
    client.apart("lease"),
    { namespace: SYSTEM_NAMESPACE, name: "tender", holder, signal, failed },
    (leading) => runInProcess(options, leading),
  );
}
