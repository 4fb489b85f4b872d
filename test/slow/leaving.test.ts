// Promise 3: removing Tender removes no addon.
import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { SYSTEM_NAMESPACE } from "../../lib/api/names.ts";
import { configMap } from "../e2e/scenarios/manifests.ts";
import { eventually, stdoutOf } from "../sandbox/processes.ts";
import { containing, fixtureIn } from "../support/fixture.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ flux: true });

/** With every setting that would let an uninstall through. */
async function eagerFleet(namespace: string) {
  stdoutOf(await sandbox.tender(["install"]));
  const tender = sandbox.startTender(["run", "--sweep-interval", "3s"]);
  const fixture = await fixtureIn(sandbox, namespace);
  await fixture.cluster("one", "hub", { deletionPolicy: "Uninstall" });
  await fixture.blueprint([fixture.addon("cni"), fixture.manifest("config", [configMap("config")])], {
    rollout: { maxRemovals: 100 },
  });
  await fixture.untilBlueprint("platform", "Available");
  async function expectAllInstalled() {
    expect(await fixture.revisions("hub", "cni")).toEqual(["1 deployed"]);
    expect(await fixture.get(kinds.configMap, "config")).toBeDefined();
  }
  return { fixture, tender, expectAllInstalled };
}

it("deleting the CRDs one by one under a running Tender leaves every release in place", async () => {
  const { fixture, tender, expectAllInstalled } = await eagerFleet("crds");
  const labels = { "tender.dev/cluster": "gone", "tender.dev/addon": "cni" };
  const spec = { interval: "1h", chartRef: { kind: "HelmChart", name: "none" } };
  await fixture.apply(kinds.helmRelease, "left-behind", { spec }, labels);
  await expect(fixture.remove(kinds.helmRelease, "left-behind")).rejects.toThrow("Tender manages");
  for (const name of ["blueprints", "targetclusters", "addons", "healpolicies"])
    stdoutOf(await sandbox.kubectl(["delete", "crd", `${name}.tender.dev`, "--timeout=2m"]));
  // The guard traps nobody once the CRDs are gone.
  await eventually(() => fixture.remove(kinds.helmRelease, "left-behind"));
  await eventually(async () => expect(await fixture.list(kinds.helmRelease)).toEqual([]));
  await expectAllInstalled();
  await tender.stop();
});

it.each(["running", "stopped"])(
  "`tender uninstall`, with Tender %s, leaves every release and nothing of its own",
  async (state) => {
    const { fixture, tender, expectAllInstalled } = await eagerFleet(state);
    if (state === "stopped") await tender.stop();
    expect(await sandbox.tender(["uninstall"])).toMatchObject({ code: 2, stderr: containing("pass --yes") });
    expect(await fixture.list(kinds.helmRelease)).toHaveLength(1);
    expect(stdoutOf(await sandbox.tender(["uninstall", "--yes"]))).toContain("Orphaned 1 release");
    for (const kind of [kinds.helmRelease, kinds.helmChart, kinds.helmRepository, kinds.controllerRevision])
      await eventually(async () => expect(await fixture.list(kind)).toEqual([]));
    expect(stdoutOf(await sandbox.kubectl(["get", "crd", "-o", "name"]))).not.toContain("tender.dev");
    expect((await fixture.get(kinds.namespace, SYSTEM_NAMESPACE)).status.phase).toBe("Active");
    await expectAllInstalled();
    await tender.stop();
  },
);
