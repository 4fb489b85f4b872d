// The fault harness's own checks, on audit entries made by hand.
import { expect, it } from "vitest";
import { brokenPromises, isOfRun } from "../faults/promises.ts";

const slotWrite = (namespaces: string[], metadata: object, code = 200) => ({
  verb: "patch",
  user: { username: "faults-tender" },
  requestURI: "/?fieldManager=tender-heal",
  objectRef: { resource: "configmaps", namespace: "tender-system", name: "tender-heal-slots" },
  requestObject: { metadata, data: { claims: JSON.stringify(namespaces.map((namespace) => ({ namespace }))) } },
  responseObject: { metadata: { uid: "u" } },
  responseStatus: { code },
});

it("a write to the shared slots belongs to the run that added its claim, and not to those whose claims it kept", () => {
  const write = slotWrite(["run-1", "run-2"], {});
  expect([isOfRun(write, "run-1"), isOfRun(write, "run-2")]).toEqual([false, true]);
  expect(brokenPromises([write], "run-2")).toEqual([expect.stringContaining("promise 7")]);
});

it("a create is known by its answer, even when the log has a later update before it", () => {
  const update = slotWrite(["run-1"], { uid: "u", resourceVersion: "9" });
  expect(brokenPromises([update, slotWrite(["run-1"], { resourceVersion: "1" }, 201)], "run-1")).toEqual([]);
  expect(brokenPromises([slotWrite(["run-1"], { resourceVersion: "1" })], "run-1")).toHaveLength(1);
});
