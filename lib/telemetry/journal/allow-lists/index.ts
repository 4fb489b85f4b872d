// The allow-lists by kind of message, and the one for decisions.
import type { DiscoverySnapshot } from "../../../controllers/clusterapi/reconciler.ts";
import type { SourcesSnapshot } from "../../../controllers/sourcegc/reconciler.ts";
import type { Action, Decision } from "../../../engine/contract/reconciler.ts";
import type { Key } from "../../../engine/queue.ts";
import { type AllowList, type Fields, keep, storedAs } from "../redact.ts";
import { blueprintSnapshot } from "./blueprint.ts";
import { clusterSnapshot } from "./cluster.ts";
import { actionPolicy, healDecision, healSnapshot } from "./heal.ts";
import {
  addonSpec,
  addonStatus,
  awaitedObject,
  blueprintStatus,
  clusterStatus,
  metadata,
  named,
  ref,
  sourceSpec,
  trouble,
  version,
} from "./objects.ts";

const discoverySnapshot = {
  key: named,
  cluster: { ...keep("isDeleted", "apiVersion"), labels: "labels" },
  target: {
    ...keep("isDeleted", "createdAt", "isConfirmed", "digest", "secret"),
    version,
    labels: "labels",
    waitFor: awaitedObject,
  },
} satisfies AllowList<DiscoverySnapshot>;

const sourcesSnapshot = { unused: { ref, version } } satisfies AllowList<SourcesSnapshot>;

export const SNAPSHOT_FIELDS: Record<Key["kind"], Fields> = {
  Blueprint: blueprintSnapshot,
  TargetCluster: clusterSnapshot,
  HelmRelease: healSnapshot,
  Cluster: discoverySnapshot,
  SharedSources: sourcesSnapshot,
};

/** An object that Tender writes, or a patch. Whatever may hold values is sealed, and only its digest is here. */
const written = {
  ...keep("apiVersion", "kind", "sealed"),
  metadata,
  spec: {
    ...addonSpec,
    ...sourceSpec,
    suspend: "keep",
    install: actionPolicy,
    upgrade: actionPolicy,
    kubeConfig: { secretRef: named },
    waitFor: awaitedObject,
  },
  data: keep("claims"),
} satisfies Fields;

const action = {
  ...keep("do", "on", "name", "isRewording", "manager"),
  ref,
  precondition: storedAs("over", version),
  about: version,
  body: written,
  patch: written,
  status: { ...addonStatus, ...clusterStatus, ...blueprintStatus },
  event: { ...trouble, type: "keep" },
} satisfies AllowList<Action>;

const decision = {
  steps: action,
  canWaitFrom: "keep",
  requeueAfterMs: storedAs("lookAgainMs", "keep"),
} satisfies AllowList<Decision>;

export const DECISION_FIELDS: Fields = { ...decision, ...healDecision };
