// Clients for commands that run a controller's reads.
import { Caches } from "../engine/contract/caches.ts";
import { createDownloader } from "../engine/downloader.ts";
import type { WritingClients } from "../engine/reconcile.ts";
import { TargetClients } from "../kube/target-clients.ts";
import { Eks } from "../platform/aws/eks.ts";
import type { Hub } from "./flags.ts";

/** What a command needs to run a reconciler's reads by itself. */
export function clientsOf({ client, context }: Hub): WritingClients {
  const eks = new Eks();
  const targets = new TargetClients(eks.connection);
  const cloud = eks.accessFrom(process.env.TENDER_HUB ?? context);
  return {
    hub: client,
    hubName: context,
    caches: new Caches(),
    target: (access) => targets.reader(access),
    cloud,
    download: createDownloader([]),
  };
}
