// The flags that commands share, and the hub that they name.

import { type Command, InvalidArgumentError, Option } from "commander";
import { duration, durationMs } from "../api/fields.ts";
import { kinds } from "../api/kinds.ts";
import { DEFAULT_MAX_FORCED } from "../controllers/heal/remediation/slots.ts";
import { KubeClient } from "../kube/client.ts";
import { throughProxy } from "../kube/connection.ts";
import { loadOwnCluster } from "../kube/kubeconfig.ts";
import { proxiesIn } from "../util/proxy.ts";
import { printYaml } from "../util/yaml.ts";

export interface ClusterFlags {
  kubeconfig?: string;
  context?: string;
}

export interface HubsFlags {
  kubeconfig?: string;
  context?: string[];
}

export interface ScopeFlags {
  namespace?: string;
  allNamespaces?: boolean;
  selector?: string;
}

export interface Hub {
  context: string;
  namespace: string;
  client: KubeClient;
}

export function withClusterFlags(command: Command): Command {
  return command
    .option("--kubeconfig <file>", "the kubeconfig to use")
    .option("--context <name>", "the kubeconfig's context to use");
}

export function withHubsFlags(command: Command): Command {
  return command
    .option("--kubeconfig <file>", "the kubeconfig to use")
    .option("--context <name>", "the kubeconfig's context to use; repeat it for several", collect);
}

export function withScopeFlags(command: Command, selects: string): Command {
  return command
    .option("-n, --namespace <name>", "the namespace (default: the context's)")
    .option("-A, --all-namespaces", "every namespace")
    .option("-l, --selector <labels>", `only the ${selects} with these labels`);
}

export function outputOption(...more: string[]): Option {
  return new Option("-o, --output <format>", "print another format than plain text").choices(["json", "yaml", ...more]);
}

export function parseCount(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError("It must be a whole number from 1.");
  return Number(text);
}

export function maxForcedOption(): Option {
  return new Option("--max-forced <count>", "how many forced Helm actions may run at a time")
    .env("TENDER_MAX_FORCED")
    .argParser(parseCount)
    .default(DEFAULT_MAX_FORCED);
}

export function printData(format: string, data: unknown): string {
  return format === "json" ? `${JSON.stringify(data, undefined, 2)}\n` : printYaml([data]);
}

export function parseDuration(text: string): number {
  const issue = duration.safeParse(text).error?.issues[0];
  if (issue) throw new InvalidArgumentError(`It ${issue.message}.`);
  return durationMs(text);
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function openHub(flags: ClusterFlags): Hub {
  const { context, namespace, connection } = loadOwnCluster(flags, process.env);
  return { context, namespace, client: new KubeClient(throughProxy(connection, proxiesIn(process.env))) };
}

export function openHubs({ kubeconfig, context: contexts }: HubsFlags): Hub[] {
  return [...new Set(contexts ?? [undefined])].map((context) => openHub({ kubeconfig, context }));
}

export function namespaceOf(flags: ScopeFlags, hub: Hub): string | undefined {
  return flags.allNamespaces ? undefined : (flags.namespace ?? hub.namespace);
}

export async function requireInstalled({ client, context }: Hub): Promise<void> {
  if (!(await client.serves(kinds.targetCluster)))
    throw new Error(`Tender's CRDs are not on ${context}: run \`tender install\``);
}

export async function requireFlux({ client, context }: Hub): Promise<void> {
  if ((await client.serves(kinds.helmRelease)) || (await client.serves(kinds.addon))) return;
  throw new Error(`${context} serves no HelmReleases of Flux 2.2 or later: pass --context for a cluster that does`);
}

/** Aborts on Ctrl-C or SIGTERM. A second signal ends the process at once. */
export function untilStopped(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => controller.abort());
  return controller.signal;
}
