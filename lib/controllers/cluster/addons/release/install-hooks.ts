// Runs the install hooks that a release still owes, one at a time and in Helm's order. Nothing is uninstalled for it.
import { isDeepStrictEqual } from "node:util";
import { durationMs } from "../../../../api/fields.ts";
import { HOOKS_DONE, type HookProgress, vouchCommand } from "../../../../api/install-hooks.ts";
import { ANNOTATIONS } from "../../../../api/names.ts";
import { describe, type Ref } from "../../../../api/object.ts";
import { progressing, unhealthy } from "../../../../api/phases.ts";
import type { PhaseStatus } from "../../../../api/status.ts";
import { type Action, type WriteErrors, writeErrorKey } from "../../../../engine/contract/reconciler.ts";
import type { InstallHook, InstallHooks, ObservedRelease } from "../../snapshot.ts";
import type { Writes } from "../assessment.ts";

const [FIRST_RETRY_MS, LAST_RETRY_MS] = [15_000, 10 * 60_000];

export interface HookPlan {
  /** Undefined where the hooks do not keep the addon from being Available. */
  status?: PhaseStatus;
  writes?: Writes;
}

interface Given {
  /** The HelmRelease. */
  ref: Ref;
  observed: ObservedRelease;
  /** Whether all else of the release is healthy, as a post-install hook may need. */
  isUp: boolean;
  now: number;
  writeErrors: WriteErrors;
}

export function planInstallHooks({ progress, isRecorded, hooks, refusal }: InstallHooks, given: Given): HookPlan {
  const { ref, isUp, writeErrors } = given;
  const record = (next: HookProgress): Action[] =>
    isRecorded && isDeepStrictEqual(next, progress) ? [] : annotate(JSON.stringify(next), given);
  const cannot = refusal ?? hooks?.map((hook) => writeErrors[writeErrorKey(hook.ref, "target")]).find(Boolean);
  if (!hooks || cannot)
    return { status: cannot ? needsPerson(cannot, ref) : undefined, writes: { prepare: record(progress) } };

  const { next, sofar } = advance(hooks, progress);
  // With every Job done, what was only there for them is not made again.
  const first = hooks
    .slice(0, next && hooks.indexOf(next))
    .filter(({ event, isTemporary }) => (isUp || event === "pre-install") && (next || !isTemporary))
    .filter(({ isRun, version }) => !isRun && !version)
    .map(create);
  if (next || (!isUp && hooks.length > 0)) {
    const step = stepFor(next, sofar, given);
    return { status: step.status, writes: { prepare: record(step.progress ?? sofar), first, second: step.writes } };
  }
  // A success is recorded before its Job is deleted, so that it never runs twice.
  const prepare = sofar === progress ? [] : record(sofar);
  const second = hooks.filter(({ isTemporary }) => isTemporary).flatMap(remove);
  return {
    writes: { prepare, first, second, confirm: isRecorded || prepare.length > 0 ? annotate(HOOKS_DONE, given) : [] },
  };
}

/** The first Job or Pod that has yet to succeed, and the progress with those before it. */
function advance(hooks: readonly InstallHook[], progress: HookProgress): { next?: InstallHook; sofar: HookProgress } {
  const left = hooks.filter((hook) => hook.isRun && !progress.done.includes(hook.id));
  const next = left.find((hook) => !hasSucceeded(hook));
  const succeeded = left.slice(0, next && left.indexOf(next)).map(({ id }) => id);
  return {
    next,
    sofar: succeeded.length > 0 ? { v: 1, done: [...progress.done, ...succeeded], failures: 0 } : progress,
  };
}

function annotate(text: string, { ref, observed }: Given): Action[] {
  const patch = { metadata: { annotations: { [ANNOTATIONS.installHooks]: text } } };
  return [{ do: "patch", ref, precondition: observed.version, patch }];
}

function hasSucceeded({ run }: InstallHook): boolean {
  return run?.state === "current" && !run.isOfEarlierInstall;
}

/** Starts the hook, waits for it, or clears a failed run away for another try. */
function stepFor(
  hook: InstallHook | undefined,
  progress: HookProgress,
  { observed, isUp, now }: Given,
): { status?: PhaseStatus; writes?: Action[]; progress?: HookProgress } {
  if (!hook || (hook.event === "post-install" && !isUp)) return {};
  const { run, event, ref } = hook;
  const failed = (why: string): PhaseStatus =>
    unhealthy("InstallHookFailed", `its ${event} hook has not succeeded, and Tender keeps running it: ${why}`);
  const running =
    progress.failures > 0
      ? failed(`${describe(ref)} has failed before`)
      : progressing("HookRunning", `Tender runs the ${event} hook ${describe(ref)}, which the failed install left out`);
  if (!run) return { status: running, writes: [create(hook)] };
  if (run.isOfEarlierInstall) return { status: running, writes: remove(hook) };
  if (run.state !== "failing")
    return { status: now - run.createdAt >= durationMs(observed.timeout) ? failed(run.message) : running };

  const { failures, retriedAt = 0 } = progress;
  const hasEnded = run.reason === "JobFailed" || run.reason === "PodFailed";
  const isDue = now >= retriedAt + Math.min(LAST_RETRY_MS, FIRST_RETRY_MS * 2 ** failures);
  return run.isOutdated || (hasEnded && isDue)
    ? {
        status: failed(run.message),
        writes: remove(hook),
        progress: { ...progress, failures: failures + 1, retriedAt: now },
      }
    : { status: failed(run.message) };
}

function needsPerson(why: string, release: Ref): PhaseStatus {
  return unhealthy(
    "InstallHookFailed",
    `its install failed, and the retry ran no install hook. Let Tender read Helm's Secrets and create the hooks on the cluster, or run them yourself (\`helm get hooks\`) and then \`${vouchCommand(release)}\`. Tender cannot now: ${why}`,
  );
}

function create({ ref, body }: InstallHook): Action {
  return { do: "apply", on: "target", ref, body: { sealed: body } };
}

function remove({ ref, version }: InstallHook): Action[] {
  return version ? [{ do: "delete", on: "target", ref, precondition: version }] : [];
}
