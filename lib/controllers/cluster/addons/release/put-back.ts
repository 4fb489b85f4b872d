// Has Flux put back what was deleted from a release on its target, a bounded number of times.

import { ANNOTATIONS } from "../../../../api/names.ts";
import type { Ref } from "../../../../api/object.ts";
import type { Action } from "../../../../engine/contract/reconciler.ts";
import { TOKENS } from "../../../../flux/types.ts";
import { digest } from "../../../../util/digest.ts";
import type { ObservedRelease } from "../../snapshot.ts";
import { fluxArgs } from "../assessment.ts";

const MOST_IN_A_DAY = 3;
const DAY_MS = 86_400_000;
const APART_MS = 30_000;

/** A forced upgrade makes what is missing, and installs a release that is gone. `advice` is set once Tender has given up. */
export function putBack(ref: Ref, observed: ObservedRelease, now: number): { writes?: Action[]; advice?: string } {
  const { state, targetState, putBackAt = [], request, handledRequest } = observed;
  const report = targetState.healthReport;
  if (state.is !== "applied" || report?.reason !== "ObjectMissing" || request !== handledRequest) return {};
  const recent = putBackAt.filter((time) => now - time < DAY_MS);
  if (recent.some((time) => now - time < APART_MS)) return {};
  if (recent.length >= MOST_IN_A_DAY) {
    const command = `flux reconcile ${fluxArgs(ref)}${observed.isKustomization ? "" : " --force"}`;
    return {
      advice: `Tender has put it back ${MOST_IN_A_DAY} times in a day: stop what deletes it, and run \`${command}\``,
    };
  }
  const token = `tender-put-back-${digest([observed.revision, putBackAt], 10)}`;
  const annotations = {
    [TOKENS.request]: token,
    [TOKENS.force]: token,
    [ANNOTATIONS.putBack]: JSON.stringify([...recent, now]),
  };
  const event = {
    type: "Warning",
    reason: "PutBack",
    message: `${report.message}, so Flux is asked to release it again`,
  } as const;
  return {
    writes: [{ do: "patch", ref, precondition: observed.version, patch: { metadata: { annotations } }, event }],
  };
}
