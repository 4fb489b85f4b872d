// The rollout's properties must be able to fail: a Tender without any one of its rules breaks promise 12.
import { expect, it } from "vitest";
import { mutant } from "../support/mutant.ts";

const [ROLLOUT, TRIAL] = ["lib/controllers/blueprint/rollout", "lib/controllers/cluster/trial"];

it.each([
  ["judge what changed", `${TRIAL}/subjects.ts`, " &&\n    admission.changed.includes(addon.name);", ";"],
  ["only proof frees a slot", `${TRIAL}/proof.ts`, "? trial.minHealthy :", "? undefined :"],
  ["trouble is the revision's fault", `${TRIAL}/proof.ts`, "const cause = failure ?? harm;", "const cause = failure;"],
  ["start with one", `${ROLLOUT}/plan.ts`, "settings.maxUpdate === undefined ? proofs : undefined", "undefined"],
  ["a first revision is a rollout too", `${ROLLOUT}/placement.ts`, 'isQueued ? "queued" : "joining"', '"joining"'],
])("the properties notice a Tender without the rule: %s", async (rule, file, sound, broken) => {
  const entry = 'export * from "./test/support/rollout-properties.ts";';
  const { check, badChangeStopsAtOne, soundChangeFinishes } = await mutant(rule, entry, file, sound, broken);
  expect(() => {
    for (const property of [badChangeStopsAtOne, soundChangeFinishes])
      check(property, { endOnFailure: true, numRuns: 60 });
  }).toThrow(expect.objectContaining({ cause: expect.objectContaining({ code: "ERR_ASSERTION" }) }));
});
