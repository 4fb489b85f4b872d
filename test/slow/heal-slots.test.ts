import pLimit from "p-limit";
import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { conditionOf } from "../../lib/api/object.ts";
import { Informer } from "../../lib/kube/informer.ts";
import { eventually } from "../sandbox/processes.ts";
import { fluxPass } from "../support/fake-flux.ts";
import { fixtureIn } from "../support/fixture.ts";
import { plainReleases } from "../support/plain-releases.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox();
const isForced = ({ metadata: { annotations = {} }, status }) =>
  "reconcile.fluxcd.io/forceAt" in annotations &&
  annotations["reconcile.fluxcd.io/forceAt"] !== status.lastHandledReconcileAt;

it("of 200 releases stalled at once, no more than the setting allows are forced at a time, and all end Ready", async () => {
  const { client } = sandbox.hub;
  const plain = await plainReleases(await fixtureIn(sandbox, "stampede"));
  const names = Array.from({ length: 200 }, (_, index) => `app-${index}`);
  await pLimit(8).map(names, (name) => plain.release(name));
  await fluxPass(client, "stampede", () => ({ stalls: true }));

  let mostAtOnce = 0;
  const releases = new Informer(client, kinds.helmRelease, {
    signal: sandbox.testEnv.signal,
    changed() {
      mostAtOnce = Math.max(mostAtOnce, releases.all.filter(isForced).length);
    },
  });
  await plain.policy();
  sandbox.startTender(["run", "--max-forced", "3"]);
  await eventually(() => expect(mostAtOnce).toBe(3));
  await eventually(async () => {
    await fluxPass(client, "stampede", () => ({}));
    expect(releases.all.filter(({ status }) => conditionOf(status, "Ready").status === "True")).toHaveLength(200);
  }, 500_000);
  expect(mostAtOnce).toBe(3);
  expect(new Set(releases.all.map(({ status }) => status.history[0].version))).toEqual(new Set([2]));
});
