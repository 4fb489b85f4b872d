// The state behind the watcher's liveness and readiness probes.
/** A sound watch ends and starts again once in each period. */
const PERIODS_UNTIL_STUCK = 3;

/** Whether the watches are alive. It is well while there are none, as on a replica that waits for the Lease. */
export class WatchHealth {
  readonly watchSeconds: number;
  readonly #clock: () => number;
  readonly #heard = new Map<string, number>();
  readonly #unlisted = new Set<string>();

  constructor(watchSeconds: number, clock: () => number) {
    this.watchSeconds = watchSeconds;
    this.#clock = clock;
  }

  began(kind: string): void {
    this.#unlisted.add(kind);
    this.heard(kind);
  }

  heard(kind: string): void {
    this.#heard.set(kind, this.#clock());
  }

  /** True for the list that completes the first view of the hub. */
  listed(kind: string): boolean {
    return this.#unlisted.delete(kind) && this.#unlisted.size === 0;
  }

  stuck(): string[] {
    const oldest = this.#clock() - PERIODS_UNTIL_STUCK * this.watchSeconds * 1000;
    return [...this.#heard].filter(([, at]) => at < oldest).map(([kind]) => kind);
  }

  unready(): string[] {
    return [...new Set([...this.#unlisted, ...this.stuck()])];
  }
}
