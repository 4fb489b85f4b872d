// `tender redrive`.
import { Command, Option } from "commander";
import { type Key, keyId, message } from "../../engine/queue.ts";
import { bookmark } from "../../engine/sweep/sweep.ts";
import { type DeadLetter, type Fate, sortDeadLetters } from "../../platform/aws/dead-letters.ts";
import { queueUrls } from "../../platform/aws/sqs.ts";
import type { Search } from "../../telemetry/journal/search.ts";
import { parseStored } from "../../util/data.ts";
import { count, messageOf, oneLine } from "../../util/strings.ts";
import { queuePrefixOption, sqsAt } from "../aws-flags.ts";
import { outputOption, printData } from "../flags.ts";
import { findRecords, hasJournal, journalOption } from "../journal-flags.ts";
import { table } from "../output/table.ts";

/** A message's tries lie around the time that SQS gives it, which a FIFO queue sets anew when it gives up. */
const TRIES_WITHIN_MS = 2 * 3_600_000;

interface Flags {
  queuePrefix: string;
  journal: string;
  dryRun?: boolean;
  drop?: boolean;
  output?: string;
}

const CONCLUSIONS: Record<Fate, string> = { keep: "left in place", return: "returned", drop: "dropped" };

export function redriveCommand(): Command {
  return new Command("redrive")
    .description("list the dead letters with their errors, and return them to their queues")
    .addOption(queuePrefixOption().makeOptionMandatory())
    .addOption(journalOption("the stack's Journal output, to show errors from"))
    .addOption(new Option("--dry-run", "only list them").conflicts("drop"))
    .option("--drop", "delete them instead; the next sweep queues every key anyway")
    .addOption(outputOption())
    .action(async (flags: Flags) => {
      const fate = flags.dryRun ? "keep" : flags.drop ? "drop" : "return";
      const sqs = sqsAt(flags.queuePrefix);
      const queues = await Promise.all(
        [...new Set(Object.values(queueUrls(flags.queuePrefix)))].map(async (url) => ({
          queue: url.slice(flags.queuePrefix.length + 1).replace(".fifo", ""),
          ...(await sortDeadLetters(sqs, url, fate)),
        })),
      );
      const errors = await errorsOf(
        queues.flatMap(({ letters }) => letters),
        flags.journal,
      );
      const rows = queues.flatMap(({ queue, letters }) => letters.map((letter) => rowOf(queue, letter, errors)));
      if (flags.output) return void process.stdout.write(printData(flags.output, { letters: rows }));
      if (rows.length > 0)
        console.log(
          table([["QUEUE", "MESSAGE", "KEY", "ERROR"], ...rows.map((row) => Object.values(row).map(oneLine))]),
        );
      const unseen = queues.reduce((sum, each) => sum + each.unseen, 0);
      const rest = unseen > 0 ? `, and about ${unseen} more behind them` : "";
      console.log(
        rows.length > 0 ? `${count(rows.length, "dead letter")} ${CONCLUSIONS[fate]}${rest}.` : "No dead letters.",
      );
    });
}

/** A body that is not Tender's is never shown: it could hold anything. */
function rowOf(queue: string, { id, body }: DeadLetter, errors: Map<string, string>): Record<string, string> {
  const key = parseStored(message, body);
  const name = key ? keyId(key) : parseStored(bookmark, body)?.hub;
  const unknown = name
    ? "none in the journal: search the function's log for the id"
    : "not a message that Tender reads";
  return {
    queue,
    messageId: id,
    key: name ?? "-",
    error: errors.get(id) ?? (key && errors.get(keyId(key))) ?? unknown,
  };
}

/** By message id, and by key for those that went back behind another's failure. */
async function errorsOf(letters: readonly DeadLetter[], journal: string): Promise<Map<string, string>> {
  const errors = new Map<string, string>();
  try {
    for (const { body, sentAt } of hasJournal(journal) ? letters : []) {
      const key = parseStored(message, body);
      if (!key || errors.has(keyId(key))) continue;
      for await (const { messageId = "", message, failure } of findRecords({ journal, ...searchFor(key, sentAt) }))
        if (failure) errors.set(messageId, failure).set(keyId(message), failure);
    }
  } catch (error) {
    console.error(`warning: could not read the journal: ${oneLine(messageOf(error))}`);
  }
  return errors;
}

function searchFor({ hub, kind, name }: Key, sentAt: number): Search {
  return {
    hub,
    cluster: kind === "TargetCluster" ? name : undefined,
    release: kind === "HelmRelease" ? name : undefined,
    since: sentAt - TRIES_WITHIN_MS,
    until: sentAt + TRIES_WITHIN_MS,
  };
}
