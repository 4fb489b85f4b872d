// Kinds of Helm failure. One message can hold several errors.
import { ERROR_PATTERNS } from "./error-patterns.ts";

type PermanentCause = (typeof PERMANENT)[number][0];

export type Failure =
  | { is: "permanent"; cause: PermanentCause; advice: string }
  | { is: "unserved"; kind: string; apiVersion?: string }
  | { is: "webhook"; webhook: string; service?: { namespace: string; name: string } }
  | { is: "credentials" | "unreachable" | "locked" | "test" | "timeout" | "unknown" }
  | { is: "hook"; timedOut: boolean };

/** Those that no retry can help, in the order in which they are tried. */
const PERMANENT = [
  ["UninstallInterrupted", ERROR_PATTERNS.uninstallInterrupted, ""],
  ["NameInUse", ERROR_PATTERNS.nameInUse, "Set spec.install.replace: true, or drop spec.uninstall.keepHistory."],
  [
    "RemovedApi",
    ERROR_PATTERNS.removedApi,
    "Helm's stored manifest names an API that the cluster no longer serves. Rewrite it, as with the helm mapkubeapis plugin.",
  ],
  [
    "ReleaseTooLarge",
    ERROR_PATTERNS.tooLarge,
    "Helm's record is over the limit of a Secret. Shrink or split the chart, or keep files out of it with .helmignore.",
  ],
  [
    "StorageNamespaceMissing",
    ERROR_PATTERNS.storageNamespaceMissing,
    "Helm keeps its record in that namespace on the target. Set spec.storageNamespace to the same as spec.targetNamespace, or create it there.",
  ],
  [
    "ImmutableField",
    ERROR_PATTERNS.immutable,
    "That field cannot change. Undo the edit, or delete the object so that Helm creates it anew (--cascade=orphan keeps its pods).",
  ],
  [
    "OwnershipConflict",
    ERROR_PATTERNS.ownership,
    "The object belongs to someone else. Take it out of one of the two, or hand it over.",
  ],
  ["TemplateError", ERROR_PATTERNS.template, "Mend the values or the chart at the place that it names."],
  [
    "ObjectRefused",
    ERROR_PATTERNS.refused,
    "The cluster refuses that object. Mend it, or the policy, quota or RBAC rule that is named.",
  ],
] as const;

/** It reads the whole message: the deciding part may come last. */
export function classify(message: string): Failure {
  const permanent = PERMANENT.find(([, pattern]) => pattern.test(message));
  if (permanent) return { is: "permanent", cause: permanent[0], advice: permanent[2] };

  const unserved = ERROR_PATTERNS.unserved.exec(message);
  if (unserved?.[1]) return { is: "unserved", kind: unserved[1], apiVersion: unserved[2] };

  const webhook = ERROR_PATTERNS.webhook.exec(message);
  if (webhook) {
    const [, name, namespace] = ERROR_PATTERNS.webhookService.exec(message) ?? [];
    return { is: "webhook", webhook: webhook[1] ?? "", service: name && namespace ? { namespace, name } : undefined };
  }
  if (ERROR_PATTERNS.locked.test(message)) return { is: "locked" };
  if (ERROR_PATTERNS.test.test(message)) return { is: "test" };
  if (ERROR_PATTERNS.credentials.test(message)) return { is: "credentials" };
  if (ERROR_PATTERNS.unreachable.test(message)) return { is: "unreachable" };
  if (ERROR_PATTERNS.hook.test(message))
    return { is: "hook", timedOut: ERROR_PATTERNS.timeout.test(message) && !ERROR_PATTERNS.hookEnded.test(message) };
  return { is: ERROR_PATTERNS.timeout.test(message) ? "timeout" : "unknown" };
}

/** Helm's own words, without Flux's introduction. */
export function helmsWords(message: string): string {
  return message.replace(
    /^Helm [\w ]+ (failed for release \S+ with chart \S+|for release \S+ with chart \S+ failed): /,
    "",
  );
}
