// `tender ui`.

import { randomBytes } from "node:crypto";
import { once, setMaxListeners } from "node:events";
import type { AddressInfo } from "node:net";
import { basename, delimiter, dirname, resolve } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { kinds } from "../../api/kinds.ts";
import type { Launch } from "../../ui/commands.ts";
import { HubModel } from "../../ui/hub.ts";
import { serveUi } from "../../ui/server.ts";
import { clientsOf } from "../clients.ts";
import { type Hub, type HubsFlags, openHubs, requireFlux, untilStopped, withHubsFlags } from "../flags.ts";
import { hasJournal, journalOption, storeAt } from "../journal-flags.ts";

type Flags = HubsFlags & { namespace?: string; port: number; journal: string };

export function uiCommand(): Command {
  return withHubsFlags(new Command("ui"))
    .description("show the fleet, or any Flux cluster, in a browser; it only reads")
    .option("-n, --namespace <name>", "only this namespace (default: all)")
    .option("--port <number>", "the port on 127.0.0.1, or 0 for any that is free", parsePort, 7400)
    .addOption(journalOption())
    .action(async ({ namespace, port, journal, ...flags }: Flags) => {
      const opened = openHubs(flags);
      // One hub that answers is enough: the page tells of the others.
      await Promise.any(opened.map((hub) => tryReading(hub, namespace)));
      const watches = new AbortController();
      const { signal } = watches;
      setMaxListeners(0, signal);
      const token = randomBytes(16).toString("hex");
      const server = await serveUi({
        hubs: opened.map((hub) => new HubModel(hub.context, clientsOf(hub), { namespace, signal })),
        journal: hasJournal(journal) ? storeAt(journal) : undefined,
        assets: new URL("page/", import.meta.url),
        port,
        launch: launchOf(flags.kubeconfig),
        token,
      }).catch((error: NodeJS.ErrnoException) => {
        watches.abort();
        throw error.code === "EADDRINUSE" ? new Error(`port ${port} is in use: pass another --port`) : error;
      });
      console.log(`Tender is at http://127.0.0.1:${(server.address() as AddressInfo).port}/${token}/ until Ctrl-C.`);
      await once(untilStopped(), "abort");
      watches.abort();
      server.close().closeAllConnections();
    });
}

function launchOf(kubeconfig: string | undefined): Launch {
  const [node = "node", script = ""] = process.argv;
  const isOnPath = basename(script) === "tender" && process.env.PATH?.split(delimiter).includes(dirname(script));
  return {
    tender: process.env.npm_command === "exec" ? ["npx", "tender"] : isOnPath ? ["tender"] : [node, script],
    kubeconfig: kubeconfig && resolve(kubeconfig),
    kubeconfigPath: process.env.KUBECONFIG?.split(delimiter)
      .map((path) => resolve(path))
      .join(delimiter),
  };
}

async function tryReading(hub: Hub, namespace: string | undefined): Promise<void> {
  await requireFlux(hub);
  await hub.client.pages(kinds.helmRelease, { namespace, metadataOnly: true }).next();
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("It must be from 0 to 65535.");
  return Number(text);
}
