// `tender replay`.

import { fail } from "node:assert";
import { writeFile } from "node:fs/promises";
import { Command } from "commander";
import { describe } from "../../api/object.ts";
import { type Key, keyId, messageFor } from "../../engine/queue.ts";
import { reconcilers } from "../../engine/reconcilers.ts";
import { parseRecord } from "../../telemetry/journal/batch.ts";
import { isReplayedInPart } from "../../telemetry/journal/format-1.ts";
import { type JournalRecord, timeOfId } from "../../telemetry/journal/record.ts";
import { type Difference, replay } from "../../telemetry/journal/replay.ts";
import { count, messageOf, oneLine, shorten } from "../../util/strings.ts";
import { parseYaml } from "../../util/yaml.ts";
import { queueAt, queuePrefixOption } from "../aws-flags.ts";
import { EXIT_FOUND } from "../errors.ts";
import { collect, outputOption, printData } from "../flags.ts";
import { readFiles } from "../input/files.ts";
import { findRecords, type SearchFlags, withSearchFlags } from "../journal-flags.ts";
import { withProgress } from "../output/progress.ts";

const MAX_FILE_MIB = 64;
const DIFFERENCES_SHOWN = 10;
const NO_QUEUE = "--enqueue needs --queue-prefix. `tender run` has no queue to send to, and sweeps by itself";

type Flags = SearchFlags & {
  filename?: string[];
  show?: boolean;
  save?: string;
  enqueue?: boolean;
  queuePrefix?: string;
  output?: string;
};

interface Deviation {
  id: string;
  hub: string;
  object: string;
  differences: Difference[];
}

export function replayCommand(): Command {
  return withSearchFlags(new Command("replay"))
    .description("decide the journal's records again with this version, offline, and show where it differs")
    .argument("[id]", "one record, as `tender journal` names it")
    .option("-f, --filename <path>", "saved records instead of the journal: a file, a folder, or -", collect)
    .option("--show", "print that one record in full")
    .option("--save <file>", "write that one record to a new file, as a test fixture")
    .option("--enqueue", "also send the records' keys to the live queues, to be reconciled afresh")
    .addOption(queuePrefixOption())
    .addOption(outputOption())
    .action(replayAction);
}

async function replayAction(id: string | undefined, flags: Flags): Promise<void> {
  const queue = flags.enqueue ? queueAt(flags.queuePrefix ?? fail(NO_QUEUE)) : undefined;
  if (!id && (flags.show || flags.save)) throw new Error("--show and --save need a record's id");
  const replayed = await withProgress("Replaying", () => replayAll(recordsFor(id, flags), flags));
  const { total, deviations, keys } = replayed;
  if (total === 0) throw new Error(id ? `there is no record ${id}` : "no record matches: try a longer --since");

  if (deviations.length > 0) process.exitCode ||= EXIT_FOUND;
  if (flags.show) console.error(summaryOf(replayed));
  else if (flags.output) process.stdout.write(printData(flags.output, { records: total, deviations }));
  else console.log(summaryOf(replayed));
  const change = `replay:${Date.now()}`;
  await queue?.send(keys.map((key) => messageFor(key, "replay", change)));
  if (queue) console.error(`Queued ${count(keys.length, "key")}.`);
}

interface Replayed {
  total: number;
  /** How many records are of an earlier format, which allows only a partial comparison. */
  partial: number;
  deviations: Deviation[];
  keys: Key[];
}

async function replayAll(
  records: AsyncIterable<JournalRecord>,
  { show, save, output = "yaml" }: Flags,
): Promise<Replayed> {
  const [todays, deviations, keys] = [reconcilers(), [] as Deviation[], new Map<string, Key>()];
  let [total, partial] = [0, 0];
  for await (const record of records) {
    const { id, message } = record;
    total++;
    if (isReplayedInPart(record)) partial++;
    keys.set(keyId(message), message);
    if (show) process.stdout.write(printData(output, record));
    if (save) await writeFile(save, printData("json", record), { flag: "wx" });
    const differences = replay(record, todays);
    if (differences.length > 0) deviations.push({ id, hub: message.hub, object: describe(message), differences });
  }
  return { total, partial, deviations, keys: [...keys.values()] };
}

async function* recordsFor(id: string | undefined, flags: Flags): AsyncGenerator<JournalRecord> {
  const time = id === undefined ? undefined : timeOfId(id);
  if (Number.isNaN(time)) throw new Error(`${id} is not a record's id: \`tender journal\` lists them`);
  const records = flags.filename
    ? await savedRecords(flags.filename)
    : findRecords(time === undefined ? flags : { ...flags, since: time, until: time });
  for await (const record of records) {
    if (!id || record.id === id) yield record;
    if (record.id === id) return;
  }
}

async function savedRecords(paths: readonly string[]): Promise<JournalRecord[]> {
  return (await readFiles({ filename: paths }, MAX_FILE_MIB)).flatMap(({ name, text }) => {
    try {
      return parseYaml(text).map(({ data }) => parseRecord(data));
    } catch (error) {
      throw new Error(`${name}: ${messageOf(error)}`);
    }
  });
}

function summaryOf({ total, partial, deviations }: Replayed): string {
  const shown = (value: unknown): string => (value === undefined ? "nothing" : shorten(JSON.stringify(value), 200));
  const blocks = deviations.map(({ id, hub, object, differences }) =>
    [
      `${id} ${hub} ${object}`,
      ...differences
        .slice(0, DIFFERENCES_SHOWN)
        .map(({ at, recorded, replayed }) => `${at}: ${shown(recorded)} → ${shown(replayed)}`),
      ...(differences.length > DIFFERENCES_SHOWN ? [`and ${differences.length - DIFFERENCES_SHOWN} more`] : []),
    ]
      .map(oneLine)
      .join("\n    "),
  );
  const verdict = deviations.length > 0 ? `${deviations.length} decided differently` : "no difference";
  const caveat = `Version 0.1.0 wrote ${partial} of the records. Their status and rollout steps are not compared.`;
  return [...blocks, ...(partial > 0 ? [caveat] : []), `Replayed ${count(total, "record")}: ${verdict}.`].join("\n");
}
