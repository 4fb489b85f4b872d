// Reads an addon's objects from a target, and applies each kind's health rules.

import type {
  V1DaemonSet,
  V1Deployment,
  V1Job,
  V1Node,
  V1PersistentVolumeClaim,
  V1ReplicaSet,
  V1StatefulSet,
  V1StorageClass,
} from "@kubernetes/client-node";
import type { FailedJob } from "../../api/addon.ts";
import type { HealthRules } from "../../api/health.ts";
import { isBuiltIn, kinds, WORKLOAD_KINDS } from "../../api/kinds.ts";
import { describe, fullName, type Kind, type KubeObject, type Named, type Ref } from "../../api/object.ts";
import { type Selector, selectorQuery } from "../../api/selector.ts";
import { hasStatus, type ListOptions, orUnknown, type Reader } from "../../kube/reader.ts";
import { compareText } from "../../util/strings.ts";
import { checkCustomResource, FIRST_STATUS_MS, hasNoStatus } from "./custom-resource.ts";
import { checkDaemonSet } from "./daemon-set.ts";
import { checkWebhooks, hasEndpoints } from "./endpoints.ts";
import { createErrorOf, type KubeEvent, lastTellingEvent, probeFailuresOf } from "./events.ts";
import { type LargeReads, trimNode, trimPod } from "./large-reads.ts";
import { checkAnyKind, checkApiService, checkClaim, checkCrd, checkGeneration } from "./objects.ts";
import { checkPod, isReady, needsEvents, type Pod, quietMsOf } from "./pod.ts";
import { refusedPods } from "./replicas.ts";
import {
  about,
  type CheckContext,
  type CheckResult,
  current,
  failing,
  indirect,
  type Live,
  nameOf,
  STARTING,
  timeOf,
} from "./result.ts";
import { UserRules } from "./user-rules.ts";
import { checkDeployment, checkJob, checkStatefulSet, isOwnedBy, JOB_FAILED } from "./workloads.ts";

const MAX_EVENT_READS = 3;

const BUILT_IN_WITH_HEALTH = [
  ...WORKLOAD_KINDS.map(({ kind }) => kind),
  "Pod",
  "PersistentVolumeClaim",
  "CustomResourceDefinition",
  "APIService",
  "MutatingWebhookConfiguration",
  "ValidatingWebhookConfiguration",
];

export interface CheckOptions extends Omit<CheckContext, "changedAt"> {
  /** Whether a workload whose counts add up is healthy with no look at its pods. */
  trustsCounts?: boolean;
  rules?: HealthRules;
  /** The Jobs that were seen to fail. One that has been cleaned up since has still failed. */
  failedJobs?: readonly FailedJob[];
  /** Whether a CRD that is absent is no fault, because Flux was told to leave CRDs alone. */
  skipsCrds?: boolean;
  largeReads?: LargeReads;
}

const REPLICATED = [kinds.deployment.kind, kinds.daemonSet.kind, kinds.statefulSet.kind] as string[];

const SILENT_ON_REFUSAL = [kinds.daemonSet.kind, kinds.statefulSet.kind, kinds.job.kind] as string[];

type Workload = KubeObject & { spec?: { selector?: Selector } };

/** Reads what each kind's rules need from a target, and applies them. Make a new one for each check of an addon. */
export class HealthChecker {
  /** The kinds that the target would not let it read. */
  readonly unchecked = new Set<string>();
  /** How many objects it has judged. */
  checked = 0;
  readonly #target: Reader;
  readonly #context: CheckContext & CheckOptions;
  readonly #rules: UserRules;
  readonly #failedJobs: Map<string, FailedJob & { isGone: boolean }>;
  readonly #services = new Map<string, Promise<boolean | undefined>>();
  /** The custom resources that have no status, and whose kind can have one. */
  readonly #unreported: string[] = [];
  /** The least time for which a pod that was read has stood still. */
  #quietMs = Number.POSITIVE_INFINITY;

