// The health of custom resources, CRDs and volume claims.
import type { V1PersistentVolumeClaim, V1StorageClass } from "@kubernetes/client-node";
import { type Condition, conditionOf, type KubeObject } from "../../api/object.ts";
import { type CheckResult, current, failing, type Live, STARTING, starting, timeOf } from "./result.ts";
import { nameOf } from "./workloads.ts";

/** kstatus would pass a custom resource that its controller has not seen yet. */
const FIRST_STATUS_MS = 30_000;

export type Statused = KubeObject & { status?: { observedGeneration?: unknown; conditions?: Condition[] } };

/** The kstatus rules that come before those of any kind. Undefined where they have no objection. */
export function checkAnyKind(object: Statused): CheckResult | undefined {
  const name = nameOf(object);
  const { status, metadata } = object;
  if (metadata.deletionTimestamp) return starting("Terminating", `${name} is being deleted`);
  if (typeof status?.observedGeneration === "number" && status.observedGeneration !== metadata.generation) {
    return starting(STARTING, `${name} waits for its controller`);
  }
  const first = conditionsOf(object).find(
    (each) => ["Reconciling", "Stalled"].includes(each.type) && each.status === "True",
  );
  if (!first) return undefined;
  return (first.type === "Stalled" ? failing : starting)(reasonOf(first), `${name}: ${first.message ?? first.type}`);
}

export function checkCustomResource(object: Statused, now: number): CheckResult {
  const name = nameOf(object);
  const ready = conditionsOf(object).find(({ type }) => type === "Ready");
  if (ready && (ready.observedGeneration ?? object.metadata.generation) !== object.metadata.generation) {
    return starting(STARTING, `${name} waits for its controller`);
  }
  if (ready)
    return ready.status === "True" ? current() : starting(reasonOf(ready), `${name}: ${ready.message ?? "not ready"}`);
  const isNew = now - timeOf(object.metadata.creationTimestamp) < FIRST_STATUS_MS;
  return isNew && Object.keys(object.status ?? {}).length === 0
    ? starting(STARTING, `${name} has no status yet`)
    : current();
}

export function checkCrd(crd: Statused): CheckResult {
  const [names, established] = [conditionOf(crd.status, "NamesAccepted"), conditionOf(crd.status, "Established")];
  if (established?.status === "True" && names?.status !== "False") return current(0);
  const refusal = [names, established].find((each) => each?.status === "False" && each.reason !== "Installing");
  if (refusal) return failing(reasonOf(refusal), `${nameOf(crd)}: ${refusal.message}`);
  return starting(STARTING, `${nameOf(crd)} is not established yet`);
}

export function checkClaim(
  claim: Live<V1PersistentVolumeClaim>,
  storageClass: V1StorageClass | undefined,
): CheckResult {
  if (claim.status?.phase === "Bound") return current();
  if (claim.status?.phase === "Lost") return failing("ClaimLost", `${nameOf(claim)} has lost its volume`);
  const hasConsumer = claim.metadata.annotations?.["volume.kubernetes.io/selected-node"] !== undefined;
  if (storageClass?.volumeBindingMode === "WaitForFirstConsumer" && !hasConsumer) return current();
  return starting("ClaimPending", `${nameOf(claim)} is not bound to a volume`);
}

/** A custom resource's status may have any shape. */
function conditionsOf({ status }: Statused): Condition[] {
  return Array.isArray(status?.conditions) ? status.conditions.filter(Boolean) : [];
}

/** A reason goes into an Event and a table column, so only a short word will do. */
function reasonOf({ reason }: Condition): string {
  return typeof reason === "string" && /^[A-Za-z]\w{0,63}$/.test(reason) ? reason : "NotReady";
}
