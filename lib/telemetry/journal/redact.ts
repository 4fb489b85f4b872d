// Helm's and an API server's words can quote values, and Tender's own messages quote those words.

import { redactedMessage } from "../../flux/error-patterns.ts";
import { digest } from "../../util/digest.ts";
import { oneLine } from "../../util/strings.ts";

/** The keys, anywhere in a snapshot or a decision, under which sentences stand. */
const WORDS = new Set(["message", "uninstallError", "summary", "advice", "clue", "problems", "problem"]);

/** A copy as JSON would give it, with each sentence replaced. */
function reworded<T>(data: T, reword: (text: string) => string | undefined): T {
  const replace = (key: string, value: unknown): unknown => {
    if (WORDS.has(key) && Array.isArray(value)) return value.map((each) => replace(key, each));
    if (WORDS.has(key) && typeof value === "string") return reword(value);
    if (key === "url" && typeof value === "string") return value.replace(/\/\/[^/]*@/, "//").replace(/[?#].*/s, "");
    // Field ownership spells out the keys of a release's values.
    return key === "fieldsV1" ? {} : value;
  };
  return JSON.parse(JSON.stringify(data, replace));
}

export function withoutWords<T>(data: T): T {
  return reworded(data, () => undefined);
}

/** Keeps what decisions rest on: the phrases that rules look for, and which sentences are equal. */
export function withGists<T>(data: T): T {
  return reworded(data, redactedWithDigest);
}

export function redactedWithDigest(text: string): string {
  return text && oneLine(`${redactedMessage(text)} … #${digest(text, 8)}`);
}
