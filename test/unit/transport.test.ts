import { createServer } from "node:http";
import { expect, it, onTestFinished } from "vitest";
import { ApiError, UnreachableError } from "../../lib/kube/reader.ts";
import { Transport } from "../../lib/kube/transport.ts";
import { listen } from "../sandbox/charts.ts";

/** Whatever else a kubeconfig may point at. */
async function failureOf(serve, request = {}) {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const server = `http://127.0.0.1:${await listen(createServer(serve), stop.signal)}`;
  const connection = { server, credentials: async () => ({ tls: {}, headers: {} }) };
  const transport = new Transport(connection, { deadlineMs: 1000, maxResponseBytes: 100 });
  return transport.json({ path: "/api", ...request }).catch((error) => error);
}

it.each([
  ["is not JSON", (_request, response) => response.end("<html>"), ApiError, "not JSON"],
  ["is too large", (_request, response) => response.end(`"${"x".repeat(200)}"`), ApiError, "too large"],
  ["never comes", () => {}, UnreachableError, "does not answer (timeout)"],
  ["is cut off", (request) => request.socket.destroy(), UnreachableError, "does not answer"],
])("an answer that %s is reported as that", async (_what, serve, type, text) => {
  const error = await failureOf(serve);
  expect(error).toBeInstanceOf(type);
  expect(error.message).toContain(text);
});

it.each([
  ["share one connection while it answers", { reuseWithinMs: 600_000, answersAfter: 1 }, 1],
  ["all begin when it does not", { reuseWithinMs: 1, answersAfter: 12 }, 12],
])("calls to a target %s", async (_title, { reuseWithinMs, answersAfter }, expected) => {
  const [stop, held, sockets] = [new AbortController(), [], new Set()];
  onTestFinished(() => stop.abort());
  const http = createServer((request, response) => {
    sockets.add(request.socket);
    if (held.push(response) === answersAfter) for (const each of held.splice(0)) each.end("{}");
  });
  const server = `http://127.0.0.1:${await listen(http, stop.signal)}`;
  const connection = { server, credentials: async () => ({ tls: {}, headers: {} }) };
  const transport = new Transport(connection, { deadlineMs: 60_000, reuseWithinMs });
  await Promise.all(Array.from({ length: 12 }, (_, index) => transport.json({ path: `/${index}` })));
  expect(sockets.size).toBe(expected);
});

it("a bug in the caller is not taken for the server's silence", async () => {
  expect(await failureOf(() => {}, { method: "POST", body: 1n })).toBeInstanceOf(TypeError);
});
