// The contract between a controller and the engine: observe reads, decide is pure, and the engine writes.
import { describe, type Manifest, type Named, type Ref, type Version } from "../../api/object.ts";
import type { Reader } from "../../kube/reader.ts";
import type { Mapping } from "../../util/data.ts";
import type { Caches } from "./caches.ts";

export interface EventSpec {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
}

/** A body that may hold values, and so stays out of snapshots and decisions: they carry its digest. */
export interface Sealed {
  sealed: string;
}

/**
 * One write. `precondition` is the version that the decision read: if the object has changed since, the write is not
 * made and the reconcile starts again. After an earlier step has written the object, that step's version is used.
 */
export type Action = {
  ref: Ref;
  /** Default: the hub. */
  on?: "target";
} /** Creates an object that is named by its content, so one that exists already is as good. */ & (
  | { do: "ensure"; body: Manifest | Sealed }
  /** Server-side apply. With no precondition it only creates. `manager` replaces the reconciler's field manager. */
  | { do: "apply"; body: Manifest | Sealed; precondition?: Version; manager?: string }
  /** A JSON merge patch. With no precondition it is skipped unless an earlier step wrote the object. */
  | { do: "patch"; patch: Mapping; precondition?: Version; event?: EventSpec }
  /** Makes an Event and nothing else. Its name keeps it from being made twice. */
  | { do: "announce"; about: Version; name: string; event: EventSpec }
  /** With no precondition it is skipped unless an earlier step wrote the object. */
  | { do: "delete"; precondition?: Version }
  /** Replaces the status. `isRewording` is set when only its messages differ from the stored one. */
  | { do: "report"; status: Mapping; isRewording?: true; event?: EventSpec; precondition?: Version }
);

export interface Decision {
  /** Steps run in turn, the actions of a step together. Their number does not depend on refusals. */
  steps: Action[][];
  /** While other keys wait, the steps from this one on may be left to a later reconcile. */
  canWaitFrom?: number;
  /** Look again no later than this, even if no event comes. */
  requeueAfterMs?: number;
}

export function writeErrorKey(ref: { kind: string; namespace?: string; name: string }, on?: "target"): string {
  return on ? `${describe(ref)} on the target` : describe(ref);
}

/** Why an API server refused a write, by the writeErrorKey of its object. */
export type WriteErrors = Readonly<Record<string, string>>;

export interface Observation<Snapshot> {
  snapshot: Snapshot;
  /** The sealed bodies, by digest. */
  bodies: ReadonlyMap<string, Manifest>;
  /** The client that read the target, for the actions that are on it. */
  target?: Reader;
}

/** A kubeconfig that has passed the checks for a tenant's. */
export interface TargetAccess {
  server: string;
  proxy?: string;
  tls: { ca?: string; cert?: string; key?: string; servername?: string };
  authorization?: string;
  /** Instead of `authorization`: tokens for this EKS cluster, by Tender's own AWS identity. */
  eks?: { cluster: string; region: string };
}

/** Access by Tender's own cloud identity to the cluster with this ARN, or why a namespace may not have it. */
export type CloudAccess = (arn: string, namespace: string) => Promise<TargetAccess | { refusal: string }>;

export interface Download {
  text: string;
  digest: string;
}

/** Its message goes to a tenant, and never quotes what was served. */
export class DownloadError extends Error {}

/** With a `digest`, content that was seen before may be given again. */
export type Downloader = (url: string, digest: string | undefined) => Promise<Download>;

export interface Clients {
  cloud?: CloudAccess;
  /** The proxies that a tenant's kubeconfig may name. */
  allowedProxies?: readonly string[];
  download: Downloader;
  /** Fetches what Flux's source-controller serves at this URL. */
  artifact?(url: URL): Promise<Uint8Array>;
  caches: Caches;
  /** Tells this hub from the others that the process serves. */
  hubName: string;
  /** It may answer from a cache that lags. */
  hub: Reader;
  /** Where it does, this reads the hub live, as the target of a `local` cluster. */
  liveHub?: Reader;
  target(access: TargetAccess): Reader;
}

export interface Reconciler<Snapshot> {
  /** Default: tender. */
  fieldManager?: string;
  /** Undefined when there is nothing to decide about. */
  observe(clients: Clients, key: Named, now: number): Promise<Observation<Snapshot> | undefined>;
  /** Pure. Asked again after a refused write, so that the later steps can report it. */
  decide(snapshot: Snapshot, now: number, writeErrors: WriteErrors): Decision;
  /**
   * Whether the write may follow from cached objects, once the cluster, its Blueprints and its kubeconfig are confirmed.
   * Default: only a status or an Event may, and before any other write the whole observation is repeated live.
   */
  mayRestOnCache?(action: Action, snapshot: Snapshot): boolean;
}
