import { expect, it } from "vitest";
import { commitPin } from "../../lib/flux/commit-pin.ts";
import { changeFinder } from "../../lib/render/changes.ts";
import { scopeOf } from "../../lib/render/entry.ts";
import { holdsFor } from "../../lib/render/kubernetes-version.ts";
import { validateBlueprint } from "../../lib/render/validate.ts";
import { expandData, expandText } from "../../lib/render/variables.ts";
import { isNewer } from "../../lib/render/version-ranges.ts";
import { proxiesIn } from "../../lib/util/proxy.ts";

const cluster = (spec = {}, kubernetesVersion = undefined) => ({
  metadata: { namespace: "team", name: "one" },
  spec,
  status: { kubernetesVersion },
});
const chart = { repo: "https://charts.test", name: "app", version: "1.0.0" };
const blueprint = (addon, rest = {}) => ({
  clusterSelector: { matchLabels: { a: "b" } },
  addons: [{ name: "app", ...addon }],
  ...rest,
});

it.each([
  ["v1.33.4-eks-5d4a308", ">=1.33.4", true],
  ["v1.33.0-gke.100", ">=1.33", true],
  ["v1.33.4+k3s1", "1.33.x", true],
  ["v1.34.0-rc.1", "<1.34", false],
  ["v1.9.0", ">=1.10, <1.20", false],
  [undefined, "*", false],
])("%s is in %s: %s", (version, kubernetesVersion, expected) => {
  expect(holdsFor({ kubernetesVersion }, cluster({}, version))).toBe(expected);
});

it.each([
  ["team", { name: "a", namespace: "team" }, "only a Blueprint in tender-system"],
  ["tender-system", { name: "$(cluster.name)", namespace: "vault" }, "could choose the Secret"],
  ["tender-system", { name: "$(vars.secret)", namespace: "vault" }, "could choose the Secret"],
  ["tender-system", { name: "$(cluster.labels.a)", namespace: "vault" }, "could choose the Secret"],
  ["tender-system", { name: "key-$(cluster.namespace)", namespace: "vault" }, undefined],
  ["tender-system", { name: "$(vars.secret)" }, undefined],
])("in %s, a Secret from %o: %s", (namespace, from, words) => {
  const secrets = [{ name: "copy", from }];
  for (const spec of [blueprint({ chart, secrets }), blueprint({ chart }, { defaults: { secrets } })])
    expect(validateBlueprint(namespace, spec).map(({ message }) => message)).toEqual(
      words ? [expect.stringContaining(words)] : [],
    );
});

it("a map merges deeply, and a cluster cannot put one where the Blueprint has a single value", () => {
  const scope = scopeOf(cluster({ variables: { net: { mtu: 9000 }, name: { a: 1 } } }), {
    spec: { variables: { net: { mtu: 1500, cidr: "x" }, name: "n" } },
  });
  expect(expandData(["$(vars.net)", "$(vars.net.mtu)", "on $(vars.net.cidr)"], scope, [])).toEqual([
    { mtu: 9000, cidr: "x" },
    9000,
    "on x",
  ]);
  expect(() => expandData("$(vars.name)", scope, [])).toThrow("may not make it a map");
  expect(() => expandText("a $(vars.net)", scope, [])).toThrow("is a map");
});

it.each([
  ["$(vars.n)", "version", 1.1, undefined],
  ["$(vars.n)", "version", 2, undefined],
  ["$(vars.n).x", "version", 2, "2.x"],
  ["app:$(vars.n)", "image", 1.1, undefined],
  ["https://files.test/v$(vars.n)/a.yaml", "url", 1.1, undefined],
  ["$(vars.n)Gi", "memory", 1.5, "1.5Gi"],
])("%s as a %s, with the number %d, is %s", (text, field, n, expected) => {
  const expand = () => expandText(text, scopeOf(cluster(), { spec: { variables: { n } } }), [field]);
  if (expected) expect(expand()).toBe(expected);
  else expect(expand).toThrow("put it in quotes");
});

it.each([
  [{ secrets: [{ name: "a", from: { name: "b" } }] }, {}, ["app"]],
  [{ namespaceMetadata: { labels: { a: "b" } } }, {}, ["app"]],
  [{}, { defaults: { timeout: "9m" } }, ["app"]],
  [{ overlays: [{ when: { kubernetesVersion: "1.33" }, version: "2.0.0" }] }, {}, ["app"]],
  [{ overlays: [{ when: { kubernetesVersion: "1.32" }, version: "2.0.0" }] }, {}, []],
])("a revision that adds %j %j changes %j", (addon, rest, changed) => {
  const [older, newer] = [blueprint({ chart }), blueprint({ chart, ...addon }, rest)].map((spec) => ({
    spec,
    pins: {},
  }));
  expect(changeFinder({ namespace: "team", name: "p" }, older, newer)(cluster({}, "v1.33.1")).changed).toEqual(changed);
});

it("a commit is newer only if it is another, and was fetched later", () => {
  const pin = (digit: string, hour: number) => commitPin(`main@sha1:${digit.repeat(40)}`, `2027-01-01T0${hour}:00:00Z`);
  expect([pin("b", 3), pin("a", 3), pin("b", 1)].map((each) => isNewer(each, pin("a", 2)))).toEqual([
    true,
    false,
    false,
  ]);
});

it.each([
  ["https://api.example.org", "", true],
  ["https://127.0.0.1:6443", "", false],
  ["https://localhost", "", false],
  ["https://[::1]:6443", "", false],
  ["http://api.example.org", "", false],
  ["https://api.example.org", "example.org", false],
  ["https://example.org", ".example.org", true],
  ["https://badexample.org", "example.org", true],
  ["https://10.1.2.3:6443", "a.test, 10.0.0.0/8", false],
  ["https://api.example.org:6443", "api.example.org:443", true],
  ["https://api.example.org", "*", false],
])("%s, with NO_PROXY=%s, is proxied: %s", (url, no_proxy, isProxied) => {
  expect(proxiesIn({ HTTPS_PROXY: "proxy.test:3128", no_proxy })(url)).toBe(
    isProxied ? "http://proxy.test:3128" : undefined,
  );
});
