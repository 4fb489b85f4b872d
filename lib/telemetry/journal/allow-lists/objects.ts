// What the journal may keep of Tender's own objects, and of the parts that every kind shares.
import type { AddonSpec, AddonStatus } from "../../../api/addon.ts";
import type { BlueprintStatus } from "../../../api/blueprint.ts";
import type { Condition, Metadata } from "../../../api/object.ts";
import type { CommonStatus } from "../../../api/status.ts";
import type { BlueprintReport, TargetClusterStatus } from "../../../api/target-cluster.ts";
import type { SourceState } from "../../../flux/source-state.ts";
import type { HealthReport } from "../../../target/health/release.ts";
import type { CheckResult } from "../../../target/health/result.ts";
import { type AllowList, type Fields, keep, storedAs } from "../redact.ts";

export const named = keep("namespace", "name");
export const ref = { ...named, ...keep("apiVersion", "kind") };
export const version = keep("uid", "resourceVersion");
export const trouble = { reason: "keep", message: "sentence" } as const;
export const phaseStatus = { ...trouble, phase: "keep" } as const;

export const condition = {
  ...trouble,
  ...keep("type", "status", "observedGeneration", "lastTransitionTime"),
} satisfies AllowList<Condition>;

export const metadata = {
  ...named,
  ...version,
  ...keep("generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "finalizers"),
  labels: "labels",
  annotations: "annotations",
  ownerReferences: "drop",
  // Field ownership spells out the keys of a release's values.
  managedFields: {
    ...keep("manager", "operation", "apiVersion", "fieldsType", "subresource", "time"),
    fieldsV1: "drop",
  },
} satisfies AllowList<Metadata>;

const commonStatus = {
  ...phaseStatus,
  ...keep("observedGeneration", "since"),
  conditions: condition,
} satisfies AllowList<CommonStatus>;

const counts = keep("total", "available", "progressing", "waiting", "unhealthy", "suspended", "removing");
const cause = { ...phaseStatus, addon: "keep" } as const;

export const addonSpec = {
  ...keep("cluster", "addon", "needs", "deletionPolicy", "isKustomization"),
  prepared: { namespace: "keep", secrets: { ...named, from: named } },
  manifest: {
    ...keep("digest", "serial", "namespace", "local"),
    pin: keep("of", "digest"),
    inventory: { ...ref, origin: "keep" },
  },
  sources: { ...named, kind: "keep" },
} satisfies AllowList<AddonSpec>;

const failedJob = { ...named, message: "sentence" } as const;

export const addonStatus = {
  ...commonStatus,
  ...keep("root", "version"),
  health: {
    ...phaseStatus,
    ...keep("digest", "wasAvailable", "failingSince", "restarts"),
    scaling: keep("of", "since"),
    probation: { ...keep("of", "since", "seconds"), message: "sentence" },
    failedJobs: failedJob,
    progress: keep("ready", "at"),
  },
} satisfies AllowList<AddonStatus>;

export const blueprintReport = {
  ...named,
  ...keep("revision", "standing", "available", "idle", "hasReleases", "phase"),
  newestVersions: "annotations",
  proof: {
    ...keep("of", "state", "healthySince", "unreachableSince", "restarts"),
    ...keep("hasPassed", "hasSoaked", "proved", "stillBroken", "wasEmpty"),
    message: "sentence",
    cause,
  },
  held: keep("id", "addon", "change", "detail"),
  cause,
} satisfies AllowList<BlueprintReport>;

export const clusterStatus = {
  ...commonStatus,
  ...keep("ready", "kubernetesVersion"),
  addons: counts,
  causes: cause,
  blueprints: blueprintReport,
} satisfies AllowList<TargetClusterStatus>;

export const blueprintStatus = {
  ...commonStatus,
  ...keep("revision", "ready"),
  rollout: {
    ...keep("state", "stage", "updated", "inFlight", "pending", "skipped", "failed", "until"),
    message: "sentence",
  },
  held: keep("digest", "changes", "clusters", "first"),
  clusters: counts,
  causes: { ...cause, ...keep("cluster", "clusters") },
} satisfies AllowList<BlueprintStatus>;

export const sourceState = {
  ...named,
  ...keep("kind", "exists", "fetched", "chartName"),
  trouble,
} satisfies AllowList<SourceState>;

const checkResult = {
  ...trouble,
  ...keep("state", "ready", "since", "restarts", "silentNodes", "isIndirect"),
  probation: { ...trouble, ...keep("of", "ms", "restartedAt", "isLoop", "isVague") },
  scaling: { ...trouble, of: "keep" },
  about: keep("kind", "namespace", "name", "container", "isPinned"),
} satisfies AllowList<CheckResult>;

export const healthReport = {
  ...checkResult,
  ...keep("unchecked", "blind"),
  checked: storedAs("judged", "keep"),
  hook: checkResult,
  failedJobs: failedJob,
} satisfies AllowList<HealthReport>;

/** A HelmRepository or HelmChart that Tender makes. */
export const sourceSpec = {
  ...keep("type", "interval", "provider", "chart", "version", "reconcileStrategy", "valuesFiles"),
  url: "url",
  sourceRef: ref,
  secretRef: named,
  certSecretRef: named,
} satisfies Fields;

export const awaitedObject = { ...ref, condition: "keep" } satisfies Fields;

export const admission = keep("v", "state", "changed", "from");
