import { createServer } from "node:http";
import { connect } from "node:net";
import { expect, it, onTestFinished } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { clusterReconciler } from "../../lib/controllers/cluster/reconciler.ts";
import { createDownloader, parseNetworks } from "../../lib/engine/downloader.ts";
import { listen } from "../sandbox/charts.ts";
import { byHand } from "../support/by-hand.ts";
import { useSharedSandbox } from "../support/use-sandbox.ts";

const sandbox = useSharedSandbox();

/** It takes every tunnel to this one port on loopback, whatever host was asked for. */
async function startTunnel(port: number) {
  const [stop, asked] = [new AbortController(), []];
  onTestFinished(() => stop.abort());
  const server = createServer().on("connect", ({ url }, socket) => {
    asked.push(url);
    const upstream = connect(port, "127.0.0.1", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
    for (const [from, to] of [
      [socket, upstream],
      [upstream, socket],
    ])
      from.on("error", () => to.destroy()).pipe(to);
    stop.signal.addEventListener("abort", () => socket.destroy());
  });
  return { url: `http://127.0.0.1:${await listen(server, stop.signal)}`, asked, signal: stop.signal };
}

function behindTunnel(settings: object) {
  const config = sandbox.hub.kubeconfig("tender", "https://tenant.test:6443");
  Object.assign(config.clusters[0].cluster, { "tls-server-name": "kubernetes", ...settings });
  return JSON.stringify(config);
}

it("a tenant's kubeconfig may name only a proxy that the operator lists", async () => {
  const [fixture, tunnel] = [await byHand(sandbox, "tunnel"), await startTunnel(sandbox.hub.port)];
  await fixture.apply(kinds.secret, "one", { stringData: { value: behindTunnel({ "proxy-url": tunnel.url }) } });
  await fixture.apply(kinds.targetCluster, "one", { spec: { kubeConfig: { secretRef: { name: "one" } } } });
  fixture.clients.allowedProxies = ["http://127.0.0.1:1"];
  await fixture.reconcile(clusterReconciler, "one");
  await fixture.untilCluster("one", { reason: "KubeconfigRefused", message: expect.stringContaining("--allow-proxy") });
  expect(tunnel.asked).toEqual([]);

  fixture.clients.allowedProxies = [tunnel.url];
  await fixture.reconcile(clusterReconciler, "one");
  await fixture.untilCluster("one", { reason: "NoBlueprint", kubernetesVersion: expect.stringMatching(/^v1/) });
  expect(tunnel.asked).toContain("tenant.test:6443");
});

it("a command reaches its hub through HTTPS_PROXY", async () => {
  const tunnel = await startTunnel(sandbox.hub.port);
  const { code } = await sandbox.tender(
    ["status", "--kubeconfig", sandbox.write("tunnel.json", behindTunnel({}))],
    undefined,
    { HTTPS_PROXY: tunnel.url },
  );
  expect([code, tunnel.asked[0]]).toEqual([0, "tenant.test:6443"]);
});

it("a download through a proxy keeps to the address rules", async () => {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const answer = ({ url }, response) =>
    url === "/moved" ? response.writeHead(302, { location: "http://10.0.0.1/" }).end() : response.end("served");
  const tunnel = await startTunnel(await listen(createServer(answer), stop.signal));
  const download = createDownloader(parseNetworks("files.test"), () => tunnel.url);
  expect((await download("http://files.test/a")).text).toBe("served");
  for (const url of ["http://10.0.0.1/", "http://localhost/", "http://files.test/moved"])
    await expect(download(url)).rejects.toThrow("--allow-fetch");
  expect(new Set(tunnel.asked)).toEqual(new Set(["files.test:80"]));
});
