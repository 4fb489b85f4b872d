import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { eventually, stdoutOf } from "../../sandbox/processes.ts";
import { containing } from "../../support/fixture.ts";
import type { Scenarios } from "../scenario.ts";

export const changes: Scenarios = {
  "promise 6: `flux suspend` and a field added by hand both survive, and a field that Tender drops is gone": async (
    fixture,
  ) => {
    const flux = async (verb: string) =>
      stdoutOf(await fixture.sandbox.flux([verb, "helmrelease", "one-dns", "-n", fixture.namespace]));
    await fixture.cluster("one", "a");
    await fixture.blueprint([
      fixture.addon("dns", { values: { settings: { kept: 1, dropped: 1, nulled: { a: 1 } } } }),
    ]);
    await fixture.untilCluster("one", "Available");

    await fixture.patch(kinds.helmRelease, "one-dns", {
      metadata: { labels: { mine: "yes" } },
      spec: { uninstall: { timeout: "1m" }, values: { settings: { byHand: 1 } } },
    });
    await flux("suspend");
    await fixture.blueprint([fixture.addon("dns", { values: "settings: {kept: 2, nulled: null}" })]);
    await fixture.untilBlueprint("platform", { phase: "Suspended", message: containing("flux resume") });
    expect((await fixture.release("one-dns")).spec).toMatchObject({ suspend: true, values: { settings: { kept: 1 } } });

    await fixture.patch(kinds.helmRelease, "one-dns", { spec: { suspend: false } });
    await fixture.untilBlueprint("platform", "Available");
    const { metadata, spec } = await fixture.release("one-dns");
    expect(spec.values).toEqual({ settings: { kept: 2, nulled: null, byHand: 1 } });
    expect([metadata.labels.mine, spec.uninstall.timeout]).toEqual(["yes", "1m"]);

    await fixture.patch(kinds.helmRelease, "one-dns", { spec: { timeout: "1s" } });
    await eventually(async () => expect((await fixture.release("one-dns")).spec.timeout).toBe("1h"));
    await fixture.untilAddon("one-dns", "Available");
  },

  "promise 6: a HelmRelease that Tender did not make is a conflict, and is never written": async (fixture) => {
    await fixture.apply(kinds.helmRelease, "one-dns", {
      spec: { interval: "1h", suspend: true, chartRef: { kind: "HelmChart", name: "theirs" } },
    });
    await fixture.cluster("one", "a");
    await fixture.blueprint([fixture.addon("dns")]);
    await fixture.untilAddon("one-dns", {
      phase: "Unhealthy",
      reason: "Conflict",
      message: containing("was not made by Tender"),
    });
    expect(fixture.writes("helmreleases")).toEqual([]);
  },

  "promise 4: an edit that would make Flux reinstall is not written until it is approved": async (fixture) => {
    await fixture.cluster("one", "b");
    await fixture.blueprint([fixture.addon("dns")]);
    await fixture.untilCluster("one", "Available");
    const edits = [
      [{ namespace: "elsewhere" }, `namespace from ${fixture.namespace} to elsewhere`],
      [{ chart: { releaseName: "coredns" } }, "releaseName from dns to coredns"],
      [{ chart: { name: "ingress" } }, "chart from app to ingress"],
    ];
    for (const [edit, text] of edits) {
      await fixture.blueprint([fixture.addon("dns", edit)]);
      await fixture.untilAddon("one-dns", { phase: "Waiting", reason: "ReinstallHeld", message: containing(text) });
    }
    await fixture.blueprint([fixture.addon("dns")]);
    await fixture.untilBlueprint("platform", "Available");
    expect(fixture.writes("helmreleases", "tender")).toHaveLength(1);

    await fixture.blueprint([fixture.addon("dns", { chart: { releaseName: "coredns" } })], {
      rollout: { maxRemovals: 5 },
    });
    await fixture.approve("platform", 1);
    await fixture.untilBlueprint("platform", "Available");
    expect((await fixture.helm("b", "list")).map(({ name }) => name)).toEqual(["coredns"]);
  },

  "a dependency that is off, and an override that changes nothing, are both named": async (fixture) => {
    await fixture.cluster("one", "b", { addons: { typo: { enabled: true } } });
    await fixture.blueprint([fixture.addon("off", { enabled: false }), fixture.addon("never", { dependsOn: ["off"] })]);
    await fixture.untilAddon("one-never", {
      phase: "Waiting",
      reason: "DependencyOff",
      message: containing("spec.addons[1].dependsOn[0]"),
    });
    await fixture.untilCondition(kinds.targetCluster, "one", "IdleOverrides", {
      message: containing("spec.addons.typo"),
    });
  },

  "a suspended Blueprint or cluster changes no release until it is resumed": async (fixture) => {
    const platform = (version: string, suspend: boolean) =>
      fixture.blueprint([fixture.addon("dns", { chart: { version } })], { suspend });
    await fixture.cluster("one", "a");
    await platform("1.0.0", false);
    await fixture.untilBlueprint("platform", "Available");
    await platform("1.1.0", true);
    await fixture.untilBlueprint("platform", "Suspended");
    await fixture.untilAddon("one-dns", { phase: "Suspended", message: containing("Blueprint platform") });

    await fixture.patch(kinds.targetCluster, "one", { spec: { suspend: true } });
    await platform("1.1.0", false);
    await fixture.untilBlueprint("platform", { phase: "Suspended", message: containing("TargetCluster") });
    expect(fixture.writes("helmreleases", "tender")).toHaveLength(1);

    await fixture.patch(kinds.targetCluster, "one", { spec: { suspend: false } });
    await fixture.untilAddon("one-dns", { phase: "Available", version: "1.1.0" });
  },

  "a release that Helm cannot render is Unhealthy with Helm's reason until its values are mended": async (fixture) => {
    await fixture.cluster("one", "a");
    await fixture.blueprint([fixture.addon("dns")]);
    await fixture.untilBlueprint("platform", "Available");
    await fixture.blueprint([fixture.addon("dns", { values: { needsTls: true } })]);
    await fixture.untilBlueprint("platform", {
      phase: "Unhealthy",
      reason: "UpgradeFailed",
      message: containing(".Values.tls.issuer"),
    });
    await fixture.blueprint([fixture.addon("dns")]);
    await fixture.untilBlueprint("platform", "Available");
    expect(await fixture.revisions("a", "dns")).toEqual(["1 deployed"]);
  },
};
