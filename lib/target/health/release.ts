// The health of all that a HelmRelease installed, and of its hooks.

import type { FailedJob } from "../../api/addon.ts";
import { type HealthRules, healthRules } from "../../api/health.ts";
import { kinds, WORKLOAD_KINDS } from "../../api/kinds.ts";
import { ANNOTATIONS } from "../../api/names.ts";
import { conditionOf, type KubeObject, refOf } from "../../api/object.ts";
import { selectorQuery } from "../../api/selector.ts";
import { identityOf } from "../../flux/identity.ts";
import { inventoryOf, originLabels } from "../../flux/inventory.ts";
import { fluxWaitsForPods, isUnderWay, isUnseen, releaseState } from "../../flux/release-state.ts";
import { FLUX_LABELS, type HelmRelease } from "../../flux/types.ts";
import type { Reader } from "../../kube/reader.ts";
import { nonEmpty, parseStored } from "../../util/data.ts";
import { type CheckOptions, HealthChecker } from "./checker.ts";
import { type CheckResult, STARTING, timeOf, worst } from "./result.ts";

const HOOK = "helm.sh/hook";
const QUICK_INSTALL_MS = 3000;

/** What a release's objects come to, on its target. */
export interface HealthReport extends CheckResult {
  /** The kinds that could not be read. */
  unchecked: string[];
  /** Whether those include workloads, so that nothing can be said of the pods. */
  blind: boolean;
  /** How many objects were judged, hooks aside. */
  checked: number;
  /** The worst of the hooks that are there, while Helm is at work or has failed. */
  hook?: CheckResult;
  failedJobs?: FailedJob[];
}

/** `release` must have been read before this is called, so that the target is read after the apply that it reports. */
export async function checkRelease(target: Reader, release: HelmRelease, options: CheckOptions): Promise<HealthReport> {
  const latest = release.status?.history?.[0];
  const checker = new HealthChecker(target, {
    ...options,
    rules: healthRulesOf(release),
    skipsCrds: [release.spec.install, release.spec.upgrade].some((action) => action?.crds === "Skip"),
    changedAt: latest ? timeOf(latest.lastDeployed) : options.now,
  });
  if (isTooEarly(release, options.now)) return summarise(checker, []);
  const { is } = releaseState(release);
  const isAtWork = is === "pending" || is === "failed";
  // Until an action ends, the inventory is still that of the release before.
  const inventory = is === "pending" ? undefined : inventoryOf(release);
  const [hooks, objects] = await Promise.all([
    isAtWork ? checkHooks(checker, release) : [],
    inventory
      ? Promise.all(inventory.filter((ref) => checker.counts(ref)).map((ref) => checker.checkRef(ref)))
      : checkLabelled(checker, release),
  ]);
  const hook = hooks.length > 0 ? worst(hooks) : undefined;
  const summary = summarise(checker, objects);
  // A hook that holds Helm up is why the objects after it are not there.
  return { ...summary, ...(hook?.state !== "current" && hook), ready: summary.ready, hook };
}

/** Of a first install that has not begun, or has just begun and will not wait, there is nothing to look at yet. */
function isTooEarly(release: HelmRelease, now: number): boolean {
  const { history, observedGeneration = 0 } = release.status ?? {};
  if (isUnseen(release)) return !history?.[0];
  // Flux reports an install in several writes, and the last of them sets the observed generation.
  const isFirst = !history?.[0] || observedGeneration < 1;
  const since = timeOf(conditionOf(release.status, "Reconciling")?.lastTransitionTime);
  return (
    isFirst &&
    isUnderWay(releaseState(release)) &&
    !fluxWaitsForPods(release) &&
    Math.abs(now - since) < QUICK_INSTALL_MS
  );
}

export function healthRulesOf({ metadata }: KubeObject): HealthRules | undefined {
  return parseStored(healthRules, metadata.annotations?.[ANNOTATIONS.health]);
}

export function summarise(checker: HealthChecker, results: readonly CheckResult[]): HealthReport {
  const restarts = results.flatMap((result) => result.restarts ?? []);
  return {
    ...worst([...results, ...checker.conclusions()]),
    failedJobs: nonEmpty(checker.failedJobs),
    ready: results.reduce((sum, { ready }) => sum + ready, 0),
    restarts: nonEmpty(restarts)?.reduce((sum, each) => sum + each),
    scaling: results.find(({ scaling }) => scaling)?.scaling,
    silentNodes: [...new Set(results.flatMap(({ silentNodes }) => silentNodes ?? []))],
    unchecked: [...checker.unchecked].sort(),
    blind: checker.isBlind,
    checked: checker.checked,
  };
}

async function checkLabelled(checker: HealthChecker, release: HelmRelease): Promise<CheckResult[]> {
  const labelSelector = selectorQuery({ matchLabels: originLabels(release) });
  const lists = await Promise.all(WORKLOAD_KINDS.map((kind) => checker.list(kind, { labelSelector })));
  const workloads = lists.flatMap((list) => list ?? []).filter(({ metadata }) => !metadata.annotations?.[HOOK]);
  return Promise.all(
    workloads.filter((each) => checker.counts(refOf(each))).map((workload) => checker.check(workload)),
  );
}

/** Hooks are in no inventory, and before Helm 4 they do not carry Flux's labels either. */
async function checkHooks(checker: HealthChecker, release: HelmRelease): Promise<CheckResult[]> {
  const { targetNamespace: namespace, releaseName } = identityOf(release);
  // The hooks of an earlier action are still there, and say nothing about this one.
  const isFirst =
    (release.status?.history?.[0]?.version ?? 1) === 1 && release.status?.history?.[0]?.status !== "deployed";
  const events = new RegExp(`${isFirst ? "install" : "upgrade"}${release.spec.test?.enable ? "|test" : ""}`);
  const isOurs = ({ metadata: { labels = {}, name, annotations } }: KubeObject): boolean =>
    events.test(annotations?.[HOOK] ?? "") &&
    (labels[FLUX_LABELS.name]
      ? labels[FLUX_LABELS.name] === release.metadata.name &&
        labels[FLUX_LABELS.namespace] === release.metadata.namespace
      : labels["app.kubernetes.io/instance"] === releaseName || name.startsWith(`${releaseName}-`));
  const lists = await Promise.all([
    checker.search(kinds.job, { namespace }),
    checker.search(kinds.pod, { namespace, labelSelector: selectorQuery({ matchLabels: originLabels(release) }) }),
  ]);
  const hooks = lists.flat().filter(isOurs);
  return Promise.all(
    hooks.map(async (hook) => {
      const result = await checker.checkHook(hook);
      const reason = result.reason === STARTING ? "HookRunning" : result.reason;
      return {
        ...result,
        reason,
        message: `${hook.metadata.annotations?.[HOOK]} hook ${hook.metadata.name}: ${result.message}`,
      };
    }),
  );
}

/**
 * For a reader with no memory of earlier checks, such as `explain`. It can only go by the node's clock, and so takes a
 * container in a crash loop for failing just after each start.
 */
export function withoutMemory({ probation, ...report }: HealthReport, now: number): HealthReport {
  const { isLoop, restartedAt = 0, ms = 0, reason = "", message = "" } = probation ?? {};
  return isLoop && now >= restartedAt && now - restartedAt < ms
    ? { ...report, state: "failing", reason, message }
    : report;
}
