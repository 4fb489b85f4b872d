// Kinds of Helm failure. One message can hold several errors.
import { PHRASES } from "./error-patterns.ts";

type PermanentCause = (typeof PERMANENT)[number][0];

export type Failure =
  | { is: "permanent"; cause: PermanentCause; advice: string }
  | { is: "unserved"; kind: string; apiVersion?: string }
  | { is: "webhook"; webhook: string; service?: { namespace: string; name: string } }
  | { is: "credentials" | "unreachable" | "locked" | "test" | "timeout" | "unknown" }
  | { is: "hook"; timedOut: boolean };

/** Those that no retry can help, in the order in which they are tried. */
const PERMANENT = [
  ["UninstallInterrupted", PHRASES.uninstallInterrupted, ""],
  ["NameInUse", PHRASES.nameInUse, "Set spec.install.replace: true, or drop spec.uninstall.keepHistory."],
  [
    "RemovedApi",
    PHRASES.removedApi,
    "Helm's stored manifest names an API that the cluster no longer serves. Rewrite it, as with the helm mapkubeapis plugin.",
  ],
  [
    "ReleaseTooLarge",
    PHRASES.tooLarge,
    "Helm's record is over the limit of a Secret. Shrink or split the chart, or keep files out of it with .helmignore.",
  ],
  [
    "StorageNamespaceMissing",
    PHRASES.storageNamespaceMissing,
    "Helm keeps its record in that namespace on the target. Set spec.storageNamespace to the same as spec.targetNamespace, or create it there.",
  ],
  [
    "ImmutableField",
    PHRASES.immutable,
    "That field cannot change. Undo the edit, or delete the object so that Helm creates it anew (--cascade=orphan keeps its pods).",
  ],
  [
    "OwnershipConflict",
    PHRASES.ownership,
    "The object belongs to someone else. Take it out of one of the two, or hand it over.",
  ],
  ["TemplateError", PHRASES.template, "Mend the values or the chart at the place that it names."],
  [
    "ObjectRefused",
    PHRASES.refused,
    "The cluster refuses that object. Mend it, or the policy, quota or RBAC rule that is named.",
  ],
] as const;

/** It reads the whole message: the deciding part may come last. */
export function classify(message: string): Failure {
  const permanent = PERMANENT.find(([, pattern]) => pattern.test(message));
  if (permanent) return { is: "permanent", cause: permanent[0], advice: permanent[2] };

  const unserved = PHRASES.unserved.exec(message);
  if (unserved?.[1]) return { is: "unserved", kind: unserved[1], apiVersion: unserved[2] };

  const webhook = PHRASES.webhook.exec(message);
  if (webhook) {
    const [, name, namespace] = PHRASES.webhookService.exec(message) ?? [];
    return { is: "webhook", webhook: webhook[1] ?? "", service: name && namespace ? { namespace, name } : undefined };
  }
  if (PHRASES.locked.test(message)) return { is: "locked" };
  if (PHRASES.test.test(message)) return { is: "test" };
  if (PHRASES.credentials.test(message)) return { is: "credentials" };
  if (PHRASES.unreachable.test(message)) return { is: "unreachable" };
  if (PHRASES.hook.test(message))
    return { is: "hook", timedOut: PHRASES.timeout.test(message) && !PHRASES.hookEnded.test(message) };
  return { is: PHRASES.timeout.test(message) ? "timeout" : "unknown" };
}

/** Helm's own words, without Flux's introduction. */
export function helmsWords(message: string): string {
  return message.replace(
    /^Helm [\w ]+ (failed for release \S+ with chart \S+|for release \S+ with chart \S+ failed): /,
    "",
  );
}
