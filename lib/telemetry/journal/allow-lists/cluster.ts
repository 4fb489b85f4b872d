// What the journal may keep of a cluster's snapshot.
import type { AddonView, ClusterSnapshot, TargetState } from "../../../controllers/cluster/snapshot.ts";
import { type AllowList, keep, storedAs } from "../redact.ts";
import {
  addonSpec,
  addonStatus,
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
  inspection: storedAs("inspection", healthReport),
  obstacle: storedAs("obstacle", phaseStatus),
} satisfies AllowList<TargetState>;

const addon = {
  ...keep("name", "objectName", "orphans", "predecessor"),
  wanted: storedAs("wanted", {
    ...keep("sourceField", "isManifest", "deletionPolicy", "needs"),
    blueprint: named,
    problem: phaseStatus,
    notes: storedAs("notes", { ...trouble, type: "keep" }),
    release: { digest: "keep", identity, chart: sourceState, upstream: sourceState },
    manifest: {
      ...keep("digest", "namespace", "keepsDrift", "timeout", "unserved", "local"),
      objects: { ...keep("content", "body", "drifted", "isImplied"), ref, version },
      failure: { message: "sentence", isInvalid: "keep" },
      obstacle: storedAs("obstacle", phaseStatus),
      toPin: keep("annotation", "digest"),
      ownPin: keep("of", "digest"),
    },
  }),
  live: storedAs("live", {
    ...keep("digest", "timeout", "fluxWaits", "unseen", "createdAt", "deletedAt", "finalizers", "revision"),
    ...keep("chartRef", "chartName", "chartVersion", "isRunningAction", "isOrphaned"),
    asWanted: storedAs("asWanted", "keep"),
    state: { is: "keep", trouble },
    look: storedAs("look", targetStateFields),
    version,
    identity,
    uninstallError: "sentence",
    adoption: { refusal: "keep", managedFields: metadata.managedFields },
  }),
  installed: {
    digest: "keep",
    applied: keep("v", "serial", "at", "lacking"),
    look: storedAs("look", targetStateFields),
    surplus: { ref, version, isTerminating: "keep" },
  },
  record: { ...keep("generation", "createdAt"), version, labels: "labels", spec: addonSpec, status: addonStatus },
  blueprint: named,
  departure: storedAs("departure", "keep"),
  stray: storedAs("stray", keep("releaseName", "targetNamespace", "object")),
  taken: keep("by", "addonToo"),
} satisfies AllowList<AddonView>;

export const clusterSnapshot = {
  ...keep("complete", "granted", "idleOverrides"),
  cluster: {
    ...named,
    ...keep("generation", "suspended", "isDeleted", "finalizers", "isInRollout"),
    ref,
    version,
    status: clusterStatus,
  },
  assigned: { ...keep("revision", "suspended"), blueprint: named, version },
  gate: phaseStatus,
  chartGate: phaseStatus,
  sourcesToCreate: { ...keep("apiVersion", "kind"), metadata, spec: sourceSpec },
  addons: addon,
  conflicts: { blueprint: named, addon: "keep", message: "sentence" },
} satisfies AllowList<ClusterSnapshot>;
