import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { addNode } from "../../sandbox/node.ts";
import { eventually } from "../../sandbox/processes.ts";
import { customKind } from "../../support/custom-kind.ts";
import { containing, type Fixture, image, isWrite } from "../../support/fixture.ts";
import type { Scenarios } from "../scenario.ts";

async function slowCni(fixture: Fixture, readiness?: string) {
  await fixture.blueprint([
    fixture.addon("cni", { timeout: "6s", readiness, chart: { name: "cni" }, values: { image: image("slow") } }),
    fixture.addon("certs", { dependsOn: ["cni"] }),
    fixture.addon("ingress", { dependsOn: ["certs"] }),
  ]);
  await fixture.cluster("one", "a");
  await fixture.untilAddon("one-cni", {
    phase: "Unhealthy",
    message: expect.stringMatching(/pod \S+\/cni-\w+ is not ready/),
  });
  if (readiness) await fixture.untilAddon("one-cni", { reason: "InstallFailed" });
  await fixture.untilAddon("one-ingress", {
    phase: "Waiting",
    root: "cni",
    message: containing("waits for cni (through certs), which is Unhealthy"),
  });
  await fixture.untilBlueprint("platform", { phase: "Unhealthy", causes: [{ cluster: "one", addon: "cni" }] });
  expect((await fixture.list(kinds.helmRelease)).map(({ metadata }) => metadata.name)).toEqual(["one-cni"]);

  const uids = async () => (await fixture.pods("a", "cni")).map(({ metadata }) => metadata.uid);
  const before = await uids();
  await fixture.behave("a", "cni", "ok");
  await fixture.untilBlueprint("platform", "Available");
  expect(await uids()).toEqual(before);
}

export const job = (name: string, behaviour: string, { annotations = undefined, ...spec } = {}) => ({
  ...kinds.job,
  metadata: { name, annotations },
  spec: {
    ...spec,
    template: {
      metadata: { labels: { app: name } },
      spec: { restartPolicy: "Never", containers: [{ name: "main", image: image(behaviour) }] },
    },
  },
});

