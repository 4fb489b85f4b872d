// The fault harness must be able to fail: each of these broken Tenders breaks the promise that it should.

import { afterAll, beforeAll, expect, it } from "vitest";
import { type Rig, startRig } from "../faults/rig.ts";
import { runSeed } from "../faults/seeds.ts";
import { mutant } from "../support/mutant.ts";

let rig: Rig;
beforeAll(async () => {
  rig = await startRig();
});
afterAll(() => rig?.stop());

const WORKER = 'export { Worker } from "./lib/engine/worker.ts"; export { KubeClient } from "./lib/kube/client.ts";';

it.concurrent.each([
  ["precondition", "lib/engine/writer.ts", 'precondition ?? "nothing"', '"anything"', /promise 7/],
  [
    "removal-hold",
    "lib/controllers/cluster/addons/removal/assess.ts",
    "if (held && !snapshot.granted.includes(held.id)) {",
    "if (false) {",
    /promise 2/,
  ],
  [
    "install-hooks",
    "lib/controllers/cluster/addons/release/observe-hooks.ts",
    "if (!install) return undefined;",
    "return undefined;",
    /promise 13/,
  ],
  [
    "token-determinism",
    "lib/controllers/heal/remediation/attempts.ts",
    "attempts, resends], 10)",
    "attempts, resends, now], 10)",
    /promise 1, an attempt is one patch/,
  ],
])("the harness notices a Tender without its %s", async (name, file, sound, broken, promise) => {
  const changed = await mutant(name, WORKER, file, sound, broken);
  const untilNoticed = async () => {
    for (const seed of [3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14])
      await runSeed(rig, seed, { build: changed, stalls: 15 });
  };
  await expect(untilNoticed()).rejects.toThrow(promise);
});
