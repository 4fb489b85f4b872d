import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parseYaml } from "../../lib/util/yaml.ts";
import { run, stdoutOf } from "../sandbox/processes.ts";
import { ROOT } from "../sandbox/programs.ts";
import { TENDER } from "../sandbox/sandbox.ts";

const EXAMPLE = readFileSync(join(ROOT, "examples/fleet.yaml"), "utf8");
const render = (input, ...flags) =>
  run(process.execPath, [TENDER, "render", "-f", "-", ...flags], { env: process.env, input });
const objectsOf = (text) => parseYaml(text).map(({ data }) => data);
const lineOf = (text) => EXAMPLE.split("\n").findIndex((line) => line.includes(text)) + 1;

describe.concurrent("tender render", () => {
  it("names the layer that set each value", async () => {
    const { values } = JSON.parse(stdoutOf(await render(EXAMPLE, "--layers", "-o", "json")));
    expect(values.map(({ release, path, layer }) => `${release} ${path} ${layer}`)).toEqual([
      "fleet/harvey-cni settings.apiServer Blueprint platform: spec.addons[0].chart.values",
      "fleet/harvey-ingress workload.replicas Blueprint platform: spec.addons[2].overlays[0].values",
      "fleet/irma-cni settings.apiServer Blueprint platform: spec.addons[0].chart.values",
      "fleet/irma-cni settings.mtu TargetCluster irma: spec.addons.cni.values",
      "fleet/katia-cni settings.apiServer Blueprint platform: spec.addons[0].chart.values",
    ]);
  });

  it("prints each shared chart once, and a release for each cluster and addon that is on", async () => {
    const objects = objectsOf(stdoutOf(await render(EXAMPLE)));
    const named = (kind) => objects.filter((object) => object.kind === kind).map(({ metadata }) => metadata.name);
    expect(named("HelmChart")).toHaveLength(5);
    expect(named("HelmRelease").join(" ")).toBe(
      "harvey-cni harvey-cert-manager harvey-ingress harvey-flux-operator irma-cni irma-cert-manager irma-ingress katia-cni katia-cert-manager",
    );
    const action = { disableWait: true, strategy: { name: "RetryOnFailure", retryInterval: "1m" } };
    expect(objects.find(({ metadata }) => metadata.name === "irma-cni").spec).toEqual({
      chartRef: { kind: "HelmChart", namespace: "fleet", name: expect.stringMatching(/^cni-1-1-0-/) },
      kubeConfig: { secretRef: { name: "irma-kubeconfig" } },
      releaseName: "cni",
      targetNamespace: "kube-system",
      storageNamespace: "kube-system",
      interval: "10m",
      timeout: "15m",
      maxHistory: 5,
      install: { createNamespace: true, ...action },
      upgrade: action,
      values: { settings: { apiServer: "irma.fleet.svc.cluster.local", mtu: 1350 } },
    });
  });

  it("gives the Cozystack example's 18 addons where every toggle is on, and its 6 where none is", async () => {
    const output = await render(readFileSync(join(ROOT, "examples/cozystack-tenants.yaml"), "utf8"));
    const of = (cluster) =>
      objectsOf(stdoutOf(output)).filter(
        ({ metadata }) => metadata.labels["cozystack.io/target-cluster-name"] === cluster,
      );
    expect([of("full").length, of("plain").length, output.stderr]).toEqual([18, 6, ""]);
    expect(of("plain")[0].spec).toMatchObject({
      interval: "5m",
      timeout: "10m",
      storageNamespace: "cozy-cilium",
      chartRef: { kind: "ExternalArtifact", namespace: "cozy-system" },
      install: { strategy: { retryInterval: "30s" } },
    });
  });

  it("prints a manifest's objects for each target", async () => {
    const output = stdoutOf(await render(readFileSync(join(ROOT, "examples/flux-as-an-addon.yaml"), "utf8")));
    expect(output).toMatch(/# On default\/harvey, addon flux\n.*kind: FluxInstance.*domain: harvey.local/s);
  });

  it.each([
    ["with CRLF and a BOM", `\uFEFF${EXAMPLE.replaceAll("\n", "\r\n")}`],
    ["with empty documents", `---\n---\n# nothing\n---\n${EXAMPLE}---\n`],
    ["with a field left empty", `${EXAMPLE}  variables:\n  addons:\n`],
    [
      "as a List in JSON",
      JSON.stringify({ apiVersion: "v1", kind: "List", items: objectsOf(EXAMPLE) }, undefined, "\t"),
    ],
  ])("gives the same for the file %s", async (_, input) => {
    expect(await render(input)).toEqual(await render(EXAMPLE));
  });

  it.each([
    [EXAMPLE.replace("15m", "500us"), `standard input:${lineOf("15m")}: spec.addons[0].timeout: must be a duration`],
    [EXAMPLE.replace("timeout:", "timout:"), `standard input:${lineOf("15m")}: spec.addons[0].timout: unknown field`],
    [
      EXAMPLE.replace("version: 1.0.0", "version: 1.10"),
      "spec.addons[0].chart.version: must be a string: put it in quotes",
    ],
    [
      EXAMPLE.replace("vars.domain", "vars.domian"),
      "cluster fleet/irma: Blueprint platform: spec.addons[0].chart.values.settings.apiServer: unknown variable",
    ],
    [`${EXAMPLE}---\n${EXAMPLE}`, "Blueprint fleet/platform is given twice"],
    [EXAMPLE.replace("  addons:\n", "\taddons:\n"), `standard input: line ${lineOf("  addons:")}`],
    ["just text", "not a Kubernetes object"],
    ["", "no Blueprint"],
    [Buffer.from(`${EXAMPLE}# caf\u00e9`, "latin1"), "not UTF-8"],
    [`a: ${"[".repeat(100_000)}`, "standard input: line 1"],
  ])("prints nothing and names the fault of bad input %#", async (input, message) => {
    expect(await render(input)).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
  });
});
