// Where a journal is, and which of its records are meant.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { S3Client } from "@aws-sdk/client-s3";
import { type Command, InvalidArgumentError, Option } from "commander";
import envPaths from "env-paths";
import * as z from "zod";
import { duration, durationMs } from "../api/fields.ts";
import { S3Store } from "../platform/aws/s3-store.ts";
import { AWS_SETTINGS } from "../platform/aws/settings.ts";
import { FolderStore } from "../telemetry/journal/folder-store.ts";
import type { JournalRecord } from "../telemetry/journal/record.ts";
import { type Search, search } from "../telemetry/journal/search.ts";
import type { JournalStore } from "../telemetry/journal/store.ts";
import { oneLine } from "../util/strings.ts";
import { EXIT_ERROR } from "./errors.ts";

const DAY_MS = 86_400_000;

export type SearchFlags = Partial<Search> & { journal: string };

export function journalOption(choices = "a folder, or s3://BUCKET"): Option {
  return new Option("--journal <place>", `where the journal is: ${choices}`)
    .env("TENDER_JOURNAL")
    .default(join(envPaths("tender", { suffix: "" }).log, "journal"));
}

export function storeAt(place: string, maxMib = Number.POSITIVE_INFINITY): JournalStore {
  if (!place.startsWith("s3://")) return new FolderStore(place, maxMib * 2 ** 20);
  const bucket = /^s3:\/\/([a-z0-9.-]+)\/?$/.exec(place)?.[1];
  if (!bucket) throw new Error("--journal takes a whole bucket, as in the stack's Journal output: s3://BUCKET");
  return new S3Store(new S3Client({ ...AWS_SETTINGS, followRegionRedirects: true }), bucket);
}

export function hasJournal(place: string): boolean {
  return place.startsWith("s3://") || existsSync(place);
}

export function withSearchFlags(command: Command): Command {
  return command
    .addOption(journalOption())
    .option("--hub <name>", "only this hub")
    .option("-n, --namespace <name>", "only this namespace")
    .option("--cluster <name>", "only what concerns this TargetCluster")
    .option("--release <name>", "only what concerns this HelmRelease or Addon")
    .option("--since <time>", "from this long ago (90m, 7d) or this time (default: a day before --until)", parseTime)
    .option("--until <time>", "up to this long ago, or this time (default: now)", parseTime);
}

function parseTime(text: string): number {
  const days = /^(\d{1,4})d$/.exec(text)?.[1];
  if (days) return Date.now() - Number(days) * DAY_MS;
  if (duration.safeParse(text).success) return Date.now() - durationMs(text);
  if (z.union([z.iso.date(), z.iso.datetime({ offset: true })]).safeParse(text).success) return Date.parse(text);
  throw new InvalidArgumentError("It must be like 90m, 7d, 2027-01-31 or 2027-01-31T03:00:00Z.");
}

/** A batch that cannot be read is named, and makes the exit code 2. */
export function findRecords({
  journal,
  until = Date.now(),
  since = until - DAY_MS,
  ...filters
}: SearchFlags): AsyncGenerator<JournalRecord> {
  if (!hasJournal(journal))
    throw new Error(`there is no journal in ${journal}: pass --journal, with a folder or the stack's Journal output`);
  if (since > until) throw new Error("--since is after --until");
  return search(storeAt(journal), { ...filters, since, until }, (problem) => {
    console.error(`error: skipped ${oneLine(problem)}`);
    process.exitCode = EXIT_ERROR;
  });
}
