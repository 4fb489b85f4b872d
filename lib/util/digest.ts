// Stable hashes.
import { createHash } from "node:crypto";
import { stringify } from "safe-stable-stringify";

/** A hash of plain data that ignores key order. Generated names hold it, so it must never change. */
export function digest(data: unknown, length = 16): string {
  return createHash("sha256")
    .update(stringify(data) ?? "")
    .digest("hex")
    .slice(0, length);
}
