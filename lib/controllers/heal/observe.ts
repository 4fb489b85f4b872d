// Reads one HelmRelease, its policy and the evidence around it into a snapshot.
import { kinds } from "../../api/kinds.ts";
import { hashedName } from "../../api/names.ts";
import type { Named } from "../../api/object.ts";
import type { Clients } from "../../engine/contract/reconciler.ts";
import { fluxWaitsForPods, isUnseen } from "../../flux/release-state.ts";
import type { HelmRelease } from "../../flux/types.ts";
import { traceDependencies } from "./diagnose/dependencies.ts";
import { diagnose, NOTICED_WITHIN_MS, stuckSince } from "./diagnose/diagnose.ts";
import { shardOf } from "./diagnose/flux-workers.ts";
import { type Evidence, unmetPrerequisite } from "./evidence/evidence.ts";
import { evidenceFromHub, readBusyShards } from "./evidence/from-hub.ts";
import { gatherEvidence, indexWithDependencies } from "./evidence/gather.ts";
import { mayNeedHealing, type Policy, readPolicy } from "./policy.ts";
import { currentCondition, idOf, isOwn, isReadyForFlux, type TrimmedRelease, trimRelease } from "./release.ts";
import { planRemediation, type Remediation } from "./remediation/plan.ts";
import { readSlots, type Slots } from "./remediation/slots.ts";

const MAX_DEPENDENCIES_READ = 200;

export interface HealSnapshot {
  evidence: Evidence;
  policy: Policy;
  maxForced: number;
  /** Read only where the step needs one. */
  slots?: Slots;
  /** Whether the Event for this finding exists, where the release may not carry a note of it. */
  isAnnounced?: boolean;
}

export async function observeRelease(
  clients: Clients,
  key: Named,
  now: number,
  maxForced: number,
): Promise<HealSnapshot | undefined> {
  const { hub } = clients;
  const release = await hub.get<HelmRelease>({ ...kinds.helmRelease, ...key });
  const policy = release && mayNeedHealing(release) ? await readPolicy(hub, release) : undefined;
  if (!release || !policy) return undefined;

  const subject = trimRelease(release);
  const isInLine = isUnseen(release) && !release.spec.suspend && now - stuckSince(subject) >= NOTICED_WITHIN_MS;
  const [related, index, busy] = await Promise.all([
    isOwn(release) && (isReadyForFlux(release) || isUnseen(release)) && !release.spec.suspend
      ? {}
      : gatherEvidence(evidenceFromHub(clients, { quotesAll: false }), release, now),
    indexWithDependencies(hub, [release], MAX_DEPENDENCIES_READ),
    isInLine ? readBusyShards(clients, now) : undefined,
  ]);
  // The releases that hold the workers may be other tenants': they are named, and no more.
  const evidence: Evidence = {
    ...related,
    release: subject,
    blockage: traceDependencies(index).get(idOf(release)),
    workersHeldBy: busy?.get(shardOf(release)),
  };

  // Deciding is pure and cheap, so it is asked here which further reads it will need.
  const diagnosis = diagnose(evidence, now);
  const remediation = planRemediation(evidence, diagnosis, policy, now);
  const mayBeNews = remediation.action !== "None" && !mayWrite(subject, policy);
  const event = { ...kinds.event, namespace: key.namespace, name: noticeName(subject, diagnosis.cause, remediation) };
  return {
    evidence,
    policy,
    maxForced,
    slots: policy.heals && holdsWorker(subject, remediation) ? await readSlots(hub, now) : undefined,
    isAnnounced: mayBeNews ? (await hub.get(event, { metadataOnly: true })) !== undefined : undefined,
  };
}

/** A release that someone suspended is touched only where a HealPolicy says so. */
export function mayWrite({ spec, metadata }: TrimmedRelease, policy: Policy): boolean {
  return policy.heals && !metadata.deletionTimestamp && (!spec.suspend || policy.resumeAfterMs !== undefined);
}

/** Whether the step would occupy one of Flux's workers. A nudge does if it retries an action that waits for pods. */
export function holdsWorker(release: TrimmedRelease, { action, source }: Remediation): boolean {
  const retriesAction = !source && !unmetPrerequisite(release) && !!currentCondition(release, "Released", "False");
  return action === "Force" || action === "Reset" || (action === "Nudge" && retriesAction && fluxWaitsForPods(release));
}

export function noticeName({ metadata }: TrimmedRelease, cause: string, { action }: Remediation): string {
  return hashedName(metadata.name, [metadata.uid, metadata.generation, cause, action]);
}
