// `tender heal`.
import { Command } from "commander";
import { kinds } from "../../api/kinds.ts";
import type { Named } from "../../api/object.ts";
import { decideHeal, type HealDecision } from "../../controllers/heal/decide.ts";
import type { HealSnapshot } from "../../controllers/heal/observe.ts";
import { readPolicy } from "../../controllers/heal/policy.ts";
import { healReconciler } from "../../controllers/heal/reconciler.ts";
import { idOf, isReadyForFlux } from "../../controllers/heal/release.ts";
import { reconcile, type WritingClients } from "../../engine/reconcile.ts";
import type { HelmRelease } from "../../flux/types.ts";
import { oneLine } from "../../util/strings.ts";
import { clientsOf } from "../clients.ts";
import { EXIT_ERROR } from "../errors.ts";
import {
  type ClusterFlags,
  maxForcedOption,
  namespaceOf,
  openHub,
  outputOption,
  printData,
  type ScopeFlags,
  withClusterFlags,
  withScopeFlags,
} from "../flags.ts";
import { withProgress } from "../output/progress.ts";
import { table } from "../output/table.ts";

type Flags = ClusterFlags & ScopeFlags & { dryRun?: boolean; maxForced: number; output?: string };

interface Result extends Named {
  cause?: string;
  action: string;
  result: string;
}

export function healCommand(): Command {
  return withScopeFlags(withClusterFlags(new Command("heal")), "releases")
    .description("make one healing pass over Tender's own releases and those that a HealPolicy selects")
    .argument("[name]", "one HelmRelease")
    .option("--dry-run", "say what would be done, and write nothing")
    .addOption(maxForcedOption())
    .addOption(outputOption())
    .action(async (name: string | undefined, flags: Flags) => {
      const hub = openHub(flags);
      const clients = clientsOf(hub);
      const listed = await hub.client.list<HelmRelease>(kinds.helmRelease, {
        namespace: namespaceOf(flags, hub),
        labelSelector: flags.selector,
      });
      const releases = listed.filter(({ metadata }) => !name || metadata.name === name);
      if (name && releases.length === 0) throw new Error(`no HelmRelease named ${name}: try -n or -A`);

      const results: Result[] = [];
      // In turn, so that the passes do not race each other for slots.
      await withProgress("Healing", async (update) => {
        for (const [index, release] of releases.entries()) {
          update(`Release ${index + 1} of ${releases.length}`);
          results.push(...(await healOne(clients, release, flags)));
        }
      });
      if (flags.output) return void process.stdout.write(printData(flags.output, { releases: results }));
      const rows = results.map((each) => [
        `${each.namespace}/${each.name}`,
        each.cause ?? "-",
        each.action,
        oneLine(each.result),
      ]);
      console.log(
        rows.length > 0 ? table([["RELEASE", "CAUSE", "ACTION", "RESULT"], ...rows]) : "Nothing needs healing.",
      );
    });
}

async function healOne(clients: WritingClients, release: HelmRelease, { dryRun, maxForced }: Flags): Promise<Result[]> {
  const key = { namespace: release.metadata.namespace, name: release.metadata.name };
  const policy = await readPolicy(clients.hub, release);
  if (!policy) {
    const result = `left alone: no HealPolicy selects ${idOf(release)} (\`tender explain\` says what one would do)`;
    return isReadyForFlux(release) && !release.spec.suspend ? [] : [{ ...key, action: "None", result }];
  }
  let decision: HealDecision | undefined;
  function decide(...args: [HealSnapshot, number, Record<string, string>]): HealDecision {
    decision = decideHeal(...args);
    return dryRun ? { ...decision, steps: [] } : decision;
  }
  const { outcomes, stale } = await reconcile({ ...healReconciler(maxForced), decide }, clients, key, Date.now());
  if (!decision || decision.remediation.action === "None") return [];

  const { action, advice } = decision.remediation;
  const refusal = outcomes.find((outcome) => outcome.is === "refused");
  if (refusal) process.exitCode = EXIT_ERROR;
  const [result = "done"] = [
    (action === "Wait" || action === "Person") && advice,
    !policy.heals && `not done: HealPolicy ${policy.name} only reports`,
    dryRun && "not done: dry run",
    refusal && `refused: ${refusal.message}`,
    stale && "not done: it changed meanwhile",
  ].filter((each) => typeof each === "string");
  return [{ ...key, cause: decision.diagnosis.cause, action, result }];
}
