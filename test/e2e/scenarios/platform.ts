// What a whole platform needs beside charts: Secrets, namespaces, Git, patches, versions and defaults.

import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { NO_PRUNING } from "../../../lib/flux/types.ts";
import { serveGit } from "../../sandbox/git.ts";
import { eventually, stdoutOf } from "../../sandbox/processes.ts";
import { containing, type Fixture, image } from "../../support/fixture.ts";
import { deploymentOf } from "../../support/tried-fleet.ts";
import type { Scenarios } from "../scenario.ts";

const settings = (data: object, name = "settings") => ({ ...kinds.configMap, metadata: { name }, data });
const ENFORCE = "pod-security.kubernetes.io/enforce";

/** Waits until an object on target `a` or `b` matches, or with no `expected` until it is gone. */
const holds = (fixture: Fixture, target: string, kind, name: string, expected?: object) =>
  eventually(async () => {
    const object = await fixture.onTarget(target, kind, name);
    return expected ? expect(object).toMatchObject(expected) : expect(object).toBeUndefined();
  });

const refuses = (fixture: Fixture, words: string) =>
  fixture.untilBlueprint("platform", { reason: "InvalidSpec", message: containing(words) });

export const platform: Scenarios = {
  "a Secret is awaited, copied before its addon with its type, rotated, and goes with the last addon that has it":
    async (fixture) => {
      const { namespace } = fixture;
      const secrets = [{ name: "pull", from: { name: "pull-$(cluster.name)" } }];
      const config = (auth: string) => ({
        ".dockerconfigjson": btoa(JSON.stringify({ auths: { "images.test": { auth } } })),
      });
      const source = (auth: string) =>
        fixture.apply(kinds.secret, "pull-one", { type: "kubernetes.io/dockerconfigjson", data: config(auth) });
      await fixture.cluster("one", "a");
      await fixture.blueprint(
        [
          fixture.addon("dns", { namespaceMetadata: { labels: { [ENFORCE]: "privileged" } } }),
          fixture.manifest("extra", [settings({})], { dependsOn: ["dns"] }),
        ],
        { defaults: { secrets } },
      );
      await fixture.untilAddon("one-dns", {
        phase: "Waiting",
        reason: "SecretMissing",
        message: containing(`${namespace}/pull-one`),
      });
      expect(await fixture.list(kinds.helmRelease)).toEqual([]);

      await source("marker-first");
      await fixture.untilCluster("one", "Available");
      const copy = await fixture.onTarget("a", kinds.secret, "pull");
      const workload = await fixture.onTarget("a", kinds.deployment, "dns");
      expect(copy).toMatchObject({ type: "kubernetes.io/dockerconfigjson", data: config("marker-first") });
      expect(Number(copy.metadata.resourceVersion)).toBeLessThan(Number(workload.metadata.resourceVersion));
      await holds(fixture, "a", kinds.namespace, namespace, { metadata: { labels: { [ENFORCE]: "privileged" } } });

      await source("marker-second");
      await holds(fixture, "a", kinds.secret, "pull", { data: config("marker-second") });
      await fixture.remove(kinds.secret, "pull-one");
      await fixture.untilCondition(kinds.addon, "one-dns", "SecretMissing", { message: containing("pull-one") });
      await fixture.apply(kinds.secret, "pull-one", { data: { token: btoa("marker-third") } });
      await holds(fixture, "a", kinds.secret, "pull", { type: "Opaque", data: { token: btoa("marker-third") } });

      await fixture.patch(kinds.targetCluster, "one", { spec: { addons: { extra: { enabled: false } } } });
      await fixture.untilGone(kinds.addon, "one-extra");
      expect(await fixture.onTarget("a", kinds.secret, "pull")).toBeDefined();
      await fixture.patch(kinds.targetCluster, "one", { spec: { addons: { dns: { enabled: false } } } });
      await fixture.untilGone(kinds.addon, "one-dns");
      expect(await fixture.onTarget("a", kinds.secret, "pull")).toBeUndefined();
    },

  "someone else's Secret is neither overwritten nor deleted, and a tenant names no other namespace": async (
    fixture,
  ) => {
    const { namespace, sandbox } = fixture;
    const addon = (from: object, rest = {}) =>
      fixture.manifest("app", [settings({})], { secrets: [{ name: "token", from }], ...rest });
    await fixture.cluster("one", "b");
    await fixture.blueprint([addon({ name: "token", namespace: "tender-system" })]);
    await refuses(fixture, "only a Blueprint in tender-system may name a Secret's namespace");

    await sandbox.tenants.b.client.apply({ ...kinds.namespace, metadata: { name: namespace } }, "anything");
    await sandbox.tenants.b.client.apply(
      { ...kinds.secret, metadata: { namespace, name: "token" }, data: { a: btoa("theirs") } },
      "anything",
    );
    await fixture.apply(kinds.secret, "token", { data: { a: btoa("marker-ours") } });
    await fixture.blueprint([addon({ name: "token" })]);
    await fixture.untilAddon("one-app", { phase: "Unhealthy", reason: "Conflict" });
    await fixture.apply(kinds.secret, "token", { data: { a: btoa("theirs") } });
    await fixture.untilAddon("one-app", "Available");

    await fixture.blueprint([addon({ name: "token" }, { namespaceMetadata: { labels: { [ENFORCE]: "lenient" } } })]);
    await fixture.untilAddon("one-app", { reason: "ApplyFailed", message: containing(ENFORCE) });
    await fixture.patch(kinds.targetCluster, "one", { spec: { addons: { app: { enabled: false } } } });
    await fixture.untilGone(kinds.addon, "one-app");
    expect((await fixture.onTarget("b", kinds.secret, "token")).data).toEqual({ a: btoa("theirs") });
  },

  "a push to Git is rolled out in stages, a bad one stops at the first cluster, and a removal is held": async (
    fixture,
  ) => {
    const { sandbox, namespace } = fixture;
    const repository = await serveGit(sandbox.testEnv, namespace);
    const first = await repository.push([settings({ rule: "1" }), deploymentOf("agent", "ok"), settings({}, "spare")]);
    const patches = [
      {
        target: { kind: "ConfigMap", name: "settings" },
        patch: "- {op: add, path: /data/cluster, value: $(cluster.name)}",
      },
    ];
    const kustomize = {
      sourceRef: { kind: "GitRepository", name: "policies" },
      path: "./app",
      patches,
      images: [{ name: "images.test/ok", newTag: "2" }],
    };
    const addons = [
      fixture.addon("base"),
      { name: "policies", namespace, dependsOn: ["base"], timeout: "1h", kustomize },
    ];
    const rollout = { stages: [{ name: "canary", clusterSelector: { matchLabels: { ring: "canary" } } }] };
    await fixture.cluster("one", "a", { labels: { ring: "canary" } });
    await fixture.cluster("two", "b");
    await fixture.blueprint(addons, { rollout });
    await fixture.untilAddon("one-policies", { reason: expect.stringMatching(/SourceMissing|DependencyNotAvailable/) });
    await fixture.apply(kinds.gitRepository, "policies", {
      spec: { url: repository.url, interval: "2s", ref: { branch: "main" } },
    });
    await fixture.untilAddon("two-policies", { phase: "Available", version: first.slice(0, 12) });
    await holds(fixture, "b", kinds.configMap, "settings", { data: { rule: "1", cluster: "two" } });
    expect((await fixture.pods("b", "agent"))[0].spec.containers[0].image).toBe(image("ok", 2));

    await fixture.untilBlueprint("platform", { rollout: { state: "Finished" } });
    await repository.push([settings({ rule: "2" })], { resources: ["absent.yaml"] });
    await fixture.untilBlueprint("platform", { rollout: { state: "Halted" } });
    await fixture.untilAddon("one-policies", { phase: "Unhealthy", reason: "BuildFailed" });
    expect(stdoutOf(await sandbox.tender(["explain", "-n", namespace]))).toMatch(
      /RolloutHalted[\s\S]*tender rollback platform[\s\S]*one-policies.*BuildFailed[\s\S]*absent\.yaml/,
    );
    await fixture.untilAddon("two-policies", { phase: "Available", version: first.slice(0, 12) });

    const fixed = await repository.push([settings({ rule: "3" }), deploymentOf("agent", "ok")]);
    await fixture.untilAddon("two-policies", { phase: "Available", version: fixed.slice(0, 12) });
    await holds(fixture, "b", kinds.configMap, "spare", undefined);
    await fixture.behave("b", "agent", "crash");
    await fixture.untilAddon("two-policies", "Unhealthy");
    await fixture.behave("b", "agent", "ok");

    await expect(fixture.remove(kinds.kustomization, "one-policies")).rejects.toThrow("suspend it first");
    await fixture.untilBlueprint("platform", "Available");
    await fixture.blueprint(addons.slice(0, 1), { rollout });
    await fixture.untilAddon("one-policies", { reason: "RemovalHeld" });
    await fixture.approve("platform", 2);
    for (const cluster of ["one", "two"]) await fixture.untilGone(kinds.addon, `${cluster}-policies`);
    await holds(fixture, "a", kinds.configMap, "settings", undefined);
  },

  "a folder's objects are pruned only where Flux created them, and a pinned source follows its settings": async (
    fixture,
  ) => {
    const { sandbox, namespace } = fixture;
    const { client } = sandbox.tenants.a;
    const theirs = async (name: string) => {
      const { metadata } = await client
        .as("kubectl")
        .apply({ ...settings({ theirs: "1" }), metadata: { namespace, name } }, "nothing");
      // An object's times have whole seconds.
      await eventually(() => expect(Date.now()).toBeGreaterThan(Date.parse(metadata.creationTimestamp) + 1000));
    };
    const repository = await serveGit(sandbox.testEnv, namespace);
    const push = async (rule: string, ...names: string[]) => {
      const commit = await repository.push([
        ...names.map((name) => settings({ rule }, name)),
        // At first the folder protects it too, as during a migration.
        ...(rule === "3"
          ? []
          : [{ ...settings({ rule }), metadata: { name: "early", ...(rule === "1" && NO_PRUNING.metadata) } }]),
      ]);
      return () => fixture.untilAddon("one-policies", { phase: "Available", version: commit.slice(0, 12) });
    };
    const spec = { url: repository.url, interval: "1s", ref: { branch: "main" } };
    await client.apply({ ...kinds.namespace, metadata: { name: namespace } }, "anything");
    await theirs("early");
    const untilFirst = await push("1", "dropped", "settings");
    await fixture.apply(kinds.gitRepository, "policies", { spec });
    await fixture.cluster("one", "a");
    const kustomize = { sourceRef: { kind: "GitRepository", name: "policies" }, path: "./app" };
    await fixture.blueprint([{ name: "policies", namespace, kustomize }], { rollout: { minHealthy: "0s" } });
    await untilFirst();

    await theirs("late");
    await (await push("2", "late", "dropped", "settings"))();
    await (await push("3", "late", "settings"))();
    await holds(fixture, "a", kinds.configMap, "dropped", undefined);

    await fixture.patch(kinds.gitRepository, "policies", { spec: { timeout: "45s" } });
    const { sourceRef } = (await fixture.get(kinds.kustomization, "one-policies")).spec;
    await eventually(async () =>
      expect((await fixture.get(kinds.gitRepository, sourceRef.name)).spec).toMatchObject({
        timeout: "45s",
        ref: { commit: expect.any(String) },
      }),
    );

    await fixture.patch(kinds.targetCluster, "one", { spec: { addons: { policies: { enabled: false } } } });
    await fixture.untilGone(kinds.addon, "one-policies");
    await holds(fixture, "a", kinds.configMap, "settings", undefined);
    await holds(fixture, "a", kinds.configMap, "early", { data: { rule: "2" } });
    await holds(fixture, "a", kinds.configMap, "late", { data: { rule: "3" } });
  },

  "on a cluster that only Flux reaches, a folder's objects are never deleted": async (fixture) => {
    const { sandbox, namespace } = fixture;
    const { client, kubeconfig } = sandbox.tenants.a;
    const repository = await serveGit(sandbox.testEnv, namespace);
    const first = await repository.push([settings({}), settings({}, "dropped")]);
    await client.apply({ ...kinds.namespace, metadata: { name: namespace } }, "anything");
    await fixture.apply(kinds.gitRepository, "policies", {
      spec: { url: repository.url, interval: "1s", ref: { branch: "main" } },
    });
    const [value, outside] = [kubeconfig(), kubeconfig("admin", "https://127.0.0.1:9")].map((each) =>
      JSON.stringify(each),
    );
    await fixture.apply(kinds.secret, "one", { stringData: { value, outside } });
    const spec = { readiness: "Flux", kubeConfig: { secretRef: { name: "one" }, externalKey: "outside" } };
    await fixture.apply(kinds.targetCluster, "one", { spec }, { tier: "tenant" });
    const kustomize = { sourceRef: { kind: "GitRepository", name: "policies" }, path: "./app" };
    await fixture.blueprint([{ name: "policies", namespace, kustomize }], { rollout: { minHealthy: "0s" } });
    await fixture.untilAddon("one-policies", { phase: "Available", version: first.slice(0, 12) });

    const second = await repository.push([settings({})]);
    await fixture.untilAddon("one-policies", {
      phase: "Available",
      version: second.slice(0, 12),
      conditions: expect.arrayContaining([expect.objectContaining({ type: "PruningOff" })]),
    });
    await fixture.patch(kinds.targetCluster, "one", { spec: { addons: { policies: { enabled: false } } } });
    await fixture.untilAddon("one-policies", { reason: "RemovalHangs", message: containing("deletion-policy=Orphan") });
    await fixture.patch(kinds.targetCluster, "one", { spec: { deletionPolicy: "Orphan" } });
    await fixture.untilGone(kinds.addon, "one-policies");
    for (const name of ["settings", "dropped"])
      await holds(fixture, "a", kinds.configMap, name, { metadata: { name } });
  },

  "a first folder waits for its turn, and an uninstall that had to wait still deletes its objects": async (fixture) => {
    const { sandbox, namespace } = fixture;
    const repository = await serveGit(sandbox.testEnv, namespace);
    await repository.push([settings({})]);
    await fixture.apply(kinds.gitRepository, "policies", {
      spec: { url: repository.url, interval: "1s", ref: { branch: "main" } },
    });
    for (const { client } of [sandbox.tenants.a, sandbox.tenants.b])
      await client.apply({ ...kinds.namespace, metadata: { name: namespace } }, "anything");
    const { kubeconfig } = sandbox.tenants.a;
    const reachAt = (server?: string) =>
      fixture.apply(kinds.secret, "one", {
        stringData: { value: JSON.stringify(kubeconfig()), outside: JSON.stringify(kubeconfig("admin", server)) },
      });
    await reachAt();
    const spec = { readiness: "Flux", kubeConfig: { secretRef: { name: "one" }, externalKey: "outside" } };
    await fixture.apply(kinds.targetCluster, "one", { spec }, { tier: "tenant" });
    await fixture.cluster("two", "b");
    const kustomize = { sourceRef: { kind: "GitRepository", name: "policies" }, path: "./app" };
    const give = (minHealthy: string) =>
      fixture.blueprint([{ name: "policies", namespace, kustomize }], { rollout: { minHealthy } });
    await give("1h");
    await fixture.untilBlueprint("platform", { rollout: { inFlight: 1, pending: 1 } });
    await eventually(async () => expect(await fixture.list(kinds.kustomization)).toHaveLength(1));
    await give("0s");
    await fixture.untilBlueprint("platform", { phase: "Available", rollout: { state: "Finished" } });

    await reachAt("https://127.0.0.1:9");
    await repository.push([settings({}), settings({}, "unseen")]);
    await fixture.untilCondition(kinds.addon, "one-policies", "PruningOff", { message: containing("127.0.0.1:9") });
    await fixture.patch(kinds.targetCluster, "one", { spec: { addons: { policies: { enabled: false } } } });
    await fixture.untilAddon("one-policies", { reason: "RemovalHangs" });
    await reachAt();
    await fixture.untilGone(kinds.addon, "one-policies");
    for (const name of ["settings", "unseen"]) await holds(fixture, "a", kinds.configMap, name, undefined);
  },

  "patches change what a URL serves, overlays add more, and one that matches nothing is refused": async (fixture) => {
    const { charts } = fixture.sandbox;
    const served = deploymentOf("node", "ok");
    served.spec.template.spec.containers[0].env = [
      { name: "CIDR", value: "192.168.0.0/16" },
      { name: "MODE", value: "bgp" },
    ];
    charts.files.set(`/${fixture.namespace}.json`, { body: JSON.stringify(served) });
    const env =
      "{kind: Deployment, metadata: {name: node}, spec: {template: {spec: {containers: [{name: main, env: [{name: CIDR, value: $(vars.net.cidr)}]}]}}}}";
    const overlays = [
      {
        when: { matchLabels: { size: "large" } },
        patches: [{ target: { name: "no.*" }, patch: "[{op: replace, path: /spec/replicas, value: 2}]" }],
      },
    ];
    const apply = (patch: string) =>
      fixture.blueprint(
        [
          fixture.manifest(
            "cni",
            { url: `${charts.url}/${fixture.namespace}.json`, patches: [{ patch }] },
            { overlays },
          ),
        ],
        {
          variables: { net: { cidr: "10.0.0.0/16", mtu: 1400 } },
          defaults: {
            release: {
              postRenderers: [{ kustomize: { images: [{ name: "images.test/ok", newName: "mirror.test/ok" }] } }],
            },
          },
        },
      );
    await fixture.cluster("one", "a", { labels: { size: "large" }, variables: { net: { cidr: "10.1.0.0/16" } } });
    await apply("- {op: frobnicate}");
    await refuses(fixture, "spec.addons[0].manifest.patches[0].patch");
    await apply(env.replace("node", "nobody"));
    await fixture.untilAddon("one-cni", {
      reason: "InvalidManifest",
      message: containing("patches[0]: matches no object"),
    });
    await apply(env);
    await fixture.untilAddon("one-cni", "Available");
    const containers = [
      {
        image: "mirror.test/ok:1",
        env: [
          { name: "CIDR", value: "10.1.0.0/16" },
          { name: "MODE", value: "bgp" },
        ],
      },
    ];
    await holds(fixture, "a", kinds.deployment, "node", { spec: { replicas: 2, template: { spec: { containers } } } });
  },

  "a cluster gets what fits its Kubernetes version, and keeps it while it cannot be reached": async (fixture) => {
    const version = await fixture.sandbox.tenants.b.client.version();
    const minor = version.match(/\d+\.\d+/)[0];
    const addons = (range: string) => [
      fixture.addon("new", {
        when: { kubernetesVersion: range },
        overlays: [{ when: { kubernetesVersion: range }, version: "1.1.0" }],
      }),
      fixture.manifest("old", [settings({}, "old")], { when: { kubernetesVersion: `<${minor}` } }),
      fixture.manifest("told", [settings({ version: "$(cluster.kubernetesVersion)" })]),
    ];
    await fixture.blueprint(addons("newest"));
    await refuses(fixture, "when.kubernetesVersion: must be a semver range");
    await fixture.blueprint(addons(`>=${minor}, <2`));
    await fixture.cluster("one", "b");
    await fixture.untilCluster("one", { phase: "Available", kubernetesVersion: version, ready: "2/2" });
    await holds(fixture, "b", kinds.configMap, "settings", { data: { version: version.match(/v[\d.]+/)[0] } });
    const status = async (...flags: string[]) =>
      stdoutOf(await fixture.sandbox.tender(["status", "-n", fixture.namespace, ...flags]));
    expect(await status("-o", "wide")).toMatch(
      new RegExp(`one +Available +${version.slice(0, 6)}\\S* +Available 1\\.1\\.0`),
    );
    expect(await status("--versions")).toMatch(/new +1\.1\.0 +1 +one/);

    await fixture.kubeconfigSecret("one", "b", "https://127.0.0.1:9");
    await fixture.untilCluster("one", {
      reason: "TargetUnreachable",
      kubernetesVersion: version,
      addons: { total: 2, removing: 0 },
    });
    await fixture.kubeconfigSecret("one", "b");
    await fixture.untilCluster("one", "Available");
  },

  "defaults and a locked-down hub's options reach the release, and a version that YAML has clipped is refused": async (
    fixture,
  ) => {
    const { namespace, sandbox } = fixture;
    const { client } = sandbox.tenants.b;
    for (const name of [namespace, `${namespace}-records`])
      await client.apply({ ...kinds.namespace, metadata: { name } }, "anything");
    const rbac = "rbac.authorization.k8s.io";
    await client.apply(
      {
        apiVersion: `${rbac}/v1`,
        kind: "ClusterRoleBinding",
        metadata: { name: namespace },
        roleRef: { apiGroup: rbac, kind: "ClusterRole", name: "cluster-admin" },
        subjects: [{ kind: "ServiceAccount", name: "deployer", namespace }],
      },
      "anything",
    );
    const release = {
      serviceAccountName: "deployer",
      storageNamespace: `${namespace}-records`,
      upgrade: { cleanupOnFail: true },
      uninstall: { disableHooks: true },
    };
    const apply = (version, defaults = release) =>
      fixture.blueprint(
        [
          fixture.addon("app", {
            timeout: undefined,
            chart: { version: "$(vars.app)", release: { upgrade: { force: true } } },
          }),
        ],
        {
          variables: { app: version },
          defaults: { timeout: "7m", release: defaults },
        },
      );
    await expect(apply("1.0.0", { serviceAccountName: "$(vars.account)" })).rejects.toThrow("serviceAccountName");
    await fixture.apply(kinds.configMap, "own", { data: { "values.yaml": "settings: {site: east}" } });
    await fixture.cluster("one", "b", { addons: { app: { valuesFrom: [{ kind: "ConfigMap", name: "own" }] } } });
    await apply(1.1);
    await fixture.untilAddon("one-app", { reason: "InvalidSpec", message: containing("put it in quotes") });
    await apply("1.0.0");
    await fixture.untilAddon("one-app", "Available");
    expect((await fixture.release("one-app")).spec).toMatchObject({
      ...release,
      timeout: "7m",
      upgrade: { cleanupOnFail: true, force: true },
    });
    const values = await sandbox.helm([
      "get",
      "values",
      "app",
      "-n",
      release.storageNamespace,
      "--kube-context",
      "b",
      "-o",
      "json",
    ]);
    expect(JSON.parse(stdoutOf(values))).toEqual({ settings: { site: "east" } });
  },

  "an import changes nothing until it is adopted, and adopting replaces no pod": async (fixture) => {
    const { namespace, sandbox } = fixture;
    await fixture.apply(kinds.helmRepository, "charts", { spec: { url: sandbox.charts.url, interval: "1h" } });
    const names = ["east-dns", "east-web", "dns-west"];
    for (const [name, cluster, target] of [
      [names[0], "east", "a"],
      [names[1], "east", "a"],
      [names[2], "west", "b"],
    ]) {
      await fixture.kubeconfigSecret(`${cluster}-kubeconfig`, target);
      const spec = {
        interval: "1h",
        chart: { spec: { chart: "app", version: "1.0.0", sourceRef: { kind: "HelmRepository", name: "charts" } } },
        kubeConfig: { secretRef: { name: `${cluster}-kubeconfig` } },
        releaseName: name.includes("dns") ? "dns" : "web",
        targetNamespace: namespace,
        storageNamespace: namespace,
        install: { createNamespace: true, disableWait: true, remediation: { retries: 3 } },
        values: { settings: { shared: "$(vars.text)", site: cluster } },
      };
      await fixture.apply(kinds.helmRelease, name, { spec });
    }
    for (const name of names) await fixture.untilCondition(kinds.helmRelease, name, "Ready", { status: "True" });
    const pods = () =>
      eventually(() =>
        Promise.all(
          [
            ["a", "dns"],
            ["a", "web"],
            ["b", "dns"],
          ].map(async ([target, app]) =>
            (await fixture.pods(target, app)).map(({ metadata }) => metadata.uid).reduce((a, b) => a + b),
          ),
        ),
      );
    const before = await pods();

    const known = { kubeConfig: { secretRef: { name: "west-kubeconfig" } }, variables: { site: "west" } };
    await fixture.apply(kinds.targetCluster, "west", { spec: known }, { ring: "main" });
    const imported = await sandbox.tender(["import", "-n", namespace]);
    expect(imported.stdout).toMatch(/ring: main[\s\S]*variables:\s+site: west/);
    expect(imported.stderr).toContain("spec.install.remediation is left out");
    stdoutOf(await sandbox.kubectl(["apply", "-f", "-"], stdoutOf(imported)));
    for (const cluster of ["east", "west"]) await fixture.untilAddon(`${cluster}-dns`, { reason: "Conflict" });
    expect(fixture.writes("helmreleases")).toEqual([]);
    expect((await sandbox.tender(["import", "-n", namespace])).stderr).toContain(
      "exists already: choose another --name",
    );

    await fixture.patch(kinds.blueprint, "platform", { spec: { rollout: { minHealthy: "0s" } } });
    for (const cluster of ["east", "west"]) stdoutOf(await sandbox.tender(["adopt", cluster, "-n", namespace]));
    await fixture.untilBlueprint("platform", { phase: "Available", ready: "2/2" });
    await fixture.untilGone(kinds.helmRelease, "dns-west");
    expect(await pods()).toEqual(before);
    expect(await fixture.helm("b", "get", "values", "dns")).toEqual({
      settings: { shared: "$(vars.text)", site: "west" },
    });
  },
};
