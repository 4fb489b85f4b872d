import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { eventually, stdoutOf } from "../../sandbox/processes.ts";
import { customKind } from "../../support/custom-kind.ts";
import { containing, type Fixture, image } from "../../support/fixture.ts";
import { plainReleases } from "../../support/plain-releases.ts";
import { startProxy } from "../../support/proxy.ts";
import type { Scenarios } from "../scenario.ts";
import { job } from "./pods.ts";

async function story(fixture: Fixture, target?: string) {
  const plain = await plainReleases(fixture, target);
  await plain.policy();
  await plain.stallChain();
  const uids = async () => (await fixture.pods(target ?? "hub", "cni")).map(({ metadata }) => metadata.uid);
  const before = await uids();
  await fixture.behave(target ?? "hub", "cni", "ok");
  await plain.expectHealedByOneForce();
  expect(await uids()).toEqual(before);
  await eventually(async () => expect(await plain.reasons("cni")).toEqual(["Forced", "Recovered"]));
  return plain;
}

async function untilPerson(fixture: Fixture, name: string, text: RegExp) {
  const calls = async () =>
    (await fixture.events(kinds.helmRelease, name)).filter(({ reason }) => reason === "NeedsPerson");
  await eventually(async () =>
    expect(await calls()).toMatchObject([{ type: "Warning", message: expect.stringMatching(text) }]),
  );
  expect(JSON.stringify((await fixture.release(name)).metadata.annotations ?? {})).not.toMatch(/forceAt|resetAt/);
}

