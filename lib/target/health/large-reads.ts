// Keeps a large cluster cheap to check: pods and nodes are trimmed as they arrive, and are not read at every look.
import type { V1Container, V1Node } from "@kubernetes/client-node";
import pLimit from "p-limit";
import { conditionOf, type KubeObject } from "../../api/object.ts";
import type { CacheSpec, Caches } from "../../engine/contract/caches.ts";
import type { Pod } from "./pod.ts";
import type { CheckResult, Live } from "./result.ts";

/** A workload of fewer pods is read afresh at every look. */
const MANY_PODS = 100;
const REST_MS_PER_POD = 60;
const MOST_REST_MS = 120_000;
/** While its counts move, it is read this many times as often. */
const WHILE_MOVING = 4;

interface Verdict {
  result: CheckResult;
  generation?: number;
  resourceVersion: string;
  at: number;
  restMs: number;
}

const VERDICTS: CacheSpec<Verdict> = { max: 5000, ttl: MOST_REST_MS };

type Node = Live<V1Node>;
type Counted = KubeObject & { spec?: { replicas?: number }; status?: { desiredNumberScheduled?: number } };

/** Shared by the checks of all addons in one observation of a cluster. */
export class LargeReads {
  readonly #caches: Caches;
  readonly #clusterId: string;
  readonly #inTurn = pLimit(1);
  #nodes?: Promise<Node[]>;

  constructor(caches: Caches, clusterId: string) {
    this.#caches = caches;
    this.#clusterId = clusterId;
  }

  nodes(read: () => Promise<Node[]>): Promise<Node[]> {
    this.#nodes ??= this.#inTurn(read);
    return this.#nodes;
  }

  /** Long lists are read one at a time, so that only one page is ever held untrimmed. */
  pods<T>({ spec, status }: Counted, read: () => Promise<T>): Promise<T> {
    return (status?.desiredNumberScheduled ?? spec?.replicas ?? 0) < MANY_PODS ? read() : this.#inTurn(read);
  }

  /** What its pods lately showed. That never makes an addon Available, and never serves as a proof. */
  recall(
    { metadata }: KubeObject,
    { byCounts, trustsCounts, now }: { byCounts: CheckResult; trustsCounts?: boolean; now: number },
  ): CheckResult | undefined {
    const verdict = this.#caches.of(VERDICTS).get(`${this.#clusterId} ${metadata.uid}`);
    if (!verdict || verdict.generation !== metadata.generation) return undefined;
    const { result, at, restMs } = verdict;
    const holds =
      verdict.resourceVersion === metadata.resourceVersion
        ? now - at < restMs && (trustsCounts || result.state !== "current")
        : now - at < restMs / WHILE_MOVING && result.state !== "current" && byCounts.state !== "current";
    return holds ? result : undefined;
  }

  remember({ metadata }: KubeObject, result: CheckResult, { pods, now }: { pods: number; now: number }): void {
    const { uid, generation, resourceVersion } = metadata;
    const restMs = Math.min(MOST_REST_MS, pods * REST_MS_PER_POD);
    const verdict = pods < MANY_PODS ? undefined : { result, generation, resourceVersion, at: now, restMs };
    this.#caches.of(VERDICTS).set(`${this.#clusterId} ${uid}`, verdict);
  }
}

export function trimNode({ apiVersion, kind, metadata, status }: Node): Node {
  const { name, uid, resourceVersion, creationTimestamp } = metadata;
  const ready = conditionOf(status, "Ready");
  return {
    apiVersion,
    kind,
    metadata: { name, uid, resourceVersion, creationTimestamp },
    status: { conditions: ready && [ready] },
  };
}

export function trimPod({ apiVersion, kind, metadata, spec, status }: Pod): Pod {
  const { annotations: _annotations, managedFields, ...identity } = metadata;
  const trimContainer = ({
    name,
    restartPolicy,
    readinessProbe,
    livenessProbe,
    startupProbe,
  }: V1Container): V1Container => ({
    name,
    restartPolicy,
    readinessProbe: readinessProbe && {},
    livenessProbe: livenessProbe && {},
    startupProbe: startupProbe && {},
  });
  return {
    apiVersion,
    kind,
    metadata: { ...identity, managedFields: managedFields?.map(({ subresource, time }) => ({ subresource, time })) },
    spec: spec && {
      nodeName: spec.nodeName,
      affinity: spec.nodeName ? undefined : spec.affinity,
      restartPolicy: spec.restartPolicy,
      initContainers: spec.initContainers?.map(trimContainer),
      containers: spec.containers?.map(trimContainer),
    },
    status,
  };
}
