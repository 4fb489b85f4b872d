// All that the Blueprint controller decides from.

import { z } from "zod";
import type { Named, Version } from "../../api/object.ts";
import type { RolloutSpec, Window } from "../../api/rollout.ts";
import type { BlueprintReport } from "../../api/target-cluster.ts";
import type { Admission } from "../../api/trial.ts";
import type { StatusOwner } from "../../engine/contract/status.ts";
import type { AddonChanges } from "../../render/changes.ts";
import type { RollbackPin } from "../../render/revision.ts";

/** Kept in an annotation on the Blueprint, and written before any grant that rests on it. */
export const ledger = z.object({
  v: z.literal(1),
  /** The sets of changes, one for each cluster, that are approved but not yet granted. One patch records them all. */
  granting: z.array(z.string()),
  /** The times in the last hour at which a cluster lost an addon under maxRemovals. */
  unasked: z.array(z.number()),
  /** More were wanted than maxRemovals allows. Those wait for a person, not for the next hour. */
  overflowed: z.boolean(),
  /** How many approvals have been used. It is part of the next digest, so one that is left in Git is spent. */
  approvals: z.int(),
});

export type Ledger = z.infer<typeof ledger>;

export interface Terms {
  ledger?: Ledger;
  /** The digest that a person has approved. */
  approved?: string;
  maxRemovals: number;
}

/** What a Blueprint remembers of its desired revision, in the annotation tender.dev/rollout. */
export const rolloutProgress = z.object({
  v: z.literal(1),
  revision: z.string(),
  /** The stages that have passed. */
  passed: z.array(z.string()),
  /** The manual stages that a person has let begin. */
  promoted: z.array(z.string()).optional(),
  /** The addons that some cluster has proved. */
  proved: z.array(z.string()).optional(),
});

export type RolloutProgress = z.infer<typeof rolloutProgress>;

export interface ClusterView extends Named {
  version: Version;
  selected: boolean;
  /** Its place among the stages. */
  stage: number;
  /** The revision that it is assigned. */
  assigned?: string;
  admission?: Admission;
  /** Set while its admission is still stored as version 0.1.0 stored it: the addons to take as having been Available. */
  migratedBaseline?: string[];
  /** What the desired revision would change, unless it is assigned that already. */
  changes?: AddonChanges;
  /** Its own maintenance windows, while it needs a turn. */
  windows?: Window[];
  /** The ids of the held changes that it has been granted. */
  granted: string[];
  /** Whether its status is about its current spec. */
  hasReported: boolean;
  /** Whether it has addons of any Blueprint. */
  hasAddons?: boolean;
  /** What the cluster last said of this Blueprint's addons. */
  report?: BlueprintReport;
}

export interface BlueprintView extends StatusOwner, Terms {
  version: Version;
  finalizers: string[];
  suspended: boolean;
  problems: string[];
  bypasses: string[];
  rollout: RolloutSpec;
  progress?: RolloutProgress;
  /** The annotation tender.dev/promote: a revision, or "REVISION/STAGE". */
  promotion?: string;
  /** The revision of the spec, whatever is pinned, and the name for a pin's `over`. */
  ofSpec?: { revision: string; over: string };
  /** A rollback's pin lapses when the spec changes. */
  pin?: "holds" | "lapsed";
  rolledBackFrom?: RollbackPin["failed"];
  isDeleted: boolean;
  /** It is deleted because Tender's CRDs are, and then nothing is uninstalled. */
  isLeavingWithTender: boolean;
}

export interface RevisionView {
  name: string;
  version: Version;
  /** Its place in the order in which revisions finished. 0 if it never has. */
  finished: number;
}

export interface BlueprintSnapshot {
  key: Named;
  /** Undefined once the Blueprint is gone. */
  blueprint?: BlueprintView;
  /** The revision that clusters should run: the spec's, a pinned one, or the last good one while the spec is invalid. */
  desired?: string;
  /** Newest first. */
  revisions: RevisionView[];
  /** Those that it selects, and those that still have something of it. */
  clusters: ClusterView[];
}

export function lastFinishedOf(revisions: readonly RevisionView[]): RevisionView | undefined {
  return revisions.filter(({ finished }) => finished > 0).sort((a, b) => b.finished - a.finished)[0];
}
