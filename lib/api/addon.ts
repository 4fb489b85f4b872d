// The Addon: one addon on one cluster. Tender writes it, and keeps there what must outlast a Blueprint's entry.

import * as z from "zod";
import { deletionPolicy } from "./fields.ts";
import type { Namespaced } from "./object.ts";
import { prepared } from "./prerequisites.ts";
import { commonStatus, phaseStatus, time } from "./status.ts";

export const addonSpec = z.object({
  cluster: z.string().describe("The TargetCluster, in this namespace."),
  addon: z.string().describe("The addon's name."),
  needs: z.array(z.string()).optional().describe("The addons that it waits for, and so is removed before."),
  deletionPolicy: deletionPolicy.optional().describe("As its Blueprint last said."),
  manifest: z
    .object({
      digest: z.string().describe("The content that is applied, or about to be."),
      serial: z
        .int()
        .describe("Rises with each change of the digest, so that a return to an earlier one is applied too."),
      namespace: z.string().describe("The namespace of its objects that name none."),
      local: z.boolean().describe("Whether it is on the hub itself."),
      pin: z
        .object({
          of: z.string().describe("A digest of the revision and the URL."),
          digest: z.string().describe("What it served."),
        })
        .optional()
        .describe("For a URL that holds variables, and so is this cluster's alone."),
      inventory: z
        .array(
          z.object({
            apiVersion: z.string().describe("The object's API version."),
            kind: z.string().describe("Its kind."),
            namespace: z.string().optional().describe("Its namespace."),
            name: z.string().describe("Its name."),
            origin: z.enum(["Tender", "Other"]).optional().describe("Who created it, where that is known."),
          }),
        )
        .describe("Every object that may have been applied, and is not known to be gone."),
    })
    .optional()
    .describe("For a manifest addon. It is recorded before anything is applied."),
  isKustomization: z.boolean().optional().describe("Set while it has a Kustomization, or is about to."),
  prepared: prepared.optional().describe("Its Secrets and its namespace's metadata."),
  sources: z
    .array(
      z.object({
        kind: z.string().describe("The kind of source."),
        namespace: z.string().describe("Its namespace."),
        name: z.string().describe("Its name."),
      }),
    )
    .describe("The Flux source of the wanted chart, then the one that it comes from."),
});

const failedJob = z.object({
  namespace: z.string().describe("The Job's namespace."),
  name: z.string().describe("Its name."),
  message: z.string().describe("How it failed."),
});

const health = phaseStatus.extend({
  digest: z.string().describe("The release's spec that this is about."),
  wasAvailable: z.boolean().describe("Whether it has been Available at this spec."),
  progress: z
    .object({
      ready: z.int().describe("The most pods and objects that have been ready since it was last Available."),
      at: time.describe("When that count last rose. The timeout runs from here."),
    })
    .optional()
    .describe("Present while the release is on its way to Available."),
  failingSince: time.optional().describe("Since when a pod has been failing, with no progress."),
  restarts: z.int().optional().describe("How often its containers have restarted."),
  probation: z
    .object({
      of: z.string().optional().describe("A digest of what is being watched. Absent while a pod is down."),
      since: time.describe("When Tender first saw it up."),
      seconds: z.int().describe("How long it must last."),
      message: z.string().describe("Why."),
    })
    .optional()
    .describe("Present while its pods look ready, and must stay up before that counts."),
  failedJobs: z.array(failedJob).optional().describe("The Jobs that were seen to fail, and have not succeeded since."),
  scaling: z
    .object({
      of: z.string().describe("The pod, or the workload that has yet to make one."),
      since: time.describe("When Tender first saw it. The timeout runs from here."),
    })
    .optional()
    .describe("Present while an Available addon waits for an extra replica, or for a new node's pod."),
});

export const addonStatus = commonStatus.extend({
  root: z.string().optional().describe("For a blocked addon, the addon at the root of the chain."),
  version: z
    .string()
    .optional()
    .describe("The chart version that Helm last released, or the commit or digest that Flux last applied."),
  health: health.optional().describe("The running release alone, apart from any change that waits."),
});

/** In an annotation, so that a restore without status applies nothing again, and so reruns no Job. */
export const applied = z.object({
  v: z.literal(1),
  serial: z.int(),
  at: z.string(),
  /** What was left out: kinds that were not served, and objects that were refused. */
  lacking: z.array(z.string()),
});

export type Applied = z.infer<typeof applied>;
export type AddonSpec = z.infer<typeof addonSpec>;
export type AddonStatus = z.infer<typeof addonStatus>;
export type FailedJob = z.infer<typeof failedJob>;
export type Health = z.infer<typeof health>;
export type Addon = Namespaced<AddonSpec, Partial<AddonStatus>>;
