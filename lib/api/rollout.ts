// The `rollout` field of a Blueprint, and the status that reports on it.

import * as z from "zod";
import { dnsLabel, duration, durationMs, durationOrZero, withRules } from "./fields.ts";
import { matches } from "./selector.ts";
import { nonEmptySelector } from "./selector-schema.ts";
import { time } from "./status.ts";

/** The stage of the clusters that match no other. */
export const LAST_STAGE = "rest";

export const DEFAULT_MIN_HEALTHY = "1m";

const PERCENTAGE = "^([1-9][0-9]?|100)%$";

const maxUpdate = withRules(z.unknown().meta({ "x-kubernetes-int-or-string": true, maxLength: 4 }), {
  cel: `type(self) == string ? self.matches('${PERCENTAGE}') : self >= 1`,
  holds: (value) =>
    typeof value === "string" ? new RegExp(PERCENTAGE).test(value) : Number.isInteger(value) && Number(value) >= 1,
  message: "must be a count from 1, or a percentage from 1% to 100%",
});

const stage = z.strictObject({
  name: dnsLabel().describe("The stage's name."),
  clusterSelector: nonEmptySelector.describe("Its clusters. A cluster belongs to the first stage that it matches."),
  soak: duration.optional().describe("How long they must stay Available before the next stage begins."),
  approval: z
    .enum(["Automatic", "Manual"])
    .optional()
    .describe("Manual waits before this stage until someone promotes the revision. Default: Automatic."),
});

const window = z.strictObject({
  cron: z.string().max(200).describe("When it opens, in five fields."),
  duration: duration.describe("How long it stays open."),
  timeZone: z.string().max(64).optional().describe("An IANA name, such as Europe/Berlin. Default: UTC."),
});

export const windows = z.array(window).max(20);

export const rollout = z.strictObject({
  maxUpdate: maxUpdate
    .optional()
    .describe(
      "How many clusters may be updating at a time: a count or a percentage. Default: one at first, growing to 25%.",
    ),
  minHealthy: durationOrZero
    .optional()
    .describe(
      `How long the changed addons must be Available on a cluster, with no restart, before it has passed. Default: ${DEFAULT_MIN_HEALTHY}.`,
    ),
  onFailure: z
    .enum(["Halt", "Rollback"])
    .optional()
    .describe("Rollback pins the last finished revision when the rollout halts. Default: Halt."),
  stages: z.array(stage).max(20).optional().describe("Groups of clusters that go first, in order. All others follow."),
  windows: windows.optional().describe("Updates begin only while one is open. Default: always."),
  maxFailures: z
    .int()
    .min(0)
    .optional()
    .describe("How many clusters a revision may break before it halts. Default: 0."),
  maxRemovals: z
    .int()
    .min(0)
    .max(1000)
    .optional()
    .describe("How many clusters an hour may lose an addon without approval. Default: 0."),
});

const tally = (description: string): z.ZodInt => z.int().describe(description);

export const rolloutStatus = z.object({
  state: z
    .enum(["Finished", "Updating", "Soaking", "WindowClosed", "AwaitingPromotion", "Blocked", "Halted"])
    .describe("Where it stands."),
  stage: z.string().optional().describe("The stage that it is in. The clusters of no stage are `rest`."),
  updated: tally("Clusters at the revision that are not in flight, skipped or failed."),
  inFlight: tally("Clusters that hold a slot."),
  pending: tally("Clusters that wait for their turn."),
  skipped: tally("Clusters that are gated, suspended, unreachable or outside their own windows."),
  failed: tally("Clusters that the revision has broken."),
  until: time.optional().describe("When the soak ends, or the next window opens."),
  message: z.string().describe("The same in a sentence, with the cause of a halt."),
});

/**
 * One Blueprint's addons on a cluster, in a word. `stuck` is a wait that has no deadline, and `skipped` means that the
 * cluster is gated, suspended or unreachable. It decides who is admitted first. Only a proof decides who has passed.
 */
export const standing = z.enum(["healthy", "progressing", "stuck", "failing", "skipped"]);

export type RolloutSpec = z.infer<typeof rollout>;
export type RolloutStatus = z.infer<typeof rolloutStatus>;
export type Standing = z.infer<typeof standing>;
export type Window = z.infer<typeof window>;

export interface Stage {
  name: string;
  soakMs: number;
  isManual: boolean;
}

/** The last is that of the clusters which match no other. */
export function stagesOf({ stages = [] }: RolloutSpec): Stage[] {
  return [
    ...stages.map(({ name, soak, approval }) => ({
      name,
      soakMs: soak ? durationMs(soak) : 0,
      isManual: approval === "Manual",
    })),
    { name: LAST_STAGE, soakMs: 0, isManual: false },
  ];
}

export function stageIndex({ stages = [] }: RolloutSpec, labels: Record<string, string> | undefined): number {
  const index = stages.findIndex(({ clusterSelector }) => matches(clusterSelector, labels));
  return index < 0 ? stages.length : index;
}
