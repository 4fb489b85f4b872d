// Finds the install hooks that a release still owes. Flux retries a failed install by an upgrade, which runs none.

import type { Addon } from "../../../../api/addon.ts";
import { hookProgressOf, NO_PROGRESS } from "../../../../api/install-hooks.ts";
import { isBuiltIn, kinds } from "../../../../api/kinds.ts";
import { ANNOTATIONS } from "../../../../api/names.ts";
import {
  type Condition,
  conditionOf,
  type KubeObject,
  type Manifest,
  refOf,
  versionOf,
} from "../../../../api/object.ts";
import { classify } from "../../../../flux/helm-errors.ts";
import { releasedIdentityOf } from "../../../../flux/identity.ts";
import { releaseState } from "../../../../flux/release-state.ts";
import type { HelmRelease } from "../../../../flux/types.ts";
import { ApiError, type Reader } from "../../../../kube/reader.ts";
import { bodyOf, ManifestError, objectId, readManifest } from "../../../../render/manifest-objects.ts";
import { HealthChecker } from "../../../../target/health/checker.ts";
import { type CheckResult, nameOf, STARTING, starting, timeOf } from "../../../../target/health/result.ts";
import { type HelmHook, readHelmRecord } from "../../../../target/helm-records.ts";
import { type Target, unreadable } from "../../../../target/target.ts";
import { asStored, isMapping } from "../../../../util/data.ts";
import { digest } from "../../../../util/digest.ts";
import { compareText } from "../../../../util/strings.ts";
import type { InstallHook, InstallHooks } from "../../snapshot.ts";

const EVENTS = ["pre-install", "post-install"] as const;
/** How far the target's clock is trusted to agree with Flux's. */
const SKEW_MS = 30_000;

export interface HookContext {
  target: Target;
  bodies: Map<string, Manifest>;
  now: number;
}

interface Given {
  addon?: Addon;
  /** Undefined where its chart could not be inspected. */
  hasHooks?: boolean;
}

/** Undefined for a release that owes none. */
export async function observeInstallHooks(
  release: HelmRelease,
  { addon, hasHooks }: Given,
  context: HookContext,
): Promise<InstallHooks | undefined> {
  const recorded = hookProgressOf(release.metadata);
  const install = recorded ? "failed" : hasHooks !== false && installOf(release, addon);
  if (!install) return undefined;
  const state = releaseState(release);
  const failures = Number(state.is === "failed" && classify(state.trouble.message).is === "hook");
  const owed = { progress: recorded ?? { ...NO_PROGRESS, failures }, isRecorded: !!recorded };
  const isSure = install === "failed";
  if (state.is !== "applied") return isSure ? owed : undefined;
  if (hasHooks === false || release.status?.history?.[0]?.version === 1) return { ...owed, hooks: [] };
  const found = await readHooks(release, { isSure, hasHooks: hasHooks ?? owed.progress.failures > 0 }, context).catch(
    (error) => ({
      refusal: error instanceof ManifestError || error instanceof ApiError ? error.message : unreadable(error).message,
    }),
  );
  return isSure || ("hooks" in found && found.hooks?.length) ? { ...owed, ...found } : undefined;
}

/**
 * `failed`: its install has failed, or it came to a later revision without Tender ever seeing one succeed.
 * `unseen`: Tender has no memory of it, so only Helm's own record can tell.
 */
function installOf({ metadata, status }: HelmRelease, addon: Addon | undefined): "failed" | "unseen" | undefined {
  const [latest, annotations] = [status?.history?.[0], metadata.annotations ?? {}];
  if (!latest || latest.version === 1) return latest?.status === "failed" ? "failed" : undefined;
  const isOwnInstall =
    !annotations[ANNOTATIONS.adopted] && timeOf(latest.firstDeployed) >= timeOf(metadata.creationTimestamp);
  if (!isOwnInstall || annotations[ANNOTATIONS.installHooks] || addon?.status?.version) return undefined;
  return addon?.status?.phase ? "failed" : "unseen";
}

