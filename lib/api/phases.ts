import type { Namespaced } from "./object.ts";
import { type Cause, type Counts, type Finding, PHASES, type Phase } from "./status.ts";

export const MAX_CAUSES = 5;

export const waiting = (reason: string, message: string): Finding => ({ phase: "Waiting", reason, message });
export const progressing = (reason: string, message: string): Finding => ({ phase: "Progressing", reason, message });
export const unhealthy = (reason: string, message: string): Finding => ({ phase: "Unhealthy", reason, message });
export const suspended = (message: string): Finding => ({ phase: "Suspended", reason: "Suspended", message });
export const available = (message: string): Finding => ({ phase: "Available", reason: "Available", message });

/** Drops whatever else a wider type carries. */
export function findingOf({ phase, reason, message }: Finding): Finding {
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

export const removing = (reason: string, message: string): Finding => ({ phase: "Removing", reason, message });

/** A status about an earlier spec is not believed. */
export function reportedFinding({
  metadata,
  status = {},
}: Namespaced<unknown, Partial<Finding> & { observedGeneration?: number }>): Finding {
  const { phase, reason = "", message = "", observedGeneration } = status;
  if (phase && observedGeneration === metadata.generation) return { phase, reason, message };
  return progressing("Unseen", "Tender has not seen this spec yet; if that lasts, check that it is running");
}
