// `tender snapshot`.
import { Command } from "commander";
import { SnapshotRecorder } from "../../controllers/heal/evidence/snapshot.ts";
import { type ExamineFlags, examiner } from "../examine.ts";
import { outputOption, printData, withClusterFlags, withScopeFlags } from "../flags.ts";
import { withProgress } from "../output/progress.ts";

export function snapshotCommand(): Command {
  return withScopeFlags(withClusterFlags(new Command("snapshot")), "releases")
    .description("print all that `explain` reads, without Secrets or values, for a bug report or a later `explain -f`")
    .argument("[name]", "one HelmRelease")
    .addOption(outputOption())
    .action(async (name: string | undefined, flags: ExamineFlags) => {
      const recorder = new SnapshotRecorder();
      const examine = await examiner(name, flags, (source) => recorder.around(source));
      const { releases, addons, scope } = await withProgress("Looking at releases and their pods", examine);
      if (releases.length + addons.length === 0)
        throw new Error(`no HelmRelease to save is in ${scope}. Try -A for all`);
      process.stdout.write(printData(flags.output ?? "yaml", recorder.list(new Date())));
    });
}
