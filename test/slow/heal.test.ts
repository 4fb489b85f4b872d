import { expect, it } from "vitest";
import { conditionOf } from "../../lib/api/object.ts";
import { healReconciler } from "../../lib/controllers/heal/reconciler.ts";
import { eventually, stdoutOf } from "../sandbox/processes.ts";
import { byHand } from "../support/by-hand.ts";
import { containing } from "../support/fixture.ts";
import { plainReleases } from "../support/plain-releases.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ flux: true });
const heal = healReconciler(2);

async function recovered(namespace: string, spec = {}) {
  const fixture = await byHand(sandbox, namespace);
  const plain = await plainReleases(fixture);
  await plain.policy();
  await plain.release("base");
  await plain.slow("cni", spec);
  await plain.until("cni", "Stalled");
  await fixture.behave("hub", "cni", "ok");
  await eventually(async () => expect((await plain.explain("cni")).action).toBe("Force"));
  return { fixture, plain };
}

it("the same message five times, at once and then in turn, gives one Helm action", async () => {
  const { fixture, plain } = await recovered("five");
  await Promise.all([1, 2, 3, 4, 5].map(() => fixture.reconcile(heal, "cni")));
  for (const _again of [1, 2, 3, 4, 5]) await fixture.reconcile(heal, "cni");
  await plain.until("cni", "Ready");
  await fixture.reconcile(heal, "cni");
  expect(await fixture.revisions("hub", "cni")).toEqual(["1 superseded", "2 deployed"]);
  expect((await plain.reasons("cni")).filter((reason) => reason === "Forced")).toHaveLength(1);
  expect(
    (await fixture.release("cni")).metadata.managedFields.map(({ manager, operation }) => `${manager} ${operation}`),
  ).toContain("tender-heal Update");
});

it("a dependent is nudged when its dependency turns ready", async () => {
  const fixture = await byHand(sandbox, "nudged");
  const plain = await plainReleases(fixture);
  await plain.policy();
  await plain.release("dns", { dependsOn: [{ name: "cni" }] });
  await plain.until("dns", "Ready", { reason: "DependencyNotReady" });
  await plain.release("cni");
  await eventually(async () => expect((await fixture.release("cni")).status.observedGeneration).toBe(1));
  await fixture.reconcile(heal, "dns");
  expect(await plain.reasons("dns")).toEqual(["Nudged"]);
  await plain.until("dns", "Ready");
});

it("`tender heal` makes one pass, and with --dry-run writes nothing", async () => {
  const { fixture, plain } = await recovered("by-hand");
  const { resourceVersion } = (await fixture.release("cni")).metadata;
  expect(stdoutOf(await plain.tender("heal", "--dry-run"))).toMatch(
    /by-hand\/cni +PodsRecovered +Force +not done: dry run/,
  );
  expect((await fixture.release("cni")).metadata.resourceVersion).toBe(resourceVersion);
  expect(stdoutOf(await plain.tender("heal", "cni"))).toMatch(/Force +done/);
  await plain.until("cni", "Ready");
});

it("a force that Flux lost to a failing dependency is noticed and sent again", async () => {
  const { fixture, plain } = await recovered("lost", { dependsOn: [{ name: "base" }] });
  await fixture.reconcile(heal, "cni", async () => {
    await plain.release("base", { values: { needsTls: true } });
    await plain.until("base", "Ready", { status: "False" });
  });
  await plain.until("cni", "Ready", { reason: "DependencyNotReady" });
  await plain.release("base");
  await eventually(async () => {
    await fixture.reconcile(heal, "cni");
    expect(conditionOf((await fixture.release("cni")).status, "Ready").status).toBe("True");
  });
  expect((await plain.reasons("cni")).filter((reason) => reason === "Forced")).toHaveLength(2);
  expect(await fixture.revisions("hub", "cni")).toEqual(["1 superseded", "2 deployed"]);
});

it("`explain` names the releases that hold all of Flux's workers", async () => {
  const fixture = await byHand(sandbox, "busy");
  const plain = await plainReleases(fixture);
  const holders = ["a", "b", "c", "d"];
  for (const name of holders) await plain.slow(name, { install: { timeout: "10m" } });
  for (const name of holders) await plain.until(name, "Reconciling", { message: containing("Running 'install'") });
  await plain.release("sound");
  expect(await plain.explain("sound")).toMatchObject({
    cause: "WorkersBusy",
    action: "Wait",
    summary: containing("busy/a, busy/b, busy/c, busy/d"),
  });
  for (const name of holders) await fixture.behave("hub", name, "ok");
  await plain.until("sound", "Ready");
});
