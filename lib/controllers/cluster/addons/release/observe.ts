// Reads a chart addon's sources, its HelmRelease and its objects on the target.

import * as z from "zod";
import type { Addon } from "../../../../api/addon.ts";
import { ANNOTATIONS } from "../../../../api/names.ts";
import { conditionOf, describe, versionOf } from "../../../../api/object.ts";
import type { Clients } from "../../../../engine/contract/reconciler.ts";
import { type Inspection, inspectSource } from "../../../../flux/chart-inspector.ts";
import { classify } from "../../../../flux/helm-errors.ts";
import { identityOf, releasedIdentityOf } from "../../../../flux/identity.ts";
import {
  fluxWaitsForPods,
  isUnseen,
  type ReleaseState,
  releaseState,
  runningAction,
} from "../../../../flux/release-state.ts";
import type { SourceReader } from "../../../../flux/source-reader.ts";
import { sourceOf } from "../../../../flux/source-state.ts";
import type { HelmRelease } from "../../../../flux/types.ts";
import { type Kustomization, TOKENS } from "../../../../flux/types.ts";
import type { Reader } from "../../../../kube/reader.ts";
import { type ChartContents, crdsUnder } from "../../../../render/chart-contents.ts";
import { DEFAULT_TIMEOUT } from "../../../../render/entry.ts";
import { holdsRelease, mayHaveHook, withActionSettings } from "../../../../render/helm-actions.ts";
import type { RenderedRelease } from "../../../../render/helm-release.ts";
import { checkRelease, type HealthReport, healthRulesOf } from "../../../../target/health/release.ts";
import { type Target, unreadable } from "../../../../target/target.ts";
import { nonEmpty, parseStored } from "../../../../util/data.ts";
import type { DesiredRelease, ObservedRelease, TargetState } from "../../snapshot.ts";
import { checkOptionsFor, type HealthContext } from "../health.ts";
import { type HookContext, observeInstallHooks } from "./observe-hooks.ts";

const TIMES = z.array(z.number());

export interface ReleaseContext extends HookContext, HealthContext {
  clients: Clients;
  sources: SourceReader;
}

/** Undefined until Flux has fetched the chart. */
async function inspectionOf(
  { chart }: RenderedRelease,
  { sources, clients }: ReleaseContext,
): Promise<Inspection | undefined> {
  const source = await sources.read(chart);
  return source?.status?.artifact && inspectSource(clients, source);
}

