// Writes the journal.
import { causeOf, type Logger } from "../log.ts";
import type { Metrics } from "../metrics.ts";
import { batchName, packBatch } from "./batch.ts";
import type { JournalRecord } from "./record.ts";
import type { JournalStore } from "./store.ts";

const BATCH_RECORDS = 30;
/** A store that hangs must not take the process's memory. */
const MAX_UPLOADS = 64;

/** Collects records, and stores them in batches. An outage of the store loses them, counts them, and fails nothing. */
export class Journal {
  readonly #store: JournalStore;
  readonly #log: Logger;
  readonly #metrics: Metrics;
  readonly #waiting = new Map<string, JournalRecord[]>();
  readonly #uploads = new Set<Promise<void>>();

  constructor(store: JournalStore, { log, metrics }: { log: Logger; metrics: Metrics }) {
    this.#store = store;
    this.#log = log;
    this.#metrics = metrics;
  }

  add(record: JournalRecord): void {
    const { hub } = record.message;
    const records = [...(this.#waiting.get(hub) ?? []), record];
    this.#waiting.set(hub, records);
    if (records.length === BATCH_RECORDS) this.#begin(hub, records);
  }

  /** Never rejects. */
  async flush(): Promise<void> {
    for (const [hub, records] of this.#waiting) this.#begin(hub, records);
    await Promise.all(this.#uploads);
  }

  #begin(hub: string, records: JournalRecord[]): void {
    this.#waiting.delete(hub);
    const upload: Promise<void> = this.#upload(hub, records)
      .catch((error) => {
        this.#metrics.record("journal_records_lost", records.length);
        this.#log.warn({ hub, lost: records.length, cause: causeOf(error) }, "could not write to the journal");
      })
      .finally(() => this.#uploads.delete(upload));
    this.#uploads.add(upload);
  }

  async #upload(hub: string, records: JournalRecord[]): Promise<void> {
    if (this.#uploads.size >= MAX_UPLOADS) throw new RangeError("too many batches wait for the store");
    await this.#store.put(hub, batchName(records), packBatch(records));
  }
}
