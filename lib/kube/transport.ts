// HTTP to one API server.

import { pipeline } from "node:stream";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { createSecureContext } from "node:tls";
import { isDeepStrictEqual, promisify } from "node:util";
import { gunzip } from "node:zlib";
import pLimit from "p-limit";
import pRetry from "p-retry";
import split from "split2";
import { Agent, type Dispatcher, ProxyAgent } from "undici";
import type { Connection, Credentials } from "./connection.ts";
import { ApiError, hasStatus, UnreachableError } from "./reader.ts";
import { SharedReads } from "./shared-reads.ts";

/** More requests would only queue inside the API server, and delay its other clients. Watches do not count. */
const MAX_CONNECTIONS = 16;
/** A connection takes about 100 kB, so an idle one is closed even if its server offers to keep it. */
const IDLE_MS = 4000;
/** Then all waiting calls begin, so that a server that hangs costs them one deadline together. */
const MOST_STEPS = 8;
const MOST_RETRY_AFTER_MS = 2000;

export interface Request {
  method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  headers?: Record<string, string>;
}

export interface Limits {
  deadlineMs: number;
  maxResponseBytes?: number;
  /** How long calls wait for a connection that is open, rather than pay for one more. */
  reuseWithinMs?: number;
  /** For all pages of one list together. */
  list?: { ms: number; bytes: number; trimmedBytes: number };
}

interface Sized<T> {
  body: T;
  bytes: number;
}

interface Pool {
  tls: Credentials["tls"];
  calls: Dispatcher;
  watches: Dispatcher;
}

/** JSON to and from one API server, over pooled connections, every call with a deadline. */
export class Transport {
  readonly connection: Connection;
  readonly limits: Limits;
  readonly #url: URL;
  readonly #reads = new SharedReads();
  readonly #inTurn = pLimit(1);
  #calls = 0;
  #widening?: NodeJS.Timeout;
  #pool?: Pool;

  constructor(connection: Connection, limits: Limits) {
    this.connection = connection;
    this.limits = limits;
    this.#url = new URL(connection.server);
  }

  /** The answer to a read may be shared, and must not be changed. */
  async json<T>(request: Request): Promise<T> {
    return (await this.sized<T>(request)).body;
  }

  sized<T>(request: Request): Promise<Sized<T>> {
    const call = (): Promise<Sized<T>> => this.#whenFree(() => this.#call(request));
    return request.method ? call() : this.#reads.read(JSON.stringify(request), call);
  }

