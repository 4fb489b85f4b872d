// What a person can type or edit. A name that is taken from Helm's message must match a strict pattern, and every
// word of a command is quoted for the shell.

import { LABELS } from "../../../api/names.ts";
import type { TargetCluster } from "../../../api/target-cluster.ts";
import { ERROR_PATTERNS } from "../../../flux/error-patterns.ts";
import type { PermanentCause } from "../../../flux/helm-errors.ts";
import { identityOf } from "../../../flux/identity.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import type { CheckResult, Subject } from "../../../target/health/result.ts";
import { shellLine } from "../../../util/strings.ts";
import { argsOf } from "../release.ts";
import { RETRY_IN_PLACE } from "../remediation/flux-policy.ts";

export const code = (...words: (string | false | undefined)[]): string =>
  `\`${shellLine(words.filter((word) => !!word) as string[])}\``;

export function clusterOf({ metadata, spec }: HelmRelease | TargetCluster): string {
  const { secretRef, configMapRef } = spec.kubeConfig ?? {};
  const key = secretRef?.key ? ` (key ${secretRef.key})` : "";
  if (secretRef) return `the cluster of kubeconfig Secret ${metadata.namespace}/${secretRef.name}${key}`;
  return configMapRef ? `the cluster of ConfigMap ${metadata.namespace}/${configMapRef.name}` : "this cluster";
}

function kubectlOn(release: HelmRelease, ...words: (string | undefined)[]): string {
  return code("kubectl", ...words) + (release.spec.kubeConfig ? ` on ${clusterOf(release)}` : "");
}

/** A kubectl command about an object on the release's target. */
export function kubectlAbout(
  release: HelmRelease,
  verb: string,
  about: Subject,
  ...more: (string | undefined)[]
): string {
  const scope = about.namespace ? ["-n", about.namespace] : [];
  const noun = verb === "logs" ? [`${about.kind.toLowerCase()}/${about.name}`] : [about.kind.toLowerCase(), about.name];
  return kubectlOn(release, verb, ...noun, ...scope, ...more);
}

/** Tender would write over an edit to one of its own releases. */
export function editOf(release: HelmRelease): string {
  const { labels = {}, namespace } = release.metadata;
  const blueprint = labels[LABELS.blueprint];
  return blueprint
    ? code("kubectl", "edit", "blueprint", blueprint, "-n", labels[LABELS.blueprintNamespace] ?? namespace)
    : `\`kubectl edit ${argsOf(release)}\``;
}

export function forceAdvice(release: HelmRelease): string {
  return `To retry by hand, run \`flux reconcile ${argsOf(release)} --force\`.`;
}

export function retryInPlaceAdvice(release: HelmRelease): string {
  const patch = `kubectl patch ${argsOf(release)} --type merge -p '${JSON.stringify({ spec: RETRY_IN_PLACE })}'`;
  return `Raise spec.timeout, or have Flux (2.7 or later) retry in place with RetryOnFailure: \`${patch}\`.`;
}

const NAME = "[a-z0-9][a-z0-9.:-]*";
const AWAITED = new RegExp(`\\b([A-Z][A-Za-z]+)/(?:(${NAME})/)?(${NAME})(?= status:| not ready)`, "g");
const HOOK_JOB = new RegExp(`(?:\\bjob |jobs\\.batch "|Job/${NAME}/)(${NAME})`);

/** The objects that Helm says it waited for. */
export function awaitedIn(message: string): Subject[] {
  return [...message.matchAll(AWAITED)].map(([, kind = "", namespace, name = ""]) => ({ kind, namespace, name }));
}

export function hookJobIn(release: HelmRelease, message: string): Subject | undefined {
  const name = HOOK_JOB.exec(message)?.[1];
  return name ? { kind: "Job", namespace: identityOf(release).targetNamespace, name } : undefined;
}

export function hookLogAdvice(release: HelmRelease, message: string): string {
  const job = hookJobIn(release, message);
  return job ? `Read the hook's log with ${kubectlAbout(release, "logs", job)}.` : listAdvice(release, "jobs,pods");
}

export function listAdvice(release: HelmRelease, resources: string): string {
  return `Look with ${kubectlOn(release, "get", resources, "-n", identityOf(release).targetNamespace)}.`;
}

