// Many target clusters on one real API server. Each has its own address, token and namespace, and sees only that.
// The namespace also stands for its `kube-system`, which gives it an identity.
import { randomUUID } from "node:crypto";
import { createServer } from "node:https";
import { Pool } from "undici";
import { kinds } from "../../lib/api/kinds.ts";
import { listen } from "../sandbox/charts.ts";
import { startControlPlane } from "../sandbox/control-plane.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

const ACROSS_NAMESPACES = /^(\/apis\/(?:apps|batch)\/v1)(\/\w+\?)/;

/** `answer` may serve a path itself. */
export async function startTargets(
  { testEnv, etcd }: Sandbox,
  answer = (_path: string): Buffer | undefined => undefined,
) {
  const plane = await startControlPlane(testEnv, "targets", etcd, { controllers: false });
  const upstream = new Pool(`https://127.0.0.1:${plane.port}`, {
    connect: { ca: plane.certificate.cert },
    bodyTimeout: 0,
  });
  const namespaces = new Map<string, string>();
  const served = { bytes: 0 };

  async function serve(request, response) {
    const { accept, authorization, "content-type": type } = request.headers;
    const [own, namespace] = [answer(request.url), namespaces.get(authorization)];
    served.bytes += own?.length ?? 0;
    if (own) return response.end(own);
    const { statusCode, body } = await upstream.request({
      method: request.method,
      path: request.url.replace(ACROSS_NAMESPACES, `$1/namespaces/${namespace}$2`).replace("kube-system", namespace),
      headers: { accept, "content-type": type, authorization: `Bearer ${plane.tokens.admin}` },
      body: request.method === "GET" ? undefined : request,
    });
    response.writeHead(statusCode).on("close", () => body.destroy());
    body.on("error", () => response.destroy()).pipe(response);
  }
  const server = createServer({ ...plane.certificate, keepAliveTimeout: 120_000 }, (request, response) =>
    serve(request, response).catch(() => response.destroy()),
  );
  const port = await listen(server, testEnv.signal);
  testEnv.signal.addEventListener("abort", () => void upstream.destroy());

  return {
    client: plane.client,
    served,
    /** Resolves with the new cluster's kubeconfig. */
    async add(name: string, at = port) {
      await plane.client.apply({ ...kinds.namespace, metadata: { name } }, "anything");
      const token = randomUUID();
      namespaces.set(`Bearer ${token}`, name);
      return {
        ...plane.kubeconfig("admin", `https://127.0.0.1:${at}`),
        users: [{ name: plane.name, user: { token } }],
      };
    },
  };
}
