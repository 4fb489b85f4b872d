// A hub with the user's files laid over it.
import { kinds } from "../../api/kinds.ts";
import { describe, type Kind, type KubeObject, type Ref, refOf } from "../../api/object.ts";
import { type ListOptions, orUnknown, type Reader } from "../../kube/reader.ts";

/** A hub as it would be with these objects applied. Nothing is written. */
export class Overlay implements Reader {
  readonly #hub: Reader;
  readonly #objects = new Map<string, KubeObject>();

  constructor(hub: Reader) {
    this.#hub = hub;
  }

  put(object: KubeObject): void {
    this.#objects.set(describe(refOf(object)), object);
  }

  async get<T>(ref: Ref, options?: { metadataOnly?: boolean }): Promise<T | undefined> {
    const read = (): Promise<T | undefined> => this.#hub.get<T>(ref, options);
    // A reviewer may lack the right to read kubeconfigs, and the preview then does without the targets.
    return (this.#objects.get(describe(ref)) as T) ?? (ref.kind === kinds.secret.kind ? orUnknown(read) : read());
  }

  async list<T>(kind: Kind, options: ListOptions = {}): Promise<T[]> {
    const observed = await this.#hub.list(kind, options);
    if (options.labelSelector) return observed as T[];
    const laid = [...this.#objects.values()].filter(
      (each) => each.kind === kind.kind && (options.namespace ?? each.metadata.namespace) === each.metadata.namespace,
    );
    return [...observed.filter((object) => !this.#objects.has(describe(refOf(object)))), ...laid] as T[];
  }

  serves(kind: Kind): Promise<boolean> {
    return this.#hub.serves(kind);
  }

  resourceOf(kind: Kind): ReturnType<Reader["resourceOf"]> {
    return this.#hub.resourceOf(kind);
  }

  ping(): Promise<void> {
    return this.#hub.ping();
  }
}
