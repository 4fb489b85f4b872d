import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { addNode } from "../../sandbox/node.ts";
import { eventually } from "../../sandbox/processes.ts";
import { customKind } from "../../support/custom-kind.ts";
import { containing, image, isWrite, type Scene } from "../../support/fixture.ts";
import type { Scenarios } from "../suite.ts";

async function slowCni(scene: Scene, readiness?: string) {
  await scene.blueprint([
    scene.addon("cni", { timeout: "6s", readiness, chart: { name: "cni" }, values: { image: image("slow") } }),
    scene.addon("certs", { dependsOn: ["cni"] }),
    scene.addon("ingress", { dependsOn: ["certs"] }),
  ]);
  await scene.cluster("one", "a");
  await scene.untilAddon("one-cni", {
    phase: "Unhealthy",
    message: expect.stringMatching(/pod \S+\/cni-\w+ is not ready/),
  });
  if (readiness) await scene.untilAddon("one-cni", { reason: "InstallFailed" });
  await scene.untilAddon("one-ingress", {
    phase: "Waiting",
    root: "cni",
    message: containing("waits for cni (through certs), which is Unhealthy"),
  });
  await scene.untilBlueprint("platform", { phase: "Unhealthy", causes: [{ cluster: "one", addon: "cni" }] });
  expect((await scene.list(kinds.helmRelease)).map(({ metadata }) => metadata.name)).toEqual(["one-cni"]);

  const uids = async () => (await scene.pods("a", "cni")).map(({ metadata }) => metadata.uid);
  const before = await uids();
  await scene.behave("a", "cni", "ok");
  await scene.untilBlueprint("platform", "Available");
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
  "under readiness: Flux, a CNI that outlasts its timeout ends Available too": async (scene) => {
    await slowCni(scene, "Flux");
    expect((await scene.revisions("a", "cni")).at(-1)).toMatch(/^[2-9] deployed$/);
    const events = await scene.events(kinds.addon, "one-cni");
    const sinceFailure = events.slice(
      events.findIndex(({ type }) => type === "Warning"),
      -1,
    );
    expect(sinceFailure.filter(({ type }) => type !== "Warning")).toEqual([]);
  },

  "a CNI that outlasts its timeout turns Unhealthy and holds back its dependents, then all ends Available at one revision":
    async (scene) => {
      await slowCni(scene);
      for (const release of ["cni", "certs", "ingress"])
        expect(await scene.revisions("a", release)).toEqual(["1 deployed"]);
    },

  "an upgrade whose new pod crashes while the old one serves is not Available": async (scene) => {
    const platform = (behaviour: string, tag: number) =>
      scene.blueprint([
        scene.addon("dns", { values: { image: image(behaviour, tag) } }),
        scene.addon("app", { dependsOn: ["dns"], values: { image: image("ok", tag) } }),
      ]);
    await scene.cluster("one", "a");
    await platform("ok", 1);
    await scene.untilBlueprint("platform", "Available");

    await platform("crash", 2);
    await scene.untilAddon("one-dns", { phase: "Progressing", reason: "CrashLoopBackOff" });
    const deployment = await scene.sandbox.tenants.a.client.get({
      ...kinds.deployment,
      namespace: scene.namespace,
      name: "dns",
    });
    expect(deployment.status.availableReplicas).toBe(1);
    await scene.untilAddon("one-app", { phase: "Waiting", root: "dns" });
    expect(await scene.revisions("a", "app")).toEqual(["1 deployed"]);
    expect(
      (await scene.events(kinds.blueprint, "platform")).filter(({ reason }) => reason === "Available"),
    ).toHaveLength(1);

    await platform("ok", 3);
    await scene.untilBlueprint("platform", "Available");
  },

  "a DaemonSet CNI is not Available without nodes, and is once it runs on every node but a long-dead one": async (
    scene,
  ) => {
    const { bare } = scene.sandbox.tenants;
    await scene.blueprint([scene.addon("cni", { chart: { name: "cni" } })]);
    await scene.cluster("one", "bare");
    await scene.untilAddon("one-cni", { phase: "Progressing", reason: "NoNodes" });

    await addNode(bare, "dead", { ready: "Unknown", since: "2020-01-01T00:00:00Z" });
    await scene.untilAddon("one-cni", { phase: "Progressing", reason: "SilentNodes" });
    await addNode(bare, "new", { ready: "False" });
    await scene.untilAddon("one-cni", "Available");
    await scene.untilCondition(kinds.addon, "one-cni", "SilentNodes", { message: expect.stringMatching(/: dead$/) });
  },

  "eight addons that can never start each name their cause, and do not hold up a sound one": async (scene) => {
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
    const addons = Object.entries(broken).map(([name, [values]]) => scene.addon(name, { values }));
    await scene.cluster("one", "b");
    await scene.blueprint(addons);
    for (const [name, [, reason, text]] of Object.entries(broken))
      await scene.untilAddon(`one-${name}`, { phase: "Progressing", reason, message: containing(text) });

    await scene.blueprint([...addons, scene.addon("sound")]);
    await scene.untilAddon("one-sound", "Available");
    await scene.untilCluster("one", { phase: "Progressing", ready: "1/9" });
  },

  "a hook that hangs is named with its pod": async (scene) => {
    await scene.blueprint([
      scene.addon("db", {
        values: { extra: [job("db-migrate", "slow", { annotations: { "helm.sh/hook": "pre-install" } })] },
      }),
    ]);
    await scene.cluster("one", "a");
    await scene.untilAddon("one-db", {
      phase: "Progressing",
      reason: "HookRunning",
      message: expect.stringMatching(/pre-install hook db-migrate: pod \S+\/db-migrate-\w+/),
    });
    await scene.behave("a", "db-migrate", "ok");
    await scene.untilAddon("one-db", "Available");
  },

  "nothing waits for what will never come, and a custom resource is judged by its conditions": async (scene) => {
    const { client } = scene.sandbox.tenants.a;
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
    await scene.blueprint([scene.addon("mixed", { values: { workload: { paused: true }, extra } })]);
    await scene.cluster("one", "a");
    await scene.untilAddon("one-mixed", {
      phase: "Progressing",
      reason: "NoKey",
      message: containing("ca: no key yet"),
    });
    await eventually(async () => expect(await client.list(kinds.job, { namespace: scene.namespace })).toEqual([]));
    await client.mergePatch(
      { ...issuer.kind, namespace: scene.namespace, name: "ca" },
      { status: { conditions: [{ type: "Ready", status: "True" }] } },
    );
    await scene.untilAddon("one-mixed", "Available");
    const requests = scene.sandbox.tenants.a
      .audit()
      .filter(({ objectRef }) => objectRef?.namespace === scene.namespace);
    expect(requests).not.toEqual([]);
    expect(
      requests.filter((entry) => isWrite(entry) || /secrets|configmaps|role/.test(entry.objectRef.resource)),
    ).toEqual([]);
  },

  "workloads that Tender may not read are not passed, and another such kind is reported as unchecked": async (
    scene,
  ) => {
    const { b } = scene.sandbox.tenants;
    const rbac = { apiVersion: "rbac.authorization.k8s.io/v1" };
    await scene.apply(kinds.secret, "one", {
      stringData: { value: JSON.stringify(b.kubeconfig()), tender: JSON.stringify(b.kubeconfig("guest")) },
    });
    await scene.cluster("one", undefined);
    await scene.blueprint([scene.addon("dns")]);
    await eventually(async () => expect(await scene.revisions("b", "dns")).toEqual(["1 deployed"]));
    await scene.untilAddon("one-dns", {
      phase: "Waiting",
      reason: "WorkloadsUnchecked",
      message: containing("Deployment"),
    });

    const metadata = { name: "deployments", namespace: scene.namespace };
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
    await scene.untilAddon("one-dns", "Available");
    await scene.untilCondition(kinds.addon, "one-dns", "Unchecked", { message: containing("Pod") });
  },
};

