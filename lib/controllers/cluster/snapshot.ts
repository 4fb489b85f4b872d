// All that the cluster controller decides from.

import type { AddonSpec, AddonStatus, Applied } from "../../api/addon.ts";
import type { HookProgress } from "../../api/install-hooks.ts";
import type { Manifest, Metadata, Named, Ref, Version } from "../../api/object.ts";
import type { PhaseStatus } from "../../api/status.ts";
import type { TargetClusterStatus } from "../../api/target-cluster.ts";
import type { Admission, Baseline } from "../../api/trial.ts";
import type { StatusOwner } from "../../engine/contract/status.ts";
import type { Identity } from "../../flux/identity.ts";
import type { ReleaseState } from "../../flux/release-state.ts";
import type { SourceState } from "../../flux/source-state.ts";
import type { RenderedAddon } from "../../render/addon.ts";
import type { ClusterPlan, PlannedAddon } from "../../render/cluster-plan.ts";
import type { HealthReport } from "../../target/health/release.ts";
import type { CheckResult } from "../../target/health/result.ts";
import type { PrerequisitesView } from "./addons/prerequisites/view.ts";

/** All that `decide` knows of a cluster. It holds digests and verdicts, never values, manifests or pod specs. */
export interface ClusterSnapshot extends Pick<ClusterPlan, "conflicts" | "idleOverrides"> {
  cluster: StatusOwner &
    Named & {
      version: Version;
      suspended: boolean;
      isDeleted: boolean;
      finalizers: string[];
      status?: Partial<TargetClusterStatus>;
    };
  assigned: AssignedRevision[];
  /** As the target gives it now. */
  kubernetesVersion?: string;
  /** False when an assigned revision could not be read or planned, so that what is wanted is not fully known. */
  complete: boolean;
  /** Set where the target's identity is not the recorded one. */
  identity?: IdentityChange;
  /** The first closed gate that holds every addon. */
  gate?: PhaseStatus;
  /** One that holds only charts: Flux is not there. */
  chartGate?: PhaseStatus;
  /** The held changes that have been approved, by id. */
  granted: string[];
  /** The shared sources that do not exist yet. */
  sourcesToCreate: Manifest[];
  /** The shared charts that still name a repository whose name held a token. */
  sourcesToRepoint?: { ref: Ref; version: Version; repository: string }[];
  /** The pinned copies of sources whose originals have another address or other credentials by now. */
  sourcesToUpdate?: { ref: Ref; version: Version; spec: Record<string, unknown> }[];
  addons: AddonView[];
}

export type IdentityChange =
  /** None is recorded, or nothing is installed that a change could matter to. */
  | { is: "first"; id: string }
  /** With no `doubt`, the cluster was rebuilt. */
  | { is: "changed"; id: string; from: string; doubt?: string };

/** Another HelmRelease that manages the addon's Helm release. */
export interface Rival extends Named {
  /** Set where the addon is to take that release over. */
  adoption?: {
    refusal?: string;
    version: Version;
    chartName?: string;
    isBusy: boolean;
    isOrphaned: boolean;
    /** The HelmChart that Flux made for it. */
    chart?: { ref: Ref; version: Version };
  };
}

export interface AssignedRevision {
  blueprint: Named;
  revision: string;
  suspended: boolean;
  /** Of the ControllerRevision, if it exists. */
  version?: Version;
  /** Present from the cluster's admission until the revision has finished. */
  trial?: Trial;
  /** The versions that ranges have just resolved to, and that the revision has yet to pin, by their annotations. */
  newPins?: Record<string, string>;
}

export interface Trial {
  admission: Admission;
  /** It may be that of an earlier trial. */
  baseline?: Baseline;
  minHealthy: string;
  /** That of the cluster's stage. */
  soak?: string;
  /** For a cluster that is joining: it turned out not to be empty. */
  isOccupied?: boolean;
}

