// The messages that ask for a reconcile, and the contract of a queue.
import * as z from "zod";
import { digest } from "../util/digest.ts";

const key = z.object({
  hub: z.string().min(1).max(253),
  kind: z.enum(["Blueprint", "TargetCluster", "HelmRelease", "Cluster", "SharedSources"]),
  namespace: z.string().regex(/^[a-z0-9][-a-z0-9]{0,62}$/),
  name: z.string().regex(/^[a-z0-9][-a-z0-9.]{0,252}$/),
});

/** A key, never a state: loss, repeats and reordering are harmless. */
export const message = key.extend({
  v: z.literal(1),
  why: z.string(),
  /** Names the change that it announces. Messages with the same key and change are one. */
  change: z.string(),
  /** For a cluster, the addons whose HelmRelease or Addon has changed. Undefined means that any may have. */
  addons: z.array(z.string()).optional(),
  /** For a timer, when to deliver it, in milliseconds since 1970. */
  due: z.number().optional(),
  /** How many reconciles in a row have failed. */
  failures: z.int().min(0).optional(),
});

export type Key = z.infer<typeof key>;
export type Message = z.infer<typeof message>;

/** What a queue knows of a message that it hands over. */
export interface Delivery {
  id?: string;
  sentAt?: number;
}

export interface Queue {
  /** Rejects unless all were accepted. One with `due` is delivered then. */
  send(messages: readonly Message[]): Promise<void>;
}

const ROUTINE = "routine: ";

/** Whether it comes from a timer or the sweep. Such a message must not delay one that announces a change. */
export function isRoutine({ why }: Message): boolean {
  return ["sweep", "timer", "status"].includes(why) || why.startsWith(ROUTINE);
}

/** The `why` of a message that stands in for an unanswered one. It is no more urgent than that was. */
export function whyAgain(unanswered: Message, why: string): string {
  return isRoutine(unanswered) ? ROUTINE + why : why;
}

export function keyId({ hub, kind, namespace, name }: Key): string {
  return `${hub}/${kind}/${namespace}/${name}`;
}

export function messageFor({ hub, kind, namespace, name }: Key, why: string, change: string): Message {
  return { v: 1, hub, kind, namespace, name, why, change };
}

/** Each divides the next, so that timers of different lengths still meet. */
const GRID_MS = [1, 2, 4, 8, 24, 120, 600, 3600].map((seconds) => seconds * 1000);
const LEAST_DELAY_MS = 250;

/**
 * A message that is due within about `withinMs`. Due times lie on a grid, so that the timers of one key merge and
 * do not multiply. Each key's grid is shifted, so that a fleet's do not all fire together.
 */
export function timerFor(key: Key, why: string, now: number, withinMs: number): Message {
  const step = GRID_MS.findLast((each) => each <= withinMs) ?? 1000;
  const shift = Number.parseInt(digest(keyId(key), 6), 16);
  const due = Math.ceil((now + LEAST_DELAY_MS - shift) / step) * step + shift;
  return { ...messageFor(key, why, `due:${due}`), due };
}
