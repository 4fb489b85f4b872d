// The HelmRelease fields that a Blueprint may set.
import * as z from "zod";
import { dnsLabel, duration, objectName, openMapping, stringMap } from "./fields.ts";

const flag = (description: string): z.ZodOptional<z.ZodBoolean> => z.boolean().optional().describe(description);

const actionOptions = {
  crds: z.enum(["Skip", "Create", "CreateReplace"]).optional().describe("What to do with the chart's crds folder."),
  disableHooks: flag("Run none of the chart's hooks."),
  disableOpenAPIValidation: flag("Do not check the rendered objects against the target's schemas."),
  disableSchemaValidation: flag("Do not check the values against the chart's schema."),
  disableTakeOwnership: flag("Fail on an existing object instead of taking it over."),
};

export const commonMetadata = z.strictObject({
  labels: stringMap.optional().describe("Labels to add."),
  annotations: stringMap.optional().describe("Annotations to add."),
});

/** It holds no variable, so that a cluster's owner cannot choose it. */
export const serviceAccountName = objectName().describe(
  "The service account that Flux acts as on the target. It is in a namespace that has the name of the TargetCluster's.",
);

const uninstallOptions = z.strictObject({
  timeout: duration.optional().describe("How long it may take. Default: the addon's timeout."),
  disableHooks: flag("Run none of the chart's deletion hooks."),
  keepHistory: flag("Keep Helm's records."),
  deletionPropagation: z.enum(["background", "foreground", "orphan"]).optional().describe("How objects are deleted."),
});

/** The allow-list. Left out: whatever picks the target, and whatever can cause an uninstall or cut its wait short. */
export const releaseOptions = z.strictObject({
  interval: duration.optional().describe("How often Flux checks the release. Default: 10m."),
  retryInterval: duration.optional().describe("How often Flux retries a failed install or upgrade. Default: 1m."),
  maxHistory: z.int().min(1).max(100).optional().describe("How many Helm revisions to keep. Default: 5."),
  serviceAccountName: serviceAccountName.optional(),
  storageNamespace: dnsLabel()
    .optional()
    .describe("Where Helm keeps its records on the target. Default: the addon's namespace."),
  commonMetadata: commonMetadata.optional().describe("Metadata for every object that the chart renders."),
  driftDetection: z
    .strictObject({
      mode: z.enum(["enabled", "warn", "disabled"]).optional().describe("Correct drift, report it, or ignore it."),
      ignore: z.array(openMapping).optional().describe("Fields whose drift does not count, in Flux's shape."),
    })
    .optional()
    .describe("Flux's drift detection."),
  postRenderers: z.array(openMapping).optional().describe("Kustomize patches and images, in Flux's shape."),
  healthCheckExprs: z.array(openMapping).optional().describe("Flux's CEL health checks. Implies readiness: Flux."),
  test: z
    .strictObject({
      enable: flag("Run the chart's tests after each install and upgrade. Implies readiness: Flux."),
      ignoreFailures: flag("Count the release as ready even if a test fails."),
      timeout: duration.optional().describe("How long the tests may take. Default: the addon's timeout."),
      filters: z.array(openMapping).optional().describe("Tests to run or skip, in Flux's shape."),
    })
    .optional()
    .describe("Helm tests."),
  install: z
    .strictObject({
      ...actionOptions,
      createNamespace: flag("Create the addon's namespace. Default: true."),
      serverSideApply: flag("Use server-side apply. It needs Flux 2.8."),
    })
    .optional()
    .describe("Options for Helm's install."),
  upgrade: z
    .strictObject({
      ...actionOptions,
      cleanupOnFail: flag("Delete the objects that a failed upgrade created."),
      force: flag("Replace objects instead of patching them. Flux ignores it under server-side apply."),
      serverSideApply: z
        .enum(["enabled", "disabled", "auto"])
        .optional()
        .describe("Whether to use server-side apply. It needs Flux 2.8."),
    })
    .optional()
    .describe("Options for Helm's upgrade."),
  uninstall: uninstallOptions.optional().describe("Options for an uninstall that Tender has decided."),
});

export type ReleaseOptions = z.infer<typeof releaseOptions>;
