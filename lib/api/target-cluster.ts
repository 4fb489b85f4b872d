// The TargetCluster: how to reach a cluster, and what it overrides.

import * as z from "zod";
import { chartVersion, valuesReference } from "./chart.ts";
import {
  deletionPolicy,
  duration,
  exactlyOneOf,
  objectName,
  readiness,
  secretKey,
  stringMap,
  values,
  variables,
  withRules,
} from "./fields.ts";
import type { Namespaced } from "./object.ts";
import { standing, windows } from "./rollout.ts";
import { cause, commonStatus, counts, phaseStatus } from "./status.ts";
import { proof } from "./trial.ts";

const MAX_OVERRIDES = 1000;

const kubeConfig = withRules(
  z.strictObject({
    secretRef: z
      .strictObject({
        name: objectName().describe("The Secret's name, in this namespace."),
        key: secretKey.optional().describe("Default: value, else value.yaml."),
      })
      .optional()
      .describe("The kubeconfig that Flux uses."),
    externalKey: secretKey.optional().describe("Another key of that Secret, for Tender's own reads."),
    configMapRef: z
      .strictObject({ name: objectName().describe("The ConfigMap's name, in this namespace.") })
      .optional()
      .describe("Flux's form for a cloud identity. Tender's own reads use it on EKS."),
  }),
  exactlyOneOf("secretRef", "configMapRef"),
);

const awaitedObject = z.strictObject({
  apiVersion: z
    .string()
    .max(317)
    .regex(/^([a-z0-9][-a-z0-9.]*\/)?[a-z][a-z0-9]*$/, "must be a version, or group/version")
    .describe("The object's API version."),
  kind: z
    .string()
    .max(63)
    .regex(/^[A-Za-z][-A-Za-z0-9]*$/, "must be a kind")
    .describe("The object's kind."),
  name: z
    .string()
    .max(253)
    .regex(/^[A-Za-z0-9][^/%\s]*$/, "must be an object's name")
    .describe("The object's name."),
  condition: z
    .string()
    .min(1)
    .max(316)
    .optional()
    .describe("A condition that must be True. Default: it need only exist."),
});

const override = z.strictObject({
  enabled: z.boolean().optional().describe("Switches the addon on or off here."),
  timeout: duration.optional().describe("Replaces the addon's timeout."),
  deletionPolicy: deletionPolicy.optional().describe("Orphan leaves it installed here, whatever its Blueprint says."),
  version: chartVersion.optional().describe("Replaces the chart's version."),
  values: values.optional().describe("Merged over the Blueprint's values: a mapping, or a string of YAML."),
  valuesFrom: z
    .array(valuesReference)
    .max(32)
    .optional()
    .describe("Read after the Blueprint's `valuesFrom`, and like those merged below all `values`."),
});

export const targetClusterSpec = withRules(
  z.strictObject({
    kubeConfig: kubeConfig.optional().describe("How to reach the cluster."),
    local: z.boolean().optional().describe("The target is the hub itself. Only in tender-system."),
    waitFor: z
      .array(awaitedObject)
      .max(32)
      .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["apiVersion", "kind", "name"] })
      .optional()
      .describe("Objects on the hub, in this namespace or cluster-scoped, that must come before any release."),
    variables: variables.optional().describe("Values for $(vars.KEY). They win over a Blueprint's."),
    addons: z
      .record(z.string(), override)
      .meta({ maxProperties: MAX_OVERRIDES })
      .optional()
      .describe("Overrides, by addon name."),
    readiness: readiness
      .optional()
      .describe("Flux, where only Flux can reach the cluster: it then waits for all pods."),
    windows: windows.optional().describe("A rollout updates this cluster only while one is open. Default: always."),
    adopt: z.boolean().optional().describe("Take over the existing HelmReleases that manage this cluster's addons."),
    deletionPolicy: deletionPolicy
      .optional()
      .describe(
        "What deleting this object does to its addons. Default: Orphan. If set to Orphan, an addon that is no longer wanted is orphaned too.",
      ),
    suspend: z.boolean().optional().describe("Create and change no release on this cluster. Status goes on."),
  }),
  {
    cel: "has(self.kubeConfig) != (has(self.local) && self.local)",
    holds: (spec) => Boolean(spec.kubeConfig) !== Boolean(spec.local),
    message: "set either kubeConfig or local: true",
  },
);

const heldChange = z.object({
  id: z.string().describe("What a grant names."),
  addon: z.string().describe("The addon."),
  change: z.enum(["uninstall", "reinstall"]).describe("What would happen to it."),
  detail: z.string().describe("Why."),
});

const blueprintReport = z.object({
  namespace: z.string().describe("The Blueprint's namespace."),
  name: z.string().describe("The Blueprint's name."),
  revision: z
    .string()
    .optional()
    .describe("The revision that this report is about, unless the cluster is leaving the Blueprint."),
  standing: standing.optional().describe("What a rollout makes of its addons here."),
  available: z.array(z.string()).optional().describe("Its addons that are Available."),
  idle: z
    .array(z.string())
    .optional()
    .describe("Its addons that cannot be written until someone changes this cluster."),
  newestVersions: stringMap
    .optional()
    .describe("The version that each chart's range matches now, by the range's annotation."),
  proof: proof.optional().describe("How far the cluster has come in proving the revision."),
  hasReleases: z
    .boolean()
    .optional()
    .describe("Whether any is installed, which makes a new revision an update and not a join."),
  held: z.array(heldChange).optional().describe("The changes that need approval."),
  phase: phaseStatus.shape.phase,
  cause: cause.optional().describe("The worst cause among its addons."),
});

export const targetClusterStatus = commonStatus.extend({
  kubernetesVersion: z.string().optional().describe("The version that its API server last gave."),
  ready: z.string().describe("Available addons out of all."),
  addons: counts.describe("The addons by phase."),
  causes: z.array(cause).describe("The few worst causes."),
  blueprints: z.array(blueprintReport).describe("How each Blueprint's addons are doing here."),
});

export type AwaitedObject = z.infer<typeof awaitedObject>;
export type HeldChange = z.infer<typeof heldChange>;
export type BlueprintReport = z.infer<typeof blueprintReport>;
export type TargetClusterSpec = z.infer<typeof targetClusterSpec>;
export type TargetClusterStatus = z.infer<typeof targetClusterStatus>;
export type TargetCluster = Namespaced<TargetClusterSpec, Partial<TargetClusterStatus>>;
