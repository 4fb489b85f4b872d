// Downloads what tenants name, within limits of address, size and time.

import { createHash } from "node:crypto";
import { lookup } from "node:dns/promises";
import type { LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import { LRUCache } from "lru-cache";
import { Agent, type Dispatcher, fetch, ProxyAgent } from "undici";
import { isInNetwork, type ProxyFor } from "../util/proxy.ts";
import { type Download, DownloadError, type Downloader } from "./contract/reconciler.ts";

const MAX_MIB = 8;
const DEADLINE_MS = 20_000;
const MAX_REDIRECTS = 5;
/** A fleet asks for one URL many times within moments. */
const ANSWER_KEPT_MS = 5000;

/** A range of addresses, or a host's name. */
export type Network = ReturnType<typeof ipaddr.parseCIDR> | string;

/** Networks as "10.0.0.0/8,192.168.1.5,files.example.org". */
export function parseNetworks(text: string): Network[] {
  return (text.match(/[^,\s]+/g) ?? []).map((each) => {
    if (ipaddr.isValidCIDR(each)) return ipaddr.parseCIDR(each);
    if (/^([a-z0-9-]+\.)+[a-z][a-z0-9-]*$/i.test(each)) return each.toLowerCase();
    if (!ipaddr.isValid(each)) throw new Error(`"${each}" is not an IP address, a CIDR range or a host's full name`);
    return ipaddr.parseCIDR(`${each}/${each.includes(":") ? 128 : 32}`);
  });
}

/** Public addresses, and those that the operator lists. */
export function isPermitted(text: string, allowed: readonly Network[]): boolean {
  return (
    ipaddr.process(text).range() === "unicast" ||
    allowed.some((network) => typeof network !== "string" && isInNetwork(text, network))
  );
}

/** Fetches from public addresses and from those that are allowed. It rejects with a DownloadError. */
export function createFetcher(
  allowed: readonly Network[],
  { maxRedirects = MAX_REDIRECTS, proxyFor }: { maxRedirects?: number; proxyFor?: ProxyFor } = {},
): (url: URL) => Promise<Buffer> {
  const refusal = (host: string): DownloadError =>
    new DownloadError(
      `${host} is a loopback, link-local or private address, which Tender's operator has not listed in --allow-fetch`,
    );
  // The addresses that are checked are those that are dialled, so a second DNS answer cannot differ.
  const checkedLookup: LookupFunction = (host, _options, answer) => {
    lookup(host, { all: true }).then(
      (addresses) => {
        const permitted = addresses.filter(({ address }) => allowed.includes(host) || isPermitted(address, allowed));
        answer(permitted.length > 0 ? null : refusal(host), permitted);
      },
      (error) => answer(error, []),
    );
  };
  const direct = new Agent({ connect: { lookup: checkedLookup, autoSelectFamily: true } });
  const proxies = new LRUCache<string, Dispatcher>({ max: 2, memoMethod: (uri) => new ProxyAgent(uri) });

  /** A proxy resolves the name again and may choose any address, so all of them must be permitted. */
  async function dispatcherFor(url: URL, host: string): Promise<Dispatcher> {
    const proxy = proxyFor?.(url.href);
    if (!proxy) return direct;
    const addresses = allowed.includes(host)
      ? []
      : await lookup(host, { all: true }).catch(() => {
          throw new DownloadError(
            `Tender cannot resolve ${host} to check its address: Tender's operator can list that name in --allow-fetch`,
          );
        });
    if (!addresses.every(({ address }) => isPermitted(address, allowed))) throw refusal(host);
    return proxies.memo(proxy);
  }

  async function follow(url: URL, redirects: number, signal: AbortSignal): Promise<Buffer> {
    const host = url.hostname.replace(/^\[|\]$/g, "");
    if (ipaddr.isValid(host) && !isPermitted(host, allowed)) throw refusal(host);
    const dispatcher = await dispatcherFor(url, host);
    const response = await fetch(url, { dispatcher, signal, redirect: "manual", headers: { "user-agent": "tender" } });
    if (response.status === 200) return read(response.body ?? []);
    await response.body?.cancel();
    const location = response.status >= 300 && response.status < 400 && response.headers.get("location");
    if (!location) throw new DownloadError(`it answers with HTTP status ${response.status}`);
    const next = new URL(location, url);
    if (![url.protocol, "https:"].includes(next.protocol))
      throw new DownloadError(`it redirects from ${url.protocol} to ${next.protocol}`);
    if (redirects === maxRedirects) throw new DownloadError(`it redirects more than ${maxRedirects} times`);
    return follow(next, redirects + 1, signal);
  }

  return (url) =>
    follow(url, 0, AbortSignal.timeout(DEADLINE_MS)).catch((error) => Promise.reject(asDownloadError(error)));
}

/** Fetches for tenants, who must not reach through Tender what only Tender can reach. */
export function createDownloader(allowed: readonly Network[], proxyFor?: ProxyFor): Downloader {
  const fetchBytes = createFetcher(allowed, { proxyFor });
  const byDigest = new LRUCache<string, Download>({
    maxSize: 4 * MAX_MIB * 2 ** 20,
    sizeCalculation: ({ text }) => text.length + 1,
  });
  const answers = new LRUCache<string, Download | DownloadError>({
    max: 16,
    ttl: ANSWER_KEPT_MS,
    ttlAutopurge: true,
    ignoreFetchAbort: true,
    fetchMethod: async (url) =>
      URL.canParse(url)
        ? fetchBytes(new URL(url)).then(asText).catch(asDownloadError)
        : new DownloadError("it is not a URL"),
  });
  return async (url, digest) => {
    // By URL too, or a tenant that knows a digest could read what another's URL served.
    const answer = byDigest.get(`${digest} ${url}`) ?? (await answers.forceFetch(url));
    if (answer instanceof DownloadError) throw answer;
    byDigest.set(`${answer.digest} ${url}`, answer);
    return answer;
  };
}

/** The size is counted after decompression. */
async function read(body: AsyncIterable<Uint8Array> | []): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > MAX_MIB * 2 ** 20) throw new DownloadError(`it is larger than ${MAX_MIB} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function asText(bytes: Buffer): Download {
  return {
    text: new TextDecoder("utf-8", { fatal: true }).decode(bytes),
    digest: `sha256:${createHash("sha256").update(bytes).digest("hex")}`,
  };
}

function asDownloadError(error: Error): DownloadError {
  const cause = (error.cause ?? error) as NodeJS.ErrnoException;
  if (cause instanceof DownloadError) return cause;
  if (cause.name === "TimeoutError") return new DownloadError(`it takes longer than ${DEADLINE_MS / 1000} s`);
  return new DownloadError(
    cause.code === "ERR_ENCODING_INVALID_ENCODED_DATA"
      ? "it is not UTF-8 text"
      : `the request fails (${cause.code ?? cause.name})`,
  );
}