export const healing: Scenarios = {
  "a stalled chain on the hub ends Ready by one force on its root, and passes `check`": async (fixture) => {
    const plain = await story(fixture);
    expect((await fixture.events(kinds.helmRelease, "cni"))[0].message).toContain("runs no post-install hook");
    expect(await plain.tender("check")).toMatchObject({ code: 0, stdout: "Passed: 5 releases ready.\n" });
  },

  "so does one on a remote target": async (fixture) => void (await story(fixture, "b")),

  "without a HealPolicy a foreign release is explained and never written to, and under Report it gets only an Event":
    async (fixture) => {
      const plain = await plainReleases(fixture);
      await plain.stallChain();
      await fixture.behave("hub", "cni", "ok");
      await eventually(async () =>
        expect(await plain.explain("cni")).toMatchObject({ cause: "PodsRecovered", action: "Force" }),
      );
      expect(stdoutOf(await plain.tender("explain"))).toMatch(
        /cni: PodsRecovered\n.*\n.*--force.*\n {2}├─ \S+certs\n {2}│ {2}└─ \S+ingress\n {2}│ {5}└─ \S+gitops\n {2}└─ \S+dns\n/,
      );
      expect(stdoutOf(await plain.tender("heal"))).toContain("no HealPolicy selects");
      expect((await plain.tender("check")).code).toBe(1);

      await plain.policy({ mode: "Report" });
      await eventually(async () => expect(await plain.reasons("cni")).toEqual(["WouldHeal"]));
      expect(fixture.writes("helmreleases")).toEqual([]);
      await plain.policy({ mode: "Heal" });
      await plain.expectHealedByOneForce();
    },

  "a permanent cause, and a release that Flux could uninstall, get a person and no retry": async (fixture) => {
    const plain = await plainReleases(fixture);
    await plain.policy();
    await plain.slow("database", { upgrade: { remediation: { retries: 1, strategy: "uninstall" } } });
    await plain.release("dns");
    await plain.until("dns", "Ready");
    await plain.release("dns", { values: { app: "renamed" } });
    await untilPerson(fixture, "dns", /^ImmutableField: .*Deployment.*"dns".*spec\.selector/);

    await plain.until("database", "Stalled");
    await fixture.behave("hub", "database", "ok");
    await untilPerson(fixture, "database", /could uninstall it.*strategy is uninstall/);
    expect(await fixture.revisions("hub", "database")).toEqual(["1 failed"]);
  },

  "a suspended release is reported, and resumed only under resumeSuspendedAfter": async (fixture) => {
    const plain = await plainReleases(fixture);
    await plain.release("dns");
    await plain.until("dns", "Ready");
    stdoutOf(await fixture.sandbox.flux(["suspend", "helmrelease", "dns", "-n", fixture.namespace]));
    await plain.policy();
    await untilPerson(fixture, "dns", /suspended since .*by field manager flux.*flux resume helmrelease dns/);
    expect(fixture.writes("helmreleases")).toEqual([]);

    await plain.policy({ resumeSuspendedAfter: "8s" });
    await eventually(async () => expect(await plain.reasons("dns")).toContain("Resumed"));
    expect((await fixture.release("dns")).spec.suspend).toBeUndefined();
  },

  "`check` fails a release that is Ready after a reinstall, even once a policy has stopped the loop and so reset Flux's counters":
    async (fixture) => {
      const plain = await plainReleases(fixture);
      const looping = { install: { timeout: "7s", remediation: { retries: -1 } } };
      const reinstalled = (name: string) =>
        eventually(async () => expect((await fixture.release(name)).status.installFailures).toBeGreaterThan(0));
      // The image's name cannot change without a new spec, so the pod waits for a Secret instead.
      await plain.slow("csi", { ...looping, values: { envSecret: "late" } });
      await plain.until("csi", "Remediated");
      await reinstalled("csi");
      await fixture.apply(kinds.secret, "late", {});
      await plain.until("csi", "Ready");
      await eventually(async () =>
        expect((await fixture.release("csi")).status.history).toMatchObject([{ version: 1, status: "deployed" }]),
      );
      await eventually(async () =>
        expect(await plain.tender("check", "csi")).toMatchObject({
          code: 1,
          stdout: containing("uninstalled and reinstalled"),
        }),
      );

      await plain.slow("stopped", { ...looping, values: { envSecret: "later" } });
      await plain.until("stopped", "Remediated");
      await plain.policy({ stopReinstallLoops: true });
      await eventually(async () => expect(await plain.reasons("stopped")).toContain("LoopStopped"));
      await fixture.apply(kinds.secret, "later", {});
      await plain.until("stopped", "Ready");
      await eventually(async () => expect((await fixture.release("stopped")).status.installFailures).toBeUndefined());
      await eventually(async () =>
        expect(await plain.tender("check", "stopped")).toMatchObject({
          code: 1,
          stdout: containing("uninstalled and reinstalled"),
        }),
      );
    },

  "a dead cluster is one finding and costs no attempt, and its releases are nudged when it answers": async (
    fixture,
  ) => {
    const plain = await plainReleases(fixture, "a");
    const proxy = await startProxy(fixture.sandbox.tenants.a.port, fixture.sandbox.testEnv.signal);
    proxy.down();
    await fixture.kubeconfigSecret("target", "a", `https://127.0.0.1:${proxy.port}`);
    for (const name of ["cni", "csi"]) await plain.release(name);
    for (const name of ["cni", "csi"]) await plain.until(name, "Ready", { reason: "StateError" });
    // Only now, or a Flux that is slow to begin would rightly be nudged.
    await plain.policy();
    expect(stdoutOf(await plain.tender("explain"))).toMatch(
      /^2 releases: TargetUnreachable\n.*1 root cause, 0 for a person/s,
    );
    expect(fixture.writes("helmreleases")).toEqual([]);
    proxy.up();
    for (const name of ["cni", "csi"]) await plain.until(name, "Ready");
  },

  "Tender's own release is retried as soon as its kind is served": async (fixture) => {
    const certificate = customKind("late.test", "Certificate");
    await fixture.cluster("one", "b");
    await fixture.blueprint([
      fixture.addon("ingress", {
        values: { extra: [{ ...certificate.kind, metadata: { name: "tls" }, status: { done: true } }] },
      }),
    ]);
    await fixture.untilAddon("one-ingress", { phase: "Unhealthy", message: containing("Certificate") });
    await certificate.serve(fixture.sandbox.tenants.b.client);
    await fixture.untilAddon("one-ingress", "Available");
    expect((await fixture.events(kinds.helmRelease, "one-ingress"))[0]).toMatchObject({
      reason: "Nudged",
      message: containing("Certificate"),
    });
  },

  "Tender's own release is retried as soon as its slow hook ends, and that hook is not run again": async (fixture) => {
    const extra = [job("db-seed", "slow", { annotations: { "helm.sh/hook": "post-install" } })];
    await fixture.cluster("one", "b");
    // With a pod to wait for first, a slow machine could use up the timeout before the hook begins.
    await fixture.blueprint([fixture.addon("db", { timeout: "8s", values: { extra, workload: { replicas: 0 } } })]);
    await fixture.untilAddon("one-db", { phase: "Unhealthy", reason: "InstallFailed" });
    const { uid } = (await fixture.onTarget("b", kinds.job, "db-seed")).metadata;
    await fixture.behave("b", "db-seed", "ok");
    await fixture.untilAddon("one-db", "Available");
    expect((await fixture.events(kinds.helmRelease, "one-db"))[0]).toMatchObject({
      reason: "Nudged",
      message: containing("runs no post-install hook"),
    });
    expect((await fixture.onTarget("b", kinds.job, "db-seed")).metadata.uid).toBe(uid);
  },

  "a webhook that stays down gets bounded attempts and Secrets, and then a person": async (fixture) => {
    const { client } = fixture.sandbox.tenants.b;
    const hook = {
      name: "validate.policy.test",
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      clientConfig: { url: "https://127.0.0.1:9/" },
      namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": fixture.namespace } },
      rules: [{ apiGroups: ["apps"], apiVersions: ["v1"], operations: ["CREATE"], resources: ["deployments"] }],
    };
    const configuration = { apiVersion: "admissionregistration.k8s.io/v1", kind: "ValidatingWebhookConfiguration" };
    await client.create({ ...configuration, metadata: { name: fixture.namespace }, webhooks: [hook] });
    await fixture.apply(kinds.healPolicy, "tuned", { spec: { maxAttempts: 2 } });
    await fixture.cluster("one", "b");
    await fixture.blueprint([
      fixture.addon("ingress", { values: { image: image("ok") }, chart: { release: { maxHistory: 2 } } }),
    ]);
    const events = async () =>
      (await fixture.events(kinds.helmRelease, "one-ingress")).map(({ reason, message }) => `${reason} ${message}`);
    await eventually(async () =>
      expect(await events()).toEqual(
        [/^Nudged .*Attempt 1/, /^Nudged .*Attempt 2/, /^NeedsPerson .*gave up after 2 attempts/].map((pattern) =>
          expect.stringMatching(pattern),
        ),
      ),
    );
    expect((await fixture.revisions("b", "ingress")).length).toBeLessThanOrEqual(2);

    await client.delete({ ...configuration, name: fixture.namespace });
    await fixture.blueprint([fixture.addon("ingress", { values: { image: image("ok", 2) } })]);
    await fixture.untilAddon("one-ingress", "Available");
  },

  "`explain` and `check` show an Addon that has no release yet": async (fixture) => {
    await fixture.cluster("one", undefined);
    await fixture.blueprint([fixture.addon("dns")]);
    await fixture.untilAddon("one-dns", { reason: "KubeconfigMissing" });
    const tender = (command: string) => fixture.sandbox.tender([command, "-n", fixture.namespace]);
    expect(stdoutOf(await tender("explain"))).toMatch(
      /Addon \S+one-dns: Waiting, KubeconfigMissing\n {2}waits for Secret.*1 Addon not Available/s,
    );
    expect(await tender("check")).toMatchObject({ code: 1, stdout: containing("one-dns: Waiting") });
  },
};

export const healingScrambled: Scenarios = {
  "a stalled chain still gets one force": async (fixture) => void (await story(fixture)),
};

export const healingBySweep: Scenarios = {
  "a stalled chain ends Ready by one force on its root": async (fixture) => void (await story(fixture)),
};
