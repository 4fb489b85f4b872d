import fc from "fast-check";
import { expect, it } from "vitest";
import { durationMs } from "../../lib/api/fields.ts";
import { addonObjectName, hashedName } from "../../lib/api/names.ts";
import { matches, selectorQuery } from "../../lib/api/selector.ts";
import { renderAddon } from "../../lib/render/helm-release.ts";
import { revisionName } from "../../lib/render/revision.ts";
import { oneLine } from "../../lib/util/strings.ts";

const spec = {
  clusterSelector: { matchLabels: { tier: "tenant" } },
  addons: [
    { name: "cilium", chart: { repo: "https://helm.cilium.io", name: "cilium", version: "1.18.2", values: { a: 1 } } },
  ],
};

// Users have these stored. A change here would rewrite every release of every fleet.
it("generates the names and digests that it always has", () => {
  const cluster = {
    metadata: { namespace: "fleet", name: "harvey" },
    spec: { kubeConfig: { secretRef: { name: "harvey" } } },
  };
  const { digest, sources } = renderAddon(cluster, {
    blueprint: { namespace: "fleet", name: "platform" },
    spec,
    addon: spec.addons[0],
    chart: spec.addons[0].chart,
    index: 0,
  });
  expect([
    revisionName("platform", spec),
    ...sources.map(({ metadata }) => metadata.name),
    digest,
    addonObjectName("c".repeat(60), "cilium"),
  ]).toMatchInlineSnapshot(`
    [
      "platform-b6c74d296f",
      "helm-cilium-io-0d3ef88def",
      "cilium-1-18-2-c83d444030",
      "b2a97047e8985ac0",
      "cccccccccccccccccccccccccccccccccccccccccccccccccccc-20d094df03",
    ]
  `);
});

it("makes no new revision for a suspension", () => {
  expect(revisionName("platform", { ...spec, suspend: true })).toBe(revisionName("platform", spec));
});

it("makes a valid label of any text", () => {
  fc.assert(
    fc.property(fc.string({ unit: "binary", size: "large" }), (text) =>
      /^[a-z0-9][-a-z0-9]{0,61}[a-z0-9]$/.test(hashedName(text, text)),
    ),
  );
});

it("keeps long names apart", () => {
  expect(addonObjectName("c".repeat(63), "a")).not.toBe(addonObjectName("c".repeat(63), "b"));
});

it.each([
  ["In", ["a"], [true, false, false], "ring in (a)"],
  ["NotIn", ["a"], [false, true, true], "ring notin (a)"],
  ["Exists", undefined, [true, true, false], "ring"],
  ["DoesNotExist", undefined, [false, false, true], "!ring"],
])("selects by %s", (operator, values, expected, query) => {
  const selector = { matchExpressions: [{ key: "ring", operator, values }] };
  expect([{ ring: "a" }, { ring: "b" }, undefined].map((labels) => matches(selector, labels))).toEqual(expected);
  expect(selectorQuery(selector)).toBe(query);
});

it("adds up a duration's parts", () => {
  expect(["500ms", "1.5s", "1h30m", "1m1ms"].map(durationMs)).toEqual([500, 1500, 5_400_000, 60_001]);
});

it("takes the controls out of a cluster's text", () => {
  expect(oneLine("a\u001b[2J\r\n\u009b\u202eb")).toBe("a [2J b");
});
