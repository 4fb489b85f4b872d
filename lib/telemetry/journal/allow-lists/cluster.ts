// What the journal may keep of a cluster's snapshot.

import type { AddonView, ClusterSnapshot, TargetState } from "../../../controllers/cluster/snapshot.ts";
import { type AllowList, keep, storedAs } from "../redact.ts";
import {
  addonSpec,
  addonStatus,
  admission,
  clusterStatus,
  healthReport,
  metadata,
  named,
  phaseStatus,
  ref,
  sourceSpec,
  sourceState,
  trouble,
  version,
} from "./objects.ts";

const identity = keep("local", "storageNamespace", "targetNamespace", "releaseName");

const targetStateFields = {
  healthReport: storedAs("inspection", healthReport),
  accessError: storedAs("obstacle", phaseStatus),
} satisfies AllowList<TargetState>;

const addon = {
  ...keep("name", "objectName", "orphans", "predecessor", "crdsInUse"),
  rival: {
    ...named,
    adoption: { ...keep("refusal", "chartName", "isBusy", "isOrphaned"), version, chart: { ref, version } },
  },
  desired: storedAs("wanted", {
    ...keep("sourceField", "isManifest", "deletionPolicy", "needs"),
    blueprint: named,
    problem: phaseStatus,
    extraConditions: storedAs("notes", { ...trouble, type: "keep" }),
    release: {
      ...keep("digest", "isKustomization", "isUnserved"),
      identity,
      crds: keep("name", "kind", "spec"),
      inspectionFailure: "sentence",
      chart: sourceState,
      upstream: sourceState,
      range: { ...keep("annotation", "newest"), chart: sourceState, upstream: sourceState },
    },
    manifest: {
      ...keep("digest", "namespace", "keepsDrift", "timeout", "unserved", "local"),
      objects: { ...keep("content", "crdSpec", "isApplied", "body", "drifted", "isImplied"), ref, version },
      failure: { message: "sentence", isInvalid: "keep" },
      accessError: storedAs("obstacle", phaseStatus),
      toPin: keep("annotation", "digest"),
      ownPin: keep("of", "digest"),
    },
  }),
  observed: storedAs("live", {
    ...keep("digest", "timeout", "fluxWaits", "unseen", "createdAt", "deletedAt", "finalizers", "revision"),
    ...keep("chartRef", "chartName", "chartVersion", "isRunningAction", "isOrphaned", "request", "handledRequest"),
    isUpToDate: storedAs("asWanted", "keep"),
    state: { is: "keep", trouble },
    targetState: storedAs("look", targetStateFields),
    version,
    identity,
    uninstallError: "sentence",
    ...keep("isKustomization", "needsOnlySettings", "isSuspended", "pausedFor", "isMarked", "putBackAt"),
    installHooks: {
      progress: keep("v", "done", "failures", "retriedAt"),
      isRecorded: "keep",
      refusal: "sentence",
      hooks: {
        ...keep("id", "event", "body", "isRun", "isTemporary"),
        ref,
        version,
        run: { ...trouble, ...keep("state", "createdAt", "isOutdated", "isOfEarlierInstall") },
      },
    },
    origins: {
      ...keep("isPruning", "isUnpinned", "applyingUntil", "record"),
      unmarked: { ref, version },
      accessError: phaseStatus,
    },
    adoption: { refusal: "keep", managedFields: metadata.managedFields },
  }),
  installed: {
    digest: "keep",
    applied: keep("v", "serial", "at", "lacking"),
    targetState: storedAs("look", targetStateFields),
    surplus: { ref, version, isTerminating: "keep", kept: { managedFields: metadata.managedFields } },
  },
  prerequisites: {
    accessError: phaseStatus,
    namespace: { ...keep("body", "hasMetadata"), ref, version },
    secrets: { ...keep("state", "body"), ref, version, from: named },
    surplus: { ref, version, from: named },
  },
  record: { ...keep("generation", "createdAt"), version, labels: "labels", spec: addonSpec, status: addonStatus },
  blueprint: named,
  removalReason: storedAs("departure", "keep"),
  orphanedRelease: storedAs("stray", keep("releaseName", "targetNamespace", "object")),
  taken: keep("by", "addonToo"),
} satisfies AllowList<AddonView>;

export const clusterSnapshot = {
  ...keep("kubernetesVersion", "complete", "granted", "idleOverrides"),
  cluster: {
    ...named,
    ...keep("generation", "suspended", "isDeleted", "finalizers"),
    ref,
    version,
    status: clusterStatus,
  },
  assigned: {
    ...keep("revision", "suspended"),
    blueprint: named,
    version,
    newPins: "annotations",
    trial: { ...keep("minHealthy", "soak", "isOccupied"), admission, baseline: keep("v", "of", "available", "broken") },
  },
  identity: keep("is", "id", "from", "doubt"),
  sourcesToRepoint: { ref, version, repository: "keep" },
  sourcesToUpdate: { ref, version, spec: sourceSpec },
  gate: phaseStatus,
  chartGate: phaseStatus,
  sourcesToCreate: { ...keep("apiVersion", "kind"), metadata, spec: sourceSpec },
  addons: addon,
  conflicts: { blueprint: named, addon: "keep", message: "sentence" },
} satisfies AllowList<ClusterSnapshot>;
