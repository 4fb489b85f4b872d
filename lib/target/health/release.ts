import { kinds, WORKLOAD_KINDS } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { selectorQuery } from "../../api/selector.ts";
import { identityOf } from "../../flux/identity.ts";
import { inventoryOf, originLabels } from "../../flux/inventory.ts";
import { isUnseen, releaseState } from "../../flux/release-state.ts";
import { FLUX_LABELS, type HelmRelease } from "../../flux/types.ts";
import type { Reader } from "../../kube/reader.ts";
import { hasHealth, Inspector } from "./checker.ts";
import { STARTING, timeOf, type Verdict, worst } from "./result.ts";

const HOOK = "helm.sh/hook";

/** What a release's objects come to, on its target. */
export interface Inspection extends Verdict {
  /** The kinds that could not be read. */
  unchecked: string[];
  /** Whether those include workloads, so that nothing can be said of the pods. */
  blind: boolean;
  /** How many objects were judged, hooks aside. */
  judged: number;
  /** The worst of the hooks that are there, while Helm is at work or has failed. */
  hook?: Verdict;
}

/** `release` must have been read before this is called, so that the target is read after the apply that it reports. */
export async function inspectRelease(
  target: Reader,
  release: HelmRelease,
  { now, wasAvailable }: { now: number; wasAvailable: boolean },
): Promise<Inspection> {
  const latest = release.status?.history?.[0];
  const inspector = new Inspector(target, { now, changedAt: latest ? timeOf(latest.lastDeployed) : now }, wasAvailable);
  // Flux has yet to begin its first install, so there is nothing to look at.
  if (!latest && isUnseen(release)) return summarise(inspector, []);
  const { is } = releaseState(release);
  const isAtWork = is === "pending" || is === "failed";
  // Until an action ends, the inventory is still that of the release before.
  const inventory = is === "pending" ? undefined : inventoryOf(release);
  const [hooks, objects] = await Promise.all([
    isAtWork ? judgeHooks(inspector, release) : [],
    inventory
      ? Promise.all(inventory.filter(hasHealth).map((ref) => inspector.judgeRef(ref)))
      : judgeLabelled(inspector, release),
  ]);
  const hook = hooks.length > 0 ? worst(hooks) : undefined;
  const summary = summarise(inspector, objects);
  // A hook that holds Helm up is why the objects after it are not there.
  return { ...summary, ...(hook?.state !== "current" && hook), ready: summary.ready, hook };
}

export function summarise(inspector: Inspector, verdicts: readonly Verdict[]): Inspection {
  return {
    ...worst(verdicts),
    ready: verdicts.reduce((sum, { ready }) => sum + ready, 0),
    silentNodes: [...new Set(verdicts.flatMap(({ silentNodes }) => silentNodes ?? []))],
    unchecked: [...inspector.unchecked].sort(),
    blind: inspector.isBlind,
    judged: inspector.judged,
  };
}

async function judgeLabelled(inspector: Inspector, release: HelmRelease): Promise<Verdict[]> {
  const labelSelector = selectorQuery({ matchLabels: originLabels(release) });
  const lists = await Promise.all(WORKLOAD_KINDS.map((kind) => inspector.list(kind, { labelSelector })));
  const workloads = lists.flatMap((list) => list ?? []).filter(({ metadata }) => !metadata.annotations?.[HOOK]);
  return Promise.all(workloads.map((workload) => inspector.judge(workload)));
}

/** Hooks are in no inventory, and before Helm 4 they do not carry Flux's labels either. */
async function judgeHooks(inspector: Inspector, release: HelmRelease): Promise<Verdict[]> {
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
    inspector.search(kinds.job, { namespace }),
    inspector.search(kinds.pod, { namespace, labelSelector: selectorQuery({ matchLabels: originLabels(release) }) }),
  ]);
  const hooks = lists.flat().filter(isOurs);
  return Promise.all(
    hooks.map(async (hook) => {
      const verdict = await inspector.judgeHook(hook);
      const reason = verdict.reason === STARTING ? "HookRunning" : verdict.reason;
      return {
        ...verdict,
        reason,
        message: `${hook.metadata.annotations?.[HOOK]} hook ${hook.metadata.name}: ${verdict.message}`,
      };
    }),
  );
}
