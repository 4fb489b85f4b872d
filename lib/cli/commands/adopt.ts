// `tender adopt`.

import { Command } from "commander";
import { structuredPatch } from "diff";
import { stringify } from "safe-stable-stringify";
import { kinds } from "../../api/kinds.ts";
import { ANNOTATIONS } from "../../api/names.ts";
import { fullName, type KubeObject, type Manifest, type Named, refOf, versionOf } from "../../api/object.ts";
import type { TargetCluster } from "../../api/target-cluster.ts";
import { specAfterAdoption } from "../../controllers/cluster/addons/adoption.ts";
import { assessAddons } from "../../controllers/cluster/addons/assess.ts";
import { readInputs } from "../../controllers/cluster/inputs.ts";
import { observeFrom } from "../../controllers/cluster/observe.ts";
import type { HelmRelease } from "../../flux/types.ts";
import { oneLine } from "../../util/strings.ts";
import { printYaml } from "../../util/yaml.ts";
import { clientsOf } from "../clients.ts";
import { EXIT_FOUND } from "../errors.ts";
import { type ClusterFlags, type Hub, openHub, requireInstalled, withClusterFlags } from "../flags.ts";

const REFUSALS = ["AdoptionRefused", "Conflict", "InvalidSpec"];

export function adoptCommand(): Command {
  return withClusterFlags(new Command("adopt"))
    .description("take over the HelmReleases that manage a cluster's addons, after showing what would change")
    .argument("<cluster>", "the TargetCluster's name")
    .option("-n, --namespace <name>", "its namespace (default: the context's)")
    .option("--dry-run", "only show it")
    .action(async (name: string, flags: ClusterFlags & { namespace?: string; dryRun?: boolean }) => {
      const hub = openHub(flags);
      await requireInstalled(hub);
      const key = { namespace: flags.namespace ?? hub.namespace, name };
      const found = await hub.client.get<TargetCluster>({ ...kinds.targetCluster, ...key });
      if (!found)
        throw new Error(
          `no TargetCluster ${fullName(key)}: \`tender status -A\` lists them, and -n names the namespace`,
        );

      await adoptAll(hub, found, flags.dryRun ?? false);
    });
}

/** By the reconciler's own assessment of the cluster as if it said `adopt: true`. */
async function adoptAll(hub: Hub, found: TargetCluster, isDryRun: boolean): Promise<void> {
  const { namespace, name } = found.metadata;
  const cluster = { ...found, spec: { ...found.spec, adopt: true, suspend: false } };
  const [clients, now] = [clientsOf(hub), Date.now()];
  const inputs = await readInputs(clients, cluster);
  const { existingAddons, adopting } = inputs;
  const { snapshot, bodies } = await observeFrom(clients, inputs, now, { isPreview: true });
  if (adopting.size === 0)
    console.log(
      `Nothing to adopt: no addon of ${name} has a HelmRelease that is someone else's. One under another name is found by the addon's namespace and chart.releaseName.`,
    );

  const assessments = assessAddons({ snapshot, now, writeErrors: {} }).filter(({ addon }) => adopting.has(addon.name));
  for (const { addon, reason, message } of assessments) {
    const release = existingAddons.find((each) => each.name === addon.name)?.foreign ?? inputs.rivals.get(addon.name);
    const desired = bodies.get(addon.desired?.release?.digest ?? "");
    console.log(headingOf({ namespace, name: addon.objectName }, release?.metadata ?? addon.rival));
    if (release && desired) console.log(difference(release.spec, specAfter(release, desired)));
    console.log(
      !release || REFUSALS.includes(reason) ? refuse(message) : await mark(hub, release, isDryRun ? undefined : name),
    );
  }
}

function headingOf(own: Named, theirs: Partial<Named> = own): string {
  const [from, to] = [fullName({ ...own, ...theirs }), fullName(own)];
  return from === to ? `HelmRelease ${to}` : `HelmRelease ${from}, which is replaced by ${to} with no uninstall`;
}

/** A release under another name is replaced, and so keeps none of its fields. */
function specAfter(release: HelmRelease, desired: Manifest): unknown {
  return release.metadata.name === desired.metadata.name ? specAfterAdoption(release, desired) : desired.spec;
}

function refuse(message: string): string {
  process.exitCode = EXIT_FOUND;
  return `Refused: ${oneLine(message)}\n`;
}

/** The mark is on the version that was shown. With no `cluster` it is a dry run. */
async function mark({ client }: Hub, release: KubeObject, cluster: string | undefined): Promise<string> {
  if (!cluster) return "It can be adopted.\n";
  await client
    .as("tender-cli")
    .mergePatch(refOf(release), { metadata: { ...versionOf(release), annotations: { [ANNOTATIONS.adopt]: cluster } } });
  return "Marked: Tender adopts it in its turn. `tender status` then shows it as Available.\n";
}

function difference(before: object, after: unknown): string {
  const [from = "", to = ""] = [before, after].map((spec) => printYaml([JSON.parse(stringify(spec) ?? "{}")]));
  return structuredPatch("", "", from, to, "", "", { context: 2 })
    .hunks.map(({ lines }) => lines.map((line) => `  ${line}`).join("\n"))
    .join("\n   …\n");
}
