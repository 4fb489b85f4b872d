// What the journal may keep of healing's snapshot and diagnosis.
import type { HealDecision } from "../../../controllers/heal/decide.ts";
import type { SourceEvidence } from "../../../controllers/heal/evidence/evidence.ts";
import type { HealSnapshot } from "../../../controllers/heal/observe.ts";
import type { TrimmedRelease } from "../../../controllers/heal/release.ts";
import type { Decision } from "../../../engine/contract/reconciler.ts";
import { type AllowList, keep, storedAs } from "../redact.ts";
import { condition, healthReport, metadata, named, ref, sourceState, version } from "./objects.ts";

export const actionPolicy = {
  ...keep("disableWait", "disableHooks", "crds", "timeout"),
  strategy: keep("name", "retryInterval"),
  remediation: keep("retries", "remediateLastFailure", "strategy"),
};

const release = {
  ...keep("apiVersion", "kind", "touchedAt"),
  metadata,
  spec: {
    ...keep("releaseName", "targetNamespace", "storageNamespace", "timeout", "suspend", "serviceAccountName"),
    driftDetection: keep("mode"),
    valuesFrom: "drop",
    chart: { spec: { ...keep("chart", "version"), sourceRef: ref } },
    chartRef: ref,
    dependsOn: named,
    test: keep("enable", "ignoreFailures"),
    kubeConfig: { secretRef: keep("name", "key"), configMapRef: keep("name") },
    install: actionPolicy,
    upgrade: actionPolicy,
  },
  status: {
    helmChart: "drop",
    ...keep("observedGeneration", "lastAttemptedGeneration", "lastAttemptedReleaseAction", "lastHandledReconcileAt"),
    ...keep("failures", "installFailures", "upgradeFailures", "storageNamespace"),
    ...keep("lastAttemptedRevision", "lastAttemptedConfigDigest"),
    conditions: condition,
    history: {
      ...named,
      ...keep(
        "version",
        "status",
        "chartName",
        "chartVersion",
        "configDigest",
        "firstDeployed",
        "lastDeployed",
        "action",
      ),
    },
    inventory: { entries: keep("id", "v") },
  },
  suspension: keep("by", "since"),
} satisfies AllowList<TrimmedRelease>;

const source = {
  ...sourceState,
  ...keep("suspended", "chart", "version", "hasCredentials", "quotable"),
  objectVersion: version,
  url: "url",
} satisfies AllowList<SourceEvidence>;

export const healSnapshot = {
  ...keep("maxForced", "isAnnounced"),
  evidence: storedAs("facts", {
    ...keep("cleared", "workersHeldBy", "sharedWith", "pendingService"),
    release,
    blockage: keep("is", "on", "root", "dependency", "cycle"),
    source,
    upstream: source,
    pods: healthReport,
  }),
  policy: keep("name", "heals", "maxAttempts", "resumeAfterMs", "stopsLoops"),
  slots: { version, held: { ...named, ...keep("resourceVersion", "token", "at") } },
} satisfies AllowList<HealSnapshot>;

export const healDecision = {
  diagnosis: { ...keep("cause", "since"), summary: "sentence", advice: "sentence", clue: "sentence" },
  remediation: storedAs("prescription", {
    ...keep("action", "until"),
    advice: "sentence",
    source,
    record: {
      ...keep("v", "generation", "attempts", "seen", "told"),
      last: keep("at", "action", "token", "mark", "resends"),
    },
  }),
} satisfies AllowList<Omit<HealDecision, keyof Decision>>;
