// Diagnoses a release whose Helm action failed.

import { conditionOf, describe, fullName } from "../../../api/object.ts";
import { ERROR_PATTERNS } from "../../../flux/error-patterns.ts";
import { classify, type Failure, helmsWords } from "../../../flux/helm-errors.ts";
import { identityOf, releasedIdentityOf } from "../../../flux/identity.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import { type CheckResult, timeOf } from "../../../target/health/result.ts";
import { someOf } from "../../../util/strings.ts";
import type { Evidence } from "../evidence/evidence.ts";
import { argsOf, currentCondition } from "../release.ts";
import { fluxPolicyOf, hasGivenUp, helmState, lastAction } from "../remediation/flux-policy.ts";
import {
  awaitedIn,
  clusterOf,
  code,
  editOf,
  forceAdvice,
  hookJobIn,
  hookLogAdvice,
  kubectlAbout,
  listAdvice,
  lookAdvice,
  permanentAdvice,
  retryInPlaceAdvice,
} from "./advice.ts";
import type { Diagnosis } from "./causes.ts";
import { byPods } from "./pods.ts";
import { targetTrouble } from "./target-trouble.ts";

/** Flux unlocks a release by itself, in its next pass. */
const UNLOCKED_WITHIN_MS = 60_000;

export function interruptedUninstall(release: HelmRelease): Diagnosis {
  const { storageNamespace, releaseName } = releasedIdentityOf(release);
  const secret = `sh.helm.release.v1.${releaseName}.v${release.status?.history?.[0]?.version ?? "N"}`;
  return {
    cause: "UninstallInterrupted",
    summary: `Helm has no deployed release: an uninstall was interrupted, and its record, Secret ${storageNamespace}/${secret} on ${clusterOf(release)}, blocks every action.`,
    advice: `There, keep what runs and drop the record with \`kubectl delete secret ${secret} -n ${storageNamespace}\`. Or finish the uninstall with \`helm uninstall ${releaseName} -n ${storageNamespace} --no-hooks\`, which deletes the release's objects and can lose their data.`,
  };
}

export function unknown(release: HelmRelease, message: string): Diagnosis {
  return {
    cause: "Unknown",
    summary: `It failed with a message that Tender does not know: ${message}`,
    advice: forceAdvice(release),
  };
}

export function diagnoseFailure(evidence: Evidence, message: string, now: number): Diagnosis {
  const { release } = evidence;
  const failure = classify(message);
  const words = helmsWords(message);
  if (failure.is === "permanent") {
    if (failure.cause === "UninstallInterrupted") return interruptedUninstall(release);
    const undone =
      currentCondition(release, "Remediated", "True")?.reason === "RollbackSucceeded" ? " and was rolled back" : "";
    return {
      cause: failure.cause,
      summary: `Its ${lastAction(release)} failed${undone}: ${words}`,
      advice: permanentAdvice(failure.cause, release, message),
    };
  }
  return byRemediation(release, words) ?? byKind(evidence, failure, words, now);
}

/** After a rollback or an uninstall, the pods that are there are not the ones that failed. */
function byRemediation(release: HelmRelease, words: string): Diagnosis | undefined {
  const action = lastAction(release);
  const { remedy, failures, isEndless } = fluxPolicyOf(release, action);
  const remediated = conditionOf(release.status, "Remediated");
  const isOver = hasGivenUp(release);
  const remedyOfCause =
    classify(words).is === "timeout"
      ? "If it only needs longer, raise spec.timeout"
      : "Correct the values or the version";
  const afresh = `${remedyOfCause} with ${editOf(release)}. To try again unchanged, run \`flux reconcile ${argsOf(release)} --reset\`.`;
  if (remediated?.status === "False") {
    return {
      cause: "RemediationFailed",
      summary: `Its ${action} failed (${words}), and so did Flux's remedy: ${helmsWords(remediated.message ?? "")}`,
      advice: afresh,
    };
  }
  if (remediated?.reason === "RollbackSucceeded" || (remedy === "rollback" && failures >= 2 && !isOver)) {
    return {
      cause: "RolledBack",
      summary: `Its upgrade failed and was rolled back, so the old version runs: ${words}`,
      advice: afresh,
    };
  }
  if (remedy === "uninstall" && !isOver && (failures >= 2 || (isEndless && failures >= 1))) {
    return {
      cause: "ReinstallLoop",
      summary: `Flux installs and uninstalls it in a loop, ${failures} failures so far: ${words}`,
      advice: retryInPlaceAdvice(release),
    };
  }
  if (isOver && helmState(release) === "absent" && release.status?.history?.length) {
    return {
      cause: "Uninstalled",
      summary: `Its ${action} failed, and Flux uninstalled it and gave up: ${words}`,
      advice: retryInPlaceAdvice(release),
    };
  }
  if (!remedy || failures === 0 || isOver) return undefined;
  return {
    cause: "Remediating",
    summary: `Its ${action} failed, and Flux answers with a ${remedy} and another try: ${words}`,
    advice: retryInPlaceAdvice(release),
  };
}

