// The result of assessing one addon: its phase, and the writes that it needs.

import type { AddonSpec, Health } from "../../../api/addon.ts";
import { kinds } from "../../../api/kinds.ts";
import { ANNOTATIONS } from "../../../api/names.ts";
import type { Ref } from "../../../api/object.ts";
import { phaseStatusOf, unhealthy } from "../../../api/phases.ts";
import type { PhaseStatus } from "../../../api/status.ts";
import type { HeldChange } from "../../../api/target-cluster.ts";
import type { Action, WriteErrors } from "../../../engine/contract/reconciler.ts";
import type { AddonView, AssignedRevision, ClusterSnapshot } from "../snapshot.ts";

/** An addon's writes, by the step that they belong to. Each step rests on the one before having landed. */
export interface Writes {
  /** What must be stored before anything changes. */
  prepare?: Action[];
  /** The addon's namespace, and then the copies of Secrets in it. */
  namespace?: Action[];
  secrets?: Action[];
  /** A release, or a manifest's CRDs and Namespaces. */
  first?: Action[];
  /** The rest of a manifest, and deletions. */
  second?: Action[];
  /** The record that all of that has landed. */
  confirm?: Action[];
}

/** One addon's phase, and what to write for it now. */
export interface Assessment extends PhaseStatus {
  addon: AddonView;
  writes?: Writes;
  health?: Health;
  /** Whether what runs is as wanted, with nothing in the way. */
  isCurrent: boolean;
  /** For a blocked addon, the one at the far end of the chain. */
  root?: Assessment;
  /** A change that needs approval, whether or not it has it yet. */
  held?: HeldChange;
  /** What its Addon should record of a manifest. */
  manifest?: AddonSpec["manifest"];
  /** What its Addon should record of its Secrets and namespace. Default: what it has. */
  prepared?: AddonSpec["prepared"];
  /** The leaving addon that it would be a second install of. */
  replaces?: string;
  /** Nothing is left of it, and so its Addon goes too. */
  isGone?: boolean;
}

/** Why an addon is not written now. */
export type Blocker = PhaseStatus & Pick<Assessment, "root" | "held" | "replaces">;

/** What every assessment may draw on. */
export interface DecisionContext {
  snapshot: ClusterSnapshot;
  now: number;
  writeErrors: WriteErrors;
}

/** Its HelmRelease or Kustomization: the one that exists, or else the one that is wanted. */
export function releaseRef({ objectName, observed, desired }: AddonView, { cluster }: ClusterSnapshot): Ref {
  const kind = (observed ?? desired?.release)?.isKustomization ? kinds.kustomization : kinds.helmRelease;
  return { ...kind, namespace: cluster.namespace, name: objectName };
}

export function kindNameOf(release: { isKustomization?: boolean } | undefined): "chart" | "kustomization" | "manifest" {
  if (!release) return "manifest";
  return release.isKustomization ? "kustomization" : "chart";
}

/** The arguments that name it to `flux`. */
export function fluxArgs({ kind, name, namespace }: Ref): string {
  return `${kind.toLowerCase()} ${name} -n ${namespace}`;
}

export function addonRef({ objectName }: AddonView, { cluster }: ClusterSnapshot): Ref {
  return { ...kinds.addon, namespace: cluster.namespace, name: objectName };
}

export function revisionRef({ blueprint, revision }: AssignedRevision): Ref {
  return { ...kinds.controllerRevision, namespace: blueprint.namespace, name: revision };
}

/** Adds pins to a revision. If another cluster has pinned meanwhile, the write conflicts and this one reads that pin. */
export function pinWrite(
  assigned: AssignedRevision | undefined,
  annotations: Record<string, string> | undefined,
): Action[] {
  if (!annotations || !assigned?.version) return [];
  return [
    { do: "patch", ref: revisionRef(assigned), precondition: assigned.version, patch: { metadata: { annotations } } },
  ];
}

/** An addon that stays as it is. A change that waits must not hide that what runs is broken. */
export function unchanged(addon: AddonView, blocker: Blocker | undefined, health: Health | undefined): Assessment {
  const stored = {
    addon,
    health,
    isCurrent: false,
    manifest: addon.record?.spec.manifest,
  };
  if (!blocker) return { ...phaseStatusOf(health ?? unhealthy("Unknown", "nothing is known of it")), ...stored };
  if (health?.phase !== "Unhealthy" || blocker.phase === "Unhealthy" || blocker.phase === "Removing")
    return { ...blocker, ...stored };
  return { ...unhealthy(health.reason, `${health.message}. Also: ${blocker.message}`), held: blocker.held, ...stored };
}

/** Everything of it is then applied again, its Jobs too. */
export function forgetApplied(addon: AddonView, snapshot: ClusterSnapshot): Action {
  const patch = { metadata: { annotations: { [ANNOTATIONS.applied]: null } } };
  return { do: "patch", ref: addonRef(addon, snapshot), precondition: addon.record?.version, patch };
}

export function orphanAdvice({ objectName }: AddonView, { cluster }: ClusterSnapshot): string {
  return `To leave it installed instead: \`kubectl annotate addon.tender.dev ${objectName} -n ${cluster.namespace} ${ANNOTATIONS.deletionPolicy}=Orphan\``;
}
