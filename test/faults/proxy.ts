// An HTTPS proxy before the API server. Each route, the first part of the path, has its own say on every request.
import { createServer } from "node:https";
import { buffer } from "node:stream/consumers";
import { Pool } from "undici";
import { listen } from "../sandbox/charts.ts";
import type { ControlPlane } from "../sandbox/control-plane.ts";

export interface Exchange {
  method: string;
  path: string;
  accept?: string;
  /** Sends it on, and resolves with the answer. */
  forward(): Promise<Answer>;
}

export type Answer = { status: number; body: Buffer | string; headers?: object } | "hang" | "reset";

export const refusal = (status: number, headers = {}): Answer => ({
  status,
  headers,
  body: JSON.stringify({ kind: "Status", code: status, message: "injected" }),
});

export async function startFaultProxy(plane: ControlPlane, signal: AbortSignal) {
  const upstream = new Pool(`https://127.0.0.1:${plane.port}`, {
    connect: { ca: plane.certificate.cert },
    bodyTimeout: 0,
  });
  const routes = new Map<string, (exchange: Exchange) => Promise<Answer>>();
  const watches = new Set<{ route: string; compact(): void; reset(): void; silence(): void }>();

  async function serve(request, response) {
    const [, route, path] = /^\/([^/]+)(.*)/.exec(request.url);
    const {
      method,
      headers: { host: _host, connection: _connection, ...headers },
    } = request;
    const options = { method, path, headers, body: await buffer(request) };
    if (path.includes("watch=true")) {
      const { statusCode, body } = await upstream.request(options);
      const gone = `${JSON.stringify({ type: "ERROR", object: { code: 410, message: "compacted" } })}\n`;
      const compact = () => body.unpipe().destroy() && response.end(`${gone}`);
      const watch = { route, compact, reset: () => response.destroy(), silence: () => body.unpipe() };
      watches.add(watch);
      response.on("close", () => watches.delete(watch) && body.destroy());
      return body.on("error", () => response.writableEnded || response.destroy()).pipe(response.writeHead(statusCode));
    }
    const forward = async () => {
      const { statusCode, body } = await upstream.request(options);
      return { status: statusCode, body: await buffer(body) };
    };
    const answer = await (routes.get(route)?.({ method, path, accept: headers.accept, forward }) ?? forward());
    if (answer === "reset") response.destroy();
    else if (answer !== "hang") response.writeHead(answer.status, answer.headers).end(answer.body);
  }
  const server = createServer(plane.certificate, (request, response) =>
    serve(request, response).catch(() => response.destroy()),
  );
  const port = await listen(server, signal);
  signal.addEventListener("abort", () => void upstream.destroy());
  return {
    routes,
    at: (route: string) => `https://127.0.0.1:${port}/${route}`,
    /** Ends every watch as etcd's compaction does. */
    compact() {
      for (const each of [...watches]) each.compact();
    },
    /** Breaks the watches whose route starts so, or leaves them open and lets nothing through. Returns how many. */
    spoil: (prefix: string, how: "reset" | "silence") =>
      [...watches].filter(({ route }) => route.startsWith(prefix)).map((each) => each[how]()).length,
  };
}
