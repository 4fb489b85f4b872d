// A Kubernetes client for any kind, in plain JSON.

import { kinds } from "../api/kinds.ts";
import { FIELD_MANAGER } from "../api/names.ts";
import {
  isKind,
  type Kind,
  type KubeObject,
  type Manifest,
  type Named,
  type Ref,
  refOf,
  type Version,
} from "../api/object.ts";
import type { Connection } from "./connection.ts";
import { collectionPath, Discovery, type Resource } from "./discovery.ts";
import { ApiError, type GetOptions, hasStatus, type ListOptions, type Reader } from "./reader.ts";
import { type Limits, orAbsent, type Request, Transport } from "./transport.ts";

/** A page is in memory several times over while it is parsed. */
const PAGE_SIZE = 250;

/**
 * No stored object has this version. An apply that names it creates a missing object and conflicts with an existing
 * one. A POST would too, but its fields would belong to another manager, and no later apply could remove them.
 */
const NO_OBJECT_VERSION = "1";

export interface Page<T> {
  items: T[];
  metadata: { resourceVersion: string; continue?: string };
}

export type WatchEvent<T> =
  | { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; object: T }
  | { type: "ERROR"; object: { code: number; message: string } };

export interface ClientOptions extends Partial<Limits> {
  fieldManager?: string;
}

export class KubeClient implements Reader {
  readonly #transport: Transport;
  readonly #discovery: Discovery;
  readonly fieldManager: string;
  readonly #pools = new Map<string, KubeClient>();

  constructor(
    source: Connection | KubeClient,
    { fieldManager = FIELD_MANAGER, deadlineMs = 15_000, ...limits }: ClientOptions = {},
  ) {
    const isShared = source instanceof KubeClient;
    this.#transport = isShared ? source.#transport : new Transport(source, { deadlineMs, ...limits });
    this.#discovery = isShared ? source.#discovery : new Discovery(this.#transport);
    this.fieldManager = fieldManager;
  }

  /** The same connections, writing under another name. */
  as(fieldManager = this.fieldManager): KubeClient {
    return new KubeClient(this, { fieldManager });
  }

  /** The same server, on connections that only this purpose uses, so that it never waits in line behind another. */
  apart(purpose: string): KubeClient {
    const { connection, limits } = this.#transport;
    const client =
      this.#pools.get(purpose) ?? new KubeClient(connection, { ...limits, fieldManager: this.fieldManager });
    this.#pools.set(purpose, client);
    return client;
  }

  async ping(): Promise<void> {
    await this.#transport.json({ path: "/api" });
  }

  async version(): Promise<string | undefined> {
    return (await this.#transport.json<{ gitVersion?: string } | null>({ path: "/version" }))?.gitVersion;
  }

  async serves(kind: Kind): Promise<boolean> {
    return (await this.resourceOf(kind)) !== undefined;
  }

  resourceOf(kind: Kind): Promise<Resource | undefined> {
    return this.#discovery.find(kind);
  }

  async get<T = KubeObject>(ref: Ref, { metadataOnly }: GetOptions = {}): Promise<T | undefined> {
    const headers = metadataOnly ? acceptAs("PartialObjectMetadata") : undefined;
    return orAbsent(this.#at<T>(ref, { headers }));
  }

  async list<T = KubeObject>(kind: Kind, options: ListOptions = {}): Promise<T[]> {
    const pages: T[][] = [];
    for await (const page of this.pages<T>(kind, options)) pages.push(page.items);
    return pages.flat();
  }

  /** Yields nothing if the kind is not served. */
  async *pages<T = KubeObject>(kind: Kind, options: ListOptions = {}, from?: string): AsyncGenerator<Page<T>> {
    const resource = await this.resourceOf(kind);
    if (!resource) return;
    const path = collectionPath(resource, options.namespace);
    const { labelSelector, fieldSelector, cached, metadataOnly, trim } = options;
    const headers = metadataOnly ? acceptAs("PartialObjectMetadataList") : undefined;
    const spend = listBudget(this.#transport.limits, resource, !!trim);
    const read = async (paging: Request["query"]): Promise<Page<T>> => {
      const query = { labelSelector, fieldSelector, ...paging };
      const { body, bytes } = await this.#transport.sized<Page<T>>({ path, headers, query });
      spend(bytes);
      const items = (body.items ?? []).map((item) => withKind(item, resource));
      return { metadata: body.metadata, items: trim ? items.map((item) => trim(item as never) as T) : items };
    };
    let next = from;
    do {
      const page = await read(cached ? { resourceVersion: "0" } : { limit: PAGE_SIZE, continue: next });
      yield page;
      next = cached ? undefined : page.metadata.continue;
    } while (next);
  }

  async *watch<T = KubeObject>(
    kind: Kind,
    options: ListOptions & { resourceVersion: string; timeoutSeconds: number },
    signal: AbortSignal,
  ): AsyncGenerator<WatchEvent<T>> {
    const { namespace, labelSelector, fieldSelector, resourceVersion, timeoutSeconds } = options;
    const query = {
      watch: true,
      allowWatchBookmarks: true,
      labelSelector,
      fieldSelector,
      resourceVersion,
      timeoutSeconds,
    };
    const headers = options.metadataOnly ? acceptAs("PartialObjectMetadata") : undefined;
    yield* this.#transport.lines({ path: await this.#servedCollection(kind, namespace), query, headers }, signal);
  }

  async create<T = KubeObject>(body: Manifest): Promise<T> {
    const path = await this.#servedCollection(body, body.metadata.namespace);
    return this.#transport.json({ method: "POST", path, body, query: { fieldManager: this.fieldManager } });
  }

  /** Server-side apply: over exactly that version, only where nothing is, or over whatever is there. */
  apply<T = KubeObject>(manifest: Manifest, precondition: Version | "nothing" | "anything"): Promise<T> {
    const guard =
      precondition === "anything"
        ? {}
        : precondition === "nothing"
          ? { resourceVersion: NO_OBJECT_VERSION }
          : precondition;
    return this.#at(refOf(manifest), {
      method: "PATCH",
      headers: { "content-type": "application/apply-patch+yaml" },
      query: { fieldManager: this.fieldManager, force: true },
      body: { ...manifest, metadata: { ...manifest.metadata, ...guard } },
    });
  }

  mergePatch<T = KubeObject>(ref: Ref, body: object, subresource?: "status"): Promise<T> {
    const headers = { "content-type": "application/merge-patch+json" };
    const query = { fieldManager: this.fieldManager };
    return this.#at<T>(ref, { method: "PATCH", headers, query, body }, subresource).catch((error) =>
      isKind(ref, kinds.controllerRevision) && hasStatus(error, 422)
        ? this.#annotate(ref, body)
        : Promise.reject(error),
    );
  }

