// A release's history, from Helm, Events and the journal.
import type { CoreV1Event } from "@kubernetes/client-node";
import { LRUCache } from "lru-cache";
import { kinds } from "../api/kinds.ts";
import type { HelmRelease } from "../flux/types.ts";
import { timeOf } from "../target/health/result.ts";
import { search } from "../telemetry/journal/search.ts";
import type { JournalStore } from "../telemetry/journal/store.ts";
import { entryOf } from "../telemetry/journal/timeline.ts";
import { messageOf } from "../util/strings.ts";
import type { HubModel } from "./hub.ts";
import type { Moment, Place, ReleaseView } from "./views.ts";

const MAX_MOMENTS = 200;
const JOURNAL_MS = 86_400_000;

/** The page asks every two seconds, and a search of S3 costs money. */
const recentDecisions = new LRUCache<string, Moment[], { journal: JournalStore; place: Place }>({
  max: 50,
  ttl: 15_000,
  fetchMethod: (_key, _stale, { context }) => decisionsOf(context.journal, context.place),
});

/** Newest first. A source that cannot be read leaves a gap, and not an empty page. */
export async function timelineOf(
  hub: HubModel,
  place: Place,
  release: HelmRelease | undefined,
  journal: JournalStore | undefined,
): Promise<Pick<ReleaseView, "timeline" | "gaps">> {
  const gaps: string[] = [];
  const orGap = (what: string, read: Promise<Moment[]> | undefined): Promise<Moment[]> | Moment[] =>
    read?.catch((error) => {
      gaps.push(`${what}: ${messageOf(error)}`);
      return [];
    }) ?? [];
  const history = (release?.status?.history ?? []).map(
    ({ lastDeployed, version, status, chartName, chartVersion }): Moment => ({
      time: lastDeployed,
      source: "Helm",
      title: `Revision ${version}: ${status}`,
      text: `${chartName} ${chartVersion}`,
      isWarning: status === "failed",
    }),
  );
  const read = await Promise.all([
    orGap("Events", eventsOf(hub, place)),
    orGap("The journal", journal && recentDecisions.forceFetch(JSON.stringify(place), { context: { journal, place } })),
  ]);
  const timeline = [...history.reverse(), ...read.flat()].sort((a, b) => timeOf(a.time) - timeOf(b.time));
  return { timeline: timeline.reverse().slice(0, MAX_MOMENTS), gaps };
}

async function eventsOf({ clients }: HubModel, { namespace, name }: Place): Promise<Moment[]> {
  const events = await clients.hub.list<CoreV1Event>(kinds.event, {
    namespace,
    fieldSelector: `involvedObject.name=${name}`,
  });
  return events
    .filter(({ involvedObject }) => [kinds.helmRelease, kinds.addon].some(({ kind }) => kind === involvedObject.kind))
    .sort((a, b) => Number(a.metadata.resourceVersion) - Number(b.metadata.resourceVersion))
    .map(({ lastTimestamp, metadata, source, reason = "", message = "", type, count = 1 }) => ({
      time: String(lastTimestamp ?? metadata.creationTimestamp),
      source: source?.component?.startsWith("tender") ? "Tender" : "Flux",
      title: count > 1 ? `${reason}, ${count} times` : reason,
      text: message,
      isWarning: type === "Warning",
    }));
}

/** A hub may have another name in the journal than its context has. Then each record says whose it is. */
async function decisionsOf(journal: JournalStore, place: Place): Promise<Moment[]> {
  const hub = (await journal.hubs()).includes(place.hub) ? place.hub : undefined;
  const query = {
    hub,
    namespace: place.namespace,
    release: place.name,
    since: Date.now() - JOURNAL_MS,
    until: Date.now(),
  };
  const moments: Moment[] = [];
  const onDamage = (text: string): unknown =>
    moments.push({ time: new Date().toISOString(), source: "Journal", title: "Unreadable", text, isWarning: true });
  for await (const record of search(journal, query, onDamage)) {
    const { id, time, verdict, why, writes, failure, hub: whose } = entryOf(record);
    const its = writes.filter((write) => write.split(/[ :]/).includes(`${place.namespace}/${place.name}`));
    const text = [...its, failure && `failed: ${failure}`, `record ${id}${hub ? "" : ` of hub ${whose}`}`];
    moments.push({
      time,
      source: "Journal",
      title: verdict ?? why,
      text: text.filter(Boolean).join("; "),
      isWarning: !!failure,
    });
  }
  return moments;
}
