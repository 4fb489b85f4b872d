import { describe, expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { job } from "../e2e/scenarios/pods.ts";
import { eventually, stdoutOf } from "../sandbox/processes.ts";
import { useTender } from "../support/bad-changes.ts";
import { customKind } from "../support/custom-kind.ts";
import { containing, type Fixture, fixtureIn } from "../support/fixture.ts";
import { deploymentOf } from "../support/tried-fleet.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ flux: true, tenants: { a: 1 } });
useTender(sandbox);

const hook = (name: string, behaviour: string, events: string, annotations = {}) =>
  job(name, behaviour, { backoffLimit: 0, annotations: { "helm.sh/hook": events, ...annotations } });

/** A cluster `one`, and a function that gives the addon of each of these charts. */
async function withCharts(namespace: string, charts: object[]) {
  const fixture = await fixtureIn(sandbox, namespace);
  const repo = await sandbox.charts.repository(namespace, charts);
  await fixture.cluster("one", "a");
  const addon = (name: string, { chart = {}, ...rest } = {}) =>
    fixture.addon(name, { chart: { repo, name, ...chart }, ...rest });
  return { ...fixture, addon };
}

const jobOf = (fixture: Fixture, name: string) => fixture.onTarget("a", kinds.job, name);

describe("a chart's hooks", { concurrent: true }, () => {
  it("run after its pods are up, while a chart without hooks is not waited for", async () => {
    const fixture = await withCharts("after-pods", [
      {
        name: "certs",
        files: {
          "templates/app.yaml": deploymentOf("certs", "slow"),
          "templates/hook.yaml": hook("check", "ok", "post-install"),
        },
      },
      { name: "plain", files: { "templates/app.yaml": deploymentOf("plain", "slow") } },
    ]);
    await fixture.blueprint([fixture.addon("certs"), fixture.addon("plain")]);
    await fixture.untilAddon("one-plain", { version: "1.0.0" });
    await fixture.untilAddon("one-certs", { phase: "Progressing" });
    await eventually(async () => expect(await fixture.pods("a", "certs")).toHaveLength(1));
    const [certs, plain] = await Promise.all(["one-certs", "one-plain"].map(fixture.release));
    expect([certs, plain].map(({ spec }) => [spec.install.disableWait, spec.upgrade.disableWait])).toEqual([
      [undefined, true],
      [true, true],
    ]);
    expect(await jobOf(fixture, "check")).toBeUndefined();
    await fixture.behave("a", "certs", "ok");
    await fixture.untilAddon("one-certs", "Available");
    expect((await jobOf(fixture, "check")).status.succeeded).toBe(1);
  });

  it("that a failed install left out are run by Tender, in order, with no uninstall", async () => {
    const temporary = { "helm.sh/hook-delete-policy": "hook-succeeded" };
    const account = {
      apiVersion: "v1",
      kind: "ServiceAccount",
      metadata: hook("labeller", "ok", "post-install", { ...temporary, "helm.sh/hook-weight": "-1" }).metadata,
    };
    const files = {
      "templates/app.yaml": deploymentOf("policy", "slow"),
      "templates/before.yaml": hook("before", "ok", "pre-install"),
      "templates/account.yaml": account,
      "templates/label.yaml": hook("label", "slow", "post-install", temporary),
      "templates/last.yaml": hook("last", "ok", "post-install", { "helm.sh/hook-weight": "5" }),
    };
    const fixture = await withCharts("left-out", [{ name: "policy", files }]);
    await fixture.blueprint([fixture.addon("policy", { timeout: "12s", chart: { release: { retryInterval: "1s" } } })]);
    await eventually(async () => expect((await fixture.revisions("a", "policy")).at(-1)).toMatch(/^[2-9] deployed$/));
    const before = [(await jobOf(fixture, "before")).metadata.uid, (await fixture.pods("a", "policy"))[0].metadata.uid];
    expect(await jobOf(fixture, "label")).toBeUndefined();

    await fixture.behave("a", "policy", "ok");
    await fixture.untilAddon("one-policy", { message: containing("post-install hook") });
    await eventually(async () => expect(await fixture.pods("a", "label")).toHaveLength(1));
    expect([!!(await fixture.onTarget("a", account, "labeller")), await jobOf(fixture, "last")]).toEqual([
      true,
      undefined,
    ]);
    await fixture.behave("a", "label", "ok");
    await fixture.untilAddon("one-policy", "Available");
    expect((await jobOf(fixture, "last")).status.succeeded).toBe(1);
    expect([await jobOf(fixture, "label"), await fixture.onTarget("a", account, "labeller")]).toEqual([
      undefined,
      undefined,
    ]);
    expect([
      (await jobOf(fixture, "before")).metadata.uid,
      (await fixture.pods("a", "policy"))[0].metadata.uid,
    ]).toEqual(before);
  });

  it("that fail keep the addon and its dependents waiting, until a change mends them", async () => {
    const files = {
      "templates/app.yaml": deploymentOf("db", "ok"),
      "templates/hook.yaml": hook("db-init", "{{ .Values.init }}", "pre-install"),
    };
    const fixture = await withCharts("hook-fails", [
      { name: "db", files },
      { name: "app", files: { "templates/app.yaml": deploymentOf("app", "ok") } },
    ]);
    const platform = (init: string) =>
      fixture.blueprint([
        fixture.addon("db", { values: { init }, chart: { release: { retryInterval: "1s" } } }),
        fixture.addon("app", { dependsOn: ["db"] }),
      ]);
    await platform("fails");
    await fixture.untilAddon("one-db", {
      phase: "Unhealthy",
      reason: "InstallHookFailed",
      message: containing("db-init"),
    });
    expect(stdoutOf(await sandbox.tender(["explain", "-n", fixture.namespace]))).toContain(
      "install hooks have not succeeded",
    );
    expect(await fixture.release("one-app")).toBeUndefined();
    await platform("ok");
    await fixture.untilBlueprint("platform", "Available");
    expect((await jobOf(fixture, "db-init")).status.succeeded).toBe(1);
  });

  it("that Tender may not run leave the addon Unhealthy, until a person vouches for them", async () => {
    const files = {
      "templates/app.yaml": deploymentOf("db", "ok"),
      "templates/hook.yaml": hook("db-init", "fails", "post-install"),
    };
    const fixture = await withCharts("no-rights", [{ name: "db", files }]);
    const { a } = sandbox.tenants;
    const kubectl = async (...args: string[]) =>
      stdoutOf(await sandbox.kubectl(["--context", "a", "-n", "no-rights", ...args]));
    await kubectl("create", "namespace", "no-rights");
    await kubectl("create", "serviceaccount", "reader");
    await kubectl(
      "create",
      "clusterrole",
      "reader",
      "--verb=get,list",
      "--resource=deployments,replicasets,daemonsets,statefulsets,pods,jobs,events",
    );
    await kubectl(
      "create",
      "clusterrolebinding",
      "reader",
      "--clusterrole=reader",
      "--serviceaccount=no-rights:reader",
    );
    a.addUser("reader", (await kubectl("create", "token", "reader")).trim());
    await fixture.patch(kinds.secret, "one", { stringData: { tender: JSON.stringify(a.kubeconfig("reader")) } });

    await fixture.blueprint([fixture.addon("db", { chart: { release: { retryInterval: "1s" } } })]);
    const { status } = await fixture.untilAddon("one-db", {
      reason: "InstallHookFailed",
      message: containing("run them yourself"),
    });
    stdoutOf(await sandbox.kubectl(/`kubectl (annotate [^`]+)`/.exec(status.message)[1].split(" ")));
    await fixture.untilAddon("one-db", "Available");
  });
});

describe("a chart's crds folder", { concurrent: true }, () => {
  /** Each version of the CRD has another short name. */
  function crdAt(group: string, version: string) {
    const { crd } = customKind(group, "Thing");
    return {
      ...crd,
      spec: { ...crd.spec, names: { ...crd.spec.names, shortNames: [`v${version.replaceAll(".", "")}`] } },
    };
  }
  const installed = async (group: string) =>
    (await sandbox.tenants.a.client.get({ ...kinds.crd, name: `things.${group}` }))?.spec.names.shortNames[0];

  it("installs with a resource of its kind, is upgraded and never downgraded, and is put back once deleted", async () => {
    const thing = { ...customKind("up.test", "Thing").kind, metadata: { name: "one" }, status: { phase: "Ready" } };
    const chart = (version: string) => ({
      name: "operator",
      version,
      files: { "crds/crd.yaml": crdAt("up.test", version), "templates/thing.yaml": thing },
    });
    const fixture = await withCharts("crds-up", [chart("1.0.0"), chart("2.0.0")]);
    const seen = [];
    for (const version of ["1.0.0", "2.0.0", "1.0.0", "2.0.0"]) {
      await fixture.blueprint([fixture.addon("operator", { chart: { version } })]);
      await fixture.untilAddon("one-operator", { phase: "Available", version });
      seen.push(await installed("up.test"));
    }
    expect(seen).toEqual(["v100", "v200", "v200", "v200"]);
    expect((await fixture.events(kinds.addon, "one-operator")).filter(({ type }) => type === "Warning")).toEqual([]);

    await fixture.untilBlueprint("platform", { rollout: { state: "Finished" } });
    await sandbox.tenants.a.client.delete({ ...kinds.crd, name: "things.up.test" });
    await eventually(async () => {
      await fixture.patch(kinds.targetCluster, "one", { metadata: { labels: { poked: `${Date.now()}` } } });
      expect(await fixture.events(kinds.helmRelease, "one-operator")).toMatchObject([{ reason: "PutBack" }]);
    });
    await eventually(async () => expect(await installed("up.test")).toBe("v200"));
  });

  it("conflicts with another version of the CRD, until it is skipped, and then need not be there", async () => {
    const files = {
      "crds/shared.yaml": crdAt("shared.test", "1.0.0"),
      "crds/own.yaml": crdAt("own.test", "1.0.0"),
      "templates/app.yaml": deploymentOf("proxy", "ok"),
    };
    const fixture = await withCharts("crds-shared", [{ name: "proxy", files }]);
    const platform = (release = {}) =>
      fixture.blueprint([
        fixture.manifest("standard", [crdAt("shared.test", "2.0.0")]),
        fixture.addon("proxy", { dependsOn: ["standard"], chart: { release } }),
      ]);
    await platform();
    await fixture.untilAddon("one-proxy", {
      reason: "Conflict",
      message: containing("another version of CRD things.shared.test"),
    });
    await fixture.untilAddon("one-standard", "Available");
    await platform({ install: { crds: "Skip" } });
    await fixture.untilBlueprint("platform", "Available");
    expect([await installed("shared.test"), await installed("own.test")]).toEqual(["v200", undefined]);
  });
});