export const pods: Scenarios = {
  "under readiness: Flux, a CNI that outlasts its timeout ends Available too": async (fixture) => {
    await slowCni(fixture, "Flux");
    expect((await fixture.revisions("a", "cni")).at(-1)).toMatch(/^[2-9] deployed$/);
    const events = await fixture.events(kinds.addon, "one-cni");
    const sinceFailure = events.slice(
      events.findIndex(({ type }) => type === "Warning"),
      -1,
    );
    expect(sinceFailure.filter(({ type }) => type !== "Warning")).toEqual([]);
  },

  "a CNI that outlasts its timeout turns Unhealthy and holds back its dependents, then all ends Available at one revision":
    async (fixture) => {
      await slowCni(fixture);
      for (const release of ["cni", "certs", "ingress"])
        expect(await fixture.revisions("a", release)).toEqual(["1 deployed"]);
    },

  "an upgrade whose new pod crashes while the old one serves is not Available": async (fixture) => {
    const platform = (behaviour: string, tag: number) =>
      fixture.blueprint([
        fixture.addon("dns", { values: { image: image(behaviour, tag) } }),
        fixture.addon("app", { dependsOn: ["dns"], values: { image: image("ok", tag) } }),
      ]);
    await fixture.cluster("one", "a");
    await platform("ok", 1);
    await fixture.untilBlueprint("platform", "Available");

    await platform("crash", 2);
    await fixture.untilAddon("one-dns", { phase: "Progressing", reason: "CrashLoopBackOff" });
    const deployment = await fixture.sandbox.tenants.a.client.get({
      ...kinds.deployment,
      namespace: fixture.namespace,
      name: "dns",
    });
    expect(deployment.status.availableReplicas).toBe(1);
    await fixture.untilAddon("one-app", { phase: "Waiting", root: "dns" });
    expect(await fixture.revisions("a", "app")).toEqual(["1 deployed"]);
    expect(
      (await fixture.events(kinds.blueprint, "platform")).filter(({ reason }) => reason === "Available"),
    ).toHaveLength(1);

    await platform("ok", 3);
    await fixture.untilBlueprint("platform", "Available");
  },

  "a DaemonSet CNI is not Available without nodes, and is once it runs on every node but a long-dead one": async (
    fixture,
  ) => {
    const { bare } = fixture.sandbox.tenants;
    await fixture.blueprint([fixture.addon("cni", { chart: { name: "cni" } })]);
    await fixture.cluster("one", "bare");
    await fixture.untilAddon("one-cni", { phase: "Progressing", reason: "NoNodes" });

    await addNode(bare, "dead", { ready: "Unknown", since: "2020-01-01T00:00:00Z" });
    await fixture.untilAddon("one-cni", { phase: "Progressing", reason: "SilentNodes" });
    await addNode(bare, "new", { ready: "False" });
    await fixture.untilAddon("one-cni", "Available");
    await fixture.untilCondition(kinds.addon, "one-cni", "SilentNodes", { message: expect.stringMatching(/: dead$/) });
  },

  "eight addons that can never start each name their cause, and do not hold up a sound one": async (fixture) => {
    const broken = {
      pull: [{ image: image("absent") }, "ImagePullBackOff", "images.test/absent:1"],
      crash: [{ image: image("crash") }, "CrashLoopBackOff", "container main keeps crashing"],
      init: [{ initImage: image("crash") }, "CrashLoopBackOff", "init container init"],
      greedy: [{ image: image("greedy"), kind: "StatefulSet" }, "Unschedulable", "Insufficient memory"],
      env: [{ envSecret: "credentials" }, "CreateContainerConfigError", 'secret "credentials" not found'],
      mount: [
        { pod: { volumes: [{ name: "tls", secret: { secretName: "tls" } }] } },
        "FailedMount",
        'secret "tls" not found',
      ],
      claim: [
        { pod: { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }] } },
        "Unschedulable",
        '"data" not found',
      ],
      job: [{ extra: [job("migrate", "fails", { backoffLimit: 0 })] }, "JobFailed", "exit code 1"],
    };
    // Were Flux to wait for them, they would hold its four workers for an hour.
    const addons = Object.entries(broken).map(([name, [values]]) => fixture.addon(name, { values }));
    await fixture.cluster("one", "b");
    await fixture.blueprint(addons);
    for (const [name, [, reason, text]] of Object.entries(broken))
      await fixture.untilAddon(`one-${name}`, { phase: "Progressing", reason, message: containing(text) });

    await fixture.blueprint([...addons, fixture.addon("sound")]);
    await fixture.untilAddon("one-sound", "Available");
    await fixture.untilCluster("one", { phase: "Progressing", ready: "1/9" });
  },

  "a hook that hangs is named with its pod": async (fixture) => {
    await fixture.blueprint([
      fixture.addon("db", {
        values: { extra: [job("db-migrate", "slow", { annotations: { "helm.sh/hook": "pre-install" } })] },
      }),
    ]);
    await fixture.cluster("one", "a");
    await fixture.untilAddon("one-db", {
      phase: "Progressing",
      reason: "HookRunning",
      message: expect.stringMatching(/pre-install hook db-migrate: pod \S+\/db-migrate-\w+/),
    });
    await fixture.behave("a", "db-migrate", "ok");
    await fixture.untilAddon("one-db", "Available");
  },

  "nothing waits for what will never come, and a custom resource is judged by its conditions": async (fixture) => {
    const { client } = fixture.sandbox.tenants.a;
    const issuer = customKind("certs.test", "Issuer");
    await issuer.serve(client);
    await client.create({
      ...kinds.storageClass,
      metadata: { name: "late" },
      provisioner: "none.test/none",
      volumeBindingMode: "WaitForFirstConsumer",
    });
    const extra = [
      job("once", "ok", { ttlSecondsAfterFinished: 0 }),
      {
        apiVersion: "v1",
        kind: "PersistentVolumeClaim",
        metadata: { name: "data" },
        spec: { storageClassName: "late", accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
      },
      {
        apiVersion: "v1",
        kind: "Service",
        metadata: { name: "edge" },
        spec: { type: "LoadBalancer", ports: [{ port: 80 }] },
      },
      { apiVersion: "v1", kind: "Secret", metadata: { name: "key" } },
      { apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role", metadata: { name: "system:reader" } },
      {
        ...issuer.kind,
        metadata: { name: "ca" },
        status: { conditions: [{ type: "Ready", status: "False", reason: "NoKey", message: "no key yet" }] },
      },
    ];
    await fixture.blueprint([fixture.addon("mixed", { values: { workload: { paused: true }, extra } })]);
    await fixture.cluster("one", "a");
    await fixture.untilAddon("one-mixed", {
      phase: "Progressing",
      reason: "NoKey",
      message: containing("ca: no key yet"),
    });
    await eventually(async () => expect(await client.list(kinds.job, { namespace: fixture.namespace })).toEqual([]));
    await client.mergePatch(
      { ...issuer.kind, namespace: fixture.namespace, name: "ca" },
      { status: { conditions: [{ type: "Ready", status: "True" }] } },
    );
    await fixture.untilAddon("one-mixed", "Available");
    const requests = fixture.sandbox.tenants.a
      .audit()
      .filter(({ objectRef }) => objectRef?.namespace === fixture.namespace);
    expect(requests).not.toEqual([]);
    expect(
      requests
        .filter((entry) => isWrite(entry) || /secrets|configmaps|role/.test(entry.objectRef.resource))
        .filter(({ requestURI }) => !requestURI.includes("/secrets?labelSelector=owner%3Dhelm")),
    ).toEqual([]);
  },

  "workloads that Tender may not read are not passed, and another such kind is reported as unchecked": async (
    fixture,
  ) => {
    const { b } = fixture.sandbox.tenants;
    const rbac = { apiVersion: "rbac.authorization.k8s.io/v1" };
    await fixture.apply(kinds.secret, "one", {
      stringData: { value: JSON.stringify(b.kubeconfig()), tender: JSON.stringify(b.kubeconfig("guest")) },
    });
    await fixture.cluster("one", undefined);
    await fixture.blueprint([fixture.addon("dns")]);
    await eventually(async () => expect(await fixture.revisions("b", "dns")).toEqual(["1 deployed"]));
    await fixture.untilAddon("one-dns", {
      phase: "Waiting",
      reason: "WorkloadsUnchecked",
      message: containing("Deployment"),
    });

    const metadata = { name: "deployments", namespace: fixture.namespace };
    await b.client.create({
      ...rbac,
      kind: "Role",
      metadata,
      rules: [{ apiGroups: ["apps"], resources: ["deployments"], verbs: ["get"] }],
    });
    await b.client.create({
      ...rbac,
      kind: "RoleBinding",
      metadata,
      roleRef: { kind: "Role", name: metadata.name },
      subjects: [{ kind: "User", name: "guest" }],
    });
    await fixture.untilAddon("one-dns", "Available");
    await fixture.untilCondition(kinds.addon, "one-dns", "Unchecked", { message: containing("Pod") });
  },
};

export async function breaksAndClears(fixture: Fixture, cluster: string, target: string, namespace = fixture) {
  await fixture.untilCluster(cluster, "Available");
  await namespace.behave(target, "dns", "crash");
  const trouble = {
    phase: "Unhealthy",
    reason: "CrashLoopBackOff",
    message: expect.stringMatching(/pod \S+\/dns-\S+: container main keeps crashing/),
  };
  await fixture.untilAddon(`${cluster}-dns`, trouble);
  await fixture.untilCluster(cluster, trouble);
  await fixture.untilBlueprint("platform", trouble);
  await fixture.untilCondition(kinds.blueprint, "platform", "Stalled", { status: "True" });

  await namespace.behave(target, "dns", "ok");
  await fixture.untilBlueprint("platform", "Available");
  const reasons = async () =>
    (await fixture.events(kinds.addon, `${cluster}-dns`)).map(({ type, reason }) => `${type} ${reason}`);
  // A pod is ready a moment before its workload says so.
  await eventually(async () =>
    expect((await reasons()).join()).toMatch(
      /Normal Available,Warning CrashLoopBackOff,(Normal Starting,)?Normal Available$/,
    ),
  );
}

export const podsLater: Scenarios = {
  "a remote addon whose pods break later turns Unhealthy up to the Blueprint, and clears by itself": async (
    fixture,
  ) => {
    await fixture.blueprint([fixture.addon("dns")]);
    await fixture.cluster("one", "a");
    await breaksAndClears(fixture, "one", "a");
  },

  "a restart is no failure until it outlasts the timeout": async (fixture) => {
    await fixture.blueprint([fixture.addon("brief"), fixture.addon("endless", { timeout: "20s" })]);
    await fixture.cluster("one", "b");
    await fixture.untilCluster("one", "Available");
    for (const app of ["brief", "endless"]) await fixture.behave("b", app, "slow");
    await fixture.untilAddon("one-endless", "Progressing");
    await fixture.untilAddon("one-endless", { phase: "Unhealthy", reason: "Timeout" });
    await fixture.untilAddon("one-brief", "Progressing");
  },
};
