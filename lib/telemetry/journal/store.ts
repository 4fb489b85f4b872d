// The contract of a journal's storage.
/** Objects by hub. Their names sort by time. */
export interface JournalStore {
  put(hub: string, name: string, content: Uint8Array): Promise<void>;
  hubs(): Promise<string[]>;
  /** In order, those that sort after `after`. */
  names(hub: string, after: string): AsyncIterable<string>;
  /** Undefined if it has expired meanwhile. */
  get(hub: string, name: string): Promise<Uint8Array | undefined>;
}

/** Under `tender run` a hub has its context's name, which may hold anything. */
export function folderOf(hub: string): string {
  return encodeURIComponent(hub).replaceAll(".", "%2E");
}
