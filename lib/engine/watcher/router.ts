// Applies the event handlers' predicates, and turns their requests into keys.
import { digest } from "../../util/digest.ts";
import type { EventRoutes, HubKey, ReconcileRequest } from "./event-handlers.ts";

/** All that is kept of an object. */
type Fingerprint = [
  triggers: [hash: string, requests: ReconcileRequest[]][],
  subscriptions: [key: HubKey, topics: string[]][],
];

/** Says which keys a change to an object concerns. */
export class Router {
  /** As JSON, which is far smaller than its objects. */
  readonly #fingerprints = new Map<string, string>();
  /** The objects that listen to each topic, by UID. */
  readonly #listeners = new Map<string, Set<string>>();

  seen(uid: string, { triggers, subscriptions = [] }: EventRoutes): HubKey[] {
    const [before] = this.#forget(uid);
    const after: Fingerprint = [
      triggers.map(({ predicate, requests }) => [digest([predicate, requests], 12), requests]),
      subscriptions.flatMap(({ key, topics }) => (topics.length > 0 ? [[key, topics]] : [])),
    ];
    this.#fingerprints.set(uid, JSON.stringify(after));
    for (const topic of subscriptions.flatMap(({ topics }) => topics))
      this.#listeners.set(topic, (this.#listeners.get(topic) ?? new Set<string>()).add(uid));

    // The earlier requests are queued too, since a relabelled object no longer belongs to them.
    const changed = after[0].flatMap(([hash, requests], index) => {
      const [oldHash, oldRequests = []] = before[index] ?? [];
      return oldHash === hash || (!oldHash && triggers[index]?.isExpected) ? [] : [...requests, ...oldRequests];
    });
    return this.#keysOf(changed);
  }

  gone(uid: string): HubKey[] {
    const [triggers] = this.#forget(uid);
    this.#fingerprints.delete(uid);
    return this.#keysOf(triggers.flatMap(([, requests]) => requests));
  }

  #fingerprint(uid: string): Fingerprint {
    return JSON.parse(this.#fingerprints.get(uid) ?? "[[],[]]");
  }

  /** Ends its listening, and returns what it was. */
  #forget(uid: string): Fingerprint {
    const fingerprint = this.#fingerprint(uid);
    for (const topic of fingerprint[1].flatMap(([, topics]) => topics)) {
      const listeners = this.#listeners.get(topic);
      listeners?.delete(uid);
      if (listeners?.size === 0) this.#listeners.delete(topic);
    }
    return fingerprint;
  }

  #listening(uid: string, topic: string): HubKey[] {
    return this.#fingerprint(uid)[1].flatMap(([key, topics]) => (topics.includes(topic) ? key : []));
  }

  #keysOf(requests: readonly ReconcileRequest[]): HubKey[] {
    return [...new Set(requests)].flatMap((request) =>
      typeof request === "string"
        ? [...(this.#listeners.get(request) ?? [])].flatMap((uid) => this.#listening(uid, request))
        : request,
    );
  }
}
