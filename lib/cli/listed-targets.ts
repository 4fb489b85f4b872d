// Targets for a command that looks at many releases once.
import { WORKLOAD_KINDS } from "../api/kinds.ts";
import { fullName, isKind, type KubeObject, type Ref } from "../api/object.ts";
import type { Clients } from "../engine/contract/reconciler.ts";
import { trimWorkload } from "../engine/store/trim.ts";
import { FLUX_LABELS } from "../flux/types.ts";
import { KubeClient } from "../kube/client.ts";
import { ApiError, type GetOptions } from "../kube/reader.ts";

/** The workloads of which only the counts matter come from one list of each kind. What that lacks is read singly. */
class ListedTarget extends KubeClient {
  readonly #lists = new Map<string, Promise<Map<string, KubeObject>>>();

  override async get<T>(ref: Ref, options: GetOptions = {}): Promise<T | undefined> {
    const isListed = options.cached && WORKLOAD_KINDS.some((kind) => isKind(ref, kind));
    return (isListed && ((await this.#listOf(ref)).get(fullName(ref)) as T)) || super.get(ref, options);
  }

  #listOf({ apiVersion, kind }: Ref): Promise<Map<string, KubeObject>> {
    const list =
      this.#lists.get(kind) ??
      this.list({ apiVersion, kind }, { labelSelector: FLUX_LABELS.name, trim: trimWorkload })
        .catch((error) => (error instanceof ApiError ? [] : Promise.reject(error)))
        .then((workloads) => new Map(workloads.map((each) => [fullName(each.metadata), each])));
    this.#lists.set(kind, list);
    return list;
  }
}

export function withListedTargets(clients: Clients): Clients {
  return {
    ...clients,
    target(access) {
      const target = clients.target(access);
      return target instanceof KubeClient ? new ListedTarget(target) : target;
    },
  };
}
