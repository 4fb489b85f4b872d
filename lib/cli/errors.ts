// Exit codes, and the next step to suggest after an error.
import { hasStatus, UnreachableError } from "../kube/reader.ts";
import { messageOf } from "../util/strings.ts";

export const EXIT_FOUND = 1;
export const EXIT_ERROR = 2;

/** An error's message, and for those that any command can meet, what to do about it. */
export function withNextStep(error: unknown): string {
  const message = messageOf(error);
  if (error instanceof UnreachableError) return `${message}: check the network, or pass another --context`;
  if (hasStatus(error, 401)) return "the cluster refuses your credentials: log in again, or pass another --context";
  if (hasStatus(error, 403)) {
    const narrow = message.includes("at the cluster scope") ? "keep to one namespace with -n, " : "";
    return `${message}: ${narrow}ask for that right, or pass another --context`;
  }
  if (error instanceof Error && "code" in error && error.code === "ENOENT" && "path" in error)
    return `${error.path}: no such file or folder`;
  if (error instanceof Error && error.name === "CredentialsProviderError")
    return "found no AWS credentials: set AWS_PROFILE, or log in as with `aws sso login`";
  return message === "Region is missing" ? "found no AWS region: set AWS_REGION" : message;
}