function byKind(
  evidence: Evidence,
  failure: Exclude<Failure, { is: "permanent" }>,
  words: string,
  now: number,
): Diagnosis {
  const { release, cleared } = evidence;
  switch (failure.is) {
    case "timeout":
      return timeout(evidence, words);
    case "hook":
      return hook(evidence, failure.timedOut, words);
    case "webhook":
      return webhook(evidence, failure, words);
    case "credentials":
    case "unreachable":
      return targetTrouble(evidence, failure.is, words);
    case "transient":
      return {
        cause: "Transient",
        summary: `Its ${lastAction(release)} met a passing fault of the API server: ${words}`,
        advice: forceAdvice(release),
      };
    case "unserved": {
      const kind = `the kind ${failure.kind}${failure.apiVersion ? ` (${failure.apiVersion})` : ""}`;
      if (cleared)
        return {
          cause: "Cleared",
          summary: `It needs ${kind}, which is served now.`,
          advice: forceAdvice(release),
          clue: failure.kind,
        };
      return {
        cause: "KindNotServed",
        summary: `It needs ${kind}, which the cluster does not serve.`,
        advice: `Install its CRD first, or choose a chart version for this cluster's APIs with ${editOf(release)}.`,
      };
    }
    case "locked": {
      const isLate = now - timeOf(conditionOf(release.status, "Released")?.lastTransitionTime) >= UNLOCKED_WITHIN_MS;
      return {
        cause: isLate ? "Cleared" : "Locked",
        summary: "An earlier Helm action left it locked, and Flux unlocks it in its next pass.",
        advice: forceAdvice(release),
      };
    }
    case "test": {
      const pod = evidence.pods?.hook?.state === "failing" ? ` ${evidence.pods.hook.message}.` : "";
      return {
        cause: "TestFailed",
        summary: `A Helm test failed: ${words}.${pod}`,
        advice: `${evidence.pods?.hook ? lookAdvice(release, evidence.pods.hook) : listAdvice(release, "pods")} ${forceAdvice(release)}`,
      };
    }
    default:
      return unknown(release, words);
  }
}

function timeout({ release, pods, pendingService }: Evidence, words: string): Diagnosis {
  const lead = `Its ${lastAction(release)} ran into the timeout`;
  if (pods?.hook && pods.hook.state !== "current") return byHook(release, lead, pods.hook);
  if (pods && pods.state !== "current") return byPods(release, lead, pods);
  if (pendingService) {
    const service = { kind: "Service", namespace: identityOf(release).targetNamespace, name: pendingService };
    return {
      cause: "LoadBalancerPending",
      summary: `${lead}: Helm waited for ${describe(service)}, a LoadBalancer that has no address.`,
      advice: `Run ${kubectlAbout(release, "describe", service)} to see why. If nothing in the cluster gives out addresses, choose another type of Service with ${editOf(release)}.`,
    };
  }
  const isWhole = pods && pods.checked > 0 && !pods.unchecked.some((kind) => words.includes(`${kind}/`));
  if (isWhole)
    return { cause: "PodsRecovered", summary: `${lead}, but its pods are healthy now.`, advice: forceAdvice(release) };
  const awaited = awaitedIn(words);
  const look = awaited[0]
    ? `Run ${kubectlAbout(release, "describe", awaited[0])}.`
    : listAdvice(release, "pods,services");
  const unseen = awaited[0]
    ? `Helm waited for ${someOf(awaited.map(describe), 3)}, which could not be read`
    : "what Helm waited for could not be read";
  return { cause: "TimedOut", summary: `${lead}, and ${unseen}: ${words}`, advice: `${look} ${forceAdvice(release)}` };
}

function byHook(release: HelmRelease, lead: string, verdict: CheckResult): Diagnosis {
  return { ...byPods(release, lead, verdict), cause: verdict.state === "failing" ? "HookFailed" : "HookRunning" };
}

/** Healthy workloads say nothing here: Flux waited for the hook. */
function hook({ release, pods }: Evidence, timedOut: boolean, words: string): Diagnosis {
  const lead = `A hook failed its ${lastAction(release)}`;
  const leftOver = ERROR_PATTERNS.hookLeftOver.test(words) && hookJobIn(release, words);
  if (leftOver)
    return {
      cause: "HookLeftOver",
      summary: `${lead}, because ${describe(leftOver)} is left over from an earlier run.`,
      advice: `Run ${kubectlAbout(release, "delete", leftOver)}, which also removes its log. ${forceAdvice(release)}`,
    };
  if (pods?.hook?.state === "current" && timedOut) {
    return {
      cause: "Cleared",
      summary: `${lead} by outlasting the timeout, and has finished since.`,
      advice: forceAdvice(release),
      clue: "hook",
    };
  }
  if (pods?.hook && pods.hook.state !== "current") return byHook(release, lead, pods.hook);
  return {
    cause: "HookFailed",
    summary: `${lead}: ${words}`,
    advice: `${hookLogAdvice(release, words)} ${forceAdvice(release)}`,
  };
}

function webhook(
  { release, cleared }: Evidence,
  { webhook, service, isTls }: Failure & { is: "webhook" },
  words: string,
): Diagnosis {
  const subject = service ? `Webhook ${webhook}, of Service ${fullName(service)},` : `Webhook ${webhook}`;
  const look = service
    ? `Look at its pods with ${code("kubectl", "get", "pods", "-n", service.namespace)} on ${clusterOf(release)}.`
    : "";
  if (isTls)
    return {
      cause: "WebhookCertificate",
      summary: `${subject} has a certificate that the API server does not trust: ${words}`,
      advice: `Its caBundle must match its certificate, which whatever injects the bundle usually sees to within minutes. ${look} ${forceAdvice(release)}`,
    };
  const summary = `${subject} was down during its ${lastAction(release)}: ${words}`;
  const advice = `Bring ${service ? `Service ${fullName(service)}` : "the webhook"} up. ${look} ${forceAdvice(release)}`;
  // Where Flux goes on trying by itself, an attempt is worth making only once it can succeed.
  if (cleared === false && !hasGivenUp(release)) return { cause: "WebhookAwaited", summary, advice };
  return { cause: "WebhookDown", summary, advice, clue: cleared ? "endpoints" : undefined };
}
