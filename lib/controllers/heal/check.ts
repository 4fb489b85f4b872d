// The rules of `tender check`.
import type { Addon } from "../../api/addon.ts";
import { ANNOTATIONS } from "../../api/names.ts";
import { fluxWaitsForPods } from "../../flux/release-state.ts";
import { count } from "../../util/strings.ts";
import { cyclesOf } from "./remediation/cycles.ts";
import type { Examined } from "./survey.ts";

/** Why a release fails `tender check`. `addon` is its Addon, if it is Tender's. */
export function objectionTo(
  { evidence: { release, pods }, diagnosis }: Examined,
  addon: Addon | undefined,
  isLive: boolean,
): string | undefined {
  if (diagnosis.cause !== "Healthy") return `${diagnosis.cause}: ${diagnosis.summary}`;
  const { reinstalls, rollbacks } = cyclesOf(release);
  if (reinstalls > 0)
    return `It is Ready, but Flux uninstalled and reinstalled it on the way (${count(reinstalls, "time")}).`;
  if (rollbacks > 0) return `It is Ready, but Flux rolled it back on the way (${count(rollbacks, "time")}).`;

  // In a file, finding no workload does not show that there is none.
  const arePodsSeen = pods && !pods.blind && (isLive || pods.checked > 0 || release.status?.inventory !== undefined);
  const health = addon?.status?.health;
  const isVouchedFor =
    health?.phase === "Available" && health.digest === release.metadata.annotations?.[ANNOTATIONS.digest];
  return arePodsSeen || isVouchedFor || fluxWaitsForPods(release)
    ? undefined
    : "It is Ready, but Flux did not wait for its pods, and they could not be checked.";
}