export async function breaksAndClears(scene: Scene, cluster: string, target: string, namespace = scene) {
  await scene.untilCluster(cluster, "Available");
  await namespace.behave(target, "dns", "crash");
  const trouble = {
    phase: "Unhealthy",
    reason: "CrashLoopBackOff",
    message: expect.stringMatching(/pod \S+\/dns-\S+: container main keeps crashing/),
  };
  await scene.untilAddon(`${cluster}-dns`, trouble);
  await scene.untilCluster(cluster, trouble);
  await scene.untilBlueprint("platform", trouble);
  await scene.untilCondition(kinds.blueprint, "platform", "Stalled", { status: "True" });

  await namespace.behave(target, "dns", "ok");
  await scene.untilBlueprint("platform", "Available");
  const reasons = async () =>
    (await scene.events(kinds.addon, `${cluster}-dns`)).map(({ type, reason }) => `${type} ${reason}`);
  // A pod is ready a moment before its workload says so.
  await eventually(async () =>
    expect((await reasons()).join()).toMatch(
      /Normal Available,Warning CrashLoopBackOff,(Normal Starting,)?Normal Available$/,
    ),
  );
}

export const podsLater: Scenarios = {
  "a remote addon whose pods break later turns Unhealthy up to the Blueprint, and clears by itself": async (scene) => {
    await scene.blueprint([scene.addon("dns")]);
    await scene.cluster("one", "a");
    await breaksAndClears(scene, "one", "a");
  },

  "a restart is no failure until it outlasts the timeout": async (scene) => {
    await scene.blueprint([scene.addon("brief"), scene.addon("endless", { timeout: "20s" })]);
    await scene.cluster("one", "b");
    await scene.untilCluster("one", "Available");
    for (const app of ["brief", "endless"]) await scene.behave("b", app, "slow");
    await scene.untilAddon("one-endless", "Progressing");
    await scene.untilAddon("one-endless", { phase: "Unhealthy", reason: "Timeout" });
    await scene.untilAddon("one-brief", "Progressing");
  },
};
