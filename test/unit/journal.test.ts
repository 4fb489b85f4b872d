import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { decideHeal } from "../../lib/controllers/heal/decide.ts";
import { evidenceFromFiles } from "../../lib/controllers/heal/evidence/from-files.ts";
import { gatherEvidence } from "../../lib/controllers/heal/evidence/gather.ts";
import { trimRelease } from "../../lib/controllers/heal/release.ts";
import { messageFor } from "../../lib/engine/queue.ts";
import { reconcilers } from "../../lib/engine/reconcilers.ts";
import { redactedMessage } from "../../lib/flux/error-patterns.ts";
import { classify } from "../../lib/flux/helm-errors.ts";
import { batchName, parseRecord } from "../../lib/telemetry/journal/batch.ts";
import { FolderStore } from "../../lib/telemetry/journal/folder-store.ts";
import { Journal } from "../../lib/telemetry/journal/journal.ts";
import { journalRecordOf, timeOfId } from "../../lib/telemetry/journal/record.ts";
import { replay } from "../../lib/telemetry/journal/replay.ts";
import { search } from "../../lib/telemetry/journal/search.ts";
import { causeOf, createLogger, framesOf } from "../../lib/telemetry/log.ts";
import { PrometheusMetrics } from "../../lib/telemetry/prometheus.ts";
import { recording } from "../support/recordings.ts";

const FIXTURES = join(import.meta.dirname, "../fixtures");
const STATES = readdirSync(join(FIXTURES, "states")).flatMap((file) => file.match(/.*(?=\.yaml$)/) ?? []);
const START = Date.parse("2027-01-01T00:00:00Z");
const basics = () => ({ log: createLogger("silent"), metrics: new PrometheusMetrics() });

function folder() {
  const path = mkdtempSync(join(tmpdir(), "tender-journal-"));
  onTestFinished(() => rmSync(path, { recursive: true }));
  return path;
}

const record = (name: string, minute: number, hub = "hub") =>
  journalRecordOf(
    {
      message: messageFor({ hub, kind: "TargetCluster", namespace: "fleet", name }, "test", "1"),
      now: START + minute * 60_000,
    },
    { outcomes: [] },
    "HTTP 500",
  );

async function found(store, query, onDamage = expect.fail) {
  const records = [];
  for await (const each of search(store, { since: 0, until: START * 2, ...query }, onDamage)) records.push(each);
  return records;
}

it.each(STATES)("the releases of %s, as real Flux left them, are decided alike from their records", async (state) => {
  const objects = recording(state);
  const releases = objects.filter(({ kind }) => kind === "HelmRelease");
  expect(releases).not.toEqual([]);
  for (const release of releases) {
    const now = Date.parse(release.metadata.creationTimestamp) + 180_000;
    const evidence = {
      ...(await gatherEvidence(evidenceFromFiles(objects), release, now)),
      release: trimRelease(release),
    };
    const snapshot = { evidence, policy: { heals: true, maxAttempts: 5 }, maxForced: 2, slots: { held: [] } };
    const message = messageFor({ hub: "hub", kind: "HelmRelease", ...release.metadata }, "test", "1");
    const stored = JSON.stringify(
      journalRecordOf({ message, now }, { snapshot, decision: decideHeal(snapshot, now, {}), outcomes: [] }),
    );
    expect(replay(parseRecord(JSON.parse(stored)), reconcilers())).toEqual([]);
  }
});

it("the saved records are still decided alike", () => {
  const files = readdirSync(join(FIXTURES, "records"));
  expect(files).not.toEqual([]);
  for (const file of files)
    expect(
      replay(parseRecord(JSON.parse(readFileSync(join(FIXTURES, "records", file), "utf8"))), reconcilers()),
      file,
    ).toEqual([]);
});

it("a gist is classed as its message is, and drops a value that is quoted anywhere in it", () => {
  const messages = STATES.flatMap(recording)
    .flatMap(({ status }) => status?.conditions ?? [])
    .flatMap(({ message }) => message ?? []);
  for (const message of messages) expect(classify(redactedMessage(message)), message).toEqual(classify(message));
  fc.assert(
    fc.property(fc.constantFrom(...messages), fc.nat(), fc.stringMatching(/^[!-~]{0,12}$/), (message, place, noise) => {
      const words = message.split(" ");
      const quoted = words.toSpliced(place % (words.length + 1), 0, `Invalid value: "${noise}s3cr3t":`).join(" ");
      expect(redactedMessage(quoted)).not.toContain("s3cr3t");
    }),
  );
});

