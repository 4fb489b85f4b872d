// Runs one reconcile.

import type { KubeObject, Named } from "../api/object.ts";
import type { KubeClient } from "../kube/client.ts";
import {
  type Clients,
  type Decision,
  type Observation,
  type Reconciler,
  writeErrorKey,
} from "./contract/reconciler.ts";
import type { StoreView } from "./store/store.ts";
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

export interface WritingClients extends Clients {
  hub: KubeClient;
  /** Other keys are waiting, so the steps that can wait are left out. */
  defersStatus?: boolean;
  /** Tried before live reads. */
  view?: StoreView;
  /** Told of each object that the hub returns for a write. */
  wrote?(object: KubeObject): void;
}

/** Observe, decide, act. */
export async function reconcile<Snapshot>(
  reconciler: Reconciler<Snapshot>,
  clients: WritingClients,
  key: Named,
  now: number,
  trace: Trace = { outcomes: [] },
): Promise<Result> {
  const { outcomes } = trace;
  const first = await observeAndDecide(reconciler, clients, key, now, trace);
  if (!first) return { outcomes, stale: false };

  const { observation } = first;
  const { snapshot } = observation;
  const writer = new Writer(clients.hub.as(reconciler.fieldManager), observation, now, clients.wrote);
  let { decision } = first;
  for (let step = 0; step < decision.steps.length; step++) {
    if (clients.defersStatus && step === decision.canWaitFrom && !trace.afterWriteErrors)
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

async function observeAndDecide<Snapshot>(
  reconciler: Reconciler<Snapshot>,
  { view, ...clients }: WritingClients,
  key: Named,
  now: number,
  trace: Trace,
): Promise<{ observation: Observation<Snapshot>; decision: Decision } | undefined> {
  const observation = await reconciler.observe(
    view ? { ...clients, hub: view, liveHub: clients.hub } : clients,
    key,
    now,
  );
  if (!observation) return undefined;
  const { snapshot } = observation;
  trace.snapshot = snapshot;
  const decision = reconciler.decide(snapshot, now, {});
  trace.decision = decision;

  const actions = decision.steps.flat();
  const changes = actions.filter((action) => action.do !== "report" && action.do !== "announce");
  const isSound =
    !view ||
    actions.length === 0 ||
    (changes.every((action) => reconciler.mayRestOnCache?.(action, snapshot)) &&
      (await view.supports(changes.length > 0 ? "objects" : "status")));
  return isSound ? { observation, decision } : observeAndDecide(reconciler, clients, key, now, trace);
}
