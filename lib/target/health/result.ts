// The result of a health check.
import { describe, type KubeObject } from "../../api/object.ts";
import { digest } from "../../util/digest.ts";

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
  /** It looks current, and must last before that counts. */
  probation?: Probation;
  /** An operator or the API server says so. The addon's own pods may be why, and then they tell more. */
  isIndirect?: true;
  /** The object that is not current. */
  about?: Subject;
}

export interface Subject {
  kind: string;
  namespace?: string;
  name: string;
  container?: string;
  /** A broken pod of an earlier spec, which its StatefulSet will not replace. */
  isPinned?: true;
}

/** Names the object that a result is about, unless it names a more exact one already. */
export function about(result: CheckResult, { kind, metadata }: KubeObject, container?: string): CheckResult {
  if (result.about || result.state === "current") return result;
  return { ...result, about: { kind, namespace: metadata.namespace, name: metadata.name, container } };
}

export interface Probation {
  /** What is being watched. The wait starts again when this changes. */
  of: string;
  ms: number;
  reason: string;
  message: string;
  /** For a container that has crashed: when its present run began, by its node's clock. */
  restartedAt?: number;
  /** It has crashed again and again, so that it counts as failing meanwhile. */
  isLoop?: true;
  /** The kubelet no longer says how its last run ended. */
  isVague?: true;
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

export const indirect = (result: CheckResult): CheckResult => ({ ...result, isIndirect: true });

/** The reason of what is merely on its way. Any other reason tells more. */
export const STARTING = "Starting";

function rank({ state, reason, isIndirect }: CheckResult): number {
  if (state === "starting") return (reason === STARTING ? 3 : 2) + (isIndirect ? 2 : 0);
  return state === "failing" ? Number(!!isIndirect) : 6;
}

/** The first of the most telling. Where all are current, it has the longest of their probations. */
export function worst(results: readonly CheckResult[]): CheckResult {
  const found = results.reduce((found, each) => (rank(each) < rank(found) ? each : found), current(0));
  const all = found.state === "current" ? results.flatMap(({ probation }) => probation ?? []) : [];
  const weight = ({ ms, restartedAt }: Probation): number => ms * (restartedAt === undefined ? 1 : 1e3);
  const [longest] = all.toSorted((a, b) => weight(b) - weight(a));
  if (!longest) return found;
  const of = digest(all.map((each) => each.of).sort(), 10);
  return { ...found, probation: { ...longest, of, ms: Math.max(...all.map(({ ms }) => ms)) } };
}

export function nameOf({ kind, metadata }: KubeObject): string {
  return describe({ kind, ...metadata });
}

/** The client library types times as dates, though they arrive as strings. */
export function timeOf(time: Date | string | undefined): number {
  return new Date(time ?? 0).getTime();
}
