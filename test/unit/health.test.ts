import { describe, expect, it } from "vitest";
import { HealthChecker } from "../../lib/target/health/checker.ts";
import { checkCustomResource } from "../../lib/target/health/custom-resource.ts";
import { checkDaemonSet } from "../../lib/target/health/daemon-set.ts";
import { checkAnyKind, checkClaim, checkCrd } from "../../lib/target/health/objects.ts";
import { checkPod } from "../../lib/target/health/pod.ts";
import { checkDeployment, checkJob, checkStatefulSet } from "../../lib/target/health/workloads.ts";
import { recording } from "../support/recordings.ts";

const NOW = Date.parse("2026-01-01T12:00:00Z");
const ago = (seconds) => new Date(NOW - seconds * 1000).toISOString();
const brief = ({ state, reason, probation = undefined }) =>
  state === "current" ? `${state}${probation ? ` after ${probation.ms / 1000} s` : ""}` : `${state} ${reason}`;

const object = (kind, fields, metadata = {}) => ({
  apiVersion: "example.test/v1",
  kind,
  metadata: { namespace: "n", name: "app", uid: "owner", generation: 1, creationTimestamp: ago(3600), ...metadata },
  ...fields,
});
const container = (fields) => ({ name: "main", image: "img", ready: false, restartCount: 0, ...fields });
const waiting = (reason) => ({ containerStatuses: [container({ state: { waiting: { reason } } })] });
const READY = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
const CRASHING = waiting("CrashLoopBackOff");
const EVICTED = { phase: "Failed", reason: "Evicted" };
const pod = (status, metadata = {}, nodeName = "n1") =>
  object("Pod", { spec: { nodeName }, status }, { ownerReferences: [{ uid: "owner" }], ...metadata });
const crashed = (ranSeconds) => ({ terminated: { exitCode: 1, startedAt: ago(60 + ranSeconds), finishedAt: ago(60) } });
const restarted = (restartCount, upSeconds, ranSeconds = 1) => ({
  ...READY,
  containerStatuses: [
    container({
      ready: true,
      restartCount,
      state: { running: { startedAt: ago(upSeconds) } },
      lastState: crashed(ranSeconds),
    }),
  ],
});