/** In Helm's order, and only of the events that have something left to do. */
async function readHooks(
  release: HelmRelease,
  { isSure, hasHooks }: { isSure: boolean; hasHooks: boolean },
  context: HookContext,
): Promise<Pick<InstallHooks, "hooks" | "refusal">> {
  const { reader, accessError } = context.target;
  if (!reader) return { refusal: accessError.message };
  const identity = releasedIdentityOf(release);
  const { version = 0, firstDeployed } = release.status?.history?.[0] ?? {};
  const [first, latest] = await Promise.all([1, version].map((each) => readHelmRecord(reader, identity, each)));
  if (first ? first.hasInstalled : !isSure) return { hooks: [] };
  if (!latest) return hasHooks ? { refusal: "Helm's record of the release is missing" } : { hooks: [] };

  const hasSucceeded = ({ kind, name, events }: HelmHook): boolean =>
    (!release.spec.upgrade?.disableHooks && events.some((event) => event.endsWith("-upgrade"))) ||
    !!first?.hooks.some((each) => each.kind === kind && each.name === name && each.last_run?.phase === "Succeeded");
  const owed = EVENTS.flatMap((event) => {
    const hooks = latest.hooks.filter(({ events }) => events.includes(event));
    // What a Job needs around it, such as its role, Helm may have deleted again.
    const left = hooks.every(hasSucceeded) ? [] : hooks.filter((hook) => !runs(hook) || !hasSucceeded(hook));
    return left
      .sort((a, b) => (a.weight ?? 0) - (b.weight ?? 0) || compareText(a.name, b.name))
      .map((hook) => ({ hook, event }));
  });
  if (owed.length > 0 && release.spec.serviceAccountName) return { refusal: "Flux acts as a service account there" };
  const given = { ...context, reader, namespace: identity.targetNamespace, since: timeOf(firstDeployed) - SKEW_MS };
  const views = await Promise.all(owed.map(({ hook, event }) => viewOf(hook, event, given)));
  return { hooks: views.filter(({ id }, index) => views.findIndex((other) => other.id === id) === index) };
}

function runs({ kind }: { kind: string }): boolean {
  return kind === kinds.job.kind || kind === kinds.pod.kind;
}

async function viewOf(
  hook: HelmHook,
  event: InstallHook["event"],
  { reader, bodies, now, namespace, since }: HookContext & { reader: Reader; namespace: string; since: number },
): Promise<InstallHook> {
  const [object] = readManifest(hook.manifest) as [Manifest];
  const resource = await reader.resourceOf(object);
  const declared = bodyOf(object, resource?.namespaced === false ? undefined : object.metadata.namespace || namespace);
  const [ref, content, isRun] = [refOf(declared), digest(declared), isBuiltIn(object) && runs(object)];
  // A Job that cleans itself up could be gone before Tender has seen how it ended.
  const { ttlSecondsAfterFinished: ttl, ...spec } = isRun && isMapping(declared.spec) ? declared.spec : {};
  const annotations = { ...declared.metadata.annotations, [ANNOTATIONS.digest]: content };
  bodies.set(
    content,
    asStored({ ...declared, ...(isRun && { spec }), metadata: { ...declared.metadata, annotations } }),
  );

  const live = await reader.get(ref, { metadataOnly: !isRun });
  const createdAt = timeOf(live?.metadata.creationTimestamp);
  const run = live &&
    isRun && {
      ...(await resultOf(reader, live, now)),
      createdAt,
      isOutdated: live.metadata.annotations?.[ANNOTATIONS.digest] !== content,
      isOfEarlierInstall: createdAt < since,
    };
  return {
    id: objectId(ref),
    ref,
    event,
    body: content,
    isRun,
    isTemporary: ttl !== undefined || !!hook.delete_policies?.includes("hook-succeeded"),
    version: live && versionOf(live),
    run: run || undefined,
  };
}

/** A hook is done when it has ended well. A pod that is merely ready is not. */
async function resultOf(
  reader: Reader,
  live: KubeObject & { status?: { phase?: string; conditions?: Condition[] } },
  now: number,
): Promise<Pick<CheckResult, "state" | "reason" | "message">> {
  const result = await new HealthChecker(reader, { now, changedAt: now }).checkHook(live);
  const hasSucceeded = live.status?.phase === "Succeeded" || conditionOf(live.status, "Complete")?.status === "True";
  const { state, reason, message } =
    result.state === "current" && !hasSucceeded ? starting(STARTING, `${nameOf(live)} has not finished`) : result;
  return { state, reason, message };
}
