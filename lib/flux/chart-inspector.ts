// Reads the chart that Flux has fetched, once for each artifact.
import { createHash } from "node:crypto";
import type { CacheSpec } from "../engine/contract/caches.ts";
import type { Clients } from "../engine/contract/reconciler.ts";
import { type ChartContents, inspectChart } from "../render/chart-contents.ts";
import { messageOf } from "../util/strings.ts";
import type { Source } from "./types.ts";

export type Inspection = { contents: ChartContents; failure?: undefined } | { contents?: undefined; failure: string };

const RETRY_MS = 5 * 60_000;

/** A failure is tried again in the background, so that an address that never answers delays no reconcile twice. */
const INSPECTIONS: CacheSpec<Inspection, () => Promise<ChartContents>> = {
  max: 2000,
  allowStale: true,
  ignoreFetchAbort: true,
  fetchMethod: (_id, _stale, { context: inspect, options }) =>
    inspect().then(
      (contents) => {
        options.ttl = 0;
        return { contents };
      },
      (error) => {
        options.ttl = RETRY_MS;
        return { failure: messageOf(error) };
      },
    ),
};

export function inspectSource(clients: Clients, { kind, metadata, status }: Source): Promise<Inspection> {
  const { url = "", digest = "" } = status?.artifact ?? {};
  async function inspect(): Promise<ChartContents> {
    // Whoever can write a source's status must not choose what Tender asks for.
    const folder = `/${kind.toLowerCase()}/${metadata.namespace}/${metadata.name}/`;
    const at = URL.canParse(url) ? new URL(url) : undefined;
    if (!at?.pathname.startsWith(folder) || !clients.artifact) throw new Error("Flux names no address for it");
    const archive = await clients.artifact(at);
    const algorithm = /^sha(256|384|512)(?=:)/.exec(digest)?.[0];
    if (algorithm && digest !== `${algorithm}:${createHash(algorithm).update(archive).digest("hex")}`)
      throw new Error("what is served does not have Flux's digest");
    try {
      return inspectChart(archive);
    } catch {
      throw new Error("its archive is malformed or too large");
    }
  }
  return clients.caches.of(INSPECTIONS).forceFetch(`${clients.hubName} ${digest} ${url}`, { context: inspect });
}
