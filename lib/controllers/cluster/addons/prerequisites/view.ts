// What a snapshot holds of an addon's Secrets and its namespace.
import type { Named, Ref, Version } from "../../../../api/object.ts";
import type { PhaseStatus } from "../../../../api/status.ts";

export interface PrerequisitesView {
  /** Set where the target could not be read, and nothing else is known. */
  accessError?: PhaseStatus;
  /** `body` is the sealed one to send, where the namespace is missing or differs. */
  namespace?: { ref: Ref; version?: Version; body?: string; hasMetadata: boolean };
  secrets: CopyView[];
  /** The recorded copies that exist, are this cluster's, and are not wanted. */
  surplus: { ref: Ref; from: Named; version: Version }[];
}

export interface CopyView {
  ref: Ref;
  from: Named;
  /** Undefined if the copy does not exist. */
  version?: Version;
  /**
   * - `due`: `body` is to be applied.
   * - `unchangeable`: its type differs or it is immutable, so it must be made anew.
   * - `foreign`: someone else's Secret has its name, and other content.
   * - `sourceMissing`, `sourceGone`: the hub has no such Secret. In the second case the target has one, which stays.
   */
  state: "current" | "due" | "unchangeable" | "foreign" | "sourceMissing" | "sourceGone";
  body?: string;
}
