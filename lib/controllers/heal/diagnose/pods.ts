// Diagnoses a release by the state of its pods.

import type { HelmRelease } from "../../../flux/types.ts";
import type { CheckResult } from "../../../target/health/result.ts";
import { editOf, forceAdvice, kubectlAbout, lookAdvice } from "./advice.ts";
import type { Diagnosis } from "./causes.ts";

export function byPods(release: HelmRelease, lead: string, pods: CheckResult): Diagnosis {
  const summary = `${lead}, and ${pods.message}`;
  if (pods.about?.isPinned)
    return {
      cause: "PodPinned",
      summary: `${summary}.`,
      advice: `A StatefulSet waits for a broken pod before it updates it. Run ${kubectlAbout(release, "delete", pods.about)}: the pod comes back at the new spec, with the same volume claims.`,
    };
  if (pods.state !== "failing")
    return { cause: "PodsStarting", summary: `${summary}.`, advice: lookAdvice(release, pods) };
  return {
    cause: "PodsFailing",
    summary: `${summary} (${pods.reason}).`,
    advice:
      pods.reason === "ObjectMissing"
        ? `A forced upgrade puts it back, and Tender does that for its own addons. ${forceAdvice(release)}`
        : `${lookAdvice(release, pods)} If the values or the version are at fault, change them with ${editOf(release)}.`,
  };
}
