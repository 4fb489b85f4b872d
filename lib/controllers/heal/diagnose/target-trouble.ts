// Diagnoses a release whose target does not answer Flux, or does not know it.

import { ERROR_PATTERNS } from "../../../flux/error-patterns.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import type { Evidence } from "../evidence/evidence.ts";
import { argsOf } from "../release.ts";
import { clusterOf, code } from "./advice.ts";
import type { Diagnosis } from "./causes.ts";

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
        advice: credentialsAdvice(release, words),
      }
    : {
        cause: "TargetUnreachable",
        summary: `Flux finds ${cluster} unreachable: ${words}`,
        advice: `Check that API server and the network between Flux and it, and then run \`flux reconcile ${argsOf(release)}\`.`,
      };
}

function credentialsAdvice(release: HelmRelease, words: string): string {
  const { kubeConfig, serviceAccountName } = release.spec;
  const { namespace } = release.metadata;
  if (ERROR_PATTERNS.forbidden.test(words)) {
    const who = serviceAccountName ? `ServiceAccount ${namespace}/${serviceAccountName}` : "the user that is named";
    return `Grant ${who} that right with a RoleBinding, and then run \`flux reconcile ${argsOf(release)} --reset\`.`;
  }
  if (kubeConfig?.secretRef)
    return `Put a kubeconfig that works into its Secret: ${code("kubectl", "edit", "secret", kubeConfig.secretRef.name, "-n", namespace)}.`;
  return "There is no kubeconfig to renew, since Flux uses its own token. Give it a new one with `kubectl rollout restart deployment helm-controller -n flux-system`.";
}