const WITH_LOG = /^(CrashLoopBackOff|Restarted|PodFailed|JobFailed|ProbeFailing)$/;

export function hasTellingLog({ about, reason }: CheckResult): boolean {
  return about?.kind === "Pod" && WITH_LOG.test(reason);
}

export function lookAdvice(release: HelmRelease, result: CheckResult): string {
  const { about } = result;
  if (!about) return listAdvice(release, "pods");
  if (!hasTellingLog(result)) return `Its state and events say why: run ${kubectlAbout(release, "describe", about)}.`;
  const container = about.container ? ["-c", about.container] : ["--all-containers"];
  return `Read its log with ${kubectlAbout(release, "logs", about, ...container)}.`;
}

const HOLDS_DATA = /PersistentVolume|CustomResourceDefinition|\b(Secret|ConfigMap|Namespace)\b/;
const INVALID = new RegExp(`\\b([A-Z][A-Za-z]+)(?:\\.[a-z0-9.]+)? \\\\?"(${NAME})\\\\?" is invalid`);

function immutableAdvice(release: HelmRelease, message: string): string {
  const undo = `That field cannot change. Undo the edit with ${editOf(release)}.`;
  const [, kind = "", name = ""] = INVALID.exec(message) ?? [];
  const about = { kind, name, namespace: identityOf(release).targetNamespace };
  if (["Deployment", "DaemonSet", "StatefulSet"].includes(kind))
    return `${undo} Or have Helm create the ${kind} anew: ${kubectlAbout(release, "delete", about, "--cascade=orphan")} leaves its pods running. ${forceAdvice(release)}`;
  if (kind === "Job")
    return `${undo} Or run ${kubectlAbout(release, "delete", about)}, and Helm runs the Job again. ${forceAdvice(release)}`;
  return HOLDS_DATA.test(kind || message)
    ? `${undo} Do not delete the object to get past this, because its data would be lost.`
    : `${undo} Helm could also create the object anew once it is gone, but whatever uses it stops meanwhile, and any data in it is lost.`;
}

function refusalAdvice(release: HelmRelease, message: string): string {
  const missing = ERROR_PATTERNS.namespaceMissing.exec(message)?.[1];
  if (missing)
    return `Create the namespace with ${kubectlAbout(release, "create", { kind: "Namespace", name: missing })}, or set spec.install.createNamespace: true with ${editOf(release)}.`;
  return `The cluster refuses that object. Change the values that produce it with ${editOf(release)}, or ask the owner of the policy, quota or role that is named.`;
}

export function permanentAdvice(
  cause: Exclude<PermanentCause, "UninstallInterrupted">,
  release: HelmRelease,
  message: string,
): string {
  const edit = editOf(release);
  switch (cause) {
    case "NameInUse":
      return `Set spec.install.replace: true, or drop spec.uninstall.keepHistory, with ${edit}.`;
    case "RemovedApi": {
      const { releaseName, storageNamespace } = identityOf(release);
      return `Helm's stored manifest names an API that the cluster no longer serves. Rewrite it on ${clusterOf(release)} with the plugin ${code("helm", "mapkubeapis", releaseName, "-n", storageNamespace)}.`;
    }
    case "ReleaseTooLarge":
      return `Helm's record is over the limit of a Secret. Shrink or split the chart, or keep files out of it with .helmignore, and name the new version with ${edit}.`;
    case "StorageNamespaceMissing":
      return `Helm keeps its record in that namespace on the target. Create it there, or set spec.storageNamespace to the same as spec.targetNamespace with ${edit}.`;
    case "ImmutableField":
      return immutableAdvice(release, message);
    case "OwnershipConflict":
      return `Something else manages that object or field. Take it out of this release with ${edit}, or out of its other owner.`;
    case "OptionsConflict":
      return `Two options exclude each other. With ${edit}, remove spec.upgrade.force, or set spec.upgrade.serverSideApply: disabled.`;
    case "TemplateError":
      return `Correct the values, or choose another version of the chart, with ${edit}. The message names the place.`;
    case "ObjectRefused":
      return refusalAdvice(release, message);
  }
}
