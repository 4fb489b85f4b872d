// Stands in for the scheduler and the kubelets: it gives each pod the state that its image's name asks for.

import { kinds } from "../../lib/api/kinds.ts";
import { refOf } from "../../lib/api/object.ts";
import { matches } from "../../lib/api/selector.ts";
import { listWatch } from "../../lib/kube/list-watch.ts";
import type { ControlPlane } from "./control-plane.ts";
import { controlLoop, keyOf, now, refAt } from "./loop.ts";
import { probeEventsOf, restartingStatus, restartsAgain } from "./restarts.ts";

/** On a pod, it overrules the name of every image: this is how a slow pod starts, or a sound one breaks. */
export const BEHAVE = "sandbox.tender.dev/behave";

const RECHECK_MS = 500;

export async function addNode(
  { client }: ControlPlane,
  name: string,
  { ready = "True", since = now(), labels = {} } = {},
) {
  await client.apply(
    {
      ...kinds.node,
      metadata: { name, labels: { "kubernetes.io/os": "linux", "kubernetes.io/hostname": name, ...labels } },
    },
    "anything",
  );
  const conditions = [{ type: "Ready", status: ready, lastHeartbeatTime: since, lastTransitionTime: since }];
  await client.mergePatch({ ...kinds.node, name }, { status: { conditions } }, "status");
}

export function startNodes(plane: ControlPlane, signal: AbortSignal): void {
  const { client, transport } = plane;
  const nodes = new Map();
  const wake = controlLoop(8, signal, async (key) => {
    const pod = await client.get(refAt(kinds.pod, key));
    if (!pod) return undefined;
    const node = [...nodes.values()].find(({ metadata }) => metadata.name === pod.spec.nodeName);
    if (node && isSilent(node)) return undefined;
    if (pod.metadata.deletionTimestamp) return void (await client.delete(refOf(pod), { gracePeriodSeconds: 0 }));
    if (["Succeeded", "Failed"].includes(pod.status.phase)) return undefined;
    return pod.spec.nodeName ? runPod(pod) : schedule(pod);
  });

  async function schedule(pod) {
    const pinned =
      pod.spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms[0]
        .matchFields?.[0].values[0];
    const fitting = [...nodes.values()].find((node) =>
      pinned
        ? node.metadata.name === pinned
        : !isSilent(node) && matches({ matchLabels: pod.spec.nodeSelector }, node.metadata.labels),
    );
    const claim = await firstAbsent(
      pod,
      "PersistentVolumeClaim",
      (pod.spec.volumes ?? []).map((volume) => volume.persistentVolumeClaim?.claimName),
    );
    const obstacle =
      (claim && `persistentvolumeclaim "${claim}" not found`) ||
      (pod.spec.containers.some((container) => behaviourOf(pod, container) === "greedy") &&
        `${nodes.size} Insufficient memory`) ||
      (!fitting && "no node matches the pod's node selector");
    if (obstacle) {
      const message = `0/${nodes.size} nodes are available: ${obstacle}.`;
      await setStatus(pod, {
        conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable", message }],
      });
      return RECHECK_MS;
    }
    const { namespace, name } = pod.metadata;
    const body = {
      apiVersion: "v1",
      kind: "Binding",
      metadata: { name },
      target: { kind: "Node", name: fitting.metadata.name },
    };
    await transport.json({ method: "POST", path: `/api/v1/namespaces/${namespace}/pods/${name}/binding`, body });
    return undefined;
  }

  async function runPod(pod) {
    const { initContainers = [], containers, volumes = [] } = pod.spec;
    const unmounted = await firstAbsent(
      pod,
      "Secret",
      volumes.map(({ secret }) => !secret?.optional && secret?.secretName),
    );
    const unset = await firstAbsent(
      pod,
      "Secret",
      containers.flatMap(({ envFrom = [] }) => envFrom.map(({ secretRef }) => !secretRef?.optional && secretRef?.name)),
    );
    if (unmounted) {
      const volume = volumes.find((each) => each.secret?.secretName === unmounted);
      const message = `MountVolume.SetUp failed for volume "${volume.name}" : secret "${unmounted}" not found`;
      await announce(pod, { type: "Warning", reason: "FailedMount", message });
    }
    for (const event of containers.flatMap((each) => probeEventsOf(behaviourOf(pod, each), each)))
      await announce(pod, event);
    const inits = initContainers.map((container) =>
      statusOf(pod, container, unmounted ? waitingFor("PodInitializing") : undefined, true),
    );
    const blocked =
      (inits.some(({ ready }) => !ready) && waitingFor("PodInitializing")) ||
      (unmounted && waitingFor("ContainerCreating")) ||
      (unset && waitingFor("CreateContainerConfigError", `secret "${unset}" not found`));
    const statuses = containers.map((container) =>
      statusOf(pod, container, blocked, pod.spec.restartPolicy !== "Always"),
    );
    const phase = phaseOf(statuses, pod.spec.restartPolicy);
    const ready = phase === "Running" && statuses.every((each) => each.ready);
    const conditions = [
      { type: "PodScheduled", status: "True" },
      { type: "Ready", status: ready ? "True" : "False" },
    ];
    await setStatus(pod, { phase, conditions, initContainerStatuses: inits, containerStatuses: statuses });
    return unmounted || unset || containers.some((each) => restartsAgain(behaviourOf(pod, each)))
      ? RECHECK_MS
      : undefined;
  }

  async function firstAbsent(pod, kind: string, names: (string | undefined)[]) {
    for (const name of names.filter(Boolean)) {
      if (!(await client.get({ apiVersion: "v1", kind, namespace: pod.metadata.namespace, name }))) return name;
    }
    return undefined;
  }

  async function announce(pod, { type, reason, message, fieldPath = undefined }) {
    const metadata = { namespace: pod.metadata.namespace, name: `${pod.metadata.name}.${reason.toLowerCase()}` };
    const involvedObject = { ...refOf(pod), uid: pod.metadata.uid, fieldPath };
    await client.apply(
      {
        ...kinds.event,
        metadata,
        involvedObject,
        type,
        reason,
        message,
        lastTimestamp: pod.metadata.creationTimestamp,
      },
      "anything",
    );
  }

  /** Writing the same status again changes nothing, and so wakes nothing. */
  async function setStatus(pod, status) {
    const conditions = status.conditions.map((condition) => {
      const old = pod.status.conditions?.find(
        ({ type, status }) => type === condition.type && status === condition.status,
      );
      return { ...condition, lastTransitionTime: old?.lastTransitionTime ?? now() };
    });
    const { uid, resourceVersion } = pod.metadata;
    await client.mergePatch(
      refOf(pod),
      { metadata: { uid, resourceVersion }, status: { ...status, conditions } },
      "status",
    );
  }

  void listWatch(
    client,
    kinds.node,
    { seen: (node) => nodes.set(node.metadata.uid, node), gone: (uid) => nodes.delete(uid) },
    { signal },
  );
  void listWatch(client, kinds.pod, { seen: (pod) => wake(keyOf(pod)), gone() {} }, { signal });
}

