// `tender promote`.
import { Command } from "commander";
import type { Blueprint } from "../../api/blueprint.ts";
import { kinds } from "../../api/kinds.ts";
import { ANNOTATIONS } from "../../api/names.ts";
import { fullName, refOf } from "../../api/object.ts";
import { oneLine } from "../../util/strings.ts";
import { type ClusterFlags, openHub, requireInstalled, withClusterFlags } from "../flags.ts";

export function promoteCommand(): Command {
  return withClusterFlags(new Command("promote"))
    .description("let a rollout begin the manual stage that it waits before")
    .argument("<blueprint>", "the Blueprint's name")
    .argument("[revision]", "promote only if this is still the revision that waits")
    .option("-n, --namespace <name>", "the Blueprint's namespace (default: the context's)")
    .action(async (name: string, named: string | undefined, flags: ClusterFlags & { namespace?: string }) => {
      const hub = openHub(flags);
      await requireInstalled(hub);
      const key = { namespace: flags.namespace ?? hub.namespace, name };
      const blueprint = await hub.client.get<Blueprint>({ ...kinds.blueprint, ...key });
      if (!blueprint) throw new Error(`no Blueprint ${fullName(key)}: try -n`);
      const { revision, rollout } = blueprint.status ?? {};
      if (rollout?.state !== "AwaitingPromotion")
        throw new Error(
          `no stage waits for promotion. The rollout says: ${oneLine(rollout?.message ?? "nothing yet")}`,
        );
      if (named && named !== revision) throw new Error(`the revision that waits is ${revision}, and not ${named}`);

      // The annotation names the revision, so it cannot promote a later one.
      const annotations = { [ANNOTATIONS.promote]: `${revision}/${rollout.stage}` };
      await hub.client.as("tender-cli").mergePatch(refOf(blueprint), { metadata: { annotations } });
      console.log(oneLine(`Promoted revision ${revision} to stage ${rollout.stage}.`));
    });
}
