// How often to poll what no event announces.
const LEAST_POLL_MS = 1000;
const MOST_POLL_MS = 30_000;

/** How soon to look again at something that has not moved for this long. It backs off, and needs no state. */
export function pollMs(quietMs: number): number {
  return Math.max(LEAST_POLL_MS, Math.min(MOST_POLL_MS, quietMs / 4));
}
