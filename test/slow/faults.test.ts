import { afterAll, beforeAll, it } from "vitest";
import { type Rig, startRig } from "../faults/rig.ts";
import { runSeed } from "../faults/seeds.ts";

let rig: Rig;
beforeAll(async () => {
  rig = await startRig();
});
afterAll(() => rig?.stop());

it("no promise is broken when the API server restarts: seed 1", () => runSeed(rig, 1));
it("no promise is broken with a crash before and after every write: seed 2", () => runSeed(rig, 2));
// In 246, a cluster is rebuilt while no Blueprint selects it.
it.concurrent.each([5, 6, 246])("no promise is broken in a storm: seed %i", (seed) => runSeed(rig, seed));
