// One tenant's size must not become everyone's cost.
import { describe, expect, it } from "vitest";
import { Caches } from "../../lib/engine/contract/caches.ts";
import { planCluster } from "../../lib/render/cluster-plan.ts";
import { withTextsParsed } from "../../lib/render/parsed-spec.ts";
import { LargeReads } from "../../lib/target/health/large-reads.ts";
import { parseYaml } from "../../lib/util/yaml.ts";

const range = (length: number) => Array.from({ length }, (_, index) => index);
const chart = (values: unknown) => ({ repo: "https://charts.test", name: "app", version: "1.0.0", values });

function plan(spec: object) {
  const cluster = {
    metadata: { namespace: "fleet", name: "one" },
    spec: { kubeConfig: { secretRef: { name: "one" } } },
  };
  const [none, empty] = [new Set(), new Map()];
  const context = { defined: none, expected: none, joining: none, incumbents: empty, adoptedSettings: empty };
  return planCluster(cluster, [{ blueprint: { namespace: "fleet", name: "platform" }, createdAt: "", spec }], context);
}

it.each([
  [
    "values",
    {
      addons: range(20).map((index) => ({
        name: `a${index}`,
        chart: chart({ all: range(9).map(() => "$(vars.big)") }),
      })),
    },
  ],
  [
    "release metadata",
    {
      releaseMetadata: { annotations: Object.fromEntries(range(9).map((index) => [`k${index}`, "$(vars.big)"])) },
      addons: range(20).map((index) => ({ name: `a${index}`, chart: chart({}) })),
    },
  ],
])("variables that expand in the %s of many addons are refused past 8 MiB in all", (_, spec) => {
  const { addons } = plan({ ...spec, variables: { big: "x".repeat(100_000) } });
  expect(addons.filter(({ rendered }) => rendered)).toHaveLength(9);
  expect(addons.at(-1).problem.message).toContain("over 8 MiB in all");
});

it("a spec whose texts are parsed ahead renders the same, errors included", () => {
  const manifest = (objects: string) => ({ manifest: { objects } });
  const addons = [
    { name: "a", chart: chart("a: &x {b: $(cluster.name)}\nc: *x"), overlays: [{ when: {}, values: "c: {d: 1}" }] },
    { name: "b", chart: chart("a: [") },
    { name: "c", ...manifest("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: $(cluster.name)}\n---\n") },
    { name: "d", ...manifest("\napiVersion: v1\nkind: ConfigMap") },
  ];
  const parsed = withTextsParsed({ addons });
  expect([typeof parsed.addons[0].chart.values, typeof parsed.addons[2].manifest.objects]).toEqual([
    "object",
    "object",
  ]);
  expect(plan(parsed)).toEqual(plan({ addons }));
});

describe("YAML", () => {
  it.each([
    ["a: 1\nb:\n  c: 1\n  c: 2\n", "line 4: Map keys must be unique"],
    [`[${range(5001).map((index) => `&a${index} 1, *a${index}`)}]`, "more than 10000 anchors and aliases"],
    [`[${"1,".repeat(500_000)}]`, "one document has more than 1000000 tokens"],
  ])("is refused, case %#", (text, message) => {
    expect(() => parseYaml(text)).toThrow(message);
  });

  it("may merge twice in one mapping, and knows the lines of later documents", () => {
    const [first, second, third] = parseYaml(
      "a: &a {x: 1}\nb: &b {z: 2}\nc:\n  <<: *a\n  <<: *b\n---\n# note\n  d:\n    e: 1\n...\n---\n---\nf: [1,\n  2]\n",
    );
    expect(first.data.c).toEqual({ x: 1, z: 2 });
    expect([second.lineOf(["d", "e"]), third.lineOf(["f", 1]), first.lineOf(["b", "nothing"])]).toEqual([9, 14, 2]);
  });
});

// It was read at time 0, at generation 1 and version 1.
it.each([
  ["an unsettled one that stands still", { result: "starting", seconds: 119 }, true],
  ["the same after two minutes", { result: "starting", seconds: 120 }, false],
  ["one whose counts move", { result: "failing", resourceVersion: "2", seconds: 29 }, true],
  ["the same after half a minute", { result: "failing", resourceVersion: "2", seconds: 30 }, false],
  ["one whose counts have come to add up", { result: "starting", resourceVersion: "2", byCounts: "current" }, false],
  ["one with a new spec", { result: "failing", generation: 2 }, false],
  ["a small one", { result: "starting", pods: 99 }, false],
  ["a healthy one, for a proof", { result: "current" }, false],
  ["a healthy one that is Available already", { result: "current", trustsCounts: true }, true],
  ["the same once its counts move", { result: "current", trustsCounts: true, resourceVersion: "2" }, false],
])("whether a large workload's verdict stands: %s", (_, given, stands) => {
  const { result, pods = 2000, seconds = 1, byCounts = "starting", trustsCounts, ...changed } = given;
  const [caches, metadata] = [new Caches(), { uid: "u", generation: 1, resourceVersion: "1" }];
  new LargeReads(caches, "one").remember({ metadata }, { state: result }, { pods, now: 0 });
  const recall = (cluster: string) =>
    new LargeReads(caches, cluster).recall(
      { metadata: { ...metadata, ...changed } },
      { byCounts: { state: byCounts }, trustsCounts, now: seconds * 1000 },
    );
  expect([!!recall("one"), recall("another")]).toEqual([stands, undefined]);
});
