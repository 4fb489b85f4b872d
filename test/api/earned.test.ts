import { describe, expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { job } from "../e2e/scenarios/pods.ts";
import { eventually } from "../sandbox/processes.ts";
import { useTender } from "../support/bad-changes.ts";
import { customKind } from "../support/custom-kind.ts";
import { containing, type Fixture, fixtureIn } from "../support/fixture.ts";
import { deploymentOf } from "../support/tried-fleet.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ flux: true, tenants: { a: 1 } });
useTender(sandbox);

async function clusterIn(namespace: string) {
  const fixture = await fixtureIn(sandbox, namespace);
  await fixture.cluster("one", "a");
  return fixture;
}

function withContainer(name: string, behaviour: string, fields: object) {
  const workload = deploymentOf(name, behaviour);
  Object.assign(workload.spec.template.spec.containers[0], fields);
  return workload;
}

const timesAvailable = async (fixture: Fixture, addon: string) =>
  (await fixture.events(kinds.addon, `one-${addon}`)).filter(({ reason }) => reason === "Available").length;

describe("promise 13: Available is earned", { concurrent: true }, () => {
  it("by pods that stay up, and the cause is named where they do not", async () => {
    const fixture = await clusterIn("pods");
    const unprobed = { readinessProbe: undefined };
    const broken = {
      exits: [unprobed, "CrashLoopBackOff", "keeps crashing (exit code 3)"],
      unready: [{}, "ProbeFailing", "fails its readiness probe: dial tcp"],
      unlive: [
        { ...unprobed, livenessProbe: { tcpSocket: { port: 80 }, periodSeconds: 1 } },
        "CrashLoopBackOff",
        "killed by its liveness probe",
      ],
      noexec: [{}, "RunContainerError", 'cannot start: exec: "/manager"'],
    };
    await fixture.blueprint([
      ...Object.entries(broken).map(([name, [fields]]) => fixture.manifest(name, [withContainer(name, name, fields)])),
      fixture.manifest("sound", [withContainer("sound", "ok", unprobed)]),
    ]);
    await fixture.untilAddon("one-sound", { phase: "Progressing", message: containing("has no readiness probe") });
    await fixture.untilAddon("one-sound", "Available");
    for (const [name, [, reason, words]] of Object.entries(broken)) {
      await fixture.untilAddon(`one-${name}`, { reason, message: containing(words) });
      expect(await timesAvailable(fixture, name), name).toBe(0);
    }
  });

  it("by pods that exist: a DaemonSet and a Job say why theirs are refused", async () => {
    const fixture = await clusterIn("refused");
    const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
    await sandbox.tenants.a.client.apply({ ...kinds.namespace, metadata: { name: "refused", labels } }, "anything");
    const objects = {
      agent: { ...deploymentOf("agent", "ok"), kind: "DaemonSet" },
      task: job("task", "ok"),
      web: deploymentOf("web", "ok"),
    };
    await fixture.blueprint(Object.entries(objects).map(([name, object]) => fixture.manifest(name, [object])));
    for (const name of Object.keys(objects))
      await fixture.untilAddon(`one-${name}`, {
        reason: "FailedCreate",
        message: containing("its pods are forbidden: violates PodSecurity"),
      });
  });

  it("by Jobs that succeed: one that failed stays failed once it is cleaned up", async () => {
    const fixture = await clusterIn("ttl");
    const platform = (behaviour: string) =>
      fixture.blueprint([
        fixture.manifest("db", [job("migrate", behaviour, { backoffLimit: 0, ttlSecondsAfterFinished: 3600 })]),
      ]);
    await platform("fails");
    await fixture.untilAddon("one-db", { reason: "JobFailed" });
    await sandbox.tenants.a.client.delete({ ...kinds.job, namespace: "ttl", name: "migrate" });
    await fixture.untilAddon("one-db", { reason: "JobFailed", message: containing("has been removed since") });
    await platform("ok");
    await fixture.untilAddon("one-db", "Available");
  });

  it("by webhooks that have endpoints", async () => {
    const fixture = await clusterIn("webhook");
    const service = {
      ...kinds.service,
      metadata: { name: "gate" },
      spec: { selector: { app: "gate" }, ports: [{ port: 443 }] },
    };
    const configuration = {
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "ValidatingWebhookConfiguration",
      metadata: { name: "gate" },
      webhooks: [
        {
          name: "gate.policy.test",
          admissionReviewVersions: ["v1"],
          sideEffects: "None",
          clientConfig: { service: { namespace: "webhook", name: "gate" } },
        },
      ],
    };
    await fixture.blueprint([fixture.manifest("gate", [service, configuration])]);
    await fixture.untilAddon("one-gate", { reason: "NoEndpoints", message: containing("Service webhook/gate") });
    await fixture.blueprint([fixture.manifest("gate", [service, configuration, deploymentOf("gate", "ok")])]);
    await fixture.untilAddon("one-gate", "Available");
  });

  it("by resources that report, whose time runs from when their operator is up", async () => {
    const fixture = await clusterIn("operator");
    const { kind, crd } = customKind("late.test", "Fabric");
    crd.spec.versions[0].subresources = { status: {} };
    await fixture.blueprint([
      fixture.manifest("cni", [crd, deploymentOf("operator", "slow"), { ...kind, metadata: { name: "default" } }]),
    ]);
    const { metadata } = await eventually(async () => ({
      metadata: (await fixture.onTarget("a", kind, "default")).metadata,
    }));
    await eventually(() => expect(Date.now() - Date.parse(metadata.creationTimestamp)).toBeGreaterThan(31_000));
    await fixture.behave("a", "operator", "ok");
    await fixture.untilAddon("one-cni", {
      phase: "Progressing",
      message: containing("Fabric operator/default has no status yet"),
    });
    const report = (status: string) =>
      sandbox.tenants.a.client.mergePatch(
        { ...kind, ...metadata },
        { status: { conditions: [{ type: "Available", status }] } },
        "status",
      );
    await report("False");
    await fixture.untilAddon("one-cni", { message: containing("Available is False") });
    expect(await timesAvailable(fixture, "cni")).toBe(0);
    await report("True");
    await fixture.untilAddon("one-cni", "Available");
  });

  it.each(["chart", "manifest"])("unless the user overrules it, on a %s", async (type) => {
    const fixture = await clusterIn(`overruled-${type}`);
    const { kind, serve } = customKind(`${type}.test`, "Location");
    await serve(sandbox.tenants.a.client);
    const addon = (name: string, status: object, rules = {}) => {
      const objects = [{ ...kind, metadata: { name }, status }];
      return type === "chart"
        ? fixture.addon(name, { values: { kind: null, extra: objects }, ...rules })
        : fixture.manifest(name, objects, rules);
    };
    const checks = [{ ...kind, failed: "status.copies == 0", current: "status.copies + 1 > 2" }];
    const down = { phase: "Unavailable", copies: 2 };
    await fixture.blueprint([
      addon("judged", down),
      addon("checked", down, { health: { checks } }),
      addon("strict", { phase: "Ready", copies: 0 }, { health: { checks } }),
      addon("ignored", down, { health: { ignore: [{ kind: "Location", name: "ignored" }] } }),
      addon("none", down, { readiness: "None" }),
    ]);
    await fixture.untilAddon("one-judged", { reason: "Degraded", message: containing("its phase is Unavailable") });
    await fixture.untilAddon("one-strict", { reason: "CheckFailed" });
    for (const name of ["checked", "ignored", "none"]) await fixture.untilAddon(`one-${name}`, "Available");
  });
});
