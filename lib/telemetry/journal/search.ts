// Finds records in a journal.
import pLimit from "p-limit";
import { messageOf } from "../../util/strings.ts";
import { mayConcern, stampOf, unpackBatch } from "./batch.ts";
import { type JournalRecord, subjectsOf } from "./record.ts";
import type { JournalStore } from "./store.ts";

/** A batch is named for its last record, and its first can be a slow reconcile's. */
const LONGEST_BATCH_MS = 10 * 60_000;
const READ_AT_ONCE = 16;

export interface Search {
  hub?: string;
  namespace?: string;
  cluster?: string;
  release?: string;
  since: number;
  until: number;
}

/** The records that match, in batches by their end. A batch that cannot be read is reported, and the rest go on. */
export async function* search(
  store: JournalStore,
  query: Search,
  onDamage: (problem: string) => void,
): AsyncGenerator<JournalRecord> {
  const { namespace, cluster, release, since, until } = query;
  const subjects = [cluster && `cluster ${cluster}`, release && `release ${release}`].flatMap((each) => each || []);
  const isMatch = (record: JournalRecord): boolean =>
    record.now >= since &&
    record.now <= until &&
    (!namespace ||
      [record.message, ...record.outcomes.map(({ ref }) => ref)].some((each) => each.namespace === namespace)) &&
    subjects.every((subject) => subjectsOf(record).includes(subject));

  async function read({ hub, name }: Batch): Promise<JournalRecord[]> {
    const content = await store.get(hub, name);
    try {
      return content ? unpackBatch(content).filter(isMatch) : [];
    } catch (error) {
      onDamage(`${hub}/${name.slice(0, 28)}…: ${error instanceof SyntaxError ? "it is not JSON" : messageOf(error)}`);
      return [];
    }
  }
  const batches = await candidates(store, query, subjects);
  for (let from = 0; from < batches.length; from += READ_AT_ONCE)
    yield* (await Promise.all(batches.slice(from, from + READ_AT_ONCE).map(read))).flat();
}

interface Batch {
  hub: string;
  name: string;
}

async function candidates(store: JournalStore, query: Search, subjects: readonly string[]): Promise<Batch[]> {
  const hubs = (await store.hubs()).filter((hub) => !query.hub || hub === query.hub);
  const last = stampOf(query.until + LONGEST_BATCH_MS);
  const lists = await pLimit(READ_AT_ONCE).map(hubs, async (hub) => {
    const batches: Batch[] = [];
    for await (const name of store.names(hub, stampOf(query.since))) {
      if (name > last) break;
      if (mayConcern(name, subjects)) batches.push({ hub, name });
    }
    return batches;
  });
  return lists.flat().sort((a, b) => (a.name < b.name ? -1 : 1));
}
