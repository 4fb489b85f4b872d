// Makes, orders and counts phases.
import type { Namespaced } from "./object.ts";
import type { Reason } from "./reasons.ts";
import { type Cause, type Counts, PHASES, type Phase, type PhaseStatus } from "./status.ts";

export const MAX_CAUSES = 5;

export const waiting = (reason: Reason, message: string): PhaseStatus => ({ phase: "Waiting", reason, message });
export const progressing = (reason: string, message: string): PhaseStatus => ({
  phase: "Progressing",
  reason,
  message,
});
export const unhealthy = (reason: string, message: string): PhaseStatus => ({ phase: "Unhealthy", reason, message });
export const suspended = (message: string): PhaseStatus => ({ phase: "Suspended", reason: "Suspended", message });
export const available = (message: string): PhaseStatus => ({ phase: "Available", reason: "Available", message });

/** Drops whatever else a wider type carries. */
export function phaseStatusOf({ phase, reason, message }: PhaseStatus): PhaseStatus {
  return { phase, reason, message };
}

export function worstFirst(a: { phase: Phase }, b: { phase: Phase }): number {
  return PHASES.indexOf(a.phase) - PHASES.indexOf(b.phase);
}

export function causeText({ addon, message }: Cause): string {
  return addon ? `${addon}: ${message}` : message;
}

export function countPhases(items: readonly { phase: Phase }[]): Counts {
  const having = (phase: Phase): number => items.filter((item) => item.phase === phase).length;
  return {
    total: items.length,
    available: having("Available"),
    progressing: having("Progressing"),
    waiting: having("Waiting"),
    unhealthy: having("Unhealthy"),
    suspended: having("Suspended"),
    removing: having("Removing"),
  };
}

export const removing = (reason: Reason, message: string): PhaseStatus => ({ phase: "Removing", reason, message });

/** A status about an earlier spec is not believed. */
export function reportedPhase({
  metadata,
  status = {},
}: Namespaced<unknown, Partial<PhaseStatus> & { observedGeneration?: number }>): PhaseStatus {
  const { phase, reason = "", message = "", observedGeneration } = status;
  if (phase && observedGeneration === metadata.generation) return { phase, reason, message };
  return progressing("Unseen", "Tender has not seen this spec yet; if that lasts, check that it is running");
}
