// Kinds of Helm failure. One message can hold several errors.
import { ERROR_PATTERNS } from "./error-patterns.ts";

export type PermanentCause = (typeof PERMANENT)[number][0];

export type Failure =
  | { is: "permanent"; cause: PermanentCause }
  | { is: "unserved"; kind: string; apiVersion?: string }
  | { is: "webhook"; webhook: string; service?: { namespace: string; name: string }; isTls: boolean }
  | { is: "credentials" | "unreachable" | "transient" | "locked" | "test" | "timeout" | "unknown" }
  | { is: "hook"; timedOut: boolean };

/** Those that no retry can help, in the order in which they are tried. */
const PERMANENT = [
  ["UninstallInterrupted", ERROR_PATTERNS.uninstallInterrupted],
  ["NameInUse", ERROR_PATTERNS.nameInUse],
  ["RemovedApi", ERROR_PATTERNS.removedApi],
  ["ReleaseTooLarge", ERROR_PATTERNS.tooLarge],
  ["StorageNamespaceMissing", ERROR_PATTERNS.storageNamespaceMissing],
  ["ImmutableField", ERROR_PATTERNS.immutable],
  ["OptionsConflict", ERROR_PATTERNS.optionsConflict],
  ["OwnershipConflict", ERROR_PATTERNS.ownership],
  ["TemplateError", ERROR_PATTERNS.template],
  ["ObjectRefused", ERROR_PATTERNS.refused],
] as const;

/** Those that are told by one phrase, in the order in which they are tried. */
const PLAIN = ["locked", "test", "credentials", "unreachable", "transient"] as const;

/** It reads the whole message: the deciding part may come last. */
export function classify(message: string): Failure {
  const isDisguised = ERROR_PATTERNS.disguised.test(message);
  const permanent = isDisguised ? undefined : PERMANENT.find(([, pattern]) => pattern.test(message));
  if (permanent) return { is: "permanent", cause: permanent[0] };

  const unserved = ERROR_PATTERNS.unserved.exec(message);
  if (unserved?.[1]) return { is: "unserved", kind: unserved[1], apiVersion: unserved[2] };

  const webhook = ERROR_PATTERNS.webhook.exec(message);
  if (webhook) {
    const [, name, namespace] = ERROR_PATTERNS.webhookService.exec(message) ?? [];
    const service = name && namespace ? { namespace, name } : undefined;
    return { is: "webhook", webhook: webhook[1] ?? "", service, isTls: ERROR_PATTERNS.credentials.test(message) };
  }
  const plain = PLAIN.find((kind) => ERROR_PATTERNS[kind].test(message));
  if (plain || isDisguised) return { is: plain ?? "transient" };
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
