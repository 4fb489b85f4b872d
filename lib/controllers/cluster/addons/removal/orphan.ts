// Deleting a HelmRelease without an uninstall: Flux lets a suspended one go. The target is never called.
import { ANNOTATIONS } from "../../../../api/names.ts";
import type { Ref } from "../../../../api/object.ts";
import type { Action } from "../../../../engine/contract/reconciler.ts";
import { FLUX_FINALIZER } from "../../../../flux/types.ts";
import type { AddonView, ObservedRelease } from "../../snapshot.ts";
import { type DecisionContext, releaseRef, type Writes } from "../assessment.ts";

/** After this, Flux is taken to be absent or held up, and Tender does for it what it would do. */
const FLUX_LETS_GO_MS = 5000;

export const ORPHANING = { metadata: { annotations: { [ANNOTATIONS.orphaned]: "true" } }, spec: { suspend: true } };

export function suspendForOrphaning(ref: Ref, live: ObservedRelease): Action[] {
  return live.isOrphaned ? [] : [{ do: "patch", ref, over: live.version, patch: ORPHANING }];
}

export function orphanWrites(addon: AddonView, live: ObservedRelease, { snapshot, now }: DecisionContext): Writes {
  const ref = releaseRef(addon, snapshot);
  const prepare = suspendForOrphaning(ref, live);
  // With no version of its own, the delete happens only over the one that the suspension made.
  if (!live.deletedAt)
    return { prepare, second: [{ do: "delete", ref, over: live.isOrphaned ? live.version : undefined }] };
  const isOverdue =
    live.isOrphaned && now - Date.parse(live.deletedAt) >= FLUX_LETS_GO_MS && live.finalizers.includes(FLUX_FINALIZER);
  const finalizers = live.finalizers.filter((each) => each !== FLUX_FINALIZER);
  return {
    prepare,
    second: isOverdue ? [{ do: "patch", ref, over: live.version, patch: { metadata: { finalizers } } }] : [],
  };
}
