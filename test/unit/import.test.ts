import fc from "fast-check";
import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { importFleet } from "../../lib/cli/import/fleet.ts";
import { importRelease } from "../../lib/cli/import/release.ts";
import { identityOf } from "../../lib/flux/identity.ts";
import { planCluster } from "../../lib/render/cluster-plan.ts";
import { selects } from "../../lib/render/revision.ts";
import { validateBlueprint } from "../../lib/render/validate.ts";
import { asStored } from "../../lib/util/data.ts";
import { parseYaml, printYaml } from "../../lib/util/yaml.ts";

const oneOf = fc.constantFrom;
const { values } = fc.letrec((tie) => ({
  values: fc.dictionary(
    oneOf("a", "b", "c.d"),
    fc.oneof(
      { maxDepth: 2 },
      oneOf(1, "1.10", "on", null, [], [{ a: 1 }], "$(vars.a)", "$$(HOME)", "$(HOME)"),
      tie("values"),
    ),
    { noNullPrototype: true },
  ),
}));
const releases = fc.uniqueArray(
  fc.record({
    namespace: oneOf("east", "west"),
    name: oneOf("cni", "east-cni", "dns", "dns.v2", "web"),
    kubeconfig: oneOf(undefined, "kubeconfig", "edge-kubeconfig"),
    chart: oneOf("app", "app", "other"),
    version: oneOf("1.0.0", "1.x", undefined),
    releaseName: oneOf(undefined, "one", "two"),
    targetNamespace: oneOf(undefined, "apps", "apps"),
    timeout: oneOf(undefined, "9m"),
    valuesFrom: fc.subarray([
      { kind: "Secret", name: "x" },
      { kind: "ConfigMap", name: "y" },
    ]),
    dependsOn: fc.subarray([{ name: "cni" }, { name: "dns" }]),
    values,
  }),
  { minLength: 1, selector: ({ namespace, name }) => `${namespace}/${name}` },
);

function releaseOf({ namespace, name, kubeconfig, chart, version, ...spec }) {
  const source = { chart: { spec: { chart, version, sourceRef: { kind: "HelmRepository", name: "charts" } } } };
  return asStored({
    ...kinds.helmRelease,
    metadata: { namespace, name },
    spec: { ...spec, ...source, kubeConfig: kubeconfig && { secretRef: { name: kubeconfig } } },
  });
}

const gistOf = (release, chart) => ({
  ...identityOf(release),
  cluster: release.spec.kubeConfig && [release.metadata.namespace, release.spec.kubeConfig.secretRef.name],
  chart: [chart.chart, chart.version ?? "*"],
  timeout: release.spec.timeout ?? "5m",
  values: release.spec.values ?? {},
  valuesFrom: release.spec.valuesFrom ?? [],
});

it("rendering an import gives each release's chart, values and identity back", () => {
  fc.assert(
    fc.property(releases, (drawn) => {
      const given = drawn.map(releaseOf);
      const repository = ({ namespace }) =>
        namespace === "east" ? { spec: { url: "https://charts.test/" } } : undefined;
      const imported = importFleet(
        given.map((each) => importRelease(each, repository, () => {})),
        "platform",
        () => {},
      );
      const [{ metadata, spec }, ...clusters] = parseYaml(printYaml(imported)).map(({ data }) => data);
      expect(validateBlueprint(metadata.namespace, spec)).toEqual([]);
      const context = {
        defined: new Set(spec.addons.map(({ name }) => name)),
        expected: new Set(),
        joining: new Set(),
        incumbents: new Map(),
        adoptedSettings: new Map(),
      };
      const addons = clusters.flatMap((cluster) => {
        const namespaceLabels = { "kubernetes.io/metadata.name": cluster.metadata.namespace };
        expect(selects(metadata.namespace, spec, { ...cluster.metadata, namespaceLabels })).toBe(true);
        return planCluster(cluster, [{ blueprint: metadata, createdAt: "", spec }], context).addons;
      });
      expect(addons.flatMap(({ problem }) => problem ?? [])).toEqual([]);
      const [expected, rendered] = [
        given.map((each) => gistOf(each, each.spec.chart.spec)),
        addons.map(({ rendered }) => gistOf(rendered.release, rendered.sources.at(-1).spec)),
      ];
      expect(rendered).toHaveLength(expected.length);
      expect(rendered).toEqual(expect.arrayContaining(expected));
    }),
  );
});

it("puts what clusters share in the Blueprint, and what differs on each", () => {
  const on = (namespace: string, version: string, site: string) =>
    releaseOf({
      namespace,
      name: "cni",
      kubeconfig: "cluster-kubeconfig",
      chart: "app",
      version,
      releaseName: "cni",
      targetNamespace: "cni",
      storageNamespace: "cni",
      values: { net: { mtu: 1400, site } },
    });
  const given = [on("a", "1.0.0", "x"), on("b", "1.0.0", "y"), on("c", "2.0.0", "z")];
  const repository = () => ({ spec: { url: "https://charts.test" } });
  const [blueprint, ...clusters] = importFleet(
    given.map((each) => importRelease(each, repository, expect.fail)),
    "platform",
    expect.fail,
  );
  expect(blueprint.spec.addons).toEqual([
    {
      name: "cni",
      chart: { repo: "https://charts.test", name: "app", version: "1.0.0", values: { net: { mtu: 1400 } } },
    },
  ]);
  expect(clusters.map(({ metadata, spec }) => [metadata.name, spec.addons.cni])).toEqual([
    ["a", { values: { net: { site: "x" } } }],
    ["b", { values: { net: { site: "y" } } }],
    ["c", { version: "2.0.0", values: { net: { site: "z" } } }],
  ]);
});
