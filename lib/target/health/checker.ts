// Reads an addon's objects from a target, and applies each kind's health rules.
import type {
  CoreV1Event,
  V1DaemonSet,
  V1Deployment,
  V1Job,
  V1Node,
  V1PersistentVolumeClaim,
  V1ReplicaSet,
  V1StatefulSet,
  V1StorageClass,
} from "@kubernetes/client-node";
import { kinds, WORKLOAD_KINDS } from "../../api/kinds.ts";
import { describe, groupOf, type Kind, type KubeObject, type Ref } from "../../api/object.ts";
import { type Selector, selectorQuery } from "../../api/selector.ts";
import { hasStatus, type ListOptions, orUnknown, type Reader } from "../../kube/reader.ts";
import { compareText } from "../../util/strings.ts";
import { checkDaemonSet } from "./daemon-set.ts";
import { checkAnyKind, checkClaim, checkCrd, checkCustomResource } from "./objects.ts";
import { checkPod, needsEvents, type Pod } from "./pod.ts";
import { type CheckContext, type CheckResult, current, failing, type Live, timeOf } from "./result.ts";
import { checkDeployment, checkJob, checkStatefulSet } from "./workloads.ts";

const MAX_EVENT_READS = 3;

const BUILT_IN_WITH_HEALTH = [
  "Deployment",
  "DaemonSet",
  "StatefulSet",
  "Job",
  "Pod",
  "PersistentVolumeClaim",
  "CustomResourceDefinition",
];
const BUILT_IN_GROUP =
  /^(|apps|batch|policy|autoscaling|(rbac\.authorization|admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|resource|scheduling|storage)\.k8s\.io)$/;

export function isBuiltIn(kind: Kind): boolean {
  return BUILT_IN_GROUP.test(groupOf(kind));
}

/** Secrets, ConfigMaps, RBAC, Services and the like have no health, and are never read. */
export function hasHealth(kind: Kind): boolean {
  return !isBuiltIn(kind) || BUILT_IN_WITH_HEALTH.includes(kind.kind);
}

export interface CheckOptions extends Omit<CheckContext, "changedAt"> {
  /** Whether a workload whose counts add up is healthy with no look at its pods. */
  trustsCounts?: boolean;
}

const REPLICATED = [kinds.deployment.kind, kinds.daemonSet.kind, kinds.statefulSet.kind] as string[];

type Workload = KubeObject & { spec?: { selector?: Selector } };

/** Reads what each kind's rules need from a target, and applies them. Make a new one for each check of an addon. */
export class HealthChecker {
  /** The kinds that the target would not let it read. */
  readonly unchecked = new Set<string>();
  /** How many objects it has judged. */
  checked = 0;
  readonly #target: Reader;
  readonly #context: CheckContext & CheckOptions;

  constructor(target: Reader, context: CheckContext & CheckOptions) {
    this.#target = target;
    this.#context = context;
  }

