import { isDeepStrictEqual } from "node:util";
import { refOf } from "../../../lib/api/object.ts";
import { asStored } from "../../../lib/util/data.ts";
import { now } from "../loop.ts";

export const FINALIZER = "finalizers.fluxcd.io";

/** An object's status during one pass of a stand-in controller. */
export class Status {
  #client;
  #object;
  #saved;
  fields;

  constructor(client, object) {
    this.#client = client;
    this.#object = object;
    this.#saved = object.status ?? {};
    this.fields = structuredClone(this.#saved);
  }

  get(type: string) {
    return this.fields.conditions?.find((condition) => condition.type === type);
  }

  drop(...types: string[]) {
    this.fields.conditions = this.fields.conditions?.filter(({ type }) => !types.includes(type));
  }

  mark(type: string, status: string, reason: string, message: string) {
    const old = this.get(type);
    const isSame = old?.status === status && old.reason === reason && old.message === message;
    this.drop(type, { Reconciling: "Stalled", Stalled: "Reconciling" }[type]);
    const condition = {
      type,
      status,
      reason,
      message,
      observedGeneration: this.#object.metadata.generation,
      lastTransitionTime: isSame ? old.lastTransitionTime : now(),
    };
    const order = ["Stalled", "Reconciling", "Ready", "Released", "Remediated", "FetchFailed", "ArtifactInStorage"];
    this.fields.conditions = [...(this.fields.conditions ?? []), condition].sort(
      (a, b) => order.indexOf(a.type) - order.indexOf(b.type),
    );
  }

  /** As Flux does: the conditions first, then the rest, so that watchers see a half-updated status. */
  async save() {
    const { conditions, ...rest } = asStored(this.fields);
    const { conditions: savedConditions, ...savedRest } = this.#saved;
    const patch = (status) =>
      this.#client.mergePatch(refOf(this.#object), { metadata: { uid: this.#object.metadata.uid }, status }, "status");
    if (!isDeepStrictEqual(conditions, savedConditions)) await patch({ conditions });
    if (!isDeepStrictEqual(rest, savedRest))
      await patch({ ...Object.fromEntries(Object.keys(savedRest).map((key) => [key, null])), ...rest });
    this.#saved = asStored(this.fields);
  }
}

/** Wakes a key only for what Flux reacts to: a new generation, or a new request. */
export function onNewIntent(wake: (key: string) => void) {
  const intents = new Map<string, string>();
  return {
    seen({ metadata: { uid, namespace, name, generation, annotations } }) {
      const intent = `${generation} ${annotations?.["reconcile.fluxcd.io/requestedAt"]}`;
      if (intents.get(uid) !== intent) wake(`${namespace}/${name}`);
      intents.set(uid, intent);
    },
    gone: (uid: string) => intents.delete(uid),
  };
}

/** Flux's default controllers leave what is meant for a shard. */
export const UNSHARDED = "!sharding.fluxcd.io/key";