it("keeps no credential of a URL, no key of a value, no field that nobody allowed, and no parser's quotation", () => {
  const stored = (kind: string, snapshot: object) =>
    journalRecordOf({ message: { ...record("one", 0).message, kind }, now: START }, { snapshot, outcomes: [] })
      .snapshot;
  const cluster = {
    complete: true,
    addedLater: "s3cr3t",
    granted: [{ whereAScalarWas: "s3cr3t" }],
    sourcesToCreate: [
      {
        metadata: { annotations: { "example.org/note": "s3cr3t" }, managedFields: [{ fieldsV1: { "f:s3cr3t": {} } }] },
        spec: { url: "https://me:s3cr3t@charts.test/a?token=s3cr3t", addedLater: "s3cr3t" },
      },
    ],
  };
  expect(stored("TargetCluster", cluster)).toEqual({
    complete: true,
    granted: [null],
    sourcesToCreate: [{ metadata: { annotations: {}, managedFields: [{}] }, spec: { url: "https://charts.test/a" } }],
  });
  expect(stored("Blueprint", { blueprint: { problems: ["s3cr3t"] } })).toEqual({
    blueprint: { problems: [expect.stringMatching(/^… #\w{8}$/)] },
  });
  const error = new SyntaxError('Unexpected token in "s3cr3t\n    at s3cr3t"');
  expect([causeOf(error), ...framesOf(error)].join()).toMatch(/^SyntaxError,(?!.*s3cr3t).*journal\.test/);
});

it("a search reads only the batches that can match", async () => {
  const store = new FolderStore(folder());
  const journal = new Journal(store, basics());
  for (let minute = 0; minute < 200; minute++) {
    for (const hub of ["hub", "../arn:aws:eks/other"]) journal.add(record(`c${minute % 50}`, minute, hub));
    await journal.flush();
  }
  let reads = 0;
  const counting = {
    hubs: () => store.hubs(),
    names: (...args) => store.names(...args),
    get: (...args) => ++reads && store.get(...args),
  };
  const minutes = async (query) => (await found(counting, query)).map(({ id }) => (timeOfId(id) - START) / 60_000);
  expect([await minutes({ hub: "hub", cluster: "c7" }), reads]).toEqual([[7, 57, 107, 157], 4]);
  reads = 0;
  expect(await minutes({ since: START + 100 * 60_000, until: START + 101 * 60_000 })).toEqual([100, 100, 101, 101]);
  expect(reads).toBeLessThan(30);
});

it("a folder stays within its size across restarts, by dropping its oldest batches and nothing else", async () => {
  const path = folder();
  for (const restart of [0, 1]) {
    const journal = new Journal(new FolderStore(path, 5 * 4096), basics());
    for (const minute of [0, 1, 2, 3]) await (journal.add(record("one", restart * 4 + minute)) ?? journal.flush());
    if (!restart) writeFileSync(join(path, "hub/0-notes.txt"), "mine");
  }
  expect((await found(new FolderStore(path), {})).map(({ now }) => (now - START) / 60_000)).toEqual([3, 4, 5, 6, 7]);
  expect(readFileSync(join(path, "hub/0-notes.txt"), "utf8")).toBe("mine");
});

it("a store that fails loses records and counts them", async () => {
  const given = basics();
  const journal = new Journal(new FolderStore("/dev/null/journal"), given);
  for (const minute of [0, 1, 2]) journal.add(record("one", minute));
  await journal.flush();
  expect(await given.metrics.registry.metrics()).toContain("tender_journal_records_lost_total 3");
});

it.each([
  ["is cut short", gzipSync("{}").subarray(0, 12), "unexpected end"],
  ["is not JSON", gzipSync("{"), "not JSON"],
  ["is of a later format", gzipSync('{"v":3}'), "newer Tender"],
])("a batch that %s is named, and the others are read", async (_what, content, problem) => {
  const store = new FolderStore(folder());
  const [journal, problems] = [new Journal(store, basics()), []];
  await store.put("hub", batchName([record("one", 0)]), content);
  await (journal.add(record("one", 1)) ?? journal.flush());
  expect(await found(store, {}, (each) => problems.push(each))).toHaveLength(1);
  expect(problems).toEqual([expect.stringContaining(problem)]);
});
