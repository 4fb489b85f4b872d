// `tender journal`.
import { Command } from "commander";
import { type Entry, entryOf, linesOf } from "../../telemetry/journal/timeline.ts";
import { compareText, oneLine } from "../../util/strings.ts";
import { outputOption, printData } from "../flags.ts";
import { findRecords, type SearchFlags, withSearchFlags } from "../journal-flags.ts";
import { withProgress } from "../output/progress.ts";

export function journalCommand(): Command {
  return withSearchFlags(new Command("journal"))
    .description("show what Tender did and why, oldest first")
    .addOption(outputOption())
    .action(async (flags: SearchFlags & { output?: string }) => {
      const entries: Entry[] = [];
      await withProgress("Reading the journal", async (update) => {
        for await (const record of findRecords(flags)) update(`Read ${entries.push(entryOf(record))} records`);
      });
      entries.sort((a, b) => compareText(a.time, b.time));
      if (flags.output) return void process.stdout.write(printData(flags.output, { records: entries }));
      if (entries.length === 0)
        console.error("No record matches. Check the names and --journal, or look further back with --since.");
      for (const entry of entries)
        console.log(
          linesOf(entry, flags.release ?? flags.cluster)
            .map(oneLine)
            .join("\n    "),
        );
    });
}
