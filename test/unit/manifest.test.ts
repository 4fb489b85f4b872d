import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { createDownloader, isPermitted, parseNetworks } from "../../lib/engine/downloader.ts";
import { readManifest } from "../../lib/render/manifest-objects.ts";
import { listen } from "../sandbox/charts.ts";

describe("reading a manifest", () => {
  const object = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

  it("opens Lists and passes over empty documents", () => {
    const list = JSON.stringify({
      apiVersion: "v1",
      kind: "List",
      items: [{ apiVersion: "v1", kind: "Pod", metadata: { name: "b" } }],
    });
    expect(readManifest(`---\n# nothing\n---\n${object}---\n${list}\n`).map(({ kind }) => kind)).toEqual([
      "ConfigMap",
      "Pod",
    ]);
  });

  it.each([
    ["", "holds no objects"],
    ["<html>Sign in</html>", "line 1: not a Kubernetes object"],
    [`${object}---\napiVersion: v1\nkind: Pod\nmetadata:\n  generateName: x\n`, "line 8: metadata.name: is required"],
    [object.replace("name: a", "name: .."), "must be an object's name"],
    [`${object}data: &loop {a: *loop}`, "nested more than 100 deep"],
    [`${object}big: &big ${"x".repeat(100_000)}\ndata: [${"*big,".repeat(500)}]`, "over 16 MiB"],
    [Array(2001).fill(object).join("---\n"), "more than 2000 objects"],
  ])("refuses case %#", (text, message) => {
    expect(() => readManifest(text)).toThrow(message);
  });
});

describe("promise 8: fetches", () => {
  // Judged as text. None of these is dialled.
  it.each([
    "127.0.0.1",
    "10.1.2.3",
    "172.16.0.1",
    "192.168.0.1",
    "169.254.1.1",
    "100.64.0.1",
    "0.0.0.0",
    "::1",
    "fe80::1",
    "fd00::1",
    "::ffff:10.0.0.1",
    "64:ff9b::a00:1",
  ])("do not go to %s", (address) => expect(isPermitted(address, parseNetworks("192.168.9.0/24"))).toBe(false));

  it("go to a public address, and to a private one that is listed", () => {
    expect(
      ["1.2.3.4", "192.168.9.7", "fd00::1"].map((address) =>
        isPermitted(address, parseNetworks("192.168.9.0/24, fd00::1")),
      ),
    ).toEqual([true, true, true]);
  });

  const stop = new AbortController();
  let port: number;
  let requests = 0;
  beforeAll(async () => {
    const server = createServer((request, response) => {
      requests++;
      const { pathname, searchParams } = new URL(request.url, "http://127.0.0.1");
      if (pathname === "/bomb")
        return response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(Buffer.alloc(9 * 2 ** 20)));
      if (pathname === "/utf16") return response.end(Buffer.from("\uFEFFa", "utf16le"));
      if (pathname === "/ok") return response.end("content");
      if (pathname === "/absent") return response.writeHead(404).end("a secret page");
      return response.writeHead(302, { location: searchParams.get("to") ?? "/loop" }).end();
    });
    port = await listen(server, stop.signal);
  });
  afterAll(() => stop.abort());

  it.each(["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])(
    "are refused for %s by default, with no request",
    async (host) => {
      await expect(createDownloader([])(`http://${host}:${port}/ok`)).rejects.toThrow("--allow-fetch");
      expect(requests).toBe(0);
    },
  );

  const download = (path: string, host = "127.0.0.1") =>
    createDownloader(parseNetworks("127.0.0.1"))(`http://${host}:${port}${path}`);

  it("follow a name and a redirect within what is listed", async () => {
    expect((await download("/?to=/ok", "localhost")).text).toBe("content");
  });

  it.each([
    ["/?to=http://127.0.0.2:PORT/ok", "--allow-fetch"],
    ["/?to=ftp://127.0.0.1/", "redirects from http: to ftp:"],
    ["/loop", "more than 5 times"],
    ["/bomb", "larger than 8 MiB"],
    ["/utf16", "not UTF-8"],
    ["/absent", /^it answers with HTTP status 404$/],
  ])("fail for %s", async (path, message) => {
    await expect(download(path.replace("PORT", String(port)))).rejects.toThrow(message);
  });
});
