// Records are stored in batches, as gzipped JSON lines. A batch's name tells when it ends and, by a Bloom filter,
// which clusters and releases it may concern. So a search reads names, and only the batches that can match.
import { randomBytes } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import * as z from "zod";
import { digest } from "../../util/digest.ts";
import { type JournalRecord, journalRecord, subjectsOf } from "./record.ts";

const FILTER_BITS = 640;
const NAME = /^\d{8}T\d{9}Z-[0-9a-f]{8}-([0-9a-f]{1,160})\.jsonl\.gz$/;
const MAX_BATCH_BYTES = 128 * 2 ** 20;

export function stampOf(time: number): string {
  return new Date(time).toISOString().replace(/[-:.]/g, "");
}

function filterOf(subjects: readonly string[]): bigint {
  const bits = [...new Set(subjects)].flatMap((subject) => digest(subject, 12).match(/.{6}/g) ?? []);
  return bits.reduce((filter, hex) => filter | (1n << BigInt(Number.parseInt(hex, 16) % FILTER_BITS)), 0n);
}

export function batchName(records: readonly JournalRecord[]): string {
  const stamp = stampOf(Math.max(...records.map(({ now }) => now)));
  return `${stamp}-${randomBytes(4).toString("hex")}-${filterOf(records.flatMap(subjectsOf)).toString(16)}.jsonl.gz`;
}

export function isBatchName(name: string): boolean {
  return NAME.test(name);
}

export function mayConcern(name: string, subjects: readonly string[]): boolean {
  const [filter, wanted] = [NAME.exec(name)?.[1], filterOf(subjects)];
  return filter !== undefined && (BigInt(`0x${filter}`) & wanted) === wanted;
}

export function packBatch(records: readonly JournalRecord[]): Uint8Array {
  return gzipSync(records.map((record) => `${JSON.stringify(record)}\n`).join(""), { level: 3 });
}

export function unpackBatch(content: Uint8Array): JournalRecord[] {
  const lines = gunzipSync(content, { maxOutputLength: MAX_BATCH_BYTES }).toString().split("\n");
  return lines.filter(Boolean).map((line) => parseRecord(JSON.parse(line)));
}

export function parseRecord(data: unknown): JournalRecord {
  const { data: record, error } = journalRecord.safeParse(data);
  if (record) return record;
  const { v = 1 } = z.object({ v: z.number() }).safeParse(data).data ?? {};
  if (v > 2) throw new Error(`a record has format ${v}: read it with a newer Tender`);
  throw new Error(`not a journal record: see its field ${error.issues[0]?.path.join(".") || "v"}`);
}
