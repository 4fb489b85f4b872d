import { afterAll, beforeAll, describe, it } from "vitest";
import { type Rig, startRig } from "./rig.ts";
import { runSeed } from "./seeds.ts";

let rig: Rig;
beforeAll(async () => {
  rig = await startRig();
});
afterAll(() => rig?.stop());

describe("no promise is broken, and the fleet ends as it would without faults", () => {
  it.concurrent.each([3, 4])("in a storm: seed %i", (seed) => runSeed(rig, seed));
});