  async checkRef(ref: Ref): Promise<CheckResult> {
    // CRDs are large, and do not turn unready once established.
    if (this.#context.trustsCounts && ref.kind === kinds.crd.kind) return current(0);
    const found = await this.#permitted(ref, async () => ({ object: await this.#target.get(ref) }));
    if (!found) return current(0);
    if (found.object) return this.check(found.object);
    const wasCleanedUp = isBuiltIn(ref) && ref.kind === kinds.job.kind;
    return wasCleanedUp ? current() : failing("ObjectMissing", `${describe(ref)} is gone`);
  }

  check(object: KubeObject): Promise<CheckResult> {
    this.checked++;
    return this.checkHook(object);
  }

  /** By the same rules, but it is none of the release's objects. */
  async checkHook(object: KubeObject): Promise<CheckResult> {
    const { now } = this.#context;
    // Scaling raises a workload's generation, and its pods tell more than its controller's delay does.
    const mayBeScaling =
      this.#context.allowsScaling &&
      isBuiltIn(object) &&
      REPLICATED.includes(object.kind) &&
      !object.metadata.deletionTimestamp;
    const objection = mayBeScaling ? undefined : checkAnyKind(object);
    if (objection) return objection;
    switch (isBuiltIn(object) && object.kind) {
      case "Deployment":
        return this.#deployment(object as Live<V1Deployment>);
      case "DaemonSet":
        return this.#daemonSet(object as Live<V1DaemonSet>);
      case "StatefulSet":
        return this.#withPods(object, (pods) => checkStatefulSet(object as Live<V1StatefulSet>, pods, this.#context));
      case "Job":
        return this.#withPods(object, (pods) => checkJob(object as Live<V1Job>, pods, now));
      case "Pod":
        return checkPod(await this.#withEvent(object), now);
      case "PersistentVolumeClaim":
        return this.#claim(object);
      case "CustomResourceDefinition":
        return checkCrd(object);
      default:
        return checkCustomResource(object, now);
    }
  }

  async list<T extends KubeObject>(kind: Kind, options: ListOptions): Promise<T[] | undefined> {
    const items = await this.#permitted(kind, () => this.#target.list<T>(kind, options));
    return items?.sort((a, b) => compareText(a.metadata.name, b.metadata.name));
  }

  /** For what only adds detail: a kind that may not be read is not reported. */
  async search(kind: Kind, options: ListOptions): Promise<KubeObject[]> {
    return (await orUnknown(() => this.#target.list(kind, options))) ?? [];
  }

  /** Whether what it could not read includes something that runs pods. */
  get isBlind(): boolean {
    return WORKLOAD_KINDS.some(({ kind }) => this.unchecked.has(kind));
  }

  #deployment(deployment: Live<V1Deployment>): Promise<CheckResult> {
    return this.#withPods(deployment, async (pods) => {
      const replicaSets =
        pods && (await this.list<Live<V1ReplicaSet>>(kinds.replicaSet, { ...scopeOf(deployment), metadataOnly: true }));
      return checkDeployment(deployment, { pods, replicaSets }, this.#context);
    });
  }

  #daemonSet(set: Live<V1DaemonSet>): Promise<CheckResult> {
    return this.#withPods(set, async (pods) => {
      const result = checkDaemonSet(set, { pods }, this.#context);
      if (!pods || (result.state === "current" && !result.scaling)) return result;
      return checkDaemonSet(
        set,
        { pods, nodes: await this.list<Live<V1Node>>(kinds.node, { cached: true }) },
        this.#context,
      );
    });
  }

  async #claim(claim: Live<V1PersistentVolumeClaim>): Promise<CheckResult> {
    const name = claim.status?.phase === "Bound" ? undefined : claim.spec?.storageClassName;
    const read = (): Promise<V1StorageClass | undefined> =>
      this.#target.get({ ...kinds.storageClass, name: name ?? "" });
    return checkClaim(claim, name ? await this.#permitted(kinds.storageClass, read) : undefined);
  }

  async #withPods(
    workload: KubeObject,
    check: (pods: Pod[] | undefined) => CheckResult | Promise<CheckResult>,
  ): Promise<CheckResult> {
    const byCounts = await check(undefined);
    if (this.#context.trustsCounts && byCounts.state === "current" && !byCounts.scaling) return byCounts;
    const pods = await this.list<Pod>(kinds.pod, scopeOf(workload));
    const stuck = new Set(pods?.filter(needsEvents).slice(0, MAX_EVENT_READS));
    return check(pods && (await Promise.all(pods.map((pod) => (stuck.has(pod) ? this.#withEvent(pod) : pod)))));
  }

  async #withEvent(pod: Pod): Promise<Pod> {
    if (!needsEvents(pod)) return pod;
    const { namespace, uid } = pod.metadata;
    const events = await this.list<Live<CoreV1Event>>(kinds.event, {
      namespace,
      fieldSelector: `involvedObject.uid=${uid}`,
    });
    const time = (event: Live<CoreV1Event>): number => timeOf(event.lastTimestamp ?? event.eventTime);
    // A mount that times out repeats the mount's own error in vaguer words.
    const telling = events?.filter(({ message }) => !message?.startsWith("Unable to attach or mount volumes"));
    return { ...pod, lastEvent: telling?.sort((a, b) => time(a) - time(b)).at(-1) };
  }

  async #permitted<T>({ kind }: Kind, read: () => Promise<T>): Promise<T | undefined> {
    try {
      return await read();
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      this.unchecked.add(kind);
      return undefined;
    }
  }
}

function scopeOf({ metadata, spec }: Workload): ListOptions {
  return { namespace: metadata.namespace, labelSelector: selectorQuery(spec?.selector ?? {}) };
}
