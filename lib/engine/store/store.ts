// The contract of a Store, which gives a reconcile the hub's objects more cheaply than live reads would.
import type { Kind, KubeObject, Ref } from "../../api/object.ts";
import type { GetOptions, ListOptions, Reader } from "../../kube/reader.ts";
import type { Message } from "../queue.ts";

export interface Store {
  /** For one observation. Undefined where the store has nothing to offer over `hub`. */
  view(hub: Reader, message?: Message): StoreView | undefined;
  /** Undefined unless it holds all of them. */
  list?(kind: Kind, options: ListOptions): KubeObject[] | undefined;
  /** Told of each object that the hub has returned for a write. */
  note?(object: KubeObject): void;
}

/** A reader whose answers may lag. What it does not hold, it reads live. */
export abstract class StoreView implements Reader {
  protected readonly hub: Reader;

  constructor(hub: Reader) {
    this.hub = hub;
  }

  /** Whether its answers so far may be the ground for such writes. If not, the observation is repeated live. */
  abstract supports(writes: "status" | "objects"): Promise<boolean>;
  abstract get<T>(ref: Ref, options?: GetOptions): Promise<T | undefined>;
  abstract list<T>(kind: Kind, options?: ListOptions): Promise<T[]>;

  serves(kind: Kind): Promise<boolean> {
    return this.hub.serves(kind);
  }

  resourceOf(kind: Kind): ReturnType<Reader["resourceOf"]> {
    return this.hub.resourceOf(kind);
  }

  ping(): Promise<void> {
    return this.hub.ping();
  }
}
