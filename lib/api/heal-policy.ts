// The HealPolicy: which HelmReleases Tender heals, and within what limits.
import * as z from "zod";
import { duration } from "./fields.ts";
import type { Namespaced } from "./object.ts";
import { selector } from "./selector-schema.ts";

export const DEFAULT_MAX_ATTEMPTS = 5;

export const healPolicySpec = z.strictObject({
  releaseSelector: selector.optional().describe("The HelmReleases, by their labels. Empty: all in scope."),
  namespaceSelector: selector
    .optional()
    .describe("The namespaces to look in. Only in tender-system. Default: the policy's own."),
  mode: z
    .enum(["Heal", "Report"])
    .optional()
    .meta({ default: "Heal" })
    .describe("Report writes Events, and never a release. Default: Heal."),
  maxAttempts: z
    .int()
    .min(1)
    .max(100)
    .optional()
    .meta({ default: DEFAULT_MAX_ATTEMPTS })
    .describe(`Retries before a person is asked. Default: ${DEFAULT_MAX_ATTEMPTS}.`),
  resumeSuspendedAfter: duration
    .optional()
    .describe("Resume a release that has been suspended this long. Default: never."),
  stopReinstallLoops: z
    .boolean()
    .optional()
    .describe("Give a release that Flux keeps reinstalling the strategy RetryOnFailure. Default: only report it."),
});

export type HealPolicySpec = z.infer<typeof healPolicySpec>;
export type HealPolicy = Namespaced<HealPolicySpec, never>;
