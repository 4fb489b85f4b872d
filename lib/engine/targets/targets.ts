// The contract by which a reconcile reaches target clusters.
import type { Reader } from "../../kube/reader.ts";
import type { TargetClients } from "../../kube/target-clients.ts";
import type { TargetAccess } from "../contract/reconciler.ts";
import type { Message } from "../queue.ts";

export interface Targets {
  /** For one reconcile of this message's key. */
  visit(message: Message): Visit;
}

export interface Visit {
  open(access: TargetAccess): Reader;
  /** Called when the reconcile has run to its end. */
  end?(): void;
}

/** Ends a reconcile that would only wait for its target. The key is queued again when the wait is over. */
export class AwaitingTarget extends Error {}

/** For a function, which can hold no watch: only timers and the sweep find what changes. */
export function polledTargets(clients: TargetClients): Targets {
  return { visit: () => ({ open: (access) => clients.reader(access) }) };
}