export interface AddonView {
  name: string;
  /** Of its Addon and its HelmRelease. */
  objectName: string;
  /** Undefined for one that no Blueprint gives this cluster any more. */
  desired?: Omit<PlannedAddon, "name" | keyof RenderedAddon> & {
    release?: DesiredRelease;
    manifest?: DesiredManifest;
  };
  observed?: ObservedRelease;
  installed?: InstalledManifest;
  record?: AddonRecord;
  prerequisites?: PrerequisitesView;
  /** The Blueprint that gives it, or last gave it. */
  blueprint?: Named;
  /** For one that is not wanted, why. */
  removalReason?: RemovalReason;
  /** Whether Orphan is set for it anywhere. */
  orphans: boolean;
  /** A Helm release of another name that its HelmRelease once made, and that still runs on the target. */
  orphanedRelease?: OrphanedRelease;
  /** The addon whose release it takes over, by a rename. */
  predecessor?: string;
  rival?: Rival;
  /** For one that its cluster has switched off: why its uninstall would delete objects of others. */
  crdsInUse?: string;
  /** Objects that have its name, but are not its own. */
  taken?: { by: string; addonToo: boolean };
}

export type RemovalReason =
  /** Its owner said so, on the TargetCluster. */
  | "asked"
  /** It follows from a Blueprint or a label, and so needs approval. */
  | "implied"
  /** Its Blueprint is suspended or invalid, or is about to give it again. */
  | "undecided"
  | "blueprintMissing";

/** An addon's objects on the target, or why they could not be read. */
export type TargetState =
  { healthReport: HealthReport; accessError?: undefined } | { healthReport?: undefined; accessError: PhaseStatus };

/** What health is judged from. */
export interface RunningAddon {
  isKustomization?: boolean;
  /** Of the spec that Tender last wrote. */
  digest: string;
  state: ReleaseState;
  targetState: TargetState;
  timeout: string;
  /** Whether Flux's word will do where the pods cannot be read. */
  fluxWaits?: boolean;
  isRunningAction?: boolean;
  /** Flux has not begun a pass for this spec. */
  unseen?: boolean;
}

/** A HelmRelease, or a Kustomization, whose source then stands in `chart`. */
export interface DesiredRelease {
  isKustomization?: boolean;
  /** The hub does not serve Kustomizations. */
  isUnserved?: boolean;
  digest: string;
  identity: Identity;
  chart: SourceState;
  upstream?: SourceState;
  /** Those of the chart's `crds/` that Flux would write. */
  crds?: { name: string; kind: string; spec: string }[];
  /** Why the chart could not be inspected. */
  inspectionFailure?: string;
  /** For a version range. Until it is pinned, `chart` is the HelmChart that resolves it. */
  range?: { chart: SourceState; upstream: SourceState; annotation: string; newest?: string };
}

export interface ObservedRelease extends RunningAddon {
  version: Version;
  createdAt: string;
  deletedAt?: string;
  finalizers: string[];
  /** Whether it holds every field that is wanted now. */
  isUpToDate: boolean;
  identity: Identity;
  chartRef?: string;
  chartName?: string;
  chartVersion?: string;
  /** Helm's count, or 0 before the first install. */
  revision: number;
  isRunningAction: boolean;
  /** Tender has suspended it in order to delete it without an uninstall. */
  isOrphaned: boolean;
  isSuspended?: boolean;
  /** Tender has suspended it, because the kubeconfig led to another cluster. A rebuilt one gets it back in its turn. */
  pausedFor?: "Held" | "Rebuilt";
  /** It carries the mark of an uninstall. */
  isMarked?: boolean;
  /** When Tender lately had Flux put back what was deleted on the target. */
  putBackAt?: number[];
  uninstallError?: string;
  /** The last request to reconcile that it was sent, and the last that Flux has handled. */
  request?: string;
  handledRequest?: string;
  /** Whether it lacks only a setting of Helm's actions, which causes none. */
  needsOnlySettings?: boolean;
  installHooks?: InstallHooks;
  origins?: Origins;
  /** For one that is not Tender's yet. The fields hold the names of values, and none of the values. */
  adoption?: { refusal?: string; managedFields: Metadata["managedFields"] };
}

