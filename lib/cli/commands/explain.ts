// `tender explain`.

import { Command } from "commander";
import { fullName } from "../../api/object.ts";
import { reportedPhase } from "../../api/phases.ts";
import type { Examined } from "../../controllers/heal/survey.ts";
import { type Examination, type ExamineFlags, examiner, withExamineFlags } from "../examine.ts";
import { printData } from "../flags.ts";
import { logTails } from "../log-tails.ts";
import { type PendingAddon, printExplanation } from "../output/explanation.ts";
import { withProgress } from "../output/progress.ts";

export function explainCommand(): Command {
  return withExamineFlags(new Command("explain"))
    .description("say why HelmReleases are stuck, on any Flux cluster or in a saved file; it only reads")
    .action(async (name: string | undefined, flags: ExamineFlags) => {
      const examination = await withProgress("Looking at releases and their pods", await examiner(name, flags));
      const addons = pendingAddons(examination);
      const isEmpty = examination.releases.length + addons.length === 0;
      if (isEmpty && name) throw new Error(`no HelmRelease named ${name} in ${examination.scope}`);
      if (isEmpty && !examination.isLive) throw new Error(`no HelmRelease is in ${examination.scope}`);
      if (flags.output)
        return void process.stdout.write(
          printData(flags.output, { releases: examination.releases.map(entryOf), addons }),
        );
      console.log(
        isEmpty
          ? `No HelmReleases in ${examination.scope}. Try -A for all.`
          : printExplanation(examination, addons, await logTails(examination)),
      );
    });
}

function entryOf({
  evidence: { release },
  diagnosis: { cause, summary },
  remediation: { action, advice },
  root,
}: Examined): object {
  return {
    namespace: release.metadata.namespace,
    name: release.metadata.name,
    cause,
    root: root ?? null,
    action,
    summary,
    advice,
  };
}

/** Those with no release yet, and those whose sound release is not the one that is wanted. */
function pendingAddons({ releases, addons }: Examination): PendingAddon[] {
  const causes = new Map(releases.map(({ id, diagnosis }) => [id, diagnosis.cause]));
  return addons
    .map((addon) => ({ namespace: addon.metadata.namespace, name: addon.metadata.name, ...reportedPhase(addon) }))
    .filter((addon) => addon.phase !== "Available" && (causes.get(fullName(addon)) ?? "Healthy") === "Healthy");
}
