// What an adopted release keeps from before it was Tender's. It is stored in the annotation tender.dev/adopted.
import { z } from "zod";

export const adoptedSettings = z.object({
  v: z.literal(1),
  storageNamespace: z.string(),
  targetNamespace: z.string(),
  releaseName: z.string(),
  fluxWaits: z.boolean(),
  chart: z.object({
    reconcileStrategy: z.string().optional(),
    valuesFiles: z.array(z.string()).optional(),
    ignoreMissingValuesFiles: z.boolean().optional(),
    verify: z.unknown().optional(),
  }),
});

/** The Blueprint's own settings win over these, except for the storage namespace. */
export type AdoptedSettings = z.infer<typeof adoptedSettings>;
