// The clients for target clusters.

import { LRUCache } from "lru-cache";
import type { TargetAccess } from "../engine/contract/reconciler.ts";
import { digest } from "../util/digest.ts";
import type { ProxyFor } from "../util/proxy.ts";
import { KubeClient } from "./client.ts";
import { type Connection, fixedConnection, throughProxy } from "./connection.ts";
import { UnreachableError } from "./reader.ts";
import type { Limits } from "./transport.ts";

const MIB = 2 ** 20;
const LIMITS: Limits = {
  deadlineMs: 8000,
  maxResponseBytes: 32 * MIB,
  reuseWithinMs: 250,
  list: { ms: 30_000, bytes: 32 * MIB, trimmedBytes: 128 * MIB },
};
const MAX_TARGETS = 5000;
const UNUSED_MS = 10 * 60_000;
const SILENCE_REMEMBERED_MS = 15_000;

/** A target that hangs costs its deadline now and then, not in every reconcile. */
export class TargetClient extends KubeClient {
  /** The digest of its address and credentials. */
  readonly id: string;
  /** Whether its last ping timed out. */
  wasSilent = false;
  readonly #silence = new LRUCache<string, UnreachableError>({ max: 1, ttl: SILENCE_REMEMBERED_MS });

  constructor(id: string, connection: Connection) {
    super(connection, LIMITS);
    this.id = id;
  }

  override async ping(): Promise<void> {
    const remembered = this.#silence.get("");
    if (remembered) throw remembered;
    try {
      await super.ping();
      this.wasSilent = false;
    } catch (error) {
      this.wasSilent = error instanceof UnreachableError && error.timedOut;
      if (this.wasSilent) this.#silence.set("", error as UnreachableError);
      throw error;
    }
  }
}

/** Clients for the targets, kept by their credentials: a rotated kubeconfig gets a new one. */
export class TargetClients {
  readonly #clients: LRUCache<string, TargetClient, TargetAccess>;

  constructor(connect: (access: TargetAccess) => Connection = fixedConnection, proxyFor: ProxyFor = () => undefined) {
    this.#clients = new LRUCache({
      max: MAX_TARGETS,
      ttl: UNUSED_MS,
      ttlAutopurge: true,
      updateAgeOnGet: true,
      memoMethod: (id, _stale, { context }) => new TargetClient(id, throughProxy(connect(context), proxyFor)),
      dispose: (client) => void client.close(),
    });
  }

  reader(access: TargetAccess): TargetClient {
    return this.#clients.memo(digest(access, 64), { context: access });
  }
}
