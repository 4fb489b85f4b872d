import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { blueprintSpec } from "../../lib/api/blueprint.ts";
import { crds } from "../../lib/api/crds.ts";
import { kinds } from "../../lib/api/kinds.ts";
import { formatProblem, schemaProblems } from "../../lib/api/problem.ts";
import { targetClusterSpec } from "../../lib/api/target-cluster.ts";
import { parseYaml } from "../../lib/util/yaml.ts";
import { stdoutOf } from "../sandbox/processes.ts";
import { ROOT } from "../sandbox/programs.ts";
import { useSharedSandbox } from "../support/use-sandbox.ts";

const sandbox = useSharedSandbox();

const chart = { repo: "https://charts.test", name: "app" };
const blueprint = (spec) => [
  kinds.blueprint,
  blueprintSpec,
  { clusterSelector: { matchLabels: { a: "b" } }, addons: [], ...spec },
];
const addon = (fields) => blueprint({ addons: [{ name: "app", chart, ...fields }] });
const cluster = (spec) => [kinds.targetCluster, targetClusterSpec, spec];
const kubeConfig = { secretRef: { name: "k" } };

// The rules are written once for the API server and once for offline use. They must agree.
it.each([
  [addon({ timeout: "1h30m", overlays: [{ when: {}, values: "a: 1" }] }), undefined],
  [addon({ chart: { ...chart, repo: "oci://registry.test/$(vars.team)" } }), undefined],
  [cluster({ kubeConfig, local: false, variables: { a: 1, b: true, c: "x" } }), undefined],
  ...["500us", "1d", "-5m", "0s", "5", "99999h"].map((timeout) => [addon({ timeout }), "spec.addons[0].timeout"]),
  ...[1, "1%", "100%"].map((maxUpdate) => [blueprint({ rollout: { maxUpdate } }), undefined]),
  ...[0, "0%", "101%", "2"].map((maxUpdate) => [blueprint({ rollout: { maxUpdate } }), "spec.rollout.maxUpdate"]),
  [addon({ name: "Not_A_Label" }), "spec.addons[0].name"],
  [addon({ chart: undefined, manifest: { objects: [{ a: null }] }, onDrift: "Keep" }), undefined],
  [addon({ manifest: { url: "https://x.test/a" } }), "spec.addons[0]"],
  [addon({ onDrift: "Keep" }), "spec.addons[0]"],
  [addon({ chart: undefined, manifest: { url: "https://$(vars.host)/a" } }), "spec.addons[0].manifest.url"],
  [addon({ chart: undefined }), "spec.addons[0]"],
  [addon({ chart: { name: "app" } }), "spec.addons[0].chart"],
  [addon({ chart: { repo: chart.repo } }), "spec.addons[0].chart"],
  [addon({ chart: { ...chart, sourceRef: { kind: "GitRepository", name: "git" } } }), "spec.addons[0].chart"],
  [addon({ chart: { chartRef: { kind: "HelmChart", name: "app" }, version: "1" } }), "spec.addons[0].chart"],
  [addon({ chart: { ...chart, repo: "https://$(vars.host)/charts" } }), "spec.addons[0].chart.repo"],
  [addon({ chart: { ...chart, repo: "https://user:password@charts.test" } }), "spec.addons[0].chart.repo"],
  [
    addon({ chart: { ...chart, release: { serviceAccountName: "../admin" } } }),
    "spec.addons[0].chart.release.serviceAccountName",
  ],
  [addon({ when: { matchExpressions: [{ key: "a", operator: "In" }] } }), "spec.addons[0].when.matchExpressions[0]"],
  [blueprint({ clusterSelector: { matchLabels: {}, matchExpressions: [] } }), "spec.clusterSelector"],
  [
    blueprint({
      addons: [
        { name: "app", chart },
        { name: "app", chart },
      ],
    }),
    "spec.addons[1]",
  ],
  [cluster({}), "spec"],
  [cluster({ kubeConfig, local: true }), "spec"],
  [cluster({ kubeConfig, addons: { app: { timeout: "500us" } } }), "timeout"],
  [cluster({ kubeConfig, waitFor: [{ apiVersion: "v1", kind: "Secret", name: "../x" }] }), "spec.waitFor[0].name"],
])("the CRD and the schema agree on case %#", async ([kind, schema, spec], path) => {
  const body = { ...kind, metadata: { name: "x" }, spec };
  const request = {
    method: "POST",
    path: `/apis/${kind.apiVersion}/namespaces/default/${kind.kind.toLowerCase()}s`,
    query: { dryRun: "All", fieldValidation: "Strict" },
    body,
  };
  const online = await sandbox.hub.transport.json(request).then(
    () => "",
    (error) => error.message,
  );
  const offline = schemaProblems(schema, spec, ["spec"]).map(formatProblem).join();
  const expected = path ? expect.stringContaining(path) : "";
  expect({ online, offline }).toEqual({ online: expected, offline: expected });
});

it("describes every field", () => {
  const undescribed = (schema, path) => [
    ...Object.entries(schema.properties ?? {}).flatMap(([name, field]) => [
      ...(field.description ? [] : [`${path}.${name}`]),
      ...undescribed(field, `${path}.${name}`),
    ]),
    ...[schema.items, schema.additionalProperties].flatMap((inner) => (inner ? undescribed(inner, path) : [])),
  ];
  for (const crd of crds()) {
    const { spec, status } = crd.spec.versions[0].schema.openAPIV3Schema.properties;
    expect(undescribed({ properties: { spec, ...(status && { status }) } }, crd.metadata.name)).toEqual([]);
  }
});

it("reads YAML as kubectl does", async () => {
  const scalars =
    "y N on Off TRUE ~ null 012 0o14 089 0x1F 0b11 1_000 +7 -0.5 1e3 1.10 1. .5 . e5 1.2.3 1:30 12:30:45 2026-01-01 = 0x".split(
      " ",
    );
  const fields = scalars.map((scalar, index) => `  k${index}: ${scalar}\n`).join("");
  const text = `apiVersion: v1\nkind: Example\nmetadata: {name: x}\nbase: &base {a: 1, b: 2}\nmerged: {<<: *base, b: 3}\nspec:\n${fields}`;
  const { metadata: _, ...theirs } = JSON.parse(
    stdoutOf(await sandbox.kubectl(["label", "--local", "-f", "-", "a=b", "-o", "json"], text)),
  );
  expect(parseYaml(text)[0].data).toMatchObject(theirs);
});

it.each(readdirSync(join(ROOT, "examples")))("accepts examples/%s", async (file) => {
  const objects = parseYaml(readFileSync(join(ROOT, "examples", file), "utf8")).flatMap(
    ({ data }) => data.items ?? data,
  );
  const items = objects
    .filter(({ kind }) => kind !== "Namespace")
    .map((object) => ({ ...object, metadata: { ...object.metadata, namespace: "default" } }));
  const output = await sandbox.kubectl(
    ["apply", "--dry-run=server", "-f", "-"],
    JSON.stringify({ apiVersion: "v1", kind: "List", items }),
  );
  expect(stdoutOf(output).trim().split("\n")).toHaveLength(items.length);
});
