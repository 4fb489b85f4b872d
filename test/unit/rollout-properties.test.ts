import { it } from "vitest";
import { badChangeStopsAtOne, check, nothingDeadlocks, soundChangeFinishes } from "../support/rollout-properties.ts";

it("promise 12: under default settings a bad change reaches one cluster, however it fails", () =>
  check(badChangeStopsAtOne));

it("a sound change never halts, keeps to its slots and stages, and finishes", () => check(soundChangeFinishes));

it("after any edits, outages and restores, a sound revision reaches every cluster and Tender comes to rest", () =>
  check(nothingDeadlocks));
