// Reads a chart addon's sources, its HelmRelease and its objects on the target.
import type { Addon } from "../../../../api/addon.ts";
import { ANNOTATIONS } from "../../../../api/names.ts";
import { conditionOf, describe, versionOf } from "../../../../api/object.ts";
import { identityOf, releasedIdentityOf } from "../../../../flux/identity.ts";
import { fluxWaitsForPods, isUnseen, releaseState, runningAction } from "../../../../flux/release-state.ts";
import type { SourceReader } from "../../../../flux/source-reader.ts";
import { sourceOf } from "../../../../flux/source-state.ts";
import type { HelmRelease } from "../../../../flux/types.ts";
import { DEFAULT_TIMEOUT, type RenderedRelease } from "../../../../render/helm-release.ts";
import { checkRelease } from "../../../../target/health/release.ts";
import { type Target, unreadable } from "../../../../target/target.ts";
import { contains } from "../../../../util/data.ts";
import type { DesiredRelease, ObservedRelease, TargetState } from "../../snapshot.ts";

export interface ReleaseContext {
  target: Target;
  sources: SourceReader;
  now: number;
}

export async function desiredReleaseOf(
  { digest, release, chart, upstream }: RenderedRelease,
  sources: SourceReader,
): Promise<DesiredRelease> {
  const upstreamId = upstream ?? (await sources.upstream(chart));
  return {
    digest,
    identity: identityOf(release),
    chart: await sources.state(chart),
    upstream: upstreamId && (await sources.state(upstreamId)),
  };
}

export async function observedReleaseOf(
  release: HelmRelease,
  { rendered, addon }: { rendered?: RenderedRelease; addon?: Addon },
  context: ReleaseContext,
): Promise<ObservedRelease> {
  const { metadata, spec, status } = release;
  const digest = metadata.annotations?.[ANNOTATIONS.digest] ?? "";
  const latest = status?.history?.[0];
  const source = sourceOf(release);
  const health = addon?.status?.health;
  const ready = conditionOf(status, "Ready");
  return {
    version: versionOf(release),
    createdAt: metadata.creationTimestamp,
    deletedAt: metadata.deletionTimestamp,
    finalizers: metadata.finalizers ?? [],
    digest,
    isUpToDate: !!rendered && contains(release, rendered.release),
    identity: releasedIdentityOf(release),
    chartRef: source && describe(source),
    // An install that is still running has no history yet.
    chartName: latest?.chartName ?? (source && (await context.sources.state(source)).chartName),
    chartVersion: status?.history?.find((record) => record.status === "deployed")?.chartVersion,
    revision: latest?.version ?? 0,
    timeout: spec.timeout ?? DEFAULT_TIMEOUT,
    fluxWaits: fluxWaitsForPods(release),
    unseen: isUnseen(release),
    isRunningAction: runningAction(release) !== undefined,
    isOrphaned: !!spec.suspend && metadata.annotations?.[ANNOTATIONS.orphaned] === "true",
    uninstallError: ready?.reason === "UninstallFailed" ? ready.message : undefined,
    state: releaseState(release),
    targetState: await readTargetState(release, health?.digest === digest && health.phase === "Available", context),
  };
}

async function readTargetState(
  release: HelmRelease,
  wasAvailable: boolean,
  { target, now }: ReleaseContext,
): Promise<TargetState> {
  if (!target.reader) return { accessError: target.accessError };
  try {
    return { healthReport: await checkRelease(target.reader, release, { now, wasAvailable }) };
  } catch (error) {
    return { accessError: unreadable(error) };
  }
}
