// Diagnoses a release for which Flux stopped before it ran Helm.

import { describe } from "../../../api/object.ts";
import { ERROR_PATTERNS } from "../../../flux/error-patterns.ts";
import { classify } from "../../../flux/helm-errors.ts";
import { sourceOf } from "../../../flux/source-state.ts";
import { someOf } from "../../../util/strings.ts";
import { type Evidence, isAbsence, missingValues } from "../evidence/evidence.ts";
import { argsOf, type TrimmedRelease } from "../release.ts";
import { code, editOf } from "./advice.ts";
import type { Diagnosis } from "./causes.ts";
import { interruptedUninstall, unknown } from "./helm-failure.ts";
import { SHRINK_CHART, sourceArgs, sourceFailure } from "./source-failure.ts";
import { targetTrouble } from "./target-trouble.ts";

const MAX_CYCLE_SHOWN = 30;

const nudgeAdvice = (release: TrimmedRelease): string =>
  `To skip Flux's wait by hand: \`flux reconcile ${argsOf(release)}\`.`;

const cleared = (release: TrimmedRelease, summary: string, clue: string): Diagnosis => ({
  cause: "Cleared",
  summary,
  advice: nudgeAdvice(release),
  clue,
});

export function diagnosePrerequisite(
  evidence: Evidence,
  { reason, message }: { reason: string; message: string },
): Diagnosis {
  const { release } = evidence;
  switch (reason) {
    case "DependencyNotReady":
      return dependency(evidence, message);
    case "SourceNotReady":
    case "HelmChartNotReady":
    case "ArtifactFailed":
      return source(evidence, message);
    case "ChartMutateError":
      return {
        cause: "ChartInvalid",
        summary: `Flux refuses the chart: ${message}`,
        advice: `Publish the chart under a tag that equals its version, or pin another with ${editOf(release)}.`,
      };
    case "ValuesError":
      return values(evidence, message);
    case "RESTClientError":
      return kubeconfig(evidence, message);
    case "AccessDenied":
    case "InvalidCELExpression":
      return {
        cause: "SpecRefused",
        summary: `Flux refuses its spec: ${message}`,
        advice: `Correct that with ${editOf(release)}, or change the controller's flags.`,
      };
    default:
      return storage(evidence, message);
  }
}

function dependency({ release, blockage }: Evidence, message: string): Diagnosis {
  const edit = editOf(release);
  if (blockage?.is === "missing") {
    return {
      cause: "DependencyMissing",
      summary: `It depends on ${blockage.dependency}, which does not exist.`,
      advice: `Create that release, or take it out of spec.dependsOn: ${edit}.`,
    };
  }
  if (blockage?.is === "cycle") {
    const { cycle } = blockage;
    const shown = cycle.length > MAX_CYCLE_SHOWN ? someOf(cycle, MAX_CYCLE_SHOWN) : cycle.join(" → ");
    return {
      cause: "DependencyCycle",
      summary: `It is in a dependency cycle: ${shown}.`,
      advice: `Take one edge out of spec.dependsOn: ${edit}.`,
    };
  }
  if (blockage?.is === "waiting") {
    const through = blockage.on === blockage.root ? "" : `, which waits in the end for ${blockage.root}`;
    return {
      cause: "DependencyNotReady",
      summary: `It waits for ${blockage.on}${through}.`,
      advice: `See ${blockage.root}.`,
    };
  }
  if (ERROR_PATTERNS.readyExpr.test(message))
    return {
      cause: "ReadyExprFalse",
      summary: `Its ${message}.`,
      advice: `Check the readyExpr in spec.dependsOn: ${edit}.`,
    };
  return {
    cause: "DependenciesReady",
    summary: "Its dependencies are ready, and Flux has not noticed yet.",
    advice: nudgeAdvice(release),
    clue: ERROR_PATTERNS.dependency.exec(message)?.[1],
  };
}

function unloadedChart(release: TrimmedRelease, name: string, message: string): Diagnosis | undefined {
  if (ERROR_PATTERNS.chartTooLarge.test(message))
    return {
      cause: "ChartInvalid",
      summary: `Helm refuses the chart of ${name}: ${message}`,
      advice: `${SHRINK_CHART} ${editOf(release)}.`,
    };
  if (ERROR_PATTERNS.artifactMissing.test(message)) {
    return {
      cause: "ArtifactUnavailable",
      summary: `Flux cannot download ${name} from source-controller: ${message}`,
      advice:
        "Check source-controller and the address that it advertises, where a wrong cluster domain shows: `kubectl describe deployment source-controller -n flux-system`.",
    };
  }
  return undefined;
}

