// Deleting a HelmRelease without an uninstall: Flux lets a suspended one go. The target is never called.
import { ANNOTATIONS } from "../../../../api/names.ts";
import type { Ref } from "../../../../api/object.ts";
import type { Action } from "../../../../engine/contract/reconciler.ts";
import { FLUX_FINALIZER } from "../../../../flux/types.ts";
import type { AddonView, ObservedRelease } from "../../snapshot.ts";
import { type DecisionContext, releaseRef, type Writes } from "../assessment.ts";

/** If Flux has not removed its finalizer from a suspended release by then, Tender removes it. */
const FLUX_LETS_GO_MS = 5000;

export const ORPHANING = { metadata: { annotations: { [ANNOTATIONS.orphaned]: "true" } }, spec: { suspend: true } };

export function suspendForOrphaning(ref: Ref, observed: ObservedRelease): Action[] {
  return observed.isOrphaned ? [] : [{ do: "patch", ref, precondition: observed.version, patch: ORPHANING }];
}

export function orphanWrites(addon: AddonView, observed: ObservedRelease, { snapshot, now }: DecisionContext): Writes {
  const ref = releaseRef(addon, snapshot);
  const prepare = suspendForOrphaning(ref, observed);
  // With no version of its own, the delete happens only over the one that the suspension made.
  if (!observed.deletedAt)
    return {
      prepare,
      second: [{ do: "delete", ref, precondition: observed.isOrphaned ? observed.version : undefined }],
    };
  const isOverdue =
    observed.isOrphaned &&
    now - Date.parse(observed.deletedAt) >= FLUX_LETS_GO_MS &&
    observed.finalizers.includes(FLUX_FINALIZER);
  const finalizers = observed.finalizers.filter((each) => each !== FLUX_FINALIZER);
  return {
    prepare,
    second: isOverdue
      ? [{ do: "patch", ref, precondition: observed.version, patch: { metadata: { finalizers } } }]
      : [],
  };
}
