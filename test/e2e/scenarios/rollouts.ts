import { expect } from "vitest";
import { expectCanaryAloneToBreak } from "../../support/staged-fleet.ts";
import type { Scenarios } from "../scenario.ts";

export const rollouts: Scenarios = {
  "a crashing version stops at the canary, a revert mends it, and a good one reaches all": async (fixture) => {
    const fleet = await expectCanaryAloneToBreak(fixture, 3);
    await fleet.edit("ok", 3);
    await fleet.untilFinished();
    expect(await fleet.running("ok", 3)).toEqual(["c1", "c2", "canary"]);
  },
};
