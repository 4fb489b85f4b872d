// The schema of a label selector.
import * as z from "zod";
import { stringMap, withRules } from "./fields.ts";

const requirement = withRules(
  z.strictObject({
    key: z.string().min(1).max(317).describe("The label's key."),
    operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]).describe("How the label relates to the values."),
    values: z.array(z.string().max(63)).max(1000).optional().describe("The values, for In and NotIn."),
  }),
  {
    cel: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
    holds: ({ operator, values }) => ["In", "NotIn"].includes(operator) === Boolean(values?.length),
    message: "In and NotIn need values; Exists and DoesNotExist take none",
  },
);

export const selector = z.strictObject({
  matchLabels: stringMap.optional().describe("Labels that must all have these values."),
  matchExpressions: z.array(requirement).max(32).optional().describe("Requirements that must all hold."),
});

export const nonEmptySelector = withRules(selector, {
  cel: "(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)",
  holds: ({ matchLabels, matchExpressions }) => Object.keys(matchLabels ?? {}).length > 0 || !!matchExpressions?.length,
  message: "an empty selector would match every cluster: name at least one label",
});

/** A selector that can also ask for a Kubernetes version. */
export const condition = selector.extend({
  kubernetesVersion: z
    .string()
    .min(1)
    .max(256)
    .optional()
    .describe("A semver range, such as >=1.32, that the cluster must be in."),
});
