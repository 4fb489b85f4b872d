import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { ownerLabels } from "../../lib/api/names.ts";
import { readSaved } from "../../lib/cli/input/saved-objects.ts";
import { CAUSES } from "../../lib/controllers/heal/diagnose/causes.ts";
import { printYaml } from "../../lib/util/yaml.ts";
import { run, stdoutOf } from "../sandbox/processes.ts";
import { ROOT } from "../sandbox/programs.ts";
import { TENDER } from "../sandbox/sandbox.ts";
import { examine } from "../support/examine.ts";
import { recorded, recording, recordingFile } from "../support/recordings.ts";

const answers = ["states", "reports"].flatMap((folder) => {
  const path = (name: string) => join(ROOT, "test/fixtures", folder, name);
  const listed = JSON.parse(readFileSync(path("answers.json"), "utf8"));
  return listed.map((answer) => ({ ...answer, file: path(`${answer.state}.yaml`) }));
});

it.each(answers)("$state: $release $now", async ({ file, now, release, action, root, names = [] }) => {
  const { objects, newest } = await readSaved({ filename: [file] });
  const found = (await examine(objects, now ? Date.parse(now) : newest)).find(({ id }) => id === release);
  expect(action).toContain(found.remediation.action);
  expect(root).toContain(found.root?.name ?? null);
  for (const pattern of names)
    expect(`${found.diagnosis.summary} ${found.remediation.advice}`).toMatch(new RegExp(pattern, "i"));
  if (found.remediation.action === "Person") expect(found.remediation.advice).toMatch(/`(kubectl|flux|helm|tender) /);
  expect(found.remediation.advice).not.toMatch(/\bNAME\b|undefined|\bMend\b/);
});

const NOW = Date.parse("2026-12-31T09:26:00Z");

/** The stalled release of a recording, with other conditions. Its pods are healthy. */
async function verdictOn(conditions, { spec = {}, status = {}, more = [], now = NOW } = {}) {
  const objects = recording("slow-install-pods-recovered").filter(({ kind }) => !/^Helm(Chart|Repository)$/.test(kind));
  const release = objects.find(({ kind, metadata }) => kind === "HelmRelease" && metadata.name === "cni");
  const full = conditions.map(([type, status, reason, message]) => ({
    type,
    status,
    reason,
    message,
    observedGeneration: 1,
    lastTransitionTime: "2026-12-31T09:25:50Z",
  }));
  Object.assign(release.spec, spec);
  Object.assign(release.status, status, { conditions: full });
  const { diagnosis, remediation } = (await examine([...objects, ...more], now)).find(
    ({ id }) => id === "slow-install/cni",
  );
  return { brief: `${diagnosis.cause} ${remediation.action}`, text: `${diagnosis.summary} ${remediation.advice}` };
}

const failed = (error) => [
  ["Stalled", "True", "RetriesExceeded", "Failed to install after 1 attempt(s)"],
  [
    "Released",
    "False",
    "InstallFailed",
    `Helm install failed for release slow-install/cni with chart app@1.0.0: ${error}`,
  ],
];

describe("kinds of failure, in the words of Helm 3 and 4", () => {
  it.each([
    ["context deadline exceeded", "PodsRecovered Force"],
    [
      "client rate limiter Wait returned an error: rate: Wait(n=1) would exceed context deadline",
      "PodsRecovered Force",
    ],
    ["timed out waiting for the condition", "PodsRecovered Force"],
    ["failed pre-install: 1 error occurred:\n\t* timed out waiting for the condition", "HookFailed Person"],
    ["post-upgrade hooks failed: job migrate failed: BackoffLimitExceeded", "HookFailed Person", "migrate"],
    [
      'failed calling webhook "webhook.cert-manager.io": Post "https://cm-webhook.certs.svc:443/validate?timeout=30s": context deadline exceeded',
      "WebhookDown Force",
      "certs/cm-webhook",
    ],
    [
      'failed post-install: failed calling webhook "v.test": Post "https://a.b.svc:443": tls: failed to verify certificate: x509: unknown authority',
      "WebhookCertificate Force",
    ],
    ['Operation cannot be fulfilled on deployments.apps "a": the object has been modified', "Transient Force"],
    ['error validating "": failed to download openapi: the server was busy', "Transient Force"],
    ['pods "a" is forbidden: status unknown for quota: team', "Transient Force"],
    ["etcdserver: request is too large", "ReleaseTooLarge Person"],
    [
      'failed to create typed patch object (a/b; apps/v1): duplicate entries for key [name="X"]',
      "TemplateError Person",
    ],
    ['Secret "keys" is invalid: data: Forbidden: field is immutable', "ImmutableField Person", "data would be lost"],
    ['Job.batch "init" is invalid: spec.template: field is immutable', "ImmutableField Person", "delete job init"],
    ['admission webhook "validate.kyverno.svc" denied the request: no latest tags', "ObjectRefused Person", "kyverno"],
    [
      'clusterroles.rbac.authorization.k8s.io "cni" is forbidden: user "x" is attempting to grant',
      "ObjectRefused Person",
    ],
    [
      'cannot patch "db" with kind StatefulSet: StatefulSet.apps "db" is invalid: spec: Forbidden: updates to statefulset spec for fields other than',
      "ImmutableField Person",
      '"db"',
    ],
    [
      `context deadline exceeded; ${"x".repeat(30_000)}; Job.batch "j" is invalid: spec.template: field is immutable`,
      "ImmutableField Person",
    ],
    [
      'Unable to continue with install: ConfigMap "a" in namespace "b" exists and cannot be imported: invalid ownership metadata; current value is "other"',
      "OwnershipConflict Person",
      "other",
    ],
    [
      "values don't meet the specifications of the schema(s) in the following chart(s):\napp:\n- at '/replicas': got string",
      "TemplateError Person",
      "/replicas",
    ],
    [
      "execution error at (app/templates/a.yaml:3:4): token is required; timeout waiting for it",
      "TemplateError Person",
      "a.yaml:3",
    ],
    [
      'create: failed to create: Secret "sh.helm.release.v1.cni.v1" is invalid: data: Too long: must have at most 1048576 bytes',
      "ReleaseTooLarge Person",
    ],
    [
      'unable to build kubernetes objects from current release manifest: no matches for kind "PodSecurityPolicy" in version "policy/v1beta1"',
      "RemovedApi Person",
      "PodSecurityPolicy",
    ],
    [
      'resource mapping not found: no matches for kind "ServiceMonitor" in version "monitoring.coreos.com/v1"',
      "KindNotServed Wait",
      "ServiceMonitor",
    ],
    ['"cni" has no deployed releases', "UninstallInterrupted Person", "sh.helm.release.v1.cni.v1"],
    ["cannot re-use a name that is still in use", "NameInUse Person", "install.replace"],
    ["another operation (install/upgrade/rollback) is in progress", "Locked Wait"],
    ['Kubernetes cluster unreachable: Get "https://h:6443/version": dial tcp: i/o timeout', "TargetUnreachable Wait"],
    [
      "Kubernetes cluster unreachable: the server has asked for the client to provide credentials",
      "CredentialsRefused Person",
    ],
    ["the moon is in the wrong phase", "Unknown Force", "the moon is in the wrong phase"],
  ])("case %#", async (error, brief, named = "") => {
    expect(await verdictOn(failed(error))).toEqual({ brief, text: expect.stringContaining(named) });
  });
});

describe("ways to get stuck before and after Helm", () => {
  const unready = (reason, message) => [["Ready", "False", reason, message]];
  it.each([
    [unready("DependencyNotReady", "dependency 'a/b' is not ready according to readyExpr eval"), "ReadyExprFalse Wait"],
    [unready("ArtifactFailed", 'could not get Source object: ocirepositories "x" not found'), "SourceMissing Person"],
    [unready("ArtifactFailed", "Source not ready: artifact not found. Retrying in 30s"), "ArtifactUnavailable Wait"],
    [unready("HelmChartNotReady", "HelmChart 'a/b' is not ready: does not have an artifact"), "SourcePending Wait"],
    [
      unready("SourceNotReady", "HelmChart 'a/b' is not ready: chart pull error: failed to authorize: 403 Forbidden"),
      "RegistryRefuses Person",
    ],
    [unready("ChartMutateError", "artifact revision 1 does not match chart version 2"), "ChartInvalid Person"],
    [
      unready(
        "ValuesError",
        "could not resolve Secret chart values reference 'a/b' with key 'k': error converting YAML",
      ),
      "ValuesInvalid Person",
    ],
    [unready("RESTClientError", "failed to load KubeConfig: no server"), "KubeconfigInvalid Person"],
    [
      unready("StateError", "Could not determine release state: query: failed to query with labels: Unauthorized"),
      "CredentialsRefused Person",
    ],
    [
      [
        ...unready("AccessDenied", "cross-namespace references are not allowed"),
        ["Stalled", "True", "AccessDenied", ""],
      ],
      "SpecRefused Person",
    ],
    [
      [...unready("StateError", "an old connection refused"), ...failed("context deadline exceeded")],
      "PodsRecovered Force",
    ],
    [
      [["Ready", "Unknown", "Progressing", "reconciliation in progress"], failed("context deadline exceeded")[1]],
      "PodsRecovered Force",
    ],
    [
      [
        ["Ready", "Unknown", "Progressing", "correcting cluster drift"],
        ["Reconciling", "True", "ProgressingWithRetry", ""],
      ],
      "DriftLoop Person",
    ],
    [
      [
        [
          "TestSuccess",
          "False",
          "TestFailed",
          "Helm test failed for release a/b.v1 with chart app@1: pod b-test failed",
        ],
      ],
      "TestFailed Person",
    ],
    [
      [...failed("context deadline exceeded"), ["Remediated", "False", "RollbackFailed", "no"]],
      "RemediationFailed Person",
    ],
  ])("case %#", async (conditions, brief) => {
    expect((await verdictOn(conditions)).brief).toBe(brief);
  });

  it("waits for a lock, then retries", async () => {
    expect(
      (await verdictOn(failed("another operation (install/upgrade/rollback) is in progress"), { now: NOW + 120_000 }))
        .brief,
    ).toBe("Cleared Force");
  });

  it.each([
    ["connection refused", "SourceFailing Nudge", "http://127.0.0.1"],
    ["401 Unauthorized", "RegistryRefuses Person", "sends no credentials"],
  ])("acts on a repository that says %s", async (message, brief, named) => {
    const repository = recorded("slow-install-pods-recovered", "HelmRepository");
    repository.status = { conditions: [{ type: "Ready", status: "False", reason: "Failed", message }] };
    const verdict = await verdictOn(unready("SourceNotReady", "not ready"), {
      more: [repository],
      status: { installFailures: 0 },
    });
    expect(verdict).toEqual({ brief, text: expect.stringContaining(named) });
  });

  it("does not take missing workloads for healthy or for gone", async () => {
    const bare = (state) => recording(state).filter(({ kind }) => kind === "HelmRelease");
    expect((await examine(bare("slow-install-still-starting"), NOW)).map(({ diagnosis }) => diagnosis.cause)).toContain(
      "TimedOut",
    );
    expect((await examine(bare("healthy"), NOW)).map(({ diagnosis }) => diagnosis.cause)).toEqual([
      "Healthy",
      "Healthy",
    ]);
  });
});

describe("dependencies", () => {
  const template = recorded("dependency-missing", "HelmRelease", "gitops");
  const waiting = (name, ...needs) => ({
    ...template,
    metadata: { ...template.metadata, name },
    spec: { ...template.spec, dependsOn: needs.map((need) => ({ name: need })) },
  });
  const roots = async (...releases) =>
    (await examine(releases, NOW)).map(({ diagnosis, root }) => `${diagnosis.cause} ${root.name}`);

  it("makes each release of a cycle its own root, and the root of those behind it", async () => {
    expect(
      await roots(waiting("a", "b"), waiting("b", "a"), waiting("c", "b"), waiting("d", "c"), waiting("self", "self")),
    ).toEqual([
      "DependencyCycle a",
      "DependencyCycle b",
      "DependencyNotReady b",
      "DependencyNotReady b",
      "DependencyCycle self",
    ]);
  });

  it("takes Flux's word for a dependency that the file lacks", async () => {
    expect(await roots(waiting("a", "other", "ingress"))).toEqual(["DependencyNotReady ingress"]);
  });

  it("follows a chain 10,000 deep", async () => {
    const chain = Array.from({ length: 10_000 }, (_, index) =>
      waiting(`r${index}`, index < 9999 ? `r${index + 1}` : "ingress"),
    );
    expect(new Set(await roots(...chain))).toEqual(new Set(["DependencyNotReady ingress"]));
  });
});

describe.concurrent("the commands", () => {
  const tender = (input, ...args) => run(process.execPath, [TENDER, ...args, "-f", "-"], { env: process.env, input });
  const text = (state) => readFileSync(recordingFile(state), "utf8");
  const state = "slow-install-pods-recovered";

  it.each([
    ["on Windows", `\uFEFF${text(state).replaceAll("\n", "\r\n")}`],
    ["as JSON", JSON.stringify({ apiVersion: "v1", kind: "List", items: recording(state) })],
    ["as separate documents", `---\n${printYaml(recording(state))}---\n`],
    [
      "from v2beta2",
      text(state).replaceAll("fluxcd.io/v2", "fluxcd.io/v2beta2").replaceAll("fluxcd.io/v1", "fluxcd.io/v1beta2"),
    ],
  ])("give the same answers for a file saved %s", async (_, input) => {
    expect(stdoutOf(await tender(input, "explain", "-o", "json"))).toBe(
      stdoutOf(await tender(text(state), "explain", "-o", "json")),
    );
  });

  it.each([
    [["-n", "east"], ["east/platform"]],
    [
      ["one-cni", "-A"],
      ["east/platform", "tender-system/base"],
    ],
    [
      ["-n", "west"],
      ["west/platform", "tender-system/base"],
    ],
    [["two-dns", "-A"], []],
  ])("explain %j shows the halts that concern it", async (args, expected) => {
    const halted = (namespace, name) => ({
      ...kinds.blueprint,
      metadata: { namespace, name },
      status: { rollout: { state: "Halted" } },
    });
    const given = (namespace, [cluster, addon], blueprint, phase) => {
      const metadata = {
        namespace,
        name: `${cluster}-${addon}`,
        labels: ownerLabels(cluster, addon, blueprint.metadata),
      };
      return [
        { ...recorded("healthy", "HelmRelease"), metadata },
        { ...kinds.addon, metadata, spec: { cluster, addon }, status: { phase } },
      ];
    };
    const [east, west, base] = [
      halted("east", "platform"),
      halted("west", "platform"),
      halted("tender-system", "base"),
    ];
    const objects = [
      [east, west, base],
      given("east", ["one", "cni"], east, "Unhealthy"),
      given("west", ["one", "cni"], base, "Unhealthy"),
      given("west", ["two", "dns"], west, "Available"),
    ];
    const output = stdoutOf(await tender(printYaml(objects.flat()), "explain", ...args));
    expect([...output.matchAll(/Blueprint (\S+): RolloutHalted/g)].map(([, name]) => name)).toEqual(expected);
  });

  it("show a cluster's text as text", async () => {
    const release = recorded("webhook-down", "HelmRelease");
    for (const condition of release.status.conditions) condition.message = "odd\u001b[2J\nerror";
    expect(stdoutOf(await tender(JSON.stringify(release), "explain"))).toContain("odd [2J error");
  });

  it.each([
    ["a:\n\tb: 1", "standard input: line 2"],
    [text(state).replace("name: cni\n", "name: $(reboot)\n"), "name: must be lower-case"],
    ["NAME READY\ncni False", "not a Kubernetes object"],
  ])("refuse bad input %#", async (input, message) => {
    expect(await tender(input, "explain")).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
  });

  it.each([
    [text("healthy"), 0, "Passed"],
    [text("ready-after-reinstall-loop"), 1, "reinstalled"],
    [text("ready-but-crashing"), 1, "keeps crashing"],
    [text("no-wait-pods-starting"), 1, "not ready yet"],
    [JSON.stringify(recorded("no-wait-pods-starting", "HelmRelease")), 1, "could not be checked"],
    [text("suspended-looks-ready"), 1, "suspended"],
    ["", 1, "nothing to check"],
  ])("check case %#", async (input, code, message) => {
    expect(await tender(input, "check")).toMatchObject({ code, stdout: expect.stringContaining(message) });
  });
});

it("the runbook has one entry for each cause", () => {
  const entries = [...readFileSync(join(ROOT, "docs/runbook.md"), "utf8").matchAll(/^\| `(\w+)` \|/gm)].map(
    ([, cause]) => cause,
  );
  expect(entries.sort()).toEqual(Object.keys(CAUSES).sort());
});