  /** 0.1.0 stored revisions without Go's escapes. Those take no patch, but can be replaced with the same bytes. */
  async #annotate<T>(ref: Ref, { metadata }: Partial<KubeObject>): Promise<T> {
    const stored = await this.#at<KubeObject>(ref, {});
    const annotations = { ...stored.metadata.annotations, ...metadata?.annotations };
    const body = { ...stored, metadata: { ...stored.metadata, ...metadata, annotations } };
    return this.#at(ref, { method: "PUT", query: { fieldManager: this.fieldManager }, body });
  }

  /** Not a PUT of the status alone: the labels that such a body lacks would cease to belong to those who set them. */
  replaceStatus<T = KubeObject>(ref: Ref, status: object, precondition: Version): Promise<T> {
    const body = [
      { op: "replace", path: "/metadata/uid", value: precondition.uid },
      { op: "replace", path: "/metadata/resourceVersion", value: precondition.resourceVersion },
      { op: "add", path: "/status", value: status },
    ];
    const headers = { "content-type": "application/json-patch+json" };
    return this.#at(ref, { method: "PATCH", headers, query: { fieldManager: this.fieldManager }, body }, "status");
  }

  async delete(ref: Ref, options: { preconditions?: Version; gracePeriodSeconds?: number } = {}): Promise<void> {
    await orAbsent(this.#at(ref, { method: "DELETE", body: { propagationPolicy: "Background", ...options } }));
  }

  /** A GET through the API server's proxy. The Service's name may end in a port, as in `name:80`. */
  getThroughService({ namespace, name }: Named, path: string): Promise<Uint8Array> {
    const service = `/api/v1/namespaces/${encodeURIComponent(namespace)}/services/${encodeURIComponent(name)}`;
    return this.#transport.bytes({ path: `${service}/proxy${path}`, headers: { accept: "*/*" } });
  }

  async log(
    { namespace, name }: Named,
    query: { container?: string; previous: boolean; tailLines: number },
  ): Promise<string> {
    const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/pods/${encodeURIComponent(name)}/log`;
    return new TextDecoder().decode(
      await this.#transport.bytes({ path, query: { ...query, limitBytes: 16_384 }, headers: { accept: "*/*" } }),
    );
  }

  async close(): Promise<void> {
    await Promise.all([this.#transport, ...this.#pools.values()].map((each) => each.close()));
  }

  async #at<T>(ref: Ref, request: Omit<Request, "path">, subresource?: string): Promise<T> {
    const path = `${await this.#servedCollection(ref, ref.namespace)}/${encodeURIComponent(ref.name)}`;
    return this.#transport.json({ ...request, path: subresource ? `${path}/${subresource}` : path });
  }

  async #servedCollection(kind: Kind, namespace: string | undefined): Promise<string> {
    const resource = await this.resourceOf(kind);
    if (!resource) throw new ApiError(404, `${kind.kind} (${kind.apiVersion}) is not served`);
    return collectionPath(resource, namespace);
  }
}

/** The function is told each page's size, and throws once the list is past a limit. */
function listBudget({ list }: Limits, { name }: Resource, isTrimmed: boolean): (bytes: number) => void {
  const start = performance.now();
  let total = 0;
  return (bytes) => {
    total += bytes;
    if (!list) return;
    const most = isTrimmed ? list.trimmedBytes : list.bytes;
    if (total > most) throw new ApiError(413, `its list of ${name} is over ${most / 2 ** 20} MiB`);
    if (performance.now() - start > list.ms)
      throw new ApiError(413, `its list of ${name} takes over ${list.ms / 1000} s`);
  };
}

function acceptAs(form: string): Record<string, string> {
  return { accept: `application/json;as=${form};g=meta.k8s.io;v=v1` };
}

/** The items of a built-in kind's list come without their kind. */
function withKind<T>(item: T, { apiVersion, kind }: Kind): T {
  return { ...item, apiVersion, kind };
}
