import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { fluxCrds, installFluxCrds } from "../sandbox/flux/index.ts";
import { eventually, run, stdoutOf } from "../sandbox/processes.ts";
import { TENDER } from "../sandbox/sandbox.ts";
import { containing, fixtureIn } from "../support/fixture.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ crds: false });
const tenderWith = (KUBECONFIG: string, ...args: string[]) =>
  run(process.execPath, [TENDER, ...args], { env: { ...sandbox.testEnv.env, KUBECONFIG } });

it("an error names the next step, and exits with 2", async () => {
  const fails = (stderr: string) => ({ code: 2, stdout: "", stderr: containing(stderr) });
  expect(await sandbox.tender(["status"])).toEqual(fails("run `tender install`"));
  expect(await sandbox.tender(["status", "--context", "nope"])).toEqual(fails("one of hub"));
  expect(await tenderWith("", "status")).toEqual(fails("no kubeconfig found"));
  expect(await sandbox.tender(["run", "--sweep-interval", "1d"])).toEqual(fails("ms, s, m or h"));
  expect(await sandbox.tender(["watch"])).toEqual(fails("--hub"));
  expect(await sandbox.tender(["install", "--kubeconfig", sandbox.hub.kubeconfigFile("guest")])).toEqual(
    fails("forbidden"),
  );
});

it("`run` waits for `install` and for a Flux that is new enough, while `status -w` follows", async () => {
  const tender = sandbox.startTender(["run"]);
  await eventually(() => expect(tender.log()).toContain("waiting for `tender install`"));
  for (const _again of [1, 2])
    expect(await sandbox.tender(["install"])).toMatchObject({ code: 0, stderr: containing("waits for Flux") });

  const status = sandbox.startTender(["status", "-w", "-n", "fleet"]);
  const fixture = await fixtureIn(sandbox, "fleet");
  await fixture.cluster("one", "hub");
  await fixture.blueprint([fixture.addon("dns", { chart: { repo: "https://charts.test" } })]);
  await eventually(() => expect(status.log()).toContain("one: waits for Flux on the hub"));

  const old = (await fluxCrds(sandbox.testEnv)).find(({ spec }) => spec.names.kind === "HelmRelease");
  delete old.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.install.properties.strategy;
  await sandbox.hub.client.apply(old, "anything");
  await fixture.untilAddon("one-dns", { reason: "FluxOutdated", message: containing("2.7") });

  await installFluxCrds(sandbox.testEnv, sandbox.hub);
  await eventually(() => expect(status.log()).toMatch(/one +Waiting +Waiting\n\none: dns: waits for Flux to fetch/));
  expect(await Promise.all([status.stop("SIGINT"), tender.stop("SIGTERM")])).toEqual([0, 0]);
});

it("`status` spans contexts, prints data, and does not believe a status about an older spec", async () => {
  const config = sandbox.hub.kubeconfig();
  const second = join(sandbox.testEnv.folder, "second");
  writeFileSync(second, JSON.stringify({ ...config, contexts: [{ ...config.contexts[0], name: "other" }] }));
  const files = [sandbox.testEnv.env.KUBECONFIG, "no-such-file", second].join(":");
  expect(stdoutOf(await tenderWith(files, "status", "-A", "--context", "hub", "--context", "other"))).toMatch(
    /hub\/one +Waiting.*\nother\/one +Waiting/,
  );

  await sandbox.hub.client.mergePatch(
    { ...kinds.targetCluster, namespace: "fleet", name: "one" },
    { spec: { suspend: true } },
  );
  const status = async (...args: string[]) =>
    JSON.parse(stdoutOf(await sandbox.tender(["status", "-n", "fleet", "-o", "json", ...args])));
  expect((await status()).clusters).toMatchObject([
    { name: "one", reason: "Unseen", addons: [{ name: "dns", phase: "Waiting" }] },
  ]);
  expect((await status("-l", "tier=other")).clusters).toEqual([]);
  expect(stdoutOf(await sandbox.tender(["status"]))).toContain("No TargetClusters in namespace default");
});