  constructor(target: Reader, context: CheckContext & CheckOptions) {
    this.#target = target;
    this.#context = context;
    this.#rules = new UserRules(context.rules);
    const remembered = context.failedJobs?.filter((job) => !this.#rules.ignores({ ...kinds.job, ...job }));
    this.#failedJobs = new Map(remembered?.map((job) => [fullName(job), { ...job, isGone: true }]));
  }

  /** Secrets, ConfigMaps, RBAC, Services and the like have no health, and are read only for a user's own check. */
  counts(ref: Ref): boolean {
    const hasHealth = !isBuiltIn(ref) || BUILT_IN_WITH_HEALTH.includes(ref.kind) || !!this.#rules.checkFor(ref);
    return hasHealth && !this.#rules.ignores(ref);
  }

  async checkRef(ref: Ref): Promise<CheckResult> {
    const is = ({ kind }: Kind): boolean => isBuiltIn(ref) && ref.kind === kind;
    // A copy that may lag can keep an addon Available, but never make it so.
    const cached = !!this.#context.trustsCounts && !this.#rules.checkFor(ref);
    // CRDs are large, and do not turn unready once established.
    const metadataOnly = cached && is(kinds.crd);
    const found = await this.#permitted(ref, async () => ({
      object: await this.#target.get(ref, { metadataOnly, cached }),
    }));
    if (!found) return current(0);
    if (found.object)
      return metadataOnly ? (checkAnyKind({ ...found.object, ...kinds.crd }) ?? current(0)) : this.check(found.object);
    if (is(kinds.job)) return current();
    return is(kinds.crd) && this.#context.skipsCrds ? current(0) : failing("ObjectMissing", `${describe(ref)} is gone`);
  }

  async check(object: KubeObject): Promise<CheckResult> {
    this.checked++;
    const result = await this.checkHook(object);
    if (isBuiltIn(object) && object.kind === kinds.job.kind) {
      const { namespace = "", name } = object.metadata;
      if (result.reason === JOB_FAILED)
        this.#failedJobs.set(fullName(object.metadata), { namespace, name, message: result.message, isGone: false });
      else if (!object.metadata.deletionTimestamp) this.#failedJobs.delete(fullName(object.metadata));
    }
    return result;
  }

  get failedJobs(): FailedJob[] {
    return [...this.#failedJobs.values()]
      .map(({ isGone: _isGone, ...job }) => job)
      .sort((a, b) => compareText(fullName(a), fullName(b)));
  }

  /** What follows from all the objects together. Ask once they are checked. */
  conclusions(): CheckResult[] {
    const gone = [...this.#failedJobs.values()]
      .filter(({ isGone }) => isGone)
      .map(({ message }) =>
        failing(JOB_FAILED, `${message}. It has been removed since: fix the cause, and run it again`),
      );
    // The operator's time to report runs from when the addon's pods are up, however old the resource is.
    const [name] = this.#quietMs < FIRST_STATUS_MS ? this.#unreported.sort() : [];
    const probation = { of: "status", ms: FIRST_STATUS_MS, reason: STARTING, message: `${name} has no status yet` };
    return name ? [...gone, { ...current(0), probation }] : gone;
  }

  /** By the same rules, but it is none of the release's objects. */
  async checkHook(object: KubeObject): Promise<CheckResult> {
    return about(await this.#judge(object), object);
  }

  async #judge(object: KubeObject): Promise<CheckResult> {
    const { now } = this.#context;
    const check = this.#rules.checkFor(object);
    if (check) return checkGeneration(object) ?? this.#rules.apply(check, object);
    // Scaling raises a workload's generation, and its pods tell more than its controller's delay does.
    const mayBeScaling =
      this.#context.allowsScaling &&
      isBuiltIn(object) &&
      REPLICATED.includes(object.kind) &&
      !object.metadata.deletionTimestamp;
    const objection = mayBeScaling ? undefined : checkAnyKind(object);
    if (objection) return isBuiltIn(object) ? this.#orRefusal(object, objection, []) : indirect(objection);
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
      case "APIService":
        return checkApiService(object);
      case "MutatingWebhookConfiguration":
      case "ValidatingWebhookConfiguration":
        return checkWebhooks(object, (service) => this.#answers(service));
      default:
        return this.#customResource(object);
    }
  }

  async #customResource(object: KubeObject): Promise<CheckResult> {
    const resource = hasNoStatus(object) ? await orUnknown(() => this.#target.resourceOf(object)) : undefined;
    if (resource?.hasStatus) this.#unreported.push(nameOf(object));
    return checkCustomResource(object, this.#context.now);
  }

  /** One that may not be read is taken to answer. */
  async #answers(service: Named): Promise<boolean> {
    const answer =
      this.#services.get(fullName(service)) ??
      this.#permitted(kinds.endpointSlice, () => hasEndpoints(this.#target, service));
    this.#services.set(fullName(service), answer);
    return (await answer) ?? true;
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
      const read = (): Promise<Live<V1Node>[]> => this.#target.list(kinds.node, { trim: trimNode });
      const nodes = await this.#permitted(kinds.node, () => this.#context.largeReads?.nodes(read) ?? read());
      return checkDaemonSet(set, { pods, nodes }, this.#context);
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
    const { now, largeReads } = this.#context;
    const recalled = largeReads?.recall(workload, { ...this.#context, byCounts });
    if (recalled) return recalled;
    const read = (): Promise<Pod[] | undefined> => this.list<Pod>(kinds.pod, { ...scopeOf(workload), trim: trimPod });
    const pods = await (largeReads?.pods(workload, read) ?? read());
    for (const pod of pods ?? []) this.#quietMs = Math.min(this.#quietMs, quietMsOf(pod, now));
    const stuck = new Set(pods?.filter((pod) => needsEvents(pod, now)).slice(0, MAX_EVENT_READS));
    const result = await check(
      pods && (await Promise.all(pods.map((pod) => (stuck.has(pod) ? this.#withEvent(pod) : pod)))),
    );
    const isIdleJob = workload.kind === kinds.job.kind && !(workload as Live<V1Job>).status?.active;
    const verdict = pods || isIdleJob ? await this.#orRefusal(workload, result, pods ?? []) : result;
    largeReads?.remember(workload, verdict, { pods: pods?.length ?? 0, now });
    return verdict;
  }

  /** Only a Deployment says in its status that its pods are refused. The others say it in their Events. */
  async #orRefusal(workload: KubeObject, result: CheckResult, pods: readonly Pod[]): Promise<CheckResult> {
    const isUnexplained = result.state === "starting" && [STARTING, "NoNodes"].includes(result.reason);
    const own = pods.filter((pod) => isOwnedBy(pod, workload));
    if (!isUnexplained || !SILENT_ON_REFUSAL.includes(workload.kind) || !own.every(isReady)) return result;
    const since = Math.max(0, ...own.map(({ metadata }) => timeOf(metadata.creationTimestamp)));
    const why = createErrorOf(await this.#eventsOf(workload), since);
    return why ? { ...result, ...refusedPods(nameOf(workload), why, own.length > 0), ready: result.ready } : result;
  }

  async #withEvent(pod: Pod): Promise<Pod> {
    if (!needsEvents(pod, this.#context.now)) return pod;
    const events = await this.#eventsOf(pod);
    const lastEvent = pod.status?.phase === "Pending" ? lastTellingEvent(events) : undefined;
    return { ...pod, lastEvent, probeFailures: probeFailuresOf(events) };
  }

  async #eventsOf({ metadata: { namespace, uid } }: KubeObject): Promise<KubeEvent[]> {
    return (await this.list<KubeEvent>(kinds.event, { namespace, fieldSelector: `involvedObject.uid=${uid}` })) ?? [];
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
