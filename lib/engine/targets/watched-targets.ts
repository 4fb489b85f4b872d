// The Targets of `tender run`: a key is queued when a workload that it has read changes, and none waits on a silent target.
import { setTimeout as sleep } from "node:timers/promises";
import { WORKLOAD_KINDS } from "../../api/kinds.ts";
import { fullName, isKind, type Kind, type KubeObject, type Ref } from "../../api/object.ts";
import { FLUX_LABELS } from "../../flux/types.ts";
import { KubeClient } from "../../kube/client.ts";
import type { GetOptions, ListOptions } from "../../kube/reader.ts";
import type { TargetClient, TargetClients } from "../../kube/target-clients.ts";
import { type Key, keyId, type Message, messageFor, type Queue, whyAgain } from "../queue.ts";
import { AwaitingTarget, type Targets, type Visit } from "./targets.ts";
import { type Subscriber, WorkloadWatch } from "./workload-watch.ts";

/** How long a worker waits for a target's first answer before it turns to other keys. */
const PATIENCE_MS = 500;
/** A large workload that rolls out changes many times a second. */
const WAKES_APART_MS = 200;

interface Options {
  clients: TargetClients;
  queue: Queue;
  clock(): number;
  watchSeconds?: number;
}

interface Follower extends Subscriber {
  following: [watchId: string, name: string][];
}

type Read = { target: TargetClient; workload: KubeObject };

export class WatchedTargets implements Targets {
  readonly #options: Options;
  readonly #watches = new Map<string, WorkloadWatch>();
  readonly #followers = new Map<string, Follower>();
  /** The keys that were queued again after a wait. They wait in full, so that a slow target is still served. */
  readonly #awaited = new Set<string>();

  constructor(options: Options) {
    this.#options = options;
  }

  visit(message: Message): Visit {
    const isPatient = this.#awaited.delete(keyId(message));
    const reads: Read[] = [];
    return {
      open: (access) => {
        const target = this.#options.clients.reader(access);
        return new WatchedTarget(target, {
          ping: () => (isPatient ? target.ping() : this.#pingBriefly(target, message)),
          cached: (ref) => this.#cached(target, ref),
          read: (workload) => {
            this.#watches.get(watchIdOf(target, workload, scopeOf(workload)))?.note(workload);
            reads.push({ target, workload });
          },
        });
      },
      end: () => this.#follow(message, reads),
    };
  }

  close(): void {
    for (const watch of this.#watches.values()) watch.stop();
  }

  async #pingBriefly(target: TargetClient, message: Message): Promise<void> {
    const patienceMs = target.wasSilent ? 0 : PATIENCE_MS;
    const answer = target.ping();
    const ended = answer.catch(() => {});
    if (!(await Promise.race([ended, sleep(patienceMs, true, { ref: false })]))) return answer;
    void ended.then(() => {
      this.#awaited.add(keyId(message));
      return this.#options.queue.send([messageFor(message, whyAgain(message, "target answered"), "")]);
    });
    throw new AwaitingTarget();
  }

  #cached(target: TargetClient, ref: Ref): KubeObject | undefined {
    return [undefined, ref.namespace]
      .map((namespace) => this.#watches.get(watchIdOf(target, ref, namespace)))
      .map((watch) => (watch?.isUsable ? watch.get(ref) : undefined))
      .find(Boolean);
  }

  /** What the key read this time replaces what it read before. A watch ends with its last subscriber. */
  #follow(key: Key, reads: readonly Read[]): void {
    const follower = this.#followers.get(keyId(key)) ?? this.#followerFor(key);
    const before = follower.following;
    for (const [id, name] of before) this.#watches.get(id)?.unsubscribe(follower, name);
    follower.following = reads.map(({ target, workload }) => {
      const namespace = scopeOf(workload);
      const id = watchIdOf(target, workload, namespace);
      const scope = namespace ? { namespace } : { labelSelector: FLUX_LABELS.name };
      const { apiVersion, kind } = workload;
      const watch =
        this.#watches.get(id) ??
        new WorkloadWatch(target, { apiVersion, kind }, { ...scope, watchSeconds: this.#options.watchSeconds });
      this.#watches.set(id, watch);
      watch.subscribe(follower, workload);
      return [id, fullName(workload.metadata)];
    });
    for (const [id] of before) {
      if (this.#watches.get(id)?.hasSubscribers) continue;
      this.#watches.get(id)?.stop();
      this.#watches.delete(id);
    }
    if (reads.length > 0) this.#followers.set(keyId(key), follower);
    else this.#followers.delete(keyId(key));
  }

  #followerFor(key: Key): Follower {
    const { queue, clock } = this.#options;
    let due = 0;
    const wake = (): void => {
      if (due > clock()) return;
      due = Math.max(clock(), due + WAKES_APART_MS);
      setTimeout(() => queue.send([messageFor(key, "workload changed", "")]), due - clock()).unref();
    };
    return { following: [], wake };
  }
}

/** Flux labels a chart's workloads, so one watch has them all. A manifest's are watched by their namespace. */
function scopeOf({ metadata }: KubeObject): string | undefined {
  return metadata.labels?.[FLUX_LABELS.name] ? undefined : metadata.namespace;
}

function watchIdOf(target: TargetClient, { kind }: Kind, namespace: string | undefined): string {
  return `${target.id} ${kind} ${namespace ?? ""}`;
}

interface Hooks {
  ping(): Promise<void>;
  cached(ref: Ref): KubeObject | undefined;
  read(workload: KubeObject): void;
}

/** One visit's client, which tells of the workloads that are read through it. */
class WatchedTarget extends KubeClient {
  readonly #hooks: Hooks;

  constructor(target: TargetClient, hooks: Hooks) {
    super(target);
    this.#hooks = hooks;
  }

  override ping(): Promise<void> {
    return this.#hooks.ping();
  }

  override async get<T>(ref: Ref, options: GetOptions = {}): Promise<T | undefined> {
    if (!isWorkload(ref) || options.metadataOnly) return super.get(ref, options);
    const workload = (options.cached && this.#hooks.cached(ref)) || (await super.get(ref));
    if (workload && !hasEnded(workload)) this.#hooks.read(workload);
    return workload as T | undefined;
  }

  override async list<T>(kind: Kind, options: ListOptions = {}): Promise<T[]> {
    const objects = await super.list(kind, options);
    // Without a selector it is a search among what may be anyone's.
    const isOwn = isWorkload(kind) && options.labelSelector && !options.metadataOnly;
    for (const workload of isOwn ? objects : []) if (!hasEnded(workload)) this.#hooks.read(workload);
    return objects as T[];
  }
}

function isWorkload(kind: Kind): boolean {
  return WORKLOAD_KINDS.some((each) => isKind(kind, each));
}

function hasEnded(job: KubeObject & { status?: { completionTime?: string } }): boolean {
  return !!job.status?.completionTime;
}
