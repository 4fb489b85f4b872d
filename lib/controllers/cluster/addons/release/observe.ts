// Reads a chart addon's sources, its HelmRelease and its objects on the target.

import type { Addon } from "../../../../api/addon.ts";
import { ANNOTATIONS } from "../../../../api/names.ts";
import { conditionOf, describe, versionOf } from "../../../../api/object.ts";
import { identityOf, releasedIdentityOf } from "../../../../flux/identity.ts";
import { fluxWaitsForPods, isUnseen, releaseState, runningAction } from "../../../../flux/release-state.ts";
import type { SourceReader } from "../../../../flux/source-reader.ts";
import { sourceOf } from "../../../../flux/source-state.ts";
import type { HelmRelease } from "../../../../flux/types.ts";
import { TOKENS } from "../../../../flux/types.ts";
import { DEFAULT_TIMEOUT } from "../../../../render/entry.ts";
import type { RenderedRelease } from "../../../../render/helm-release.ts";
import type { CheckOptions } from "../../../../target/health/checker.ts";
import { checkRelease } from "../../../../target/health/release.ts";
import { type Target, unreadable } from "../../../../target/target.ts";
import { contains } from "../../../../util/data.ts";
import type { DesiredRelease, ObservedRelease, TargetState } from "../../snapshot.ts";
import { checkOptionsFor } from "../health.ts";

export interface ReleaseContext {
  target: Target;
  sources: SourceReader;
  now: number;
  isInRollout: boolean;
}

export async function desiredReleaseOf(rendered: RenderedRelease, sources: SourceReader): Promise<DesiredRelease> {
  const { digest, release, range } = rendered;
  const { chart, upstream } = range && !range.isPinned ? range : rendered;
  const upstreamId = upstream ?? (await sources.upstream(chart));
  const state = await sources.state(chart);
  return {
    digest,
    identity: identityOf(release),
    // A release is never written with its range.
    chart: { ...state, fetched: state.fetched && (range?.isPinned ?? true) },
    upstream: upstreamId && (await sources.state(upstreamId)),
    range: range && {
      chart: await sources.state(range.chart),
      upstream: await sources.state(range.upstream),
      annotation: range.annotation,
      newest: await sources.version(range.chart),
    },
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
    request: metadata.annotations?.[TOKENS.request],
    handledRequest: status?.lastHandledReconcileAt,
    state: releaseState(release),
    targetState: await readTargetState(release, checkOptionsFor(health, digest, context), context),
  };
}

async function readTargetState(
  release: HelmRelease,
  options: CheckOptions,
  { target }: ReleaseContext,
): Promise<TargetState> {
  if (!target.reader) return { accessError: target.accessError };
  try {
    return { healthReport: await checkRelease(target.reader, release, options) };
  } catch (error) {
    return { accessError: unreadable(error) };
  }
}