  /** While calls wait, one more may run at a time after each `reuseWithinMs`. */
  async #whenFree<T>(call: () => Promise<T>): Promise<T> {
    const { reuseWithinMs } = this.limits;
    if (!reuseWithinMs) return call();
    const turns = this.#inTurn;
    this.#widening ??= setInterval(() => {
      if (turns.pendingCount > 0) turns.concurrency = turns.concurrency < MOST_STEPS ? turns.concurrency + 1 : Infinity;
    }, reuseWithinMs);
    this.#calls++;
    try {
      return await turns(() => call().finally(untilConnectionIsFree));
    } finally {
      if (--this.#calls === 0) {
        clearInterval(this.#widening);
        [this.#widening, turns.concurrency] = [undefined, 1];
      }
    }
  }

  /** Writes are retried too: each carries a precondition, so none can land twice. */
  #call<T>(request: Request): Promise<Sized<T>> {
    const signal = AbortSignal.timeout(this.limits.deadlineMs);
    const attempt = async (): Promise<Sized<T>> => {
      const credentials = await this.connection.credentials();
      try {
        const { body, headers } = await this.#send(request, credentials, signal);
        const isCompressed = this.#mayCompress(request) && headers["content-encoding"] === "gzip";
        const text = await (isCompressed ? body.arrayBuffer().then(unpack) : body.text());
        return { body: JSON.parse(text), bytes: text.length };
      } catch (error) {
        throw this.#classify(error);
      }
    };
    return pRetry(attempt, {
      retries: 2,
      minTimeout: 200,
      randomize: true,
      async shouldRetry({ error }) {
        const waitMs = error instanceof ApiError ? error.retryAfterMs : 0;
        // A longer wait is left to the queue.
        return isBrief(error) && waitMs <= MOST_RETRY_AFTER_MS && sleep(waitMs, true);
      },
    });
  }

  /** An answer that is not JSON. */
  async bytes(request: Request): Promise<Uint8Array> {
    const credentials = await this.connection.credentials();
    try {
      const { body } = await this.#send(request, credentials, AbortSignal.timeout(this.limits.deadlineMs));
      return new Uint8Array(await body.arrayBuffer());
    } catch (error) {
      throw this.#classify(error);
    }
  }

  /** One JSON document a line, until the server ends the response or `signal` aborts. */
  async *lines<T>(request: Request, signal: AbortSignal): AsyncGenerator<T> {
    const credentials = await this.connection.credentials();
    try {
      const { body } = await this.#send(request, credentials, signal);
      // The loop hears of every error, and a reader that stops early ends the response.
      for await (const line of pipeline(body, split(), () => {})) yield JSON.parse(line) as T;
      await untilConnectionIsFree();
    } catch (error) {
      throw this.#classify(error);
    }
  }

  /** Ends idle connections, and the others as their calls finish. */
  async close(): Promise<void> {
    const pool = this.#pool;
    this.#pool = undefined;
    await Promise.all([pool?.calls.close(), pool?.watches.close()]);
  }

  async #send(request: Request, credentials: Credentials, signal: AbortSignal): Promise<Dispatcher.ResponseData> {
    const query = Object.entries(request.query ?? {}).flatMap(([key, value]): [string, string][] =>
      value === undefined ? [] : [[key, String(value)]],
    );
    const response = await this.#poolFor(credentials.tls)[request.query?.watch ? "watches" : "calls"].request({
      origin: this.#url.origin,
      path: `${this.#url.pathname.replace(/\/$/, "")}${request.path}?${new URLSearchParams(query)}`,
      method: request.method ?? "GET",
      headers: {
        accept: "application/json",
        "content-type": "application/json",
        "user-agent": "tender",
        "accept-encoding": this.#mayCompress(request) ? "gzip" : undefined,
        ...credentials.headers,
        ...request.headers,
      },
      body: request.body === undefined ? undefined : encode(request),
      signal,
    });
    const { statusCode, headers, body } = response;
    if (statusCode < 300) return response;
    // Only an API server's own words are kept: a kubeconfig can point at any web server.
    const answer = (await body.json().catch(() => undefined)) as { kind?: string; message?: string } | undefined;
    const message = (answer?.kind === "Status" && answer.message) || `HTTP status ${statusCode}`;
    throw new ApiError(statusCode, message, Number(headers["retry-after"]) * 1000 || 0);
  }

  /** A list from the server's cache comes in one piece. A limit on the answer's size would not hold once it is unpacked. */
  #mayCompress({ query }: Request): boolean {
    return query?.resourceVersion === "0" && !query.watch && !this.limits.maxResponseBytes;
  }

  #poolFor(tls: Credentials["tls"]): Pool {
    if (this.#pool && (this.#pool.tls === tls || isDeepStrictEqual(this.#pool.tls, tls))) return this.#pool;
    void this.close();
    const { proxy } = this.connection;
    // One context for all connections: each would otherwise parse and hold the certificates again.
    // Like Go, it trusts a bundle that holds only an intermediate authority.
    const secureContext = createSecureContext({ ...tls, allowPartialTrustChain: true });
    const connect = { ...tls, secureContext, timeout: this.limits.deadlineMs };
    const open = (connections?: number): Dispatcher => {
      const options = { connections, maxResponseSize: this.limits.maxResponseBytes, keepAliveMaxTimeout: IDLE_MS };
      return proxy
        ? new ProxyAgent({ ...options, uri: proxy, requestTls: connect })
        : new Agent({ ...options, connect });
    };
    this.#pool = { tls, calls: open(MAX_CONNECTIONS), watches: open() };
    return this.#pool;
  }

  /** Only a failure of the network is silence. A bad answer is an ApiError, and a bug stays the error that it is. */
  #classify(error: unknown): unknown {
    if (!(error instanceof Error) || error instanceof ApiError) return error;
    const { code } = error as { code?: unknown };
    if (error instanceof SyntaxError) return new ApiError(502, "its answer is not JSON");
    if (code === "UND_ERR_RES_EXCEEDED_MAX_SIZE") return new ApiError(502, "its answer is too large to read");
    const isBug = error instanceof TypeError || error instanceof RangeError || code === "UND_ERR_INVALID_ARG";
    const cause = typeof code === "string" ? code : /^(Timeout|Abort|HTTPParser)Error$/.exec(error.name)?.[0];
    if (isBug || !cause) return error;
    return new UnreachableError(this.#url.origin, /timeout|timedout/i.test(cause) ? "timeout" : cause);
  }
}

/** Each chunk takes a turn of the event loop, so a busy process would need many seconds for small ones. */
async function unpack(answer: ArrayBuffer): Promise<string> {
  return (await promisify(gunzip)(answer, { chunkSize: 2 ** 20 })).toString();
}

/** That is only after the event that ended its answer. A request that comes sooner opens another connection. */
function untilConnectionIsFree(): Promise<void> {
  return setImmediate();
}

/** Throttling, or a pooled connection that the server closed just as it was reused. */
function isBrief(error: Error): boolean {
  return (
    hasStatus(error, 429) ||
    (error instanceof UnreachableError && ["UND_ERR_SOCKET", "ECONNRESET", "EPIPE"].includes(error.code))
  );
}

export async function orAbsent<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}

/**
 * A ControllerRevision's data is stored byte for byte, and a patch encodes it again as Go does. Unless it was created
 * with Go's escapes, the server then takes every patch for a change to that immutable field.
 */
function encode({ method, body }: Request): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return method === "POST" ? JSON.stringify(body).replace(/[<>&\u2028\u2029]/g, escaped) : JSON.stringify(body);
}
