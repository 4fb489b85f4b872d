// What one reconcile saw, decided and wrote, for the journal.
import type { Action, Decision, WriteErrors } from "./contract/reconciler.ts";

export type Outcome = { action: Action } & (
  | { is: "done" }
  /** It was not sent, because the write that would have made its object was refused. */
  | { is: "skipped" }
  /** The object is no longer the one that was read. */
  | { is: "stale" }
  /** The API server will not take this write, however often it is sent. */
  | { is: "refused"; message: string }
);

/** Filled in as a reconcile goes, so that one that throws has still left what it saw and did. */
export interface Trace {
  snapshot?: unknown;
  decision?: Decision;
  afterWriteErrors?: { writeErrors: WriteErrors; decision: Decision };
  outcomes: Outcome[];
}
