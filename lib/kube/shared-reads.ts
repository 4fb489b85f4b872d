// Lets concurrent reads of one URL share a request.
import { UnreachableError } from "./reader.ts";

interface Read {
  running: Promise<unknown>;
  next?: Promise<unknown>;
}

/**
 * Reads of one thing that wait for the same request to end share the next. Each still gets an answer from after it
 * asked, so none is stale.
 */
export class SharedReads {
  readonly #reads = new Map<string, Read>();

  read<T>(id: string, call: () => Promise<T>): Promise<T> {
    const start = (): Promise<unknown> => {
      const read: Read = { running: call() };
      const forget = (): void => {
        if (!read.next) this.#reads.delete(id);
      };
      this.#reads.set(id, read);
      read.running.then(forget, forget);
      return read.running;
    };
    // Reads that waited behind a timeout fail with it, instead of waiting for a second one.
    const afterFailure = (error: unknown): Promise<unknown> => {
      if (!(error instanceof UnreachableError && error.timedOut)) return start();
      this.#reads.delete(id);
      throw error;
    };
    const earlier = this.#reads.get(id);
    if (earlier) earlier.next ??= earlier.running.then(start, afterFailure);
    return (earlier?.next ?? start()) as Promise<T>;
  }
}
