// The result of a health check.
import type { KubeObject } from "../../api/object.ts";

/** An object of one of the client library's types, as read from a server. */
export type Live<T> = Omit<T, keyof KubeObject> & KubeObject;

export interface CheckResult {
  /** `current` is healthy. `starting` may become so by itself. `failing` shows an error that needs a fix. */
  state: "current" | "starting" | "failing";
  reason: string;
  /** Stays the same while the cause does: no restart counts, no back-off times. */
  message: string;
  /** How many pods or objects are done. A rise is progress. */
  ready: number;
  /** Since when it has not been current, where that can be told. */
  since?: number;
  /** How often the containers of its pods have restarted, where the pods were read. */
  restarts?: number;
  /** It is current only because it was before: this extra replica, or new node's pod, is not up yet. */
  scaling?: { of: string; reason: string; message: string };
  /** Nodes whose pods were left out. */
  silentNodes?: string[];
}

/** What the rules need to know besides the objects. */
export interface CheckContext {
  now: number;
  /** When the spec that is being checked was applied. */
  changedAt: number;
  /** Set for an addon that was Available at the last check. A pod that is new since then may still be on its way. */
  allowsScaling?: boolean;
}

export const current = (ready = 1): CheckResult => ({ state: "current", reason: "Available", message: "", ready });
export const starting = (reason: string, message: string): CheckResult => ({
  state: "starting",
  reason,
  message,
  ready: 0,
});
export const failing = (reason: string, message: string): CheckResult => ({
  state: "failing",
  reason,
  message,
  ready: 0,
});

/** The reason of what is merely on its way. Any other reason tells more. */
export const STARTING = "Starting";

function rank({ state, reason }: CheckResult): number {
  if (state === "starting") return reason === STARTING ? 2 : 1;
  return state === "failing" ? 0 : 3;
}

/** The first of the most telling. */
export function worst(results: readonly CheckResult[]): CheckResult {
  return results.reduce((found, each) => (rank(each) < rank(found) ? each : found), current(0));
}

/** The client library types times as dates, though they arrive as strings. */
export function timeOf(time: Date | string | undefined): number {
  return new Date(time ?? 0).getTime();
}
