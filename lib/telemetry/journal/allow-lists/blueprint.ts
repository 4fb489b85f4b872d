// What the journal may keep of a Blueprint's snapshot.

import type { BlueprintSnapshot } from "../../../controllers/blueprint/snapshot.ts";
import { type AllowList, keep, storedAs } from "../redact.ts";
import { admission, blueprintReport, blueprintStatus, named, ref, version } from "./objects.ts";

const selector = { matchLabels: "labels", matchExpressions: keep("key", "operator", "values") } as const;
const window = keep("cron", "duration", "timeZone");

export const blueprintSnapshot = {
  key: named,
  blueprint: {
    ...keep("generation", "finalizers", "suspended", "bypasses", "pin", "isDeleted", "isLeavingWithTender"),
    ...keep("approved", "maxRemovals", "promotion"),
    ofSpec: keep("revision", "over"),
    rolledBackFrom: keep("revision", "cluster", "reason", "addon"),
    ref,
    version,
    status: blueprintStatus,
    problems: "sentence",
    rollout: {
      ...keep("maxUpdate", "minHealthy", "onFailure", "maxFailures", "maxRemovals"),
      stages: { ...keep("name", "soak", "approval"), clusterSelector: selector },
      windows: window,
    },
    progress: keep("v", "revision", "passed", "promoted", "proved"),
    ledger: keep("v", "granting", "unasked", "overflowed", "approvals"),
  },
  desired: storedAs("wanted", "keep"),
  revisions: { ...keep("name", "finished"), version },
  clusters: {
    ...named,
    ...keep("selected", "stage", "assigned", "granted", "hasReported", "hasAddons", "migratedBaseline"),
    admission,
    changes: keep("changed", "removed"),
    windows: window,
    version,
    report: blueprintReport,
  },
} satisfies AllowList<BlueprintSnapshot>;