const isSilent = (node) => node.status.conditions?.[0]?.status === "Unknown";
const waitingFor = (reason: string, message?: string) => ({ state: { waiting: { reason, message } } });

function behaviourOf(pod, { image }): string {
  return pod.metadata.annotations?.[BEHAVE] ?? image.replace(/^.*\/|[:@].*$/g, "");
}

function statusOf(pod, container, blocked, runsToEnd: boolean) {
  const startedAt = pod.metadata.creationTimestamp;
  const ended = (exitCode: number) => ({
    terminated: { exitCode, reason: exitCode ? "Error" : "Completed", startedAt, finishedAt: startedAt },
  });
  const crash =
    pod.spec.restartPolicy === "Never"
      ? { state: ended(1) }
      : {
          ...waitingFor("CrashLoopBackOff", `back-off 40s restarting failed container=${container.name}`),
          lastState: ended(1),
          restartCount: 3,
        };
  const states = {
    slow: waitingFor("ContainerCreating"),
    absent: waitingFor("ImagePullBackOff", `Back-off pulling image "${container.image}"`),
    crash,
    fails: crash,
    unready: { started: true, state: { running: { startedAt } } },
  };
  const behaviour = behaviourOf(pod, container);
  const restarting =
    restartsAgain(behaviour) && restartingStatus(behaviour, container, Date.parse(startedAt), Date.now());
  const sound = { ready: true, state: runsToEnd ? ended(0) : { running: { startedAt } } };
  return {
    name: container.name,
    image: container.image,
    imageID: "",
    ready: false,
    restartCount: 0,
    ...(blocked || restarting || states[behaviour] || sound),
  };
}

function phaseOf(statuses, restartPolicy: string): string {
  if (restartPolicy !== "Always" && statuses.every(({ state }) => state.terminated))
    return statuses.some(({ state }) => state.terminated.exitCode) ? "Failed" : "Succeeded";
  return statuses.every(({ state, restartCount }) => !state.waiting || restartCount > 0) ? "Running" : "Pending";
}
