// `tender rollback`.

import { Command, Option } from "commander";
import { kinds } from "../../api/kinds.ts";
import { ANNOTATIONS } from "../../api/names.ts";
import { fullName } from "../../api/object.ts";
import { observeBlueprint } from "../../controllers/blueprint/observe.ts";
import { lastFinishedOf, type RevisionView } from "../../controllers/blueprint/snapshot.ts";
import { clientsOf } from "../clients.ts";
import { type ClusterFlags, openHub, requireInstalled, withClusterFlags } from "../flags.ts";
import { table } from "../output/table.ts";

type Flags = ClusterFlags & { namespace?: string; to?: string; undo?: boolean; list?: boolean };

const PIN_WARNING =
  "The spec still holds the change that you went back from. Revert that first, because any edit that makes a revision clears the pin.";

export function rollbackCommand(): Command {
  return withClusterFlags(new Command("rollback"))
    .description("pin a Blueprint to an earlier revision, until an edit makes a new one")
    .argument("<blueprint>", "the Blueprint's name")
    .option("-n, --namespace <name>", "the Blueprint's namespace (default: the context's)")
    .option("--to <revision>", "the revision (default: the last that finished, other than the spec's)")
    .addOption(new Option("--undo", "take the pin away").conflicts("to"))
    .option("--list", "only show the revisions")
    .action(async (name: string, flags: Flags) => {
      const hub = openHub(flags);
      await requireInstalled(hub);
      const key = { namespace: flags.namespace ?? hub.namespace, name };
      const { revisions, clusters, blueprint, desired } = (await observeBlueprint(clientsOf(hub), key)).snapshot;
      if (!blueprint?.ofSpec) throw new Error(`no Blueprint ${fullName(key)}: try -n`);
      const { revision: ofSpec, over } = blueprint.ofSpec;
      if (flags.list) {
        const row = async ({ name, finished }: RevisionView): Promise<string[]> => [
          name,
          finished ? "yes" : "no",
          String(clusters.filter(({ assigned }) => assigned === name).length),
          name === ofSpec ? "yes" : "",
          blueprint.pin === "holds" && name === desired ? "yes" : "",
          (await hub.client.get({ ...kinds.controllerRevision, ...key, name }, { metadataOnly: true }))?.metadata
            .creationTimestamp ?? "",
        ];
        const rows = await Promise.all(revisions.map(row));
        return console.log(table([["REVISION", "FINISHED", "CLUSTERS", "SPEC", "PINNED", "CREATED"], ...rows]));
      }
      const revision = flags.undo ? undefined : choose(revisions, ofSpec, flags.to);
      const annotations = { [ANNOTATIONS.rollback]: revision ? JSON.stringify({ v: 1, revision, over }) : null };
      // The pin names the spec that it is over, so it needs no version to guard it.
      await hub.client
        .as("tender-cli")
        .mergePatch(blueprint.ref, { metadata: { uid: blueprint.version.uid, annotations } });
      const paused = blueprint.suspended ? " Nothing moves while spec.suspend is set." : "";
      console.log(revision ? `Pinned to ${revision}. ${PIN_WARNING}${paused}` : "The pin is gone.");
    });
}

function choose(revisions: readonly RevisionView[], current: string, named: string | undefined): string {
  if (revisions.some(({ name }) => name === named)) return String(named);
  const refuse = (why: string): Error => new Error(`${why}: see --list, and name one with --to`);
  if (named) throw refuse(`${named} is no earlier revision`);
  const chosen = lastFinishedOf(revisions.filter(({ name }) => name !== current));
  if (!chosen) throw refuse("no earlier revision has finished");
  const own = revisions.find(({ name }) => name === current);
  // After a revert, the last that finished may be the very one to get away from.
  if (own?.finished && own.finished < chosen.finished)
    throw refuse(`the spec is already back at ${current}, and ${chosen.name} finished after it`);
  return chosen.name;
}