/** For a Kustomization: what must be done before Flux may prune its objects. */
export interface Origins {
  isPruning: boolean;
  /** Its source changes without Tender, so an object could enter and leave the folder unseen. */
  isUnpinned?: boolean;
  /** Set while Flux may be applying objects that the inventory does not list yet: until when a change waits for that. */
  applyingUntil?: number;
  /** The objects that were there before it, and that Flux would still prune. */
  unmarked: { ref: Ref; version: Version }[];
  /** The new list of examined objects, if that has changed. */
  record?: string;
  /** Why some could not be examined. */
  accessError?: PhaseStatus;
}

/** For a release whose install failed, until its install hooks have succeeded. */
export interface InstallHooks {
  progress: HookProgress;
  /** Whether the HelmRelease holds that progress already. */
  isRecorded: boolean;
  /** In the order in which they run. Undefined until the release is applied, and where they cannot be read. */
  hooks?: InstallHook[];
  /** Why they cannot be read. */
  refusal?: string;
}

export interface InstallHook {
  id: string;
  ref: Ref;
  event: "pre-install" | "post-install";
  /** The sealed body to send. */
  body: string;
  /** A Job or a Pod, which must end well. Anything else must only exist. */
  isRun: boolean;
  /** Whether it is deleted once the hooks have succeeded. */
  isTemporary: boolean;
  /** Undefined if it does not exist. */
  version?: Version;
  run?: Pick<CheckResult, "state" | "reason" | "message"> & {
    createdAt: number;
    /** Tender did not start it from the present content. */
    isOutdated: boolean;
    isOfEarlierInstall: boolean;
  };
}

export interface DesiredManifest {
  /** Undefined while the content is unknown. */
  digest?: string;
  namespace: string;
  keepsDrift: boolean;
  timeout: string;
  /** Those of a kind that is served. Undefined where the content or the target could not be read. */
  objects?: DesiredObject[];
  unserved: string[];
  failure?: { message: string; isInvalid: boolean };
  accessError?: PhaseStatus;
  /** What a URL served that the revision has no digest for yet. */
  toPin?: { annotation: string; digest: string };
  /** The pin that its Addon holds instead, for a URL with variables. */
  ownPin?: { of: string; digest: string };
  local: boolean;
}

export interface DesiredObject {
  ref: Ref;
  /** A digest of what the manifest says of it. */
  content: string;
  /** For a CRD, a digest of its spec alone. */
  crdSpec?: string;
  /** The sealed body to send. */
  body: string;
  /** Undefined if it does not exist. */
  version?: Version;
  drifted: boolean;
  /** Whether it exists, and holds fields that some Tender applied. */
  isApplied?: boolean;
  /** The addon's namespace, which the manifest needs and does not hold. */
  isImplied: boolean;
}

export interface InstalledManifest {
  digest: string;
  /** What was applied of that content, if anything. */
  applied?: Applied;
  targetState: TargetState;
  /** The objects of its inventory that exist, may be deleted, and are not wanted. Undefined if not known. */
  surplus?: SurplusObject[];
}

export interface SurplusObject {
  ref: Ref;
  version: Version;
  isTerminating: boolean;
  /** Set for one that Tender did not create, and so only lets go of. These are the others' managed fields. */
  kept?: { managedFields: Metadata["managedFields"] };
}

export interface AddonRecord {
  version: Version;
  generation: number;
  createdAt: string;
  labels?: Record<string, string>;
  spec: AddonSpec;
  status?: Partial<AddonStatus>;
}

export interface OrphanedRelease {
  releaseName: string;
  targetNamespace: string;
  /** One of its workloads. */
  object: string;
}
