// `tender approve`.
import { Command } from "commander";
import { kinds } from "../../api/kinds.ts";
import { ANNOTATIONS } from "../../api/names.ts";
import { fullName } from "../../api/object.ts";
import { heldDigest, ungranted } from "../../controllers/blueprint/approvals.ts";
import { observeBlueprint } from "../../controllers/blueprint/observe.ts";
import { count, oneLine } from "../../util/strings.ts";
import { clientsOf } from "../clients.ts";
import { EXIT_FOUND } from "../errors.ts";
import { type ClusterFlags, openHub, requireInstalled, withClusterFlags } from "../flags.ts";
import { table } from "../output/table.ts";

export function approveCommand(): Command {
  return withClusterFlags(new Command("approve"))
    .description("show the uninstalls and reinstalls that a Blueprint holds; with their digest, let them go ahead")
    .argument("<blueprint>", "the Blueprint's name")
    .argument("[digest]", "the digest of exactly the changes to approve")
    .option("-n, --namespace <name>", "the Blueprint's namespace (default: the context's)")
    .action(async (name: string, digest: string | undefined, flags: ClusterFlags & { namespace?: string }) => {
      const hub = openHub(flags);
      await requireInstalled(hub);
      const key = { namespace: flags.namespace ?? hub.namespace, name };
      if (!(await hub.client.get({ ...kinds.blueprint, ...key })))
        throw new Error(`no Blueprint ${fullName(key)}: try -n`);
      const { clusters, blueprint } = (await observeBlueprint(clientsOf(hub), key)).snapshot;
      const rows = clusters.flatMap((cluster) =>
        ungranted(cluster).map(({ addon, change, detail }) => [fullName(cluster), addon, change, detail].map(oneLine)),
      );
      if (rows.length === 0) return console.log("Nothing is held.");

      console.log(`${table([["CLUSTER", "ADDON", "CHANGE", "WHY"], ...rows])}\n`);
      const held = heldDigest(clusters, blueprint?.ledger?.approvals);
      if (digest && digest !== held)
        throw new Error(`${digest} is not the digest of what is held now: check the list, and approve ${held}`);
      if (digest) {
        await hub.client
          .as("tender-cli")
          .mergePatch({ ...kinds.blueprint, ...key }, { metadata: { annotations: { [ANNOTATIONS.approve]: digest } } });
        return console.log(`Approved ${count(rows.length, "change")}.`);
      }
      process.exitCode = EXIT_FOUND;
      console.log(`To let exactly these go ahead:\n  tender approve ${name} ${held} -n ${key.namespace}`);
      console.log(`or give the Blueprint this annotation in Git:\n  ${ANNOTATIONS.approve}: "${held}"`);
    });
}
