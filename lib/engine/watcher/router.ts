import { digest } from "../../util/digest.ts";
import type { Audience, HubKey, Interest } from "./event-handlers.ts";

/** All that is kept of an object. */
type Fingerprint = [notices: [hash: string, audiences: Audience[]][], listens: [key: HubKey, topics: string[]][]];

/** Says which keys a change to an object concerns. */
export class Router {
  /** As JSON, which is far smaller than its objects. */
  readonly #fingerprints = new Map<string, string>();
  /** The objects that listen to each topic, by UID. */
  readonly #listeners = new Map<string, Set<string>>();

  seen(uid: string, { notices, listens = [] }: Interest): HubKey[] {
    const [before] = this.#forget(uid);
    const after: Fingerprint = [
      notices.map(({ facts, audiences }) => [digest([facts, audiences], 12), audiences]),
      listens.flatMap(({ key, topics }) => (topics.length > 0 ? [[key, topics]] : [])),
    ];
    this.#fingerprints.set(uid, JSON.stringify(after));
    for (const topic of listens.flatMap(({ topics }) => topics))
      this.#listeners.set(topic, (this.#listeners.get(topic) ?? new Set<string>()).add(uid));

    // The former audience too: an object that was relabelled has left someone.
    const changed = after[0].flatMap(([hash, audiences], index) => {
      const [oldHash, oldAudiences = []] = before[index] ?? [];
      return oldHash === hash || (!oldHash && notices[index]?.isExpected) ? [] : [...audiences, ...oldAudiences];
    });
    return this.#keysOf(changed);
  }

  gone(uid: string): HubKey[] {
    const [notices] = this.#forget(uid);
    this.#fingerprints.delete(uid);
    return this.#keysOf(notices.flatMap(([, audiences]) => audiences));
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

  #keysOf(audiences: readonly Audience[]): HubKey[] {
    return [...new Set(audiences)].flatMap((audience) =>
      typeof audience === "string"
        ? [...(this.#listeners.get(audience) ?? [])].flatMap((uid) => this.#listening(uid, audience))
        : audience,
    );
  }
}
