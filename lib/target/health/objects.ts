// The rules for every kind, and the health of CRDs, APIServices and volume claims.
import type { V1PersistentVolumeClaim, V1StorageClass } from "@kubernetes/client-node";
import { type Condition, conditionOf, type KubeObject } from "../../api/object.ts";
import { conditionsOf, reasonOf } from "./conventions.ts";
import { type CheckResult, current, failing, indirect, type Live, nameOf, STARTING, starting } from "./result.ts";

export type Statused = KubeObject & { status?: { observedGeneration?: unknown; conditions?: Condition[] } };

/** Whether its status is about its present spec at all. Undefined where it is. */
export function checkGeneration(object: Statused): CheckResult | undefined {
  const { status, metadata } = object;
  if (metadata.deletionTimestamp) return starting("Terminating", `${nameOf(object)} is being deleted`);
  const isBehind = typeof status?.observedGeneration === "number" && status.observedGeneration !== metadata.generation;
  return isBehind ? starting(STARTING, `${nameOf(object)} waits for its controller`) : undefined;
}

/** The kstatus rules that come before those of any kind. Undefined where they have no objection. */
export function checkAnyKind(object: Statused): CheckResult | undefined {
  const [name, { status }, behind] = [nameOf(object), object, checkGeneration(object)];
  if (behind) return behind;
  const first = conditionsOf(status).find(
    (each) => ["Reconciling", "Stalled"].includes(each.type) && each.status === "True",
  );
  if (!first) return undefined;
  return (first.type === "Stalled" ? failing : starting)(reasonOf(first), `${name}: ${first.message ?? first.type}`);
}

export function checkApiService(service: Statused): CheckResult {
  const available = conditionOf(service.status, "Available");
  if (available?.status === "True") return current();
  const message = `${nameOf(service)} is not available${available?.message ? `: ${available.message}` : " yet"}`;
  return indirect(starting(reasonOf(available ?? {}, STARTING), message));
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
