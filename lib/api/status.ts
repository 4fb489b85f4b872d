// The status fields that Blueprints, TargetClusters and Addons share.
import * as z from "zod";

/** Worst first. */
export const PHASES = ["Unhealthy", "Progressing", "Waiting", "Removing", "Suspended", "Available"] as const;

export const time = z.string().meta({ format: "date-time" });

export const phaseStatus = z.object({
  phase: z.enum(PHASES).describe("The state in one word."),
  reason: z.string().describe("The cause in one word."),
  message: z.string().describe("The root cause, and what to do about it."),
});

const condition = z.object({
  type: z.string().describe("What the condition is about."),
  status: z.string().describe("True or False."),
  reason: z.string().describe("The cause in one word."),
  message: z.string().describe("The cause in a sentence."),
  observedGeneration: z.int().describe("The generation that it describes."),
  lastTransitionTime: time.describe("When its status last changed."),
});

export const commonStatus = phaseStatus.extend({
  observedGeneration: z.int().describe("The generation that this status describes."),
  since: time.describe("When the phase last changed."),
  conditions: z.array(condition).describe("Ready, Reconciling and Stalled as kstatus reads them, and any notes."),
});

export const cause = phaseStatus.extend({
  addon: z.string().optional().describe("The addon where the trouble starts, unless it is the whole cluster's."),
});

const tally = (description: string): z.ZodInt => z.int().describe(description);

export const counts = z.object({
  total: tally("How many there are."),
  available: tally("How many are Available."),
  progressing: tally("How many are Progressing."),
  waiting: tally("How many are Waiting."),
  unhealthy: tally("How many are Unhealthy."),
  suspended: tally("How many are Suspended."),
  removing: tally("How many are Removing."),
});

export type PhaseStatus = z.infer<typeof phaseStatus>;
export type Phase = PhaseStatus["phase"];
export type CommonStatus = z.infer<typeof commonStatus>;
export type Cause = z.infer<typeof cause>;
export type Counts = z.infer<typeof counts>;

/** Something worth knowing that does not decide the phase. It is a condition, present only while it is true. */
export interface ExtraCondition {
  type: string;
  reason: string;
  message: string;
}
