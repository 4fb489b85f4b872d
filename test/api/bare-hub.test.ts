import { expect, it } from "vitest";
import { SYSTEM_NAMESPACE } from "../../lib/api/names.ts";
import { configMap } from "../e2e/scenarios/manifests.ts";
import { serveCharts } from "../sandbox/charts.ts";
import { startFlux } from "../sandbox/flux/index.ts";
import { stdoutOf } from "../sandbox/processes.ts";
import { fixtureIn } from "../support/fixture.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ crds: false });

it("`tender run` installs a manifest on a hub with no Flux, whose charts wait for Flux and then proceed", async () => {
  stdoutOf(await sandbox.tender(["install"]));
  sandbox.startTender(["run", "--sweep-interval", "24h", "--poll-interval", "1s"]);
  const charts = await serveCharts(sandbox.testEnv, sandbox.hub.certificate);
  const fixture = await fixtureIn({ ...sandbox, charts }, SYSTEM_NAMESPACE);
  await fixture.cluster("hub", undefined, { local: true });
  await fixture.blueprint([
    fixture.manifest("base", [configMap("base")], { namespace: "made-for-it" }),
    fixture.addon("app", { values: { kind: "", settings: { a: 1 } } }),
  ]);
  await fixture.untilAddon("hub-base", "Available");
  await fixture.untilAddon("hub-app", { phase: "Waiting", reason: "FluxMissing" });
  stdoutOf(await sandbox.kubectl(["get", "configmap", "base", "-n", "made-for-it"]));

  await startFlux(sandbox.testEnv, sandbox.hub);
  await fixture.untilBlueprint("platform", "Available");
  expect(await fixture.revisions("hub", "app")).toEqual(["1 deployed"]);
});
