import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { mergeValues, parseValues } from "../../lib/render/values.ts";
import { expandData } from "../../lib/render/variables.ts";
import { contains } from "../../lib/util/data.ts";
import { parseYaml, printYaml } from "../../lib/util/yaml.ts";

const scope = {
  cluster: { name: "harvey", namespace: "fleet", labels: { "topology.kubernetes.io/zone": "z1" } },
  vars: { port: 6443, on: false, text: "$(vars.port)", list: [1], nested: { a: 1 } },
};
const mapping = fc
  .dictionary(fc.constantFrom("a", "b", "__proto__", "constructor"), fc.jsonValue({ maxDepth: 3 }))
  .map((data) => JSON.parse(JSON.stringify(data)));

describe("variables", () => {
  it.each([
    ["$(cluster.name).$(cluster.namespace).svc", "harvey.fleet.svc"],
    ["$(cluster.labels.topology.kubernetes.io/zone)", "z1"],
    ["$(vars.port)", 6443],
    ["$(vars.on)", false],
    ["$(vars.list)", [1]],
    [":$(vars.port)", ":6443"],
    ["$(vars.text)", "$(vars.port)"],
    ["$$(vars.port)", "$(vars.port)"],
    ["$(echo $(vars.port))", "$(echo 6443)"],
    ["$(POD_NAME) $HOME {{ .Values.x }} $(vars", "$(POD_NAME) $HOME {{ .Values.x }} $(vars"],
  ])("%s gives %j", (text, expected) => {
    expect(expandData({ a: [text] }, scope, [])).toEqual({ a: [expected] });
  });

  it.each([
    [{ a: ["$(vars.nope)"] }, "values.a[0]: unknown variable $(vars.nope)"],
    [{ a: "$(vars.constructor)" }, "unknown variable"],
    [{ a: "$(cluster.uid)" }, "a cluster has name, namespace, kubernetesVersion and labels.KEY"],
    [{ a: "$(cluster.labels.ring)" }, "has no label ring"],
    [{ a: "x$(vars.nested)" }, "must be the whole of a value"],
    [{ a: "x$(vars.list)" }, "must be the whole of a value"],
    [{ "$(vars.port)": 1 }, "a key cannot hold a variable"],
    [JSON.parse(`${"[".repeat(70)}${"]".repeat(70)}`), "nested more than 64 deep"],
  ])("refuses %j", (data, message) => {
    expect(() => expandData(data, scope, ["values"])).toThrow(message);
  });

  it("refuses what grows past 1 MiB, in one string or in many", () => {
    const large = { ...scope, vars: { x: "x".repeat(100_000) } };
    expect(() => expandData("$(vars.x)".repeat(50_000), large, [])).toThrow("over 1 MiB");
    expect(() => expandData(Array(50_000).fill("$(vars.x)"), large, [])).toThrow("over 1 MiB");
  });

  it("never lets a value add structure", () => {
    const hostile = fc.oneof(fc.string(), fc.constantFrom("x\nadmin: true", '", "b": "', "$&", "$(vars.v)"));
    fc.assert(
      fc.property(hostile, (v) => {
        const values = parseValues("a: <$(vars.v)>\nb: $(vars.v)", []);
        expect(expandData(values, { ...scope, vars: { v } }, [])).toEqual({ a: `<${v}>`, b: v });
      }),
    );
  });
});

describe("merging values", () => {
  it("merges mappings deeply, replaces lists whole, and keeps a null for Helm", () => {
    expect(
      mergeValues({ a: { b: 1, c: 2 }, list: [1, 2], gone: { x: 1 } }, { a: { c: 3 }, list: [3], gone: null }),
    ).toEqual({ a: { b: 1, c: 3 }, list: [3], gone: null });
  });

  it("keeps all of the upper layer, changes neither input, and treats __proto__ as data", () => {
    fc.assert(
      fc.property(mapping, mapping, (below, above) => {
        const before = JSON.stringify([below, above]);
        const merged = mergeValues(below, above);
        expect(contains(merged, above)).toBe(true);
        expect(Object.keys(merged).sort()).toEqual([...new Set([...Object.keys(below), ...Object.keys(above)])].sort());
        expect(Object.getPrototypeOf(merged)).toBe(Object.prototype);
        expect(JSON.stringify([below, above])).toBe(before);
      }),
    );
  });

  it.each([
    ["", {}],
    ["# only a comment\n", {}],
    ["\uFEFF---\r\na: &x {b: on}\r\nc: {<<: *x}\r\n---\r\n", { a: { b: true }, c: { b: true } }],
  ])("reads the string %j", (text, expected) => {
    expect(parseValues(text, [])).toEqual(expected);
  });

  it.each([
    ["- a", "must be a mapping"],
    [[1], "must be a mapping"],
    ["a: 1\n---\nb: 2", "one YAML document"],
    ["a: 1\na: 2", "line 2"],
    ["a: *nowhere", "nowhere"],
    [
      `a0: &a0 [x, x]\n${Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join("\n")}`,
      "alias",
    ],
  ])("refuses %j", (given, message) => {
    expect(() => parseValues(given, ["values"])).toThrow(message);
  });
});

it("prints YAML that reads back as the same data", () => {
  const tricky = fc.constantFrom(
    "yes",
    "off",
    "y",
    "0o14",
    "012",
    "1e3",
    "1_000",
    "~",
    "2026-01-01",
    "1:30",
    "<<",
    "0x_1",
    "+.5",
    "1_0e3",
  );
  fc.assert(
    fc.property(fc.dictionary(fc.oneof(tricky, fc.string()), fc.oneof(tricky, fc.jsonValue())), (given) => {
      const data = JSON.parse(JSON.stringify(given));
      expect(parseYaml(printYaml([data]))[0].data).toEqual(data);
    }),
  );
});
