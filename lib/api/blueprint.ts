// The Blueprint: a set of addons, and the clusters that run them.

import * as z from "zod";
import { chart, chartVersion } from "./chart.ts";
import {
  deletionPolicy,
  dnsLabel,
  duration,
  exactlyOneOf,
  onlyWith,
  readiness,
  stringMap,
  values,
  variables,
  withRules,
} from "./fields.ts";
import { healthSpec } from "./health.ts";
import { kustomize } from "./kustomize.ts";
import { manifestSource } from "./manifest.ts";
import type { Namespaced } from "./object.ts";
import { patches } from "./patches.ts";
import { copiedSecrets, namespaceMetadata } from "./prerequisites.ts";
import { releaseOptions } from "./release-options.ts";
import { rollout, rolloutStatus } from "./rollout.ts";
import { condition, nonEmptySelector, selector } from "./selector-schema.ts";
import { cause, commonStatus, counts } from "./status.ts";

const MAX_ADDONS = 200;

/** Helm's limit for a release's name, which defaults to the addon's. */
const addonName = dnsLabel(53);

const overlay = z.strictObject({
  when: condition.describe("The clusters that it is for."),
  values: values.optional().describe("More values for a chart: a mapping, or a string of YAML."),
  version: chartVersion.optional().describe("Another version of a chart."),
  patches: patches.optional().describe("More patches for a manifest or a kustomization."),
});

const defaults = z.strictObject({
  timeout: duration.optional().describe("The timeout of each addon that sets none."),
  release: releaseOptions
    .optional()
    .describe(
      "Merged below each chart's `release`. Its postRenderers run after the chart's own, and their images apply to every kind of addon.",
    ),
  secrets: copiedSecrets.optional().describe("Secrets for every addon. An addon's own entry of the same name wins."),
});

const addonFields = z.strictObject({
  name: addonName.describe("Unique among all the addons of a cluster."),
  namespace: dnsLabel().optional().describe("The namespace on the target. Default: the addon's name."),
  enabled: z.boolean().optional().describe("Default: true. A cluster can switch it either way."),
  when: condition.optional().describe("The addon is on only for the clusters that match."),
  timeout: duration
    .optional()
    .describe("How long it may go without progress before it is Unhealthy, and how long hooks may take. Default: 5m."),
  readiness: z
    .enum([...readiness.options, "None"])
    .optional()
    .describe("Who waits for the pods. With None it is Available once it is applied. Default: Tender."),
  health: healthSpec.optional().describe("Rules of your own for its objects' health."),
  dependsOn: z.array(addonName).max(64).optional().describe("Addons that must be on, and Available, first."),
  after: z.array(addonName).max(64).optional().describe("Addons that must be Available first, where they are on."),
  deletionPolicy: deletionPolicy
    .optional()
    .describe("Orphan leaves it installed when it is no longer wanted. Default: Uninstall."),
  chart: chart.optional().describe("A Helm chart, and how to release it."),
  manifest: manifestSource.optional().describe("Objects that Tender applies itself, with no Flux."),
  kustomize: kustomize.optional().describe("A folder in Git or another Flux source, which Flux applies."),
  secrets: copiedSecrets
    .optional()
    .describe("Secrets to copy from the hub into the addon's namespace, before it is installed."),
  namespaceMetadata: namespaceMetadata
    .optional()
    .describe("Metadata to set on the addon's namespace, before it is installed."),
  onDrift: z
    .enum(["Correct", "Keep"])
    .optional()
    .describe("What to do when someone changes a manifest's field. Default: Correct."),
  overlays: z.array(overlay).max(32).optional().describe("Differences for the clusters that match, in order."),
});

const addon = withRules(
  addonFields,
  exactlyOneOf<BlueprintAddon>("chart", "manifest", "kustomize"),
  onlyWith<BlueprintAddon>("manifest", "onDrift"),
);

const addons = z
  .array(addon)
  .max(MAX_ADDONS)
  .superRefine((list, context) => {
    list.forEach(({ name }, index) => {
      if (list.findIndex((other) => other.name === name) === index) return;
      context.addIssue({ code: "custom", path: [index, "name"], message: `duplicate addon "${name}"` });
    });
  })
  // The default is for server-side apply, which turns a list that it has emptied into a null.
  .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"], default: [] });

export const blueprintSpec = z.strictObject({
  clusterSelector: nonEmptySelector.describe("The TargetClusters that get these addons, by their labels."),
  namespaceSelector: selector
    .optional()
    .describe("The namespaces to look in. Only in tender-system. Default: the Blueprint's own."),
  variables: variables.optional().describe("Defaults for $(vars.KEY): strings, numbers, booleans, lists and maps."),
  defaults: defaults.optional().describe("Settings that every addon gets."),
  addons: addons.describe("What each selected cluster runs."),
  releaseMetadata: z
    .strictObject({
      labels: stringMap.optional().describe("Labels to add, such as Flux's shard key."),
      annotations: stringMap.optional().describe("Annotations to add."),
    })
    .optional()
    .describe(
      "Metadata for the HelmReleases, the Kustomizations and their sources. An entry with a variable goes on the releases only.",
    ),
  rollout: rollout.optional().describe("How a change reaches the clusters."),
  suspend: z.boolean().optional().describe("Create and change no release of this Blueprint. Status goes on."),
});

export const blueprintStatus = commonStatus.extend({
  revision: z.string().optional().describe("The ControllerRevision that clusters are assigned."),
  rollout: rolloutStatus.optional().describe("How far the revision has come."),
  held: z
    .object({
      digest: z.string().describe("What `tender approve`, or the annotation tender.dev/approve, must name."),
      changes: z.int().describe("How many uninstalls and reinstalls are held."),
      clusters: z.int().describe("On how many clusters."),
      first: z.array(z.string()).describe("The first few."),
    })
    .optional()
    .describe("What waits for approval."),
  ready: z.string().describe("Clusters that are Available at the wanted revision, out of those selected."),
  clusters: counts.describe("The selected clusters by the phase of this Blueprint's addons there."),
  causes: z
    .array(
      cause.extend({
        cluster: z.string().describe("The first cluster with this cause."),
        clusters: z.int().describe("How many clusters have it."),
      }),
    )
    .describe("The few worst causes."),
});

export type BlueprintSpec = z.infer<typeof blueprintSpec>;
export type BlueprintAddon = z.infer<typeof addonFields>;
export type BlueprintStatus = z.infer<typeof blueprintStatus>;
export type Blueprint = Namespaced<BlueprintSpec, Partial<BlueprintStatus>>;
