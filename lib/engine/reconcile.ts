// Runs one reconcile.
import type { Named } from "../api/object.ts";
import type { KubeClient } from "../kube/client.ts";
import { type Clients, type Reconciler, writeErrorKey } from "./contract/reconciler.ts";
import type { Outcome, Trace } from "./trace.ts";
import { Writer } from "./writer.ts";

export interface Result {
  outcomes: Outcome[];
  /** Something changed under it, and the later steps were left out. */
  stale: boolean;
  /** The steps that can wait were left out. */
  isCut?: boolean;
  requeueAfterMs?: number;
}

export type WritingClients = Clients & { hub: KubeClient };

/** Observe, decide, act. */
export async function reconcile<Snapshot>(
  reconciler: Reconciler<Snapshot>,
  clients: WritingClients,
  key: Named,
  now: number,
  trace: Trace = { outcomes: [] },
): Promise<Result> {
  const { outcomes } = trace;
  const observation = await reconciler.observe(clients, key, now);
  if (!observation) return { outcomes, stale: false };

  const { snapshot } = observation;
  trace.snapshot = snapshot;
  const writer = new Writer(clients.hub.as(reconciler.fieldManager), observation, now);
  let decision = reconciler.decide(snapshot, now, {});
  trace.decision = decision;
  for (let step = 0; step < decision.steps.length; step++) {
    if (clients.isHurried && step === decision.canWaitFrom && !trace.afterWriteErrors)
      return { outcomes, stale: false, isCut: true };
    const results = await writer.step(decision.steps[step] ?? [], outcomes);
    if (results.some(({ is }) => is === "stale")) return { outcomes, stale: true };
    if (!results.some(({ is }) => is === "refused")) continue;
    const writeErrors = Object.fromEntries(
      outcomes.flatMap((outcome) =>
        outcome.is === "refused" ? [[writeErrorKey(outcome.action.ref, outcome.action.on), outcome.message]] : [],
      ),
    );
    decision = reconciler.decide(snapshot, now, writeErrors);
    trace.afterWriteErrors = { writeErrors, decision };
  }
  return { outcomes, stale: false, requeueAfterMs: decision.requeueAfterMs };
}
