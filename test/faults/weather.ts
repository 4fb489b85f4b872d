// What goes wrong between one worker and the API server.
import type { Dice } from "./dice.ts";
import { type Answer, type Exchange, refusal } from "./proxy.ts";

const ON_READ = { fail: 0.004, throttle: 0.002, hang: 0.0002, reset: 0.001 };
const ON_WRITE = {
  crashBefore: 0.03,
  crashAfter: 0.03,
  conflict: 0.06,
  meanwhile: 0.06,
  fail: 0.02,
  throttle: 0.004,
  resetAfter: 0.006,
  hangAfter: 0.001,
};

export interface Conditions {
  dice: Dice;
  /** "calm" has no faults. "crashes" ends each reconcile at its first write, in turn before it and after it. */
  mode: "calm" | "storm" | "crashes";
  /** Lets a user or Flux write now. */
  meanwhile(): Promise<unknown>;
  /** Changes the object at this path, so that a write over its former version conflicts. */
  touch(path: string): Promise<unknown>;
  count(fault: string): void;
}

/** The route of one worker. After a crash it lets nothing through until the worker's `begin`. */
export function weatherFor(conditions: Conditions, namespace: string) {
  const state = { hasCrashed: false, wasHit: false, writes: 0 };
  const cachedLists = new Map<string, Answer>();

  async function read({ path, accept, forward }: Exchange, question: string): Promise<Answer> {
    if (!path.includes("resourceVersion=0")) return forward();
    const id = `${accept} ${path}`;
    const earlier = cachedLists.get(id);
    if (earlier && conditions.mode === "storm" && conditions.dice.draw(`stale ${question}`, { stale: 0.25 })) {
      conditions.count("staleRead");
      return earlier;
    }
    return cachedLists.set(id, await forward()).get(id);
  }

  function faultOf({ method }: Exchange, question: string): string | undefined {
    // Heals are few, so they get more than their share.
    if (conditions.mode === "storm" && question.includes("fieldManager=tender-heal"))
      return conditions.dice.draw(question, { ...ON_WRITE, conflict: 0.3 });
    if (conditions.mode === "storm") return conditions.dice.draw(question, method === "GET" ? ON_READ : ON_WRITE);
    if (conditions.mode === "crashes" && method !== "GET") return state.writes++ % 2 ? "crashAfter" : "crashBefore";
    return undefined;
  }

  async function route(exchange: Exchange): Promise<Answer> {
    if (state.hasCrashed) return refusal(503);
    const { method, path, forward } = exchange;
    const question = `${method} ${path.replaceAll(namespace, "").replace(/-[0-9a-f]{10}\b/g, "")}`;
    const fault = faultOf(exchange, question);
    if (fault) return inflict(fault, exchange);
    return method === "GET" ? read(exchange, question) : forward();
  }

  async function inflict(fault: string, { path, forward }: Exchange): Promise<Answer> {
    conditions.count(fault);
    state.wasHit = true;
    state.hasCrashed = fault.startsWith("crash");
    if (fault.endsWith("After")) await forward();
    if (fault === "conflict") return conditions.touch(path).then(forward);
    if (fault === "meanwhile") return conditions.meanwhile().then(forward);
    if (fault === "throttle")
      return refusal(429, { "retry-after": conditions.dice.pick("wait", ["0", "0", "0", "1"]) });
    return /^(hang|reset)/.exec(fault)?.[0] ?? refusal(500);
  }
  return { route, state, begin: () => Object.assign(state, { hasCrashed: false, wasHit: false }) };
}
