// The read-only view of an API server that the domain uses, and its errors.
import type { Kind, KubeObject, Ref } from "../api/object.ts";

export interface ListOptions {
  /** Default: all. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  /** From the API server's cache: far cheaper among many objects, but it may lag. */
  cached?: boolean;
  metadataOnly?: boolean;
  /** Drops what is not needed of each object, as its page arrives. */
  trim?(object: never): KubeObject;
}

export interface GetOptions {
  metadataOnly?: boolean;
  /** A watch's copy of a workload will do. It may lag, and has no pod template. */
  cached?: boolean;
}

/** All that the domain knows of an API server. A kind that is not served has no objects. */
export interface Reader {
  /** The namespace is ignored for a cluster-scoped kind. */
  get<T = KubeObject>(ref: Ref, options?: GetOptions): Promise<T | undefined>;
  list<T = KubeObject>(kind: Kind, options?: ListOptions): Promise<T[]>;
  serves(kind: Kind): Promise<boolean>;
  resourceOf(kind: Kind): Promise<(Kind & { namespaced: boolean; hasStatus?: boolean }) | undefined>;
  /** Resolves if the server answers and knows the credentials. */
  ping(): Promise<void>;
  /** As in v1.33.4-eks-5d4a308. Only a live server has one. */
  version?(): Promise<string | undefined>;
}

/** The API server answered with an error. */
export class ApiError extends Error {
  readonly status: number;
  readonly retryAfterMs: number;

  constructor(status: number, message: string, retryAfterMs = 0) {
    super(message);
    this.retryAfterMs = retryAfterMs;
    this.status = status;
  }
}

/** The API server did not answer. */
export class UnreachableError extends Error {
  /** Stable from one try to the next, unlike the text of a socket error. */
  readonly code: string;

  constructor(server: string, code: string) {
    super(`${server} does not answer (${code})`);
    this.code = code;
  }

  get timedOut(): boolean {
    return /timeout|timedout/i.test(this.code);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** Resolves to undefined if the server forbids the read. */
export async function orUnknown<T>(read: () => Promise<T>): Promise<T | undefined> {
  try {
    return await read();
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
}
