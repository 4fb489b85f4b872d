// The clients for target clusters.
import { LRUCache } from "lru-cache";
import type { TargetAccess } from "../engine/contract/reconciler.ts";
import { digest } from "../util/digest.ts";
import { KubeClient } from "./client.ts";
import { type Connection, fixedConnection } from "./connection.ts";
import { type Reader, UnreachableError } from "./reader.ts";

const LIMITS = { deadlineMs: 8000, maxResponseBytes: 128 * 2 ** 20 };
const MAX_TARGETS = 500;
const SILENCE_REMEMBERED_MS = 15_000;

/** A target that hangs costs its deadline now and then, not in every reconcile. */
class TargetClient extends KubeClient {
  readonly #silence = new LRUCache<string, UnreachableError>({ max: 1, ttl: SILENCE_REMEMBERED_MS });

  override async ping(): Promise<void> {
    const remembered = this.#silence.get("");
    if (remembered) throw remembered;
    try {
      await super.ping();
    } catch (error) {
      if (error instanceof UnreachableError && error.timedOut) this.#silence.set("", error);
      throw error;
    }
  }
}

/** Clients for the targets, kept by their credentials: a rotated kubeconfig gets a new one. */
export class TargetClients {
  readonly #clients: LRUCache<string, TargetClient, TargetAccess>;

  constructor(connect: (access: TargetAccess) => Connection = fixedConnection) {
    this.#clients = new LRUCache({
      max: MAX_TARGETS,
      memoMethod: (_key, _stale, { context }) => new TargetClient(connect(context), LIMITS),
      dispose: (client) => void client.close(),
    });
  }

  reader(access: TargetAccess): Reader {
    return this.#clients.memo(digest(access, 64), { context: access });
  }
}
