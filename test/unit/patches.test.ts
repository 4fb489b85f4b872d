import { expect, it } from "vitest";
import { withEdits } from "../../lib/render/patches/apply.ts";
import { parsePatch } from "../../lib/render/patches/parse.ts";

const pod = (spec) => ({ apiVersion: "v1", kind: "Pod", metadata: { name: "web", labels: { app: "web" } }, spec });
const two = {
  containers: [
    { name: "a", image: "x:1", args: ["-a"], ports: [{ containerPort: 53, protocol: "UDP" }] },
    { name: "b" },
  ],
};
const edit = (object, patch, target = { kind: object.kind }, images = []) =>
  withEdits(
    [object],
    { patches: patch ? parsePatch({ patch: JSON.stringify(patch), target }, ["here"]) : [], images },
    "default",
  );

it.each([
  [
    "merges a list by its key",
    { containers: [{ name: "b", image: "y" }, { name: "c" }] },
    [two.containers[0], { name: "b", image: "y" }, { name: "c" }],
  ],
  ["deletes an item", { containers: [{ name: "a", $patch: "delete" }] }, [{ name: "b" }]],
  ["replaces a list on request", { containers: [{ $patch: "replace" }, { name: "z" }] }, [{ name: "z" }]],
  [
    "replaces a list without a key, drops a null, and tells ports apart by protocol",
    { containers: [{ name: "a", args: ["-b"], image: null, ports: [{ containerPort: 53 }] }] },
    [
      { name: "a", args: ["-b"], ports: [{ containerPort: 53, protocol: "UDP" }, { containerPort: 53 }] },
      { name: "b" },
    ],
  ],
])("a strategic merge %s", (_title, spec, containers) => {
  const given = pod(structuredClone(two));
  expect(edit(given, { spec })).toEqual([pod({ containers })]);
  expect(given).toEqual(pod(two));
});

it("replaces a custom resource's lists whole", () => {
  const custom = { ...pod(two), apiVersion: "example.org/v1" };
  expect(edit(custom, { spec: { containers: [{ name: "b" }] } })[0].spec).toEqual({ containers: [{ name: "b" }] });
});

it.each([
  { name: "w.*" },
  { name: "(web|db)" },
  { labelSelector: "app in (web)" },
  { namespace: "default", version: "v1" },
])("finds %o", (target) => {
  expect(edit(pod(two), [{ op: "remove", path: "/spec/containers/0" }], target)).toEqual([
    pod({ containers: [{ name: "b" }] }),
  ]);
});

it.each([
  [[{ op: "remove", path: "/spec/nothing" }], undefined, "its remove at /spec/nothing fails on Pod web"],
  [[{ op: "remove", path: "/metadata/name" }], undefined, "metadata.name"],
  [{ spec: {} }, { name: "we" }, "matches no object"],
  [{ spec: {} }, { name: "(a+)+$" }, "a target's pattern may hold only"],
  [{ $patch: "delete" }, undefined, "holds no objects"],
  [
    Array.from({ length: 40 }, (_, index) => ({ op: "copy", from: "/spec", path: `/spec/${index}` })),
    undefined,
    "is over 16 MiB",
  ],
])("refuses patch %#", (patch, target, words) => {
  expect(() => edit(pod(two), patch, target)).toThrow(words);
});

it("lets no patch reach a prototype", () => {
  for (const patch of [
    [{ op: "add", path: "/__proto__/polluted", value: 1 }],
    JSON.parse('{"__proto__": {"polluted": 1}}'),
  ])
    try {
      edit(pod(two), patch);
    } catch {}
  expect({}.polluted).toBeUndefined();
});

it.each([
  ["x:1", { newName: "m/x" }, "m/x:1"],
  ["x@sha256:0", { newTag: "2" }, "x:2"],
  ["x", { digest: "sha256:1" }, "x@sha256:1"],
  ["xy:1", { newName: "m/x" }, "xy:1"],
  ["x:5000/y", { newName: "m/x" }, "x:5000/y"],
])("the image %s under %o is %s", (image, override, expected) => {
  const [patched] = edit(pod({ initContainers: [{ image }] }), undefined, undefined, [{ name: "x", ...override }]);
  expect(patched.spec.initContainers).toEqual([{ image: expected }]);
});