function source({ release, source: chart, upstream }: Evidence, message: string): Diagnosis {
  const id = sourceOf(release);
  const name = id ? describe(id) : "Its source";
  const unloaded = unloadedChart(release, name, message);
  if (unloaded) return unloaded;
  if (chart?.fetched) return cleared(release, `${name} is ready now.`, "source");

  // The HelmChart that Flux makes for a release is not the user's to create.
  const absent = [upstream, release.spec.chart ? undefined : chart].find((each) => each && !each.exists);
  if (absent || (!chart && ERROR_PATTERNS.notFound.test(message) && ERROR_PATTERNS.sourceUnread.test(message))) {
    const which = absent ? describe(absent) : `its source (${message})`;
    return {
      cause: "SourceMissing",
      summary: `It needs ${which}, which does not exist.`,
      advice: `Create it, or correct the reference with ${editOf(release)}.`,
    };
  }
  const suspended = [upstream, chart].find((each) => each?.suspended && !each.fetched);
  if (suspended)
    return {
      cause: "SourceSuspended",
      summary: `${describe(suspended)} is suspended, and has no artifact.`,
      advice: `Run \`flux resume ${sourceArgs(suspended)}\`.`,
    };

  const failing = [upstream, chart].find((each) => each?.trouble);
  const trouble = failing?.trouble ?? (chart ? undefined : { reason: "", message });
  return (
    (trouble && sourceFailure({ release, source: chart, upstream }, failing, trouble)) ?? {
      cause: "SourcePending",
      summary: `It waits for ${name} to be fetched.`,
      advice: id ? `See \`flux get sources all -n ${id.namespace}\`, and check that source-controller runs.` : "",
    }
  );
}

function values({ release, cleared: exists }: Evidence, message: string): Diagnosis {
  const missing = missingValues(message);
  if (!missing)
    return {
      cause: "ValuesInvalid",
      summary: `Its values cannot be read: ${message}`,
      advice: `Correct the YAML in the object that it names. ${nudgeAdvice(release)}`,
    };
  const name = `key ${missing.key} of ${missing.kind} ${release.metadata.namespace}/${missing.name}`;
  if (exists) return cleared(release, `It takes values from ${name}, which exists now.`, name);
  return {
    cause: "ValuesMissing",
    summary: `It takes values from ${name}, which is missing.`,
    advice: `Create it, or correct spec.valuesFrom with ${editOf(release)}.`,
  };
}

function kubeconfig({ release, cleared: isUsable }: Evidence, message: string): Diagnosis {
  const secret = release.spec.kubeConfig?.secretRef;
  const { namespace } = release.metadata;
  const name = secret ? `kubeconfig Secret ${release.metadata.namespace}/${secret.name}` : "kubeconfig";
  if (isUsable) return cleared(release, `Its ${name} is there now.`, name);
  if (isAbsence(message)) {
    return {
      cause: "KubeconfigMissing",
      summary: `Its ${name}, or the key in it, is missing: ${message}`,
      advice: secret
        ? `Create it with ${code("kubectl", "create", "secret", "generic", secret.name, "-n", namespace, `--from-file=${secret.key ?? "value"}=KUBECONFIG`)}, or correct spec.kubeConfig.`
        : `Create it, or correct spec.kubeConfig with ${editOf(release)}.`,
    };
  }
  return {
    cause: "KubeconfigInvalid",
    summary: `Flux cannot use its ${name}: ${message}`,
    advice: `Put a kubeconfig with inline credentials there: ${secret ? code("kubectl", "edit", "secret", secret.name, "-n", namespace) : editOf(release)}.`,
  };
}

/** Reading Helm's storage is Flux's first call to the target. */
function storage(evidence: Evidence, message: string): Diagnosis {
  const failure = classify(message);
  const words = message.replace(
    /^Could not determine release state: (failed to retrieve last release from storage: )?(query: failed to query with labels: )?/,
    "",
  );
  if (failure.is === "permanent" && failure.cause === "UninstallInterrupted")
    return interruptedUninstall(evidence.release);
  if (ERROR_PATTERNS.driftDryRun.test(message))
    return {
      cause: "DriftCheckRefused",
      summary: `The API server refuses the dry run by which Flux looks for drift: ${words}`,
      advice: `Correct the values that produce that object, or add it to spec.driftDetection.ignore, with ${editOf(evidence.release)}.`,
    };
  // That the cluster answers says nothing about rights.
  if (ERROR_PATTERNS.forbidden.test(message))
    return targetTrouble({ ...evidence, cleared: false }, "credentials", words);
  if (failure.is === "credentials") return targetTrouble(evidence, "credentials", words);
  const isSilence =
    ["unreachable", "transient", "timeout"].includes(failure.is) || ERROR_PATTERNS.storageQuery.test(message);
  return isSilence ? targetTrouble(evidence, "unreachable", words) : unknown(evidence.release, message);
}
