// `tender status`.

import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import logUpdate from "log-update";
import type { Addon } from "../../api/addon.ts";
import type { Blueprint } from "../../api/blueprint.ts";
import { kinds } from "../../api/kinds.ts";
import type { Kind, KubeObject } from "../../api/object.ts";
import type { TargetCluster } from "../../api/target-cluster.ts";
import { Informer } from "../../kube/informer.ts";
import { absenceOf } from "../../kube/presence.ts";
import { oneLine } from "../../util/strings.ts";
import {
  type Hub,
  type HubsFlags,
  namespaceOf,
  openHubs,
  outputOption,
  printData,
  requireInstalled,
  type ScopeFlags,
  untilStopped,
  withHubsFlags,
  withScopeFlags,
} from "../flags.ts";
import { fleetOf, type HubObjects, printFleet } from "../output/fleet.ts";
import { printVersions, versionsOf } from "../output/versions.ts";

const REDRAW_MS = 250;
const PRESENCE_MS = 10_000;

interface Flags extends ScopeFlags, HubsFlags {
  watch?: boolean;
  versions?: boolean;
  output?: string;
}

export function statusCommand(): Command {
  return withScopeFlags(withHubsFlags(new Command("status")), "clusters")
    .description("show clusters by addons, and why any is not Available")
    .option("-w, --watch", "keep showing changes")
    .option("--versions", "show instead each addon's versions, with their counts of clusters")
    .addOption(outputOption("wide"))
    .action(async (flags: Flags) => {
      const hubs = openHubs(flags);
      await Promise.all(hubs.map(requireInstalled));
      // Read once even to watch, so that a missing right ends the command instead of being retried.
      const objects = await Promise.all(hubs.map((hub) => read(hub, flags)));
      for (const warning of await absences(hubs)) console.error(warning);
      if (flags.watch) return watch(hubs, flags, untilStopped());
      console.log(format(objects, hubs, flags));
    });
}

async function absences(hubs: readonly Hub[]): Promise<string[]> {
  const found = await Promise.all(hubs.map(({ client }) => absenceOf(client, Date.now()).catch(() => undefined)));
  return found.flatMap((absence, index) =>
    absence?.isSure ? oneLine(`${hubs[index]?.context}: ${absence.message}`) : [],
  );
}

function format(objects: readonly HubObjects[], hubs: readonly Hub[], flags: Flags): string {
  const fleet = fleetOf(objects);
  const versions = flags.versions ? versionsOf(fleet) : undefined;
  if (flags.output && flags.output !== "wide")
    return printData(flags.output, versions ? { versions } : fleet).trimEnd();
  if (versions?.length) return printVersions(versions);
  const namespaces = [...new Set(hubs.flatMap((hub) => namespaceOf(flags, hub) ?? []))].join(" or ");
  const where = namespaces ? `namespace ${oneLine(namespaces)}. Try another -n, or -A for all` : "any namespace";
  return printFleet(
    fleet,
    `No TargetClusters ${flags.selector ? "with those labels " : ""}in ${where}.`,
    flags.output === "wide",
  );
}

async function read(hub: Hub, flags: Flags): Promise<HubObjects> {
  const namespace = namespaceOf(flags, hub);
  const [blueprints, clusters, addons] = await Promise.all([
    hub.client.list<Blueprint>(kinds.blueprint, { namespace }),
    hub.client.list<TargetCluster>(kinds.targetCluster, { namespace, labelSelector: flags.selector }),
    hub.client.list<Addon>(kinds.addon, { namespace, cached: true }),
  ]);
  return { context: hub.context, blueprints, clusters, addons };
}

async function watch(hubs: readonly Hub[], flags: Flags, signal: AbortSignal): Promise<void> {
  setMaxListeners(0, signal);
  let hasChanged = true;
  const changed = (): void => {
    hasChanged = true;
  };
  const informer = <T extends KubeObject>(hub: Hub, kind: Kind, labelSelector?: string): Informer<T> =>
    new Informer(hub.client, kind, { namespace: namespaceOf(flags, hub), labelSelector, signal, changed });
  const informers = hubs.map((hub) => ({
    context: hub.context,
    blueprints: informer<Blueprint>(hub, kinds.blueprint),
    clusters: informer<TargetCluster>(hub, kinds.targetCluster, flags.selector),
    addons: informer<Addon>(hub, kinds.addon),
  }));

  const show =
    process.stdout.isTTY && (flags.output ?? "wide") === "wide"
      ? logUpdate
      : (text: string): void => console.log(`${text}\n${flags.output === "yaml" ? "---" : ""}`);
  let [shown, warned] = ["", (await absences(hubs)).join("\n")];
  const presence = setInterval(async () => {
    const warnings = (await absences(hubs)).join("\n");
    if (warnings !== warned) console.error(warnings || "Tender is running again.");
    warned = warnings;
  }, PRESENCE_MS);
  signal.addEventListener("abort", () => clearInterval(presence));
  for (; !signal.aborted; await sleep(REDRAW_MS)) {
    const isSynced = informers.every(({ blueprints, clusters, addons }) =>
      [blueprints, clusters, addons].every((each) => each.isSynced),
    );
    if (!isSynced || !hasChanged) continue;
    hasChanged = false;
    const objects = informers.map(({ context, blueprints, clusters, addons }) => ({
      context,
      blueprints: blueprints.all,
      clusters: clusters.all,
      addons: addons.all,
    }));
    for (const { context, clusters } of informers)
      if (clusters.trouble) console.error(oneLine(`${context} may be out of date: ${clusters.trouble}`));
    const text = format(objects, hubs, flags);
    if (text !== shown) show(text);
    shown = text;
  }
}
