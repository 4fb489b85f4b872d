import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { containing } from "../../support/fixture.ts";
import type { Scenarios } from "../scenario.ts";

export const badInput: Scenarios = {
  "bad input gets a message with the field's path, and what runs stays as it is": async (fixture) => {
    const { addon } = fixture;
    const withDns = (changes: object) => [addon("cni"), addon("dns", { dependsOn: ["cni"], ...changes })];
    await fixture.cluster("one", "a");
    await fixture.blueprint(withDns({}));
    await fixture.untilBlueprint("platform", "Available");

    const refused = [
      [{ addons: withDns({ timeout: "500us" }) }, /spec\.addons\[1\]\.timeout.*ms, s, m or h/],
      [{ clusterSelector: {} }, /spec\.clusterSelector.*empty selector/],
      [{ addons: [addon("cni"), addon("cni")] }, /spec\.addons\[1\].*Duplicate/],
    ];
    for (const [spec, message] of refused) {
      const blueprint = await fixture.get(kinds.blueprint, "platform");
      const { code, stderr } = await fixture.sandbox.kubectl(
        ["replace", "-f", "-"],
        JSON.stringify({
          ...blueprint,
          metadata: { namespace: fixture.namespace, name: "platform" },
          spec: { ...blueprint.spec, ...spec },
        }),
      );
      expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
    }

    const shown = [
      [
        [addon("cni", { dependsOn: ["dns"] }), addon("dns", { dependsOn: ["cni"] })],
        "spec.addons[0].dependsOn[0]: dependency cycle: cni → dns → cni",
      ],
      [
        [addon("cni", { after: ["dns"] }), addon("dns", { dependsOn: ["cni"] })],
        "spec.addons[0].after[0]: dependency cycle: cni → dns → cni",
      ],
      [
        withDns({ dependsOn: ["cni", "cnii"], values: { a: 1 } }),
        "spec.addons[1].dependsOn[1]: no Blueprint has an addon named cnii",
      ],
      [
        withDns({ chart: { version: "9.9.9" } }),
        /spec\.addons\[1\]\.chart.*no 'app' chart with version matching '9\.9\.9' found/,
      ],
      [
        withDns({ values: { a: { b: "$(vars.nope)" } } }),
        "spec.addons[1].chart.values.a.b: unknown variable $(vars.nope)",
      ],
      [withDns({ values: "a: 1\n b: 2" }), "spec.addons[1].chart.values: line 1"],
      [
        withDns({ chart: { release: { postRenderers: [{ kustomise: {} }] } } }),
        /the hub refused HelmRelease.*kustomise/,
      ],
    ];
    for (const [addons, text] of shown) {
      await fixture.blueprint(addons);
      await fixture.untilBlueprint("platform", {
        phase: "Unhealthy",
        message: typeof text === "string" ? containing(text) : expect.stringMatching(text),
      });
    }

    await fixture.blueprint(withDns({}));
    await fixture.patch(kinds.targetCluster, "one", {
      spec: { addons: { dns: { values: { a: "$(cluster.labels.zone)" } } } },
    });
    await fixture.untilCluster("one", {
      phase: "Unhealthy",
      message: containing("TargetCluster one: spec.addons.dns.values.a: unknown variable"),
    });
    await fixture.patch(kinds.targetCluster, "one", { spec: { addons: null } });
    await fixture.untilBlueprint("platform", "Available");

    expect(fixture.writes("helmreleases", "tender")).toHaveLength(2);
    for (const release of ["cni", "dns"]) expect(await fixture.revisions("a", release)).toEqual(["1 deployed"]);
  },
};
