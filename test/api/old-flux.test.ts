// A hub as Flux 2.2 leaves it: v2beta2 and v1beta2 only. No controller runs, so the test writes recorded statuses.
import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { refOf } from "../../lib/api/object.ts";
import { fluxCrds } from "../sandbox/flux/index.ts";
import { eventually, stdoutOf } from "../sandbox/processes.ts";
import { fixtureIn } from "../support/fixture.ts";
import { recording } from "../support/recordings.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ crds: false });
const older = (text: string) => text.replace(/v2$/, "v2beta2").replace(/v1$/, "v1beta2");

it("explains with nothing installed, and heals once Tender is", async () => {
  const { client } = sandbox.hub;
  for (const crd of await fluxCrds(sandbox.testEnv)) {
    await client.apply(
      {
        ...crd,
        spec: { ...crd.spec, versions: crd.spec.versions.map((each) => ({ ...each, name: older(each.name) })) },
      },
      "anything",
    );
  }
  for (const { apiVersion, kind, metadata, spec, status } of [
    ...recording("chart-version-unknown"),
    ...recording("webhook-down"),
  ]) {
    await fixtureIn(sandbox, metadata.namespace);
    const object = {
      apiVersion: older(apiVersion),
      kind,
      metadata: { namespace: metadata.namespace, name: metadata.name },
      spec,
    };
    await eventually(() => client.apply(object, "anything"));
    await client.mergePatch(refOf(object), { status }, "status");
  }
  const { releases } = JSON.parse(stdoutOf(await sandbox.tender(["explain", "-A", "-o", "json"])));
  expect(releases.map(({ cause }) => cause)).toEqual(["ChartNotFound", "DependencyNotReady", "WebhookDown"]);

  stdoutOf(await sandbox.tender(["install"]));
  sandbox.startTender(["run", "--sweep-interval", "24h"]);
  const fixture = await fixtureIn(sandbox, "webhook-down");
  await fixture.apply(kinds.healPolicy, "default", { spec: {} });
  await eventually(async () =>
    expect((await fixture.release("ingress")).metadata.annotations).toHaveProperty(["reconcile.fluxcd.io/forceAt"]),
  );
});
