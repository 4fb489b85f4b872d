// One run's Store, filled by the watcher that all runs share. In a storm the news of each kind can be held back.
import { WatchedStore } from "../../lib/engine/store/watched-store.ts";
import type { Conditions } from "./weather.ts";

const KINDS = ["Blueprint", "TargetCluster", "Addon", "HelmRelease", "ControllerRevision", "Secret"];
const ON_DELIVERY = { lag: 0.35, catchUp: 0.2 };

type Feed = (kind, method: string, argument: unknown) => void;

/** Stands where the watcher expects a store, and passes what it hears to each run. */
export function storeFeeds() {
  const feeds = new Set<Feed>();
  const versions = new Map<object, string>();
  const passing = (kind, method: string) => (argument) => {
    if (["heard", "synced"].includes(method) && argument) versions.set(kind, argument);
    for (const feed of feeds) feed(kind, method, argument);
  };
  return {
    cacheOf: (kind) =>
      Object.fromEntries(["seen", "gone", "heard", "synced", "failed"].map((each) => [each, passing(kind, each)])),
    add(feed: Feed) {
      for (const [kind, version] of versions) feed(kind, "synced", version);
      feeds.add(feed);
      return () => feeds.delete(feed);
    },
  };
}

export function laggingStore(feeds: ReturnType<typeof storeFeeds>, namespace: string, conditions: Conditions) {
  const store = new WatchedStore();
  const heldBack = new Map<string, (() => void)[]>();
  const close = feeds.add((kind, method, argument) => {
    if (method === "seen" && (argument.metadata.namespace ?? argument.metadata.name) !== namespace) return;
    const tell = () => store.cacheOf(kind)?.[method](argument);
    if (!heldBack.get(kind.kind)?.push(tell)) tell();
  });

  /** Called before each reconcile. */
  function drift() {
    const { mode, dice, count } = conditions;
    const turn = mode === "storm" ? dice.draw("cache", ON_DELIVERY) : "catchUp";
    if (turn === "lag") {
      const kind = dice.pick("lagging kind", KINDS);
      heldBack.set(kind, heldBack.get(kind) ?? []);
      count("laggingCache");
    }
    if (turn !== "catchUp") return;
    for (const tell of [...heldBack.values()].flat()) tell();
    heldBack.clear();
  }
  return { store, drift, close };
}
