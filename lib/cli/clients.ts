// Clients for commands that run a controller's reads.

import { Caches } from "../engine/contract/caches.ts";
import { createDownloader, parseNetworks } from "../engine/downloader.ts";
import type { WritingClients } from "../engine/reconcile.ts";
import { TargetClients } from "../kube/target-clients.ts";
import { Eks } from "../platform/aws/eks.ts";
import { parseProxies, proxiesIn } from "../util/proxy.ts";
import type { Hub } from "./flags.ts";

/** What a command needs to run a reconciler's reads by itself. */
export function clientsOf({ client, context }: Hub): WritingClients {
  const eks = new Eks();
  const { TENDER_ALLOW_FETCH = "", TENDER_ALLOW_PROXY = "" } = process.env;
  const proxyFor = proxiesIn(process.env);
  const targets = new TargetClients(eks.connection, proxyFor);
  const cloud = eks.accessFrom(process.env.TENDER_HUB ?? context);
  return {
    hub: client,
    hubName: context,
    caches: new Caches(),
    target: (access) => targets.reader(access),
    cloud,
    allowedProxies: parseProxies(TENDER_ALLOW_PROXY),
    download: createDownloader(parseNetworks(TENDER_ALLOW_FETCH), proxyFor),
  };
}
