// A user's own rules for an addon's health.
import * as z from "zod";

const expression = z.string().min(1).max(2048);
const apiVersion = z.string().min(1).max(317);
const kind = z.string().min(1).max(63);

const check = z.strictObject({
  apiVersion: apiVersion.describe("The group and version of the objects. Any version of that group matches."),
  kind: kind.optional().describe("Their kind. Default: every kind of that group."),
  inProgress: expression.optional().describe("CEL that is true while an object is on its way. It is asked first."),
  failed: expression.optional().describe("CEL that is true when an object has failed. It is asked second."),
  current: expression.describe("CEL that is true when an object is healthy."),
});

const ignored = z.strictObject({
  apiVersion: apiVersion.optional().describe("Its group and version. Default: any."),
  kind: kind.describe("Its kind."),
  namespace: z.string().max(253).optional().describe("Its namespace. Default: any."),
  name: z.string().max(253).optional().describe("Its name. Default: any."),
});

export const healthSpec = z.strictObject({
  checks: z.array(check).max(32).optional().describe("Rules that replace Tender's, as in Flux's healthCheckExprs."),
  ignore: z.array(ignored).max(64).optional().describe("Objects whose health does not count."),
});

/** As a HelmRelease carries them, in `tender.dev/health`, so that `explain` and healing judge as the Addon does. */
export const healthRules = healthSpec.extend({ v: z.literal(1), ignoresAll: z.boolean().optional() });

export type HealthCheck = z.infer<typeof check>;
export type HealthRules = z.infer<typeof healthRules>;
