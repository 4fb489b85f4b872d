// The HTTP server of `tender ui`.

import { createHash, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type Server } from "node:http";
import { LRUCache } from "lru-cache";
import type { JournalStore } from "../telemetry/journal/store.ts";
import { messageOf } from "../util/strings.ts";
import { type Launch, pasteable } from "./commands.ts";
import { blueprintView, clusterView, releaseView } from "./details.ts";
import type { HubModel } from "./hub.ts";
import { overviewOf } from "./overview.ts";
import type { Place } from "./views.ts";

const ASSETS = new Map([
  ["/", ["index.html", "text/html"]],
  ["/app.js", ["app.js", "text/javascript"]],
  ["/app.css", ["app.css", "text/css"]],
]);

const HEADERS = {
  "content-security-policy":
    "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "cross-origin-resource-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
};

interface Answer {
  status: number;
  body?: string | Buffer;
  type?: string;
  etag?: string;
}

export interface UiOptions {
  hubs: readonly HubModel[];
  journal?: JournalStore;
  /** The folder of the page's files. */
  assets: URL;
  port: number;
  launch: Launch;
  /** The first part of every path. Whoever lacks it gets nothing. */
  token: string;
}

/** Serves the page and its data, on loopback. */
export async function serveUi({ hubs, journal, assets, port, launch, token }: UiOptions): Promise<Server> {
  const started = Date.now();
  const encode = (view: unknown): string =>
    JSON.stringify(view, (key, value) => {
      // A cluster's labels are the only other place where that key can stand, and they hold no whole command.
      return key === "command" && String(value).includes(" ") ? pasteable(value, launch) : value;
    });
  const overviews = new LRUCache<string, string>({ max: 1, memoMethod: () => encode(overviewOf(hubs)) });

  function overview(request: IncomingMessage): Answer {
    for (const hub of hubs) void hub.refresh();
    const etag = `"${started}-${hubs.map(({ version }) => version).join("-")}"`;
    return request.headers["if-none-match"] === etag
      ? { status: 304 }
      : { status: 200, etag, body: overviews.memo(etag) };
  }

  async function detail(query: URLSearchParams): Promise<Answer> {
    const place = Object.fromEntries(
      ["view", "hub", "namespace", "name"].map((key) => [key, query.get(key)]),
    ) as unknown as Place;
    const hub = hubs.find(({ name }) => name === place.hub);
    const read = place.view === "cluster" ? clusterView : place.view === "blueprint" ? blueprintView : releaseView;
    return { status: 200, body: encode((hub && (await read(hub, place, journal))) ?? null) };
  }

  async function answer(request: IncomingMessage): Promise<Answer> {
    // Another site's name can be made to point at loopback, and its scripts could then read all this.
    if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(request.headers.host ?? ""))
      return problem(403, "open it as 127.0.0.1 or localhost");
    if (request.method !== "GET") return problem(405, "it only reads");
    const { pathname, searchParams } = new URL(request.url ?? "", "http://localhost");
    const given = pathname.split("/")[1] ?? "";
    return timingSafeEqual(sha256(given), sha256(token))
      ? route(pathname.slice(given.length + 1), searchParams, request)
      : problem(403, "open the link that `tender ui` printed");
  }

  async function route(pathname: string, searchParams: URLSearchParams, request: IncomingMessage): Promise<Answer> {
    if (pathname === "/api/overview") return overview(request);
    if (pathname === "/api/detail") return detail(searchParams);
    const [file, type] = ASSETS.get(pathname) ?? [];
    return file
      ? { status: 200, type, body: await readFile(new URL(file, assets)) }
      : problem(404, "there is no such page");
  }

  const server = createServer(async (request, response) => {
    const {
      status,
      body,
      type = "application/json",
      etag,
    } = await answer(request).catch((error) => problem(502, messageOf(error)));
    response
      .writeHead(status, { ...HEADERS, "content-type": `${type}; charset=utf-8`, ...(etag && { etag }) })
      .end(body);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return server;
}

function sha256(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}

function problem(status: number, body: string): Answer {
  return { status, body, type: "text/plain" };
}
