// A trial: one cluster's attempt to prove one revision. The Blueprint admits the cluster, the cluster records its
// baseline before it changes anything, and then it reports its proof until the revision has finished.
import { z } from "zod";
import { parseStored } from "../util/data.ts";
import { digest } from "../util/digest.ts";
import { cause, time } from "./status.ts";

const names = z.array(z.string());

/** Written by the Blueprint, in the annotation `rollout.tender.dev/BLUEPRINT` of the TargetCluster. */
const admission = z.object({
  v: z.literal(1),
  /**
   * - `joining`: it may install a first revision at once, provided that it turns out to be empty.
   * - `queued`: it is assigned a first revision, and must not write it before its turn.
   * - `trial`: it has been given its turn.
   * - `repair`: an earlier revision broke it or is unproven on it, and this one changes the addons under suspicion.
   * - `failed`: the revision broke it. This outlasts a lost status, and ends when the cluster passes.
   */
  state: z.enum(["joining", "queued", "trial", "repair", "failed"]),
  /** The addons that the revision changes on this cluster, and those that earlier revisions left unproven. */
  changed: names,
  /** Where it returns if it turns out to have been unreachable. Empty for a first revision. */
  from: z.string().optional(),
});

/** Written by the cluster, in the annotation `baseline.tender.dev/BLUEPRINT`. */
export const baseline = z.object({
  v: z.literal(1),
  /** The trial's id. */
  of: z.string(),
  /** The addons of any Blueprint that were Available. */
  available: names,
  /** The addons that were already failing, or waiting with no deadline. */
  broken: names,
});

export const proof = z.object({
  of: z.string().describe("The id of the trial that this is about."),
  state: z
    .enum(["Occupied", "Unreachable", "Waiting", "Proving", "Passed", "Failed", "Lost"])
    .describe(
      "Occupied: it is not empty, so it needs a turn. Unreachable: it has not answered since its admission. Waiting: it is held up with no deadline. Lost: it passed, and has since gone silent or lost another addon.",
    ),
  message: z.string().describe("What it still has to prove, or why it failed."),
  cause: cause.optional().describe("What broke."),
  healthySince: time.optional().describe("Since when the changed addons have been Available with no restart."),
  unreachableSince: time.optional().describe("Since when the cluster has not answered."),
  restarts: z.int().optional().describe("How often the changed addons' containers have restarted."),
  hasPassed: z.boolean().optional().describe("Whether it has lasted for rollout.minHealthy."),
  hasSoaked: z.boolean().optional().describe("Whether it has lasted for its stage's soak too."),
  proved: names.optional().describe("The changed addons that it has tried successfully."),
  stillBroken: names.optional().describe("The changed addons that were broken before, and still are."),
  wasEmpty: z.boolean().optional().describe("Whether no addon was Available before the trial."),
});

export type Admission = z.infer<typeof admission>;
export type Baseline = z.infer<typeof baseline>;
export type Proof = z.infer<typeof proof>;

export function parseAdmission(text: string | undefined): Admission | undefined {
  return parseStored(admission, text);
}

/** Ties a baseline and a proof to one admission. It stays the same when a trial fails or recovers. */
export function trialId(revision: string | undefined, { state, changed }: Admission): string {
  return digest([revision, changed, state === "joining" || state === "queued" ? state : "trial"], 10);
}

/** Whether the cluster was given a turn, and so answers for the revision. */
export function isOnTrial(admission: Admission | undefined): admission is Admission {
  return !!admission && admission.state !== "joining" && admission.state !== "queued";
}
