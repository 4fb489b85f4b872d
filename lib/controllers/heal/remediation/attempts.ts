// The attempts on a release, kept in an annotation so that they outlast its status.

import * as z from "zod";
import { ANNOTATIONS } from "../../../api/names.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import { TOKENS } from "../../../flux/types.ts";
import { parseStored } from "../../../util/data.ts";
import { digest } from "../../../util/digest.ts";

const FIRST_BACKOFF_MS = 15_000;
const MOST_BACKOFF_MS = 15 * 60_000;
const MAX_RESENDS = 3;

const healRecord = z.object({
  v: z.literal(1),
  /** A new spec starts afresh. */
  generation: z.int(),
  attempts: z.int(),
  /** Digests of the evidence that has led to an attempt. Each counts once, since a retry can produce the same again. */
  seen: z.array(z.string()),
  last: z
    .object({
      at: z.number(),
      action: z.string(),
      token: z.string(),
      /** Helm's state when it was sent. If that is unchanged once Flux has handled it, the token was lost. */
      mark: z.string(),
      resends: z.int(),
    })
    .optional(),
  /** The cause that a person has been told of. */
  told: z.string().optional(),
});

export type HealRecord = z.infer<typeof healRecord>;

export type Attempt = HealRecord & Required<Pick<HealRecord, "last">>;

export function healRecordOf({ metadata }: HelmRelease): HealRecord {
  const generation = metadata.generation ?? 0;
  const stored = parseStored(healRecord, metadata.annotations?.[ANNOTATIONS.heal]);
  return stored?.generation === generation ? stored : { v: 1, generation, attempts: 0, seen: [] };
}

/** Flux has yet to finish a pass for the last request, whoever made it. */
export function isRequestPending({ metadata, status }: HelmRelease): boolean {
  const requested = metadata.annotations?.[TOKENS.request];
  return requested !== undefined && requested !== status?.lastHandledReconcileAt;
}

function markOf({ status }: HelmRelease): string {
  return digest([status?.history?.[0]?.version, status?.history?.[0]?.lastDeployed, status?.failures], 8);
}

/** Flux drops a force that comes while a prerequisite fails, and one that a later request overwrites. */
function wasLost(release: HelmRelease, { last }: HealRecord): boolean {
  return (
    !!last && ["Force", "Reset"].includes(last.action) && last.mark === markOf(release) && last.resends < MAX_RESENDS
  );
}

/** `now`: it is due. `later`: it is backing off until `at`. `never`: the attempts are used up. */
export type NextAttempt =
  | { is: "now"; resends: number; attempts: number; seen: string[] }
  | { is: "later"; at: number }
  | { is: "never"; attempts: number };

/** When the next attempt is due. No request may be pending. */
export function nextAttempt(release: HelmRelease, evidence: string, maxAttempts: number, now: number): NextAttempt {
  const record = healRecordOf(release);
  const { attempts, seen, last } = record;
  const isNew = !seen.includes(evidence);
  if (!isNew && wasLost(release, record)) return { is: "now", resends: (last?.resends ?? 0) + 1, attempts, seen };
  const attempt: NextAttempt = {
    is: "now",
    resends: 0,
    attempts: attempts + 1,
    seen: isNew ? [...seen, evidence] : seen,
  };
  // Evidence is finite, but some of it is taken from messages, so there is a bound on that too.
  if (!last || (isNew && attempts < 3 * maxAttempts + 5)) return attempt;
  if (attempts >= maxAttempts) return { is: "never", attempts };
  const jitter = 0.75 + Number.parseInt(digest([last.token, release.metadata.name], 4), 16) / 0x20000;
  const at = last.at + Math.min(MOST_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** (attempts - 1)) * jitter;
  return now >= at ? attempt : { is: "later", at };
}

/** The token does not depend on the clock, so deciding twice on one state gives the same one. */
export function recordAttempt(
  release: HelmRelease,
  turn: NextAttempt & { is: "now" },
  action: string,
  now: number,
): Attempt {
  const { generation, last } = healRecordOf(release);
  const { attempts, seen, resends } = turn;
  const token = `tender-${attempts}-${digest([release.metadata.annotations?.[TOKENS.request], last?.token, generation, attempts, resends], 10)}`;
  return { v: 1, generation, attempts, seen, last: { at: now, action, token, mark: markOf(release), resends } };
}
