// `tender check`.
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { describe, fullName, type Ref, refOf } from "../../api/object.ts";
import { reportedPhase } from "../../api/phases.ts";
import { objectionTo } from "../../controllers/heal/check.ts";
import { ApiError, UnreachableError } from "../../kube/reader.ts";
import { count, oneLine } from "../../util/strings.ts";
import { EXIT_FOUND } from "../errors.ts";
import { type Examination, type ExamineFlags, examiner, withExamineFlags } from "../examine.ts";
import { parseDuration, printData } from "../flags.ts";
import { withProgress } from "../output/progress.ts";

const RETRY_MS = 2000;

type Failure = Partial<Omit<Ref, "apiVersion">> & { message: string };

export function checkCommand(): Command {
  return withExamineFlags(new Command("check"))
    .description("exit with 1 unless all is ready with its pods running, and nothing was reinstalled or rolled back")
    .option("--wait <duration>", "keep looking this long for all to pass", parseDuration)
    .action(async (name: string | undefined, flags: ExamineFlags & { wait?: number }) => {
      const examination = await withProgress("Checking every release", async () =>
        lookUntilPassing(await examiner(name, { ...flags, isExact: true }), flags.filename ? 0 : (flags.wait ?? 0)),
      );
      const failures = failuresOf(examination);
      if (failures.length > 0) process.exitCode = EXIT_FOUND;
      if (flags.output)
        return void process.stdout.write(printData(flags.output, { passed: failures.length === 0, failures }));
      for (const { kind, namespace, name, message } of failures)
        console.log(oneLine(kind && name ? `${describe({ kind, namespace, name })}: ${message}` : message));
      console.log(
        failures.length > 0
          ? `Failed: ${count(failures.length, "finding")}.`
          : `Passed: ${count(examination.releases.length, "release")} ready.`,
      );
    });
}

/** Once there has been a first look, a hub that fails for a moment does not end the wait. */
async function lookUntilPassing(targetState: () => Promise<Examination>, waitMs: number): Promise<Examination> {
  const deadline = Date.now() + waitMs;
  let examination = await targetState();
  while (failuresOf(examination).length > 0 && Date.now() < deadline) {
    await sleep(Math.min(RETRY_MS, deadline - Date.now()));
    examination = await targetState().catch((error) =>
      error instanceof ApiError || error instanceof UnreachableError ? examination : Promise.reject(error),
    );
  }
  return examination;
}

function failuresOf({ releases, addons, owners, isLive, scope }: Examination): Failure[] {
  const addonsByName = new Map(addons.map((addon) => [fullName(addon.metadata), addon]));
  const about = ({ kind, namespace, name }: Ref, message: string): Failure => ({ kind, namespace, name, message });
  const failed = releases.flatMap((examined) => {
    const objection = objectionTo(examined, addonsByName.get(examined.id), isLive);
    if (objection) addonsByName.delete(examined.id);
    return objection ? about(refOf(examined.evidence.release), objection) : [];
  });
  // A Blueprint that was applied a moment ago has changed no release yet.
  const unready = [...addonsByName.values(), ...owners].flatMap((object) => {
    const { phase, reason, message } = reportedPhase(object);
    return phase === "Available" || ["NoBlueprint", "NoClusters"].includes(reason)
      ? []
      : about(refOf(object), `${phase}: ${message}`);
  });
  const isVacuous = releases.length + addons.length + unready.length === 0;
  return isVacuous ? [{ message: `There is nothing to check in ${scope}.` }] : [...failed, ...unready];
}