/** It also seals the body that would be written over `live`. */
export async function desiredReleaseOf(
  rendered: RenderedRelease,
  live: HelmRelease | undefined,
  context: ReleaseContext,
): Promise<DesiredRelease> {
  const { sources, bodies } = context;
  const { digest, release, range } = rendered;
  const { contents, failure } = (await inspectionOf(rendered, context)) ?? {};
  const version = await sources.version(rendered.chart);
  if (!live || !holdsRelease(live, release, contents))
    bodies.set(digest, withActionSettings(release, { contents, version, live }));
  const { install, upgrade, values } = release.spec;
  const skipsCrds = (live ? (upgrade?.crds ?? install?.crds) : install?.crds) === "Skip";
  const { chart, upstream } = range && !range.isPinned ? range : rendered;
  const upstreamId = upstream ?? (await sources.upstream(chart));
  const state = await sources.state(chart);
  return {
    digest,
    identity: identityOf(release),
    // A release is never written with its range.
    chart: { ...state, fetched: state.fetched && (range?.isPinned ?? true) },
    upstream: upstreamId && (await sources.state(upstreamId)),
    crds: nonEmpty(contents && !skipsCrds ? crdsUnder(contents, values) : [])?.map(({ name, kind, spec }) => ({
      name,
      kind,
      spec,
    })),
    inspectionFailure: failure,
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
  const { metadata, status } = release;
  const digest = metadata.annotations?.[ANNOTATIONS.digest] ?? "";
  const latest = status?.history?.[0];
  const source = sourceOf(release);
  const health = addon?.status?.health;
  const ready = conditionOf(status, "Ready");
  const contents = rendered && (await inspectionOf(rendered, context))?.contents;
  return {
    ...fluxObjectFacts(release),
    ...(rendered ? await comparedWith(rendered, release, { addon, contents }, context) : { isUpToDate: false }),
    identity: releasedIdentityOf(release),
    chartRef: source && describe(source),
    // An install that is still running has no history yet.
    chartName: latest?.chartName ?? (source && (await context.sources.state(source)).chartName),
    chartVersion: status?.history?.find((record) => record.status === "deployed")?.chartVersion,
    revision: latest?.version ?? 0,
    fluxWaits: fluxWaitsForPods(release) || !!healthRulesOf(release)?.ignoresAll,
    unseen: isUnseen(release),
    isRunningAction: runningAction(release) !== undefined,
    uninstallError: ready?.reason === "UninstallFailed" ? ready.message : undefined,
    state: stateOf(release, contents),
    targetState: await targetStateBy(context.target, (reader) =>
      checkRelease(reader, release, checkOptionsFor(health, digest, context)),
    ),
  };
}

type CommonFacts =
  "version" | "createdAt" | "deletedAt" | "finalizers" | "digest" | "timeout" | "request" | "handledRequest";
type Marks = "isOrphaned" | "isSuspended" | "pausedFor" | "isMarked" | "putBackAt";

/** What is read alike of a HelmRelease and a Kustomization. */
export function fluxObjectFacts(object: HelmRelease | Kustomization): Pick<ObservedRelease, CommonFacts | Marks> {
  const { metadata, spec, status } = object;
  const { annotations = {} } = metadata;
  const paused = annotations[ANNOTATIONS.paused];
  return {
    version: versionOf(object),
    createdAt: metadata.creationTimestamp,
    deletedAt: metadata.deletionTimestamp,
    finalizers: metadata.finalizers ?? [],
    digest: annotations[ANNOTATIONS.digest] ?? "",
    timeout: spec.timeout ?? DEFAULT_TIMEOUT,
    request: annotations[TOKENS.request],
    handledRequest: status?.lastHandledReconcileAt,
    isOrphaned: !!spec.suspend && annotations[ANNOTATIONS.orphaned] === "true",
    isSuspended: spec.suspend || undefined,
    pausedFor: paused === "Held" || paused === "Rebuilt" ? paused : undefined,
    isMarked: annotations[ANNOTATIONS.uninstall] === metadata.uid || undefined,
    putBackAt: parseStored(TIMES, annotations[ANNOTATIONS.putBack]),
  };
}

async function comparedWith(
  { release: desired }: RenderedRelease,
  release: HelmRelease,
  { addon, contents }: { addon?: Addon; contents?: ChartContents },
  context: ReleaseContext,
): Promise<Pick<ObservedRelease, "isUpToDate" | "needsOnlySettings" | "installHooks">> {
  const isUpToDate = holdsRelease(release, desired, contents);
  const mayHaveHooks = ["pre-install", "post-install"].some((event) => mayHaveHook(desired, contents, event));
  return {
    isUpToDate,
    needsOnlySettings: (!isUpToDate && holdsRelease(release, desired, undefined)) || undefined,
    installHooks: await observeInstallHooks(
      release,
      { addon, hasHooks: mayHaveHooks && (contents ? true : undefined) },
      context,
    ),
  };
}

/** Flux does not wait for a chart's own CRDs to be served unless it waits for the pods too. It soon tries again. */
function stateOf(release: HelmRelease, contents: ChartContents | undefined): ReleaseState {
  const state = releaseState(release);
  const failure = state.is === "failed" ? classify(state.trouble.message) : undefined;
  const crd = failure?.is === "unserved" && contents?.crds.find(({ kind }) => kind === failure.kind);
  return crd && release.spec.install?.crds !== "Skip"
    ? { is: "pending", trouble: { reason: "Applying", message: `waits for the cluster to serve its CRD ${crd.name}` } }
    : state;
}

export async function targetStateBy(
  target: Target,
  check: (reader: Reader) => Promise<HealthReport>,
): Promise<TargetState> {
  if (!target.reader) return { accessError: target.accessError };
  try {
    return { healthReport: await check(target.reader) };
  } catch (error) {
    return { accessError: unreadable(error) };
  }
}
