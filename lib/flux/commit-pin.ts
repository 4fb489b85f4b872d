// How a revision records the commit or digest of a source.

export const COMMIT_PIN = /^(sha\d+:[0-9a-f]{40,128})@(\d+)$/;

/** Commits have no order, so their pin also holds when Flux fetched them. Undefined for what is no commit or digest. */
export function commitPin(revision: string, fetchedAt: string): string | undefined {
  const pin = `${revision.split("@").at(-1)}@${Date.parse(fetchedAt)}`;
  return COMMIT_PIN.test(pin) ? pin : undefined;
}

/** As in sha1:0f61a86…. */
export function commitOf(pin: string | undefined): string | undefined {
  return COMMIT_PIN.exec(pin ?? "")?.[1];
}
