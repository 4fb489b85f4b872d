import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { eventually, stdoutOf } from "../../sandbox/processes.ts";
import { containing } from "../../support/fixture.ts";
import type { Scenarios } from "../suite.ts";

export const changes: Scenarios = {
  "promise 6: `flux suspend` and a field added by hand both survive, and a field that Tender drops is gone": async (
    scene,
  ) => {
    const flux = async (verb: string) =>
      stdoutOf(await scene.sandbox.flux([verb, "helmrelease", "one-dns", "-n", scene.namespace]));
    await scene.cluster("one", "a");
    await scene.blueprint([scene.addon("dns", { values: { settings: { kept: 1, dropped: 1, nulled: { a: 1 } } } })]);
    await scene.untilCluster("one", "Available");

    await scene.patch(kinds.helmRelease, "one-dns", {
      metadata: { labels: { mine: "yes" } },
      spec: { uninstall: { timeout: "1m" }, values: { settings: { byHand: 1 } } },
    });
    await flux("suspend");
    await scene.blueprint([scene.addon("dns", { values: "settings: {kept: 2, nulled: null}" })]);
    await scene.untilBlueprint("platform", { phase: "Suspended", message: containing("flux resume") });
    expect((await scene.release("one-dns")).spec).toMatchObject({ suspend: true, values: { settings: { kept: 1 } } });

    await scene.patch(kinds.helmRelease, "one-dns", { spec: { suspend: false } });
    await scene.untilBlueprint("platform", "Available");
    const { metadata, spec } = await scene.release("one-dns");
    expect(spec.values).toEqual({ settings: { kept: 2, nulled: null, byHand: 1 } });
    expect([metadata.labels.mine, spec.uninstall.timeout]).toEqual(["yes", "1m"]);

    await scene.patch(kinds.helmRelease, "one-dns", { spec: { timeout: "1s" } });
    await eventually(async () => expect((await scene.release("one-dns")).spec.timeout).toBe("1h"));
    await scene.untilAddon("one-dns", "Available");
  },

  "promise 6: a HelmRelease that Tender did not make is a conflict, and is never written": async (scene) => {
    await scene.apply(kinds.helmRelease, "one-dns", {
      spec: { interval: "1h", suspend: true, chartRef: { kind: "HelmChart", name: "theirs" } },
    });
    await scene.cluster("one", "a");
    await scene.blueprint([scene.addon("dns")]);
    await scene.untilAddon("one-dns", {
      phase: "Unhealthy",
      reason: "Conflict",
      message: containing("was not made by Tender"),
    });
    expect(scene.writes("helmreleases")).toEqual([]);
  },

  "promise 4: an edit that would make Flux reinstall is not written until it is approved": async (scene) => {
    await scene.cluster("one", "b");
    await scene.blueprint([scene.addon("dns")]);
    await scene.untilCluster("one", "Available");
    const edits = [
      [{ namespace: "elsewhere" }, `namespace from ${scene.namespace} to elsewhere`],
      [{ chart: { releaseName: "coredns" } }, "releaseName from dns to coredns"],
      [{ chart: { name: "ingress" } }, "chart from app to ingress"],
    ];
    for (const [edit, text] of edits) {
      await scene.blueprint([scene.addon("dns", edit)]);
      await scene.untilAddon("one-dns", { phase: "Waiting", reason: "ReinstallHeld", message: containing(text) });
    }
    await scene.blueprint([scene.addon("dns")]);
    await scene.untilBlueprint("platform", "Available");
    expect(scene.writes("helmreleases", "tender")).toHaveLength(1);

    await scene.blueprint([scene.addon("dns", { chart: { releaseName: "coredns" } })], { rollout: { maxRemovals: 5 } });
    await scene.approve("platform", 1);
    await scene.untilBlueprint("platform", "Available");
    expect((await scene.helm("b", "list")).map(({ name }) => name)).toEqual(["coredns"]);
  },

  "a dependency that is off, and an override that changes nothing, are both named": async (scene) => {
    await scene.cluster("one", "b", { addons: { typo: { enabled: true } } });
    await scene.blueprint([scene.addon("off", { enabled: false }), scene.addon("never", { dependsOn: ["off"] })]);
    await scene.untilAddon("one-never", {
      phase: "Waiting",
      reason: "DependencyOff",
      message: containing("spec.addons[1].dependsOn[0]"),
    });
    await scene.untilCondition(kinds.targetCluster, "one", "IdleOverrides", {
      message: containing("spec.addons.typo"),
    });
  },

  "a suspended Blueprint or cluster changes no release until it is resumed": async (scene) => {
    const platform = (version: string, suspend: boolean) =>
      scene.blueprint([scene.addon("dns", { chart: { version } })], { suspend });
    await scene.cluster("one", "a");
    await platform("1.0.0", false);
    await scene.untilBlueprint("platform", "Available");
    await platform("1.1.0", true);
    await scene.untilBlueprint("platform", "Suspended");
    await scene.untilAddon("one-dns", { phase: "Suspended", message: containing("Blueprint platform") });

    await scene.patch(kinds.targetCluster, "one", { spec: { suspend: true } });
    await platform("1.1.0", false);
    await scene.untilBlueprint("platform", { phase: "Suspended", message: containing("TargetCluster") });
    expect(scene.writes("helmreleases", "tender")).toHaveLength(1);

    await scene.patch(kinds.targetCluster, "one", { spec: { suspend: false } });
    await scene.untilAddon("one-dns", { phase: "Available", version: "1.1.0" });
  },

  "a release that Helm cannot render is Unhealthy with Helm's reason until its values are mended": async (scene) => {
    await scene.cluster("one", "a");
    await scene.blueprint([scene.addon("dns")]);
    await scene.untilBlueprint("platform", "Available");
    await scene.blueprint([scene.addon("dns", { values: { needsTls: true } })]);
    await scene.untilBlueprint("platform", {
      phase: "Unhealthy",
      reason: "UpgradeFailed",
      message: containing(".Values.tls.issuer"),
    });
    await scene.blueprint([scene.addon("dns")]);
    await scene.untilBlueprint("platform", "Available");
    expect(await scene.revisions("a", "dns")).toEqual(["1 deployed"]);
  },
};
