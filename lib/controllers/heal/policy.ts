// Chooses the HealPolicy for a release.
import { durationMs } from "../../api/fields.ts";
import { DEFAULT_MAX_ATTEMPTS, type HealPolicy } from "../../api/heal-policy.ts";
import { kinds } from "../../api/kinds.ts";
import { ANNOTATIONS, SYSTEM_NAMESPACE } from "../../api/names.ts";
import { fullName } from "../../api/object.ts";
import { matches } from "../../api/selector.ts";
import { releaseState } from "../../flux/release-state.ts";
import type { HelmRelease } from "../../flux/types.ts";
import type { Reader } from "../../kube/reader.ts";
import { compareText } from "../../util/strings.ts";
import { isOwn } from "./release.ts";
import { DEFAULT_LIMITS, type RemediationLimits } from "./remediation/plan.ts";

export interface Policy extends RemediationLimits {
  /** Undefined for the default that Tender's own releases have. */
  name?: string;
  heals: boolean;
}

/** Tender's own are left to the `cluster` reconciler once applied, since it judges their pods. */
export function mayNeedHealing(release: HelmRelease): boolean {
  if ([ANNOTATIONS.orphaned, ANNOTATIONS.paused].some((key) => release.metadata.annotations?.[key])) return false;
  if (!isOwn(release) || release.metadata.annotations?.[ANNOTATIONS.heal]) return true;
  const state = releaseState(release);
  return state.is !== "applied" || !!state.trouble;
}

/** One of Tender's own that Flux is simply installing. If that takes too long, the sweep finds it. */
export function isOnItsWay(release: HelmRelease): boolean {
  const state = releaseState(release);
  return (
    isOwn(release) && state.is === "pending" && !state.trouble && !release.metadata.annotations?.[ANNOTATIONS.heal]
  );
}

function selectsRelease(
  { metadata, spec }: HealPolicy,
  release: HelmRelease,
  namespaceLabels: Record<string, string> | undefined,
): boolean {
  const inScope = spec.namespaceSelector
    ? metadata.namespace === SYSTEM_NAMESPACE && matches(spec.namespaceSelector, namespaceLabels)
    : metadata.namespace === release.metadata.namespace;
  return inScope && !metadata.deletionTimestamp && matches(spec.releaseSelector, release.metadata.labels);
}

/** Of several, a namespace's own comes before the system's, then one that only reports, then the first by name. */
export function policyFor(
  release: HelmRelease,
  policies: readonly HealPolicy[],
  namespaceLabels: Record<string, string> | undefined,
): Policy | undefined {
  const rank = ({ metadata, spec }: HealPolicy): string =>
    `${Number(metadata.namespace !== release.metadata.namespace)}${Number(spec.mode !== "Report")}${metadata.name}`;
  const [first] = policies
    .filter((policy) => selectsRelease(policy, release, namespaceLabels))
    .sort((a, b) => compareText(rank(a), rank(b)));
  if (!first) return isOwn(release) ? { ...DEFAULT_LIMITS, heals: true } : undefined;
  const { mode, maxAttempts = DEFAULT_MAX_ATTEMPTS, resumeSuspendedAfter, stopReinstallLoops } = first.spec;
  return {
    name: fullName(first.metadata),
    heals: mode !== "Report",
    maxAttempts,
    resumeAfterMs: resumeSuspendedAfter ? durationMs(resumeSuspendedAfter) : undefined,
    stopsLoops: stopReinstallLoops,
  };
}

export async function readPolicy(hub: Reader, release: HelmRelease): Promise<Policy | undefined> {
  const { namespace } = release.metadata;
  const lists = await Promise.all(
    [...new Set([namespace, SYSTEM_NAMESPACE])].map((each) =>
      hub.list<HealPolicy>(kinds.healPolicy, { namespace: each }),
    ),
  );
  const policies = lists.flat();
  const needsLabels = policies.some(({ spec }) => spec.namespaceSelector);
  return policyFor(
    release,
    policies,
    needsLabels ? (await hub.get({ ...kinds.namespace, name: namespace }))?.metadata.labels : undefined,
  );
}
