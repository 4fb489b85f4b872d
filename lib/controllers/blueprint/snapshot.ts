// All that the Blueprint controller decides from.

import { z } from "zod";
import type { Named, Version } from "../../api/object.ts";
import type { RolloutSpec } from "../../api/rollout.ts";
import type { BlueprintReport } from "../../api/target-cluster.ts";
import type { StatusOwner } from "../../engine/contract/status.ts";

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

/**
 * Kept on the cluster beside its assignment, until it is healthy at a finished revision.
 * `trial`: it was not broken when it was given this revision. `repair`: an earlier revision had broken it.
 * `stuck`: it was in a wait with no deadline already, so such a wait is not this revision's doing.
 * `failed`: this revision has broken it. That holds until it is healthy, so that a halt outlasts a lost status.
 */
export const MARKS = ["trial", "repair", "stuck", "failed"] as const;
export type Mark = (typeof MARKS)[number];

/** `tender rollback`'s pin. It holds while the spec is still the one that it was set over. */
export const rollbackPin = z.object({ v: z.literal(1), revision: z.string(), over: z.string() });

export const rolloutProgress = z.object({ v: z.literal(1), revision: z.string(), passed: z.array(z.string()) });

export interface ClusterView extends Named {
  version: Version;
  selected: boolean;
  /** Its place among the stages. */
  stage: number;
  /** The revision that it is assigned. */
  assigned?: string;
  mark?: Mark;
  /** The ids of the held changes that it has been granted. */
  granted: string[];
  /** Whether its status is about its current spec. */
  hasReported: boolean;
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
  progress?: z.infer<typeof rolloutProgress>;
  pin?: "holds" | "lapsed";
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
