// The hubs of a deployment: one encrypted parameter each, named for the hub.
import { paginateGetParametersByPath, type SSMClient } from "@aws-sdk/client-ssm";
import * as z from "zod";
import type { TargetAccess } from "../../engine/contract/reconciler.ts";
import { KubeconfigError, parseTenantKubeconfig } from "../../target/credentials/tenant-kubeconfig.ts";
import { LoggableError } from "../../telemetry/log.ts";
import { parseStored } from "../../util/data.ts";

/** Anything else is a kubeconfig. */
const eksEntry = z.object({
  v: z.literal(1),
  server: z.url(),
  tls: z.object({ ca: z.string() }),
  eks: z.object({ cluster: z.string(), region: z.string() }),
});

export function entryFor(eksAccess: TargetAccess): string {
  return JSON.stringify(eksEntry.parse({ v: 1, ...eksAccess }));
}

export function accessOf(hub: string, entry: string): TargetAccess {
  try {
    return parseStored(eksEntry, entry) ?? parseTenantKubeconfig(entry);
  } catch (error) {
    throw error instanceof KubeconfigError ? new LoggableError(`what is given for hub ${hub} ${error.message}`) : error;
  }
}

/** The entries by hub. */
export async function readRegistry(ssm: SSMClient, parameters: string): Promise<Map<string, string>> {
  const [entries, Path] = [new Map<string, string>(), `${parameters}/hubs`];
  for await (const page of paginateGetParametersByPath({ client: ssm }, { Path, WithDecryption: true }))
    for (const { Name = "", Value = "" } of page.Parameters ?? []) entries.set(Name.slice(Path.length + 1), Value);
  return entries;
}
