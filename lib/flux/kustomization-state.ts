// Reads a Kustomization's status, in the terms of a HelmRelease's.
import { conditionOf } from "../api/object.ts";
import { withoutUrlSecrets } from "../util/secrets.ts";
import { ERROR_PATTERNS } from "./error-patterns.ts";
import { classify } from "./helm-errors.ts";
import { type ReleaseState, troubleOf } from "./release-state.ts";
import type { Kustomization } from "./types.ts";

const PASSING_FAILURES = ["webhook", "unserved", "unreachable", "transient"];

export function kustomizationState({ metadata, spec, status }: Kustomization): ReleaseState {
  if (metadata.deletionTimestamp) return { is: "deleting" };
  if (spec.suspend) return { is: "suspended" };
  const ready = conditionOf(status, "Ready");
  const isUnready = ready?.status === "False" && ready.observedGeneration === metadata.generation;
  const trouble = isUnready ? troubleOf({ ...ready, message: withoutUrlSecrets(ready.message ?? "") }) : undefined;
  // Flux raises this only after a pass that succeeded, and writes it with the inventory.
  if (status?.observedGeneration === metadata.generation && status?.lastAppliedRevision)
    return { is: "applied", trouble };
  if (!trouble) return { is: "pending" };
  const mayPass =
    trouble.reason === "ArtifactFailed" ||
    (trouble.reason === "ReconciliationFailed" &&
      (PASSING_FAILURES.includes(classify(trouble.message).is) || ERROR_PATTERNS.serverTrouble.test(trouble.message)));
  return mayPass ? { is: "pending", trouble } : { is: "failed", trouble };
}
