// Sends a decision's writes to the hub and the target.
import pLimit from "p-limit";
import { kinds } from "../api/kinds.ts";
import { hashedName } from "../api/names.ts";
import { type KubeObject, type Manifest, type Ref, refOf, type Version, versionOf } from "../api/object.ts";
import { KubeClient } from "../kube/client.ts";
import { ApiError, hasStatus, UnreachableError } from "../kube/reader.ts";
import { type Action, type EventSpec, type Observation, type Sealed, writeErrorKey } from "./contract/reconciler.ts";
import { timestamp } from "./contract/status.ts";
import type { Outcome } from "./trace.ts";

const PARALLEL_WRITES = 16;

/** Carries out the actions of one decision. */
export class Writer {
  readonly #hub: KubeClient;
  readonly #target?: KubeClient;
  readonly #bodies: ReadonlyMap<string, Manifest>;
  readonly #now: number;
  readonly #wrote?: (object: KubeObject) => void;
  /** A write to an object that an earlier step of this decision wrote goes over the version that it made. */
  readonly #written = new Map<string, Version>();

  /** A target that has let one write time out is sent no more. */
  #silence?: UnreachableError;

  constructor(
    hub: KubeClient,
    { bodies, target }: Observation<unknown>,
    now: number,
    wrote?: (object: KubeObject) => void,
  ) {
    this.#hub = hub;
    this.#wrote = wrote;
    this.#target = target instanceof KubeClient ? target : undefined;
    this.#bodies = bodies;
    this.#now = now;
  }

  /**
   * Adds the outcomes to `all`, and returns them. Even on an error it waits for every write, so that none lands after
   * the key has gone to the next worker.
   */
  async step(actions: readonly Action[], all: Outcome[]): Promise<Outcome[]> {
    const limit = pLimit(PARALLEL_WRITES);
    const results = await Promise.allSettled(actions.map((action) => limit(() => this.#attempt(action))));
    const outcomes = results.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
    all.push(...outcomes);
    const failure = results.find((result) => result.status === "rejected");
    if (failure) throw failure.reason;
    return outcomes;
  }

  async #attempt(action: Action): Promise<Outcome> {
    try {
      if (action.on && this.#silence) throw this.#silence;
      const sent = this.#write(action);
      await sent;
      return { action, is: sent ? "done" : "skipped" };
    } catch (error) {
      if (action.on && error instanceof UnreachableError && error.timedOut) this.#silence = error;
      return outcomeOf(action, error);
    }
  }

  /** Undefined for a write that is not sent. */
  #write(action: Action): Promise<void> | undefined {
    const { ref } = action;
    const client = action.on ? this.#target : this.#hub;
    if (!client) throw new Error("the decision writes to a target that was not observed");
    const id = `${ref.apiVersion} ${writeErrorKey(ref, action.on)}`;
    const precondition = this.#written.get(id) ?? ("precondition" in action ? action.precondition : undefined);
    const noting = async (write: Promise<KubeObject>, event?: EventSpec): Promise<void> => {
      const object = await write;
      this.#written.set(id, versionOf(object));
      if (!action.on) this.#wrote?.(object);
      await this.#announceWrite(object, event);
    };
    switch (action.do) {
      case "ensure":
        return noting(client.create(this.#open(action.body)));
      case "apply":
        return noting(client.as(action.manager).apply(this.#open(action.body), precondition ?? "nothing"));
      case "patch":
        return (
          precondition &&
          noting(
            client.mergePatch(ref, {
              ...action.patch,
              metadata: { ...(action.patch.metadata as object), ...precondition },
            }),
            action.event,
          )
        );
      case "announce":
        return this.#announce({ ...ref, ...action.about }, action.name, action.event);
      case "delete":
        return precondition && client.delete(ref, { preconditions: precondition });
      case "report":
        return precondition && noting(client.replaceStatus(ref, action.status, precondition), action.event);
    }
  }

  #open(body: Manifest | Sealed): Manifest {
    const manifest = "kind" in body ? body : this.#bodies.get(body.sealed);
    if (!manifest) throw new Error("the decision names a body that was not observed");
    return manifest;
  }

  /** Only the worker whose write landed gets here, so a change has one Event however often it is decided. */
  async #announceWrite(object: KubeObject, event: EventSpec | undefined): Promise<void> {
    const version = versionOf(object);
    // An Event that cannot be made does not undo the write, nor make it a refused one.
    if (event)
      await this.#announce({ ...refOf(object), ...version }, hashedName(object.metadata.name, version), event).catch(
        () => {},
      );
  }

  async #announce(involvedObject: Ref & Version, name: string, event: EventSpec): Promise<void> {
    const time = timestamp(this.#now);
    await this.#hub.create({
      ...kinds.event,
      metadata: { namespace: involvedObject.namespace, name },
      involvedObject,
      ...event,
      source: { component: this.#hub.fieldManager },
      firstTimestamp: time,
      lastTimestamp: time,
      count: 1,
    });
  }
}

/** Rethrows a failure of the hub, after which the whole reconcile is tried again. */
function outcomeOf(action: Action, error: unknown): Outcome {
  if (hasStatus(error, 409))
    return { action, is: action.do === "ensure" || action.do === "announce" ? "done" : "stale" };
  if (hasStatus(error, 404) && "precondition" in action && action.precondition) return { action, is: "stale" };
  // Server-side apply answers a field that the schema lacks with a 500.
  const isMalformed = hasStatus(error, 500) && error.message.startsWith("failed to create typed patch object");
  const isTargets = action.on && (error instanceof ApiError || error instanceof UnreachableError);
  if (isMalformed || isTargets || hasStatus(error, 400, 403, 404, 405, 413, 422))
    return { action, is: "refused", message: (error as Error).message };
  throw error;
}
