// Promise 14: what version 0.1.0 stored opens whole, and taking it over changes no addon.
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { message } from "../../lib/engine/queue.ts";
import { bookmark } from "../../lib/engine/sweep/sweep.ts";
import { eventually, stdoutOf } from "../sandbox/processes.ts";
import { fixtureIn } from "../support/fixture.ts";
import { RELEASED, releasedLines, restoreReleasedHub } from "../support/released-hub.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox();
let released: Awaited<ReturnType<typeof restoreReleasedHub>>;

beforeAll(async () => {
  released = await restoreReleasedHub(sandbox);
});

/** Reconciles a namespace a few times, and expects every release, workload and pod to be as it was recorded. */
async function takenOverUnchanged(namespace: string) {
  const fixture = await fixtureIn(sandbox, namespace);
  for (const _round of [1, 2, 3]) await released.reconcile(namespace);
  const summary = ({ metadata: { name, uid, generation }, spec }) => ({ name, uid, generation, values: spec.values });
  for (const kind of [kinds.helmRelease, kinds.deployment, kinds.pod]) {
    const recorded = released.objects.filter(
      (each) => each.kind === kind.kind && each.metadata.namespace === namespace,
    );
    expect((await fixture.list(kind)).map(summary)).toEqual(recorded.map(summary));
  }
  return fixture;
}

it("a halted rollout stays halted, a manifest keeps its inventory, and a revert reaches only the canary", async () => {
  const fixture = await takenOverUnchanged("halted");
  const { status, spec } = await fixture.get(kinds.blueprint, "platform");
  expect(status.rollout).toMatchObject({ state: "Halted", stage: "canary", failed: 1, pending: 1 });
  const agent = await fixture.get(kinds.addon, "east-agent");
  expect(agent.status.phase).toBe("Available");
  expect(agent.spec.manifest.inventory).toMatchObject(
    released.stored("Addon", "halted", "east-agent").spec.manifest.inventory,
  );

  spec.addons[0].chart.values.image = "images.test/ok:1";
  await fixture.patch(kinds.blueprint, "platform", { spec });
  await eventually(async () => {
    await released.reconcile("halted");
    expect((await fixture.release("canary-cni")).spec.values.image).toBe("images.test/ok:1");
  });
  expect(fixture.writes("helmreleases", "tender").map(({ objectRef }) => objectRef.name)).toEqual(["canary-cni"]);
});

it("a rollout that was half done waits for its cluster in flight, and then finishes", async () => {
  const fixture = await takenOverUnchanged("halfway");
  await fixture.untilBlueprint("platform", { rollout: { state: "Updating", stage: "rest", pending: 1 } });
  await fixture.behave("hub", "east-cni", "ok");
  await eventually(async () => {
    await released.reconcile("halfway", 10_000);
    await fixture.untilBlueprint("platform", { phase: "Available", rollout: { state: "Finished", updated: 3 } }, 0);
  });
});

it("a held removal keeps its digest, and approving that lets it go ahead", async () => {
  const fixture = await takenOverUnchanged("held");
  const { held } = released.stored("Blueprint", "held", "platform").status;
  await fixture.untilBlueprint("platform", { held });
  stdoutOf(await sandbox.tender(["approve", "platform", held.digest, "-n", "held"]));
  await eventually(async () => {
    await released.reconcile("held");
    expect((await fixture.release("one-ingress")).metadata.deletionTimestamp).toBeDefined();
    expect(await fixture.get(kinds.addon, "one-config")).toBeUndefined();
  });
  expect(await fixture.get(kinds.configMap, "config")).toBeUndefined();
});

it("an adopted release keeps its identity", async () => {
  const fixture = await takenOverUnchanged("adopted");
  await fixture.untilAddon("one-dns", "Available");
  expect((await fixture.release("one-dns")).spec.releaseName).toBe("adopted-one-dns");
});

it("a heal in progress is not sent again", async () => {
  const fixture = await takenOverUnchanged("healing");
  const { annotations } = released.stored("HelmRelease", "healing", "cni").metadata;
  expect(annotations).toHaveProperty(["reconcile.fluxcd.io/forceAt"]);
  expect((await fixture.release("cni")).metadata.annotations).toEqual(annotations);
});

it("queued messages are read whole, and are handled", async () => {
  const [stored] = releasedLines("sweep-bookmark.json");
  expect(bookmark.parse(stored)).toEqual(stored);
  for (const each of releasedLines("messages.jsonl")) {
    expect(message.parse(each)).toEqual(each);
    await released.worker.handle(each);
  }
});

it("the journal opens, and replays with no difference", async () => {
  const tender = (...args: string[]) =>
    sandbox.tender([...args, "--journal", join(RELEASED, "journal"), "--since", "2027-01-01"]);
  expect(stdoutOf(await tender("journal", "--release", "cni", "--until", "2027-01-02"))).toContain(
    "PodsRecovered: Force",
  );
  expect(await tender("replay", "--until", "2027-01-02")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Version 0.1.0 wrote 76 .*\nReplayed 77 records: no difference/),
  });
});
