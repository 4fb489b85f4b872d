// Many releases at once, for a person: the same diagnosis as `heal` makes, with nothing written.

import pLimit from "p-limit";
import type { Addon } from "../../api/addon.ts";
import { fullName, type Named } from "../../api/object.ts";
import { reportedPhase } from "../../api/phases.ts";
import { isUnseen } from "../../flux/release-state.ts";
import type { HelmRelease } from "../../flux/types.ts";
import { groupBy } from "../../util/data.ts";
import { someOf } from "../../util/strings.ts";
import { clusterOf } from "./diagnose/advice.ts";
import { CAUSES, type Diagnosis } from "./diagnose/causes.ts";
import { traceDependencies } from "./diagnose/dependencies.ts";
import { diagnose } from "./diagnose/diagnose.ts";
import { busyShards, shardOf } from "./diagnose/flux-workers.ts";
import type { Evidence, RelatedEvidence } from "./evidence/evidence.ts";
import { readControllers } from "./evidence/from-hub.ts";
import { type EvidenceSource, gatherEvidence, indexWithDependencies } from "./evidence/gather.ts";
import { SharedReleases } from "./evidence/shared-releases.ts";
import { idOf, trimRelease } from "./release.ts";
import { DEFAULT_LIMITS, planRemediation, type Remediation } from "./remediation/plan.ts";

const PARALLEL_CLUSTERS = 32;
/** On each cluster. */
const PARALLEL_RELEASES = 32;
const MAX_FURTHER_READS = 5000;

export interface Examined {
  id: string;
  evidence: Evidence;
  diagnosis: Diagnosis;
  /** What a default HealPolicy would do now. */
  remediation: Remediation;
  /** Where the trouble starts. Undefined when all is well. */
  root?: Named;
}

export interface Survey {
  /** The releases asked for, and those that they wait for. */
  releases: Examined[];
  /** For each shard whose workers are all held, the releases that hold them. */
  busy: Map<string, string[]>;
}

/** `all` are the releases that could be holding Flux's workers. */
export async function survey(
  evidenceSource: EvidenceSource,
  asked: readonly HelmRelease[],
  all: readonly HelmRelease[],
  now: number,
): Promise<Survey> {
  const index = await indexWithDependencies(evidenceSource.hub, asked, MAX_FURTHER_READS);
  const releases = [...index.values()].flatMap((release) => release ?? []);
  const blockages = traceDependencies(index);
  const busy = busyShards(all, await readControllers(evidenceSource.hub), now);
  const sharing = new SharedReleases(evidenceSource, releases, all);
  const related = new Map<HelmRelease, RelatedEvidence>();
  // By cluster, or the releases of a few slow ones would take every place.
  await pLimit(PARALLEL_CLUSTERS).map(groupBy(releases, clusterOf), ([cluster, group]) =>
    Promise.all([
      sharing.visit(cluster),
      pLimit(PARALLEL_RELEASES).map(group, async (release) =>
        related.set(release, await gatherEvidence(evidenceSource, release, now, { readsAllSources: true })),
      ),
    ]),
  );
  const shared = await sharing.find();
  const waiters = new Map<string, string[]>();
  for (const [id, blockage] of blockages)
    if (blockage.is === "waiting" && !waiters.get(blockage.root)?.push(id)) waiters.set(blockage.root, [id]);

  function examine(release: HelmRelease): Examined {
    const id = idOf(release);
    const blockage = blockages.get(id);
    const workersHeldBy = isUnseen(release) ? busy.get(shardOf(release)) : undefined;
    const evidence: Evidence = {
      ...related.get(release),
      release: trimRelease(release),
      blockage,
      workersHeldBy,
      sharedWith: shared.get(id),
    };
    const found = diagnose(evidence, now);
    const behind = waiters.get(id);
    const diagnosis = behind ? { ...found, summary: `${found.summary} It holds up ${someOf(behind, 5)}.` } : found;
    const root =
      diagnosis.cause === "DependencyNotReady" && blockage?.is === "waiting"
        ? blockage.root
        : fullName(release.metadata);
    const [namespace = "", name = ""] = root.split("/");
    return {
      id,
      evidence,
      diagnosis,
      remediation: planRemediation(evidence, diagnosis, DEFAULT_LIMITS, now),
      root: diagnosis.cause === "Healthy" ? undefined : { namespace, name },
    };
  }
  return { releases: releases.map(examine), busy };
}

const WHOLE_CLUSTER = ["TargetUnreachable", "CredentialsRefused", "KubeconfigMissing", "KubeconfigInvalid"];

/** Roots with the same key are one finding, as all the releases of one dead cluster are. */
export function rootCauseKey({ id, diagnosis: { cause }, evidence: { release, blockage } }: Examined): string {
  if (WHOLE_CLUSTER.includes(cause)) return `${cause} ${clusterOf(release)}`;
  if (cause === "WorkersBusy") return cause;
  return cause === "DependencyCycle" && blockage?.is === "cycle" ? `${cause} ${blockage.cycle[0]}` : id;
}

/** A wait that the release's Addon has given up on is no wait. */
export function agreeingWith(addon: Addon | undefined, examined: Examined): Examined {
  const status = addon && reportedPhase(addon);
  const { diagnosis, remediation } = examined;
  if (status?.phase !== "Unhealthy" || remediation.action !== "Wait" || CAUSES[diagnosis.cause].response !== "Wait")
    return examined;
  const advice = `Its Addon is Unhealthy (${status.reason}): ${status.message}. ${diagnosis.advice}`;
  return { ...examined, remediation: { action: "Person", advice } };
}
