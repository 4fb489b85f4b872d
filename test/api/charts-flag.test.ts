// `--charts`, with the real helm and charts on loopback.
import { dirname } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { blueprintReconciler } from "../../lib/controllers/blueprint/reconciler.ts";
import { clusterReconciler } from "../../lib/controllers/cluster/reconciler.ts";
import { printYaml } from "../../lib/util/yaml.ts";
import { serveCharts } from "../sandbox/charts.ts";
import { byHand } from "../support/by-hand.ts";
import { useSharedSandbox } from "../support/use-sandbox.ts";

const sandbox = useSharedSandbox();
const schema = { properties: { replicas: { type: "integer" }, password: { type: "string", pattern: "^[a-z0-9]*$" } } };
const secret = (extra = "") =>
  `{apiVersion: v1, kind: Secret, metadata: {name: app, labels: {replicas: "{{ .Values.replicas }}"${extra}}}, stringData: {key: "{{ randAlpha 9 }}", password: "{{ .Values.password }}"}}`;
let repo: string;

beforeAll(async () => {
  const files = (template: string) => ({
    "values.schema.json": JSON.stringify(schema),
    "templates/secret.yaml": template,
  });
  const charts = await serveCharts(sandbox.testEnv, sandbox.hub.certificate);
  repo = await charts.repository("checked", [
    { name: "app", files: files(secret()) },
    { name: "app", version: "2.0.0", kubeVersion: ">=1.31.0-0", files: files(secret(", new: label")) },
  ]);
});

const addonsWith = (version: string, values: object) => [
  { name: "app", namespace: "charts", timeout: "1h", chart: { repo, name: "app", version, values } },
];
const tender = (args: string[], version: string, values: object, ...more: object[]) =>
  sandbox.tender(
    [...args, "-n", "charts", "-f", "-", "--charts"],
    printYaml([
      {
        ...kinds.blueprint,
        metadata: { name: "platform" },
        spec: { clusterSelector: { matchLabels: { tier: "tenant" } }, addons: addonsWith(version, values) },
      },
      ...more,
    ]),
    { PATH: dirname(sandbox.testEnv.programs.helm) },
  );
const cluster = {
  ...kinds.targetCluster,
  metadata: { name: "one", labels: { tier: "tenant" } },
  spec: { kubeConfig: { secretRef: { name: "one" } } },
};

it.each([
  ["1.0.0", { replicas: 2 }, 0, /^$/],
  ["3.0.0", {}, 2, /addon app on charts\/one: .*3\.0\.0.* not found/],
  ["1.0.0", { replicas: "two" }, 2, /replicas.*integer/],
  ["1.0.0", { password: "Hunter 2!" }, 2, /^(?!.*Hunter).*password/],
  ["2.0.0", {}, 2, /kubeVersion: >=1\.31/],
])("render checks version %s with %o", async (version, values, code, stderr) => {
  expect(await tender(["render", "--kubernetes-version", "v1.30.2-eks-1"], version, values, cluster)).toMatchObject({
    code,
    stderr: expect.stringMatching(stderr),
  });
});

it("diff shows the change in the objects once for a group, masked and without what is random", async () => {
  const fixture = await byHand(sandbox, "charts");
  const reconcileAll = () => Promise.all(["one", "two"].map((name) => fixture.reconcile(clusterReconciler, name)));
  for (const name of ["one", "two"]) await fixture.cluster(name, "hub");
  await fixture.blueprint(addonsWith("1.0.0", { replicas: 1, password: "hunter1" }));
  await reconcileAll().then(fixture.cacheCatchesUp);
  await fixture.reconcile(blueprintReconciler, "platform");
  await reconcileAll().then(fixture.markChartsFetched).then(reconcileAll);

  const { code, stdout } = await tender(["diff", "-o", "markdown"], "2.0.0", { replicas: 2, password: "hunter2" });
  expect([code, stdout.match(/^[-+~] Secret.*/gm)]).toEqual([
    1,
    [
      '~ Secret app: metadata.labels.replicas: "1" → "2"',
      "~ Secret app: stringData.password: *** → ***",
      '+ Secret app: metadata.labels.new: "label"',
    ],
  ]);
  expect(stdout).toMatch(/^## Tender\n\n### Changes\n\n```diff\n2 clusters: app/);
  expect((await tender(["diff", "-o", "json"], "2.0.0", { password: "hunter2" })).stdout).not.toContain("hunter");
  expect(await tender(["diff"], "1.0.0", { replicas: "two" })).toMatchObject({ code: 2, stdout: "" });
});
