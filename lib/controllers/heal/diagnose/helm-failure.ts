// Diagnoses a release whose Helm action failed.
import { conditionOf, fullName } from "../../../api/object.ts";
import { classify, type Failure, helmsWords } from "../../../flux/helm-errors.ts";
import { releasedIdentityOf } from "../../../flux/identity.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import { type CheckResult, timeOf } from "../../../target/health/result.ts";
import type { Evidence } from "../evidence/evidence.ts";
import { argsOf, currentCondition } from "../release.ts";
import { fluxPolicyOf, hasGivenUp, helmState, lastAction, RETRY_IN_PLACE } from "../remediation/flux-policy.ts";
import type { Diagnosis } from "./causes.ts";

/** Flux unlocks a release by itself, in its next pass. */
const UNLOCKED_WITHIN_MS = 60_000;

export function forceAdvice(release: HelmRelease): string {
  return `To retry by hand: \`flux reconcile ${argsOf(release)} --force\`.`;
}

export function retryInPlaceAdvice(release: HelmRelease): string {
  const patch = `kubectl patch ${argsOf(release)} --type merge -p '${JSON.stringify({ spec: RETRY_IN_PLACE })}'`;
  return `Raise spec.timeout, or have Flux (2.7 or later) retry in place with RetryOnFailure: \`${patch}\`.`;
}

export function clusterOf({ metadata, spec }: HelmRelease): string {
  const { secretRef, configMapRef } = spec.kubeConfig ?? {};
  if (secretRef) return `the cluster of kubeconfig Secret ${metadata.namespace}/${secretRef.name}`;
  return configMapRef ? `the cluster of ConfigMap ${metadata.namespace}/${configMapRef.name}` : "this cluster";
}

export function byPods(lead: string, pods: CheckResult): Diagnosis {
  return pods.state === "failing"
    ? {
        cause: "PodsFailing",
        summary: `${lead}, and ${pods.message} (${pods.reason}).`,
        advice:
          pods.reason === "ObjectMissing"
            ? "A forced upgrade puts it back: `flux reconcile helmrelease NAME --force`. Tender does that for its own addons."
            : "Mend that. No retry can help until the pods run.",
      }
    : {
        cause: "PodsStarting",
        summary: `${lead}, and ${pods.message}.`,
        advice: "See why with `kubectl describe` on what is named.",
      };
}

export function interruptedUninstall(release: HelmRelease): Diagnosis {
  const { storageNamespace, releaseName } = releasedIdentityOf(release);
  const secret = `sh.helm.release.v1.${releaseName}.v${release.status?.history?.[0]?.version ?? "N"}`;
  return {
    cause: "UninstallInterrupted",
    summary: `Helm has no deployed release: an uninstall was interrupted, and its record, Secret ${storageNamespace}/${secret} on ${clusterOf(release)}, blocks every action.`,
    advice: `There, finish the uninstall with \`helm uninstall ${releaseName} -n ${storageNamespace} --no-hooks\`, or keep what runs and drop the record with \`kubectl delete secret ${secret} -n ${storageNamespace}\`.`,
  };
}

/** The target does not answer Flux, or does not know it. */
export function targetTrouble(
  { release, cleared }: Evidence,
  is: "credentials" | "unreachable",
  words: string,
): Diagnosis {
  const cluster = clusterOf(release);
  if (cleared)
    return {
      cause: "Cleared",
      summary: `Flux could not use ${cluster}, which answers now.`,
      advice: `Check that Flux can reach it too: ${words}`,
      clue: "answers",
    };
  return is === "credentials"
    ? {
        cause: "CredentialsRefused",
        summary: `Flux's credentials do not work on ${cluster}: ${words}`,
        advice: "Renew the kubeconfig, or grant it the rights that are named.",
      }
    : {
        cause: "TargetUnreachable",
        summary: `Flux finds ${cluster} unreachable: ${words}`,
        advice: "Check the cluster's API server, and the network between Flux and it.",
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
      advice: failure.advice,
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
  const afresh = `Mend the cause, then run \`flux reconcile ${argsOf(release)} --reset\`.`;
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
        advice: "Install its CRD, or use a chart version for this cluster's APIs.",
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
        advice: `Read the test pod's log and mend the cause. ${forceAdvice(release)}`,
      };
    }
    default:
      return unknown(release, words);
  }
}

function timeout({ release, pods }: Evidence, words: string): Diagnosis {
  const lead = `Its ${lastAction(release)} ran into the timeout`;
  if (pods?.hook && pods.hook.state !== "current") return byHook(lead, pods.hook);
  if (pods && pods.state !== "current") return byPods(lead, pods);
  const isWhole = pods && pods.checked > 0 && !pods.unchecked.some((kind) => words.includes(`${kind}/`));
  if (isWhole)
    return { cause: "PodsRecovered", summary: `${lead}, but its pods are healthy now.`, advice: forceAdvice(release) };
  return {
    cause: "TimedOut",
    summary: `${lead}, and its pods could not be seen: ${words}`,
    advice: `Look at its pods. ${forceAdvice(release)}`,
  };
}

function byHook(lead: string, verdict: CheckResult): Diagnosis {
  return { ...byPods(lead, verdict), cause: verdict.state === "failing" ? "HookFailed" : "HookRunning" };
}

/** Healthy workloads say nothing here: Flux waited for the hook. */
function hook({ release, pods }: Evidence, timedOut: boolean, words: string): Diagnosis {
  const lead = `A hook failed its ${lastAction(release)}`;
  if (pods?.hook?.state === "current" && timedOut) {
    return {
      cause: "Cleared",
      summary: `${lead} by outlasting the timeout, and has finished since.`,
      advice: forceAdvice(release),
      clue: "hook",
    };
  }
  if (pods?.hook && pods.hook.state !== "current") return byHook(lead, pods.hook);
  return {
    cause: "HookFailed",
    summary: `${lead}: ${words}`,
    advice: `Read the hook's log and mend the cause. ${forceAdvice(release)}`,
  };
}

function webhook(
  { release, cleared }: Evidence,
  { webhook, service }: Failure & { is: "webhook" },
  words: string,
): Diagnosis {
  const subject = service ? `Webhook ${webhook}, of Service ${fullName(service)},` : `Webhook ${webhook}`;
  const summary = `${subject} was down during its ${lastAction(release)}: ${words}`;
  const advice = `Bring ${service ? `Service ${fullName(service)}` : "the webhook"} up, or remove the webhook's configuration. ${forceAdvice(release)}`;
  // Where Flux goes on trying by itself, an attempt is worth making only once it can succeed.
  if (cleared === false && !hasGivenUp(release)) return { cause: "WebhookAwaited", summary, advice };
  return { cause: "WebhookDown", summary, advice, clue: cleared ? "endpoints" : undefined };
}