describe("a pod", () => {
  it.each([
    ["ready", READY, "current"],
    ["done", { phase: "Succeeded" }, "current"],
    ["being created", waiting("ContainerCreating"), "starting Starting"],
    ["failed, which kstatus passes", EVICTED, "failing PodFailed"],
    ["at its first failed pull", waiting("ErrImagePull"), "failing ImagePullBackOff"],
    ["badly configured", waiting("CreateContainerConfigError"), "failing CreateContainerConfigError"],
    [
      "with a crashing init container",
      { ...waiting("PodInitializing"), initContainerStatuses: CRASHING.containerStatuses },
      "failing CrashLoopBackOff",
    ],
    [
      "unschedulable",
      { conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable" }] },
      "failing Unschedulable",
    ],
    [
      "behind a scheduling gate",
      { conditions: [{ type: "PodScheduled", status: "False", reason: "SchedulingGated" }] },
      "starting Starting",
    ],
    ["ready for the moment between two crashes", restarted(4, 1), "current after 12 s"],
    ["that has crashed after 20 s", restarted(1, 1, 20), "current after 50 s"],
    [
      "just after a crash",
      { containerStatuses: [container({ restartCount: 3, state: crashed(1), lastState: crashed(1) })] },
      "failing CrashLoopBackOff",
    ],
    ["whose node's clock says that it has long been up", restarted(4, 3600), "current after 12 s"],
    ["restarted again after a day", restarted(4, 1, 86_400), "current"],
  ])("%s", (_, status, expected) => {
    expect(brief(checkPod(pod(status), NOW))).toBe(expected);
  });

  it("reads the same in every part of a pull or crash loop", () => {
    expect(checkPod(pod(waiting("ErrImagePull")), NOW)).toEqual(checkPod(pod(waiting("ImagePullBackOff")), NOW));
    const backingOff = {
      containerStatuses: [
        container({ restartCount: 9, state: { waiting: { reason: "CrashLoopBackOff" } }, lastState: crashed(1) }),
      ],
    };
    const { reason, message } = checkPod(pod(backingOff), NOW);
    expect(checkPod(pod(restarted(4, 1)), NOW).probation).toMatchObject({ reason, message, isLoop: true });
  });

  it.each([
    ["FailedMount", 'secret "tls" not found', "failing FailedMount"],
    [
      "FailedMount",
      "driver name ebs.csi.aws.com not found in the list of registered CSI drivers",
      "starting FailedMount",
    ],
    ["FailedCreatePodSandBox", "network plugin is not ready", "starting FailedCreatePodSandBox"],
  ])("with the Event %s", (reason, message, expected) => {
    expect(
      brief(checkPod({ ...pod(waiting("ContainerCreating")), lastEvent: { type: "Warning", reason, message } }, NOW)),
    ).toBe(expected);
  });
});

describe("a Deployment", () => {
  it.each([
    ["healthy", "current after 10 s"],
    ["no-wait-pods-starting", "starting Starting"],
    ["image-missing", "failing ImagePullBackOff"],
    ["unschedulable", "failing Unschedulable"],
    ["ready-but-crashing", "failing CrashLoopBackOff"],
  ])("as recorded in %s", (state, expected) => {
    const ofKind = (kind) => recording(state).filter((each) => each.kind === kind);
    expect(
      brief(checkDeployment(ofKind("Deployment")[0], { pods: ofKind("Pod"), replicaSets: ofKind("ReplicaSet") }, NOW)),
    ).toBe(expected);
  });

  const revision = (number) => ({ annotations: { "deployment.kubernetes.io/revision": number } });
  const replicaSets = ["1", "2"].map((number) =>
    object("ReplicaSet", {}, { uid: number, ownerReferences: [{ uid: "owner" }], ...revision(number) }),
  );
  const [old, fresh] = ["1", "2"].map((uid) => (status) => pod(status, { ownerReferences: [{ uid }] }));
  const counts = (replicas, updatedReplicas, availableReplicas) => ({ replicas, updatedReplicas, availableReplicas });
  it.each([
    [
      "whose old pod serves while the new one crashes",
      {},
      counts(2, 1, 1),
      [old(READY), fresh(CRASHING)],
      "failing CrashLoopBackOff",
    ],
    [
      "whose old pod crashes while the new one starts",
      {},
      counts(2, 1, 0),
      [old(CRASHING), fresh({})],
      "starting Starting",
    ],
    ["whose old pod is still there", {}, counts(2, 1, 2), [old(READY), fresh(READY)], "starting Starting"],
    ["with an evicted pod that was replaced", {}, counts(1, 1, 1), [fresh(EVICTED), fresh(READY)], "current"],
    ["with an evicted pod that was not", {}, counts(0, 0, 0), [fresh(EVICTED)], "failing PodFailed"],
    ["paused on its old pod", { paused: true }, counts(1, 0, 1), [old(READY)], "current"],
    ["paused on a pod that crashes", { paused: true }, counts(1, 0, 0), [old(CRASHING)], "failing CrashLoopBackOff"],
    ["scaled to zero", { replicas: 0 }, {}, [], "current"],
    [
      "over its quota",
      {},
      { conditions: [{ type: "ReplicaFailure", status: "True", reason: "FailedCreate" }] },
      [],
      "failing FailedCreate",
    ],
  ])("%s", (_, spec, status, pods, expected) => {
    expect(
      brief(checkDeployment(object("Deployment", { spec, status }, revision("2")), { pods, replicaSets }, NOW)),
    ).toBe(expected);
  });
});

describe("a StatefulSet", () => {
  const at = (ordinal, hash, status) =>
    pod(status, { name: `app-${ordinal}`, labels: { "controller-revision-hash": hash } });
  it.each([
    ["half updated", {}, [2, 1], [at(0, "old", READY), at(1, "new", READY)], "starting Starting"],
    [
      "updated up to its partition",
      { rollingUpdate: { partition: 1 } },
      [2, 1],
      [at(0, "old", READY), at(1, "new", READY)],
      "current",
    ],
    ["OnDelete", { type: "OnDelete" }, [2, 0], [at(0, "old", READY), at(1, "old", READY)], "current"],
    [
      "OnDelete and crashing, which kstatus passes",
      { type: "OnDelete" },
      [1, 0],
      [at(0, "old", READY), at(1, "old", CRASHING)],
      "failing CrashLoopBackOff",
    ],
    [
      "held up by a broken old pod",
      {},
      [1, 0],
      [at(0, "old", READY), at(1, "old", CRASHING)],
      "starting CrashLoopBackOff",
    ],
  ])("%s", (_, updateStrategy, [readyReplicas, updatedReplicas], pods, expected) => {
    const set = object("StatefulSet", {
      spec: { replicas: 2, updateStrategy },
      status: { replicas: 2, readyReplicas, updatedReplicas, updateRevision: "new" },
    });
    expect(brief(checkStatefulSet(set, pods, NOW))).toBe(expected);
  });
});

describe("a DaemonSet", () => {
  const node = (name, status, since = 3600) =>
    object(
      "Node",
      { status: { conditions: [{ type: "Ready", status, lastTransitionTime: ago(since) }] } },
      { name, creationTimestamp: ago(since) },
    );
  const on = (name, status, generation = "2") =>
    pod(status, { labels: { "pod-template-generation": generation } }, name);
  const observed = node("n1", "True");
  it.each([
    ["with no nodes, which kstatus passes", [0, 0, 0], [], [], "starting NoNodes"],
    ["that has not noticed a new node", [0, 0, 0], [], [node("n1", "True", 1)], "starting NoNodes"],
    ["that wants none of the nodes", [0, 0, 0], [], [observed], "current"],
    [
      "whose pod kept its generation through a revert",
      [1, 1, 1],
      [on("n1", CRASHING, "1")],
      [observed],
      "failing CrashLoopBackOff",
    ],
    [
      "with a pod on a long-dead node",
      [2, 1, 1],
      [on("n1", READY), on("n2", {}, "1")],
      [observed, node("n2", "Unknown")],
      "current",
    ],
    [
      "with a pod on a node that died after the change",
      [2, 2, 1],
      [on("n1", READY), on("n2", {})],
      [observed, node("n2", "Unknown", 10)],
      "starting Starting",
    ],
    [
      "with a pod on a node that is only NotReady",
      [2, 2, 1],
      [on("n1", READY), on("n2", {})],
      [observed, node("n2", "False")],
      "starting Starting",
    ],
    [
      "whose rollout a dead node holds up",
      [2, 0, 1],
      [on("n1", READY, "1"), on("n2", {}, "1")],
      [observed, node("n2", "Unknown")],
      "starting SilentNodes",
    ],
    [
      "that lacks a pod on a live node",
      [3, 1, 1],
      [on("n1", READY), on("n2", {})],
      [observed, node("n2", "Unknown"), node("n3", "True")],
      "starting SilentNodes",
    ],
    ["with only dead nodes", [1, 1, 0], [on("n2", {})], [node("n2", "Unknown")], "starting SilentNodes"],
    ["whose old pods serve", [1, 0, 1], [on("n1", READY, "1")], [observed], "starting Starting"],
    ["OnDelete, whose old pods serve", [1, 0, 1], [on("n1", READY, "1")], [observed], "current"],
  ])("%s", (title, [desiredNumberScheduled, updatedNumberScheduled, numberAvailable], pods, nodes, expected) => {
    const spec = { updateStrategy: { type: title.startsWith("OnDelete") ? "OnDelete" : "RollingUpdate" } };
    const annotations = { "deprecated.daemonset.template.generation": "2" };
    const set = object(
      "DaemonSet",
      { spec, status: { desiredNumberScheduled, updatedNumberScheduled, numberAvailable } },
      { annotations },
    );
    expect(brief(checkDaemonSet(set, { pods, nodes }, { now: NOW, changedAt: NOW - 60_000 }))).toBe(expected);
  });
});

describe("other objects", () => {
  const having = (type, status, more) => ({ status: { conditions: [{ type, status, ...more }] } });
  const custom = (fields, metadata) =>
    checkAnyKind(object("Issuer", fields, metadata)) ?? checkCustomResource(object("Issuer", fields, metadata), NOW);
  const claim = (metadata, volumeBindingMode) =>
    checkClaim(object("PersistentVolumeClaim", { status: { phase: "Pending" } }, metadata), { volumeBindingMode });
  it.each([
    [
      "a Job that has merely started",
      checkJob(object("Job", { status: { active: 1 } }), [pod(READY)], NOW),
      "starting Starting",
    ],
    [
      "a Job that completed after a failed try",
      checkJob(object("Job", having("Complete", "True")), [pod(EVICTED)], NOW),
      "current",
    ],
    ["a Job that failed", checkJob(object("Job", having("Failed", "True")), [], NOW), "failing JobFailed"],
    ["a new custom resource with no status", custom({}, { creationTimestamp: ago(29) }), "starting Starting"],
    ["one that wrote none in 30 s", custom({}, { creationTimestamp: ago(30) }), "current"],
    [
      "one that is Ready at an older generation",
      custom(having("Ready", "True", { observedGeneration: 1 }), { generation: 2 }),
      "starting Starting",
    ],
    ["one whose status lags", custom({ status: { observedGeneration: 1 } }, { generation: 2 }), "starting Starting"],
    ["one that is Stalled", custom(having("Stalled", "True", { reason: "BuildFailed" })), "failing BuildFailed"],
    ["one whose reason is no word", custom(having("Ready", "False", { reason: "<b>x</b>" })), "starting NotReady"],
    ["one whose conditions are no list", custom({ status: { conditions: "fine" } }), "current"],
    [
      "a CRD that is installing",
      checkCrd(object("CRD", having("Established", "False", { reason: "Installing" }))),
      "starting Starting",
    ],
    [
      "a CRD whose names are taken",
      checkCrd(object("CRD", having("NamesAccepted", "False", { reason: "KindConflict" }))),
      "failing KindConflict",
    ],
    ["a claim that waits for its first consumer", claim({}, "WaitForFirstConsumer"), "current"],
    [
      "one that has its consumer",
      claim({ annotations: { "volume.kubernetes.io/selected-node": "n1" } }, "WaitForFirstConsumer"),
      "starting ClaimPending",
    ],
    ["one that should bind at once", claim({}, "Immediate"), "starting ClaimPending"],
  ])("%s", (_, verdict, expected) => {
    expect(brief(verdict)).toBe(expected);
  });

  it("tells a custom kind from a built-in one of the same name or suffix", () => {
    const kinds = [
      ["v1", "Service"],
      ["serving.knative.dev/v1", "Service"],
      ["gateway.networking.k8s.io/v1", "Gateway"],
      ["networking.k8s.io/v1", "Ingress"],
    ];
    expect(kinds.map(([apiVersion, kind]) => new HealthChecker({}, {}).counts({ apiVersion, kind }))).toEqual([
      false,
      true,
      true,
      false,
    ]);
  });
});
