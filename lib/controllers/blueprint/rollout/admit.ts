// How many clusters may be in flight, and which of those that are due are admitted now.
import type { RolloutSpec } from "../../../api/rollout.ts";

/** Each cluster that has proved an addon lets this many more try it. */
const GROWTH = 4;

export function slotCount({ maxUpdate = "25%" }: RolloutSpec, clusters: number): number {
  const count = typeof maxUpdate === "number" ? maxUpdate : (clusters * Number.parseInt(String(maxUpdate), 10)) / 100;
  return Math.max(1, Math.floor(count));
}

export interface Candidate {
  /** The addons that it would try. With none it needs no slot. */
  addons: readonly string[];
  /** Whether it holds a slot already, for an earlier revision. */
  hasSlot?: boolean;
  /** Whether its addons are known to work, so that only the number of slots limits it. */
  isTrusted?: boolean;
}

export interface Capacity {
  freeSlots: number;
  /** The addons that each cluster in flight is trying. */
  inFlight: readonly (readonly string[])[];
  /** On how many clusters each addon has been proved. Undefined where the user has set the pace. */
  proofs?: ReadonlyMap<string, number>;
}

/** Takes candidates in order. Each changed addon goes to one cluster first, and then to more as it is proved. */
export function admit<T extends Candidate>(candidates: readonly T[], { freeSlots, inFlight, proofs }: Capacity): T[] {
  const trying = tally(inFlight.flat());
  const hasRoom = (addon: string): boolean =>
    (trying.get(addon) ?? 0) < Math.max(1, GROWTH * (proofs?.get(addon) ?? 0));
  let free = freeSlots;
  return candidates.filter(({ addons, hasSlot, isTrusted }) => {
    const needsSlot = addons.length > 0 && !hasSlot;
    if ((needsSlot && free <= 0) || (proofs && !isTrusted && !addons.every(hasRoom))) return false;
    if (needsSlot) free--;
    for (const addon of addons) trying.set(addon, (trying.get(addon) ?? 0) + 1);
    return true;
  });
}

export function tally(names: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return counts;
}

/** The size of each wave of each stage, if every cluster passes. A stage is the addons that each of its clusters tries. */
export function wavesOf(stages: readonly (readonly string[][])[], slots: number, startsWithOne: boolean): number[][] {
  const proved: string[] = [];
  return stages.map((clusters) => {
    const waves: number[] = [];
    for (let left = clusters.filter((addons) => addons.length > 0).map((addons) => ({ addons })); left.length > 0; ) {
      const wave = new Set(
        admit(left, { freeSlots: slots, inFlight: [], proofs: startsWithOne ? tally(proved) : undefined }),
      );
      for (const { addons } of wave) proved.push(...addons);
      waves.push(wave.size);
      left = left.filter((each) => !wave.has(each));
    }
    return waves;
  });
}
