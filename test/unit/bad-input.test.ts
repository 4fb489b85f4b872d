// Whatever is given to a parser, it answers with data or with its own kind of error.

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { afterAll, describe, expect, it } from "vitest";
import { duration, durationMs } from "../../lib/api/fields.ts";
import { ProblemError } from "../../lib/api/problem.ts";
import { matches, parseSelectorQuery, selectorQuery } from "../../lib/api/selector.ts";
import { examiner } from "../../lib/cli/examine.ts";
import { keyId, message, messageFor } from "../../lib/engine/queue.ts";
import { reconcilers } from "../../lib/engine/reconcilers.ts";
import { handleBatch } from "../../lib/platform/aws/sqs-batch.ts";
import { validateBlueprint } from "../../lib/render/validate.ts";
import { mergeValues, parseValues } from "../../lib/render/values.ts";
import { expandData } from "../../lib/render/variables.ts";
import { KubeconfigError, parseTenantKubeconfig } from "../../lib/target/credentials/tenant-kubeconfig.ts";
import { parseRecord, unpackBatch } from "../../lib/telemetry/journal/batch.ts";
import { subjectsOf } from "../../lib/telemetry/journal/record.ts";
import { replay } from "../../lib/telemetry/journal/replay.ts";
import { entryOf } from "../../lib/telemetry/journal/timeline.ts";
import { createLogger } from "../../lib/telemetry/log.ts";
import { parseYaml } from "../../lib/util/yaml.ts";
import savedRecord from "../fixtures/records/stalled-release-is-forced.json" with { type: "json" };
import { run } from "../sandbox/processes.ts";
import { ROOT } from "../sandbox/programs.ts";
import { TENDER } from "../sandbox/sandbox.ts";
import { recording } from "../support/recordings.ts";

const folder = mkdtempSync(join(tmpdir(), "tender-input-"));
afterAll(() => rmSync(folder, { recursive: true }));

const madeOf = (...pieces: string[]) =>
  fc.array(fc.oneof(fc.constantFrom(...pieces), fc.string({ maxLength: 3 }))).map((parts) => parts.join(""));

/** Sound data in which one value, anywhere, has been replaced by any other. */
function damaged(sound: unknown) {
  const pathsIn = (data, path = []) => [
    path,
    ...(data && typeof data === "object" ? Object.keys(data).flatMap((key) => pathsIn(data[key], [...path, key])) : []),
  ];
  return fc.tuple(fc.constantFrom(...pathsIn(sound).slice(1)), fc.jsonValue({ maxDepth: 1 })).map(([path, value]) => {
    const copy = structuredClone(sound);
    path.slice(0, -1).reduce((data, key) => data[key], copy)[path.at(-1)] = value;
    return copy;
  });
}

/** Undefined if it was refused with exactly this kind of error. A TypeError would be a crash. */
async function refusedBy<T>(kind, parse: () => T | Promise<T>) {
  try {
    return await parse();
  } catch (error) {
    if (error.constructor !== kind) throw error;
  }
}

const holds = (input, check) => fc.assert(fc.asyncProperty(input, async (value) => void (await check(value))));

it("a queue's message is a key that is safe in a URL, or is given back", () => {
  const sound = messageFor({ hub: "hub", kind: "Blueprint", namespace: "a", name: "b" }, "why", "1");
  return holds(fc.oneof(fc.string(), damaged(sound).map(JSON.stringify)), async (body) => {
    const handled = [];
    const consumer = {
      schema: message,
      handle: async (each) => void handled.push(each),
      idOf: keyId,
      log: createLogger("silent"),
    };
    const { batchItemFailures } = await handleBatch({ Records: [{ body, messageId: "1", attributes: {} }] }, consumer);
    expect(handled.length + batchItemFailures.length).toBe(1);
    for (const { namespace, name } of handled) expect(encodeURIComponent(namespace + name)).toBe(namespace + name);
  });
});

it("a duration that passes is between a millisecond and a year", () =>
  holds(madeOf("1", "0", "999999", ".5", "ms", "s", "m", "h", "-"), (text) => {
    if (duration.safeParse(text).success) expect(durationMs(text)).toSatisfy((ms) => ms >= 1 && ms <= 365 * 86_400_000);
  }));

it("a selector is refused, or selects the same once it is printed and read again", () =>
  holds(
    fc.tuple(
      madeOf("a", "b", "=", "!=", "!", ",", " in (", " notin (", ")", "__proto__", "constructor"),
      fc.dictionary(fc.constantFrom("a", "b"), fc.constantFrom("a", "b")),
    ),
    async ([text, labels]) => {
      const selector = await refusedBy(Error, () => parseSelectorQuery(text));
      if (selector)
        expect(matches(parseSelectorQuery(selectorQuery(selector)), labels)).toBe(matches(selector, labels));
    },
  ));

it("a text with variables is filled in or refused, and never becomes structure", () =>
  holds(
    madeOf("$(", "$$(", ")", "vars.", "cluster.", "labels.", "name", "a", "__proto__", "constructor"),
    async (text) => {
      const scope = { cluster: { name: "one", namespace: "fleet", labels: {} }, vars: { a: "x: {y: $(vars.a)}" } };
      const filled = await refusedBy(ProblemError, () => expandData({ text }, scope, []));
      if (filled) expect(filled).toEqual({ text: expect.any(String) });
    },
  ));

it("values as YAML text are a mapping or are refused, and no key reaches a prototype", async () => {
  await holds(
    madeOf(
      "a",
      ": ",
      "\n",
      "  ",
      "- ",
      "&x ",
      "*x",
      "<<",
      "{",
      "}",
      "[",
      "]",
      "__proto__",
      "!!set ",
      "!!binary ",
      "? ",
      "---\n",
    ),
    (text) =>
      refusedBy(ProblemError, () =>
        expandData(mergeValues({ a: {} }, parseValues(text, [])), { cluster: {}, vars: {} }, []),
      ),
  );
  const values = parseValues("__proto__: {isAdmin: true}\nconstructor: {prototype: {isAdmin: true}}", []);
  const merged = expandData(
    mergeValues(values, JSON.parse('{"__proto__": {"more": 1}}')),
    { cluster: {}, vars: {} },
    [],
  );
  expect(JSON.stringify(merged)).toBe(
    '{"__proto__":{"isAdmin":true,"more":1},"constructor":{"prototype":{"isAdmin":true}}}',
  );
  expect([{}.isAdmin, merged.isAdmin]).toEqual([undefined, undefined]);
});

it("a damaged kubeconfig gives an HTTPS server or is refused", () => {
  const sound = {
    "current-context": "a",
    contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
    clusters: [{ name: "a", cluster: { server: "https://a.test", "certificate-authority-data": "YQ==" } }],
    users: [{ name: "a", user: { token: "t" } }],
  };
  return holds(fc.oneof(fc.string(), damaged(sound).map(JSON.stringify)), async (text) =>
    expect((await refusedBy(KubeconfigError, () => parseTenantKubeconfig(text)))?.server ?? "https:").toMatch(
      /^https:/,
    ),
  );
});

it("a damaged Blueprint gives problems with their paths", () => {
  const { spec } = parseYaml(readFileSync(join(ROOT, "examples/fleet.yaml"), "utf8")).find(
    ({ data }) => data.kind === "Blueprint",
  ).data;
  return holds(damaged(spec), (given) =>
    expect(validateBlueprint("fleet", given).filter(({ path }) => path[0] !== "spec")).toEqual([]),
  );
});

it("a damaged journal record is refused, or can be listed and replayed", () =>
  holds(damaged(savedRecord), async (data) => {
    const record = await refusedBy(Error, () => parseRecord(data));
    if (record)
      expect([entryOf(record).id, subjectsOf(record), replay(record, reconcilers())]).toEqual([
        data.id,
        expect.any(Array),
        expect.any(Array),
      ]);
  }));

it("a journal's batch that unpacks to more than its limit is refused", () => {
  expect(() => unpackBatch(Buffer.concat(Array(129).fill(gzipSync(Buffer.alloc(2 ** 20)))))).toThrow(/larger than/);
});

it("damaged saved objects are refused with their file, or explained", () => {
  const items = recording("field-immutable").map((each) => ({
    ...each,
    metadata: { ...each.metadata, managedFields: undefined },
  }));
  return holds(damaged(JSON.parse(JSON.stringify(items))), async (objects) => {
    const file = join(folder, "saved.json");
    writeFileSync(file, JSON.stringify({ apiVersion: "v1", kind: "List", items: objects }));
    await examiner(undefined, { filename: [file] })
      .then((look) => look())
      .catch((error) => expect(error.message).toContain("saved.json"));
  });
});

describe("past a limit, a process with a heap of 128 MiB refuses", () => {
  const blueprint = (addons: string) => `apiVersion: tender.dev/v1alpha1
kind: Blueprint
metadata: {name: a}
spec: {clusterSelector: {matchLabels: {a: b}}, addons: [${addons}]}
---
apiVersion: tender.dev/v1alpha1
kind: TargetCluster
metadata: {name: a, labels: {a: b}}
spec: {kubeConfig: {secretRef: {name: a}}}`;
  const addon = (values: string, name = "a") =>
    `{name: ${name}, chart: {repo: "https://a.test", name: a, version: "1", values: ${values}}}`;
  const nested = (depth: number) => `{a: ${"[".repeat(depth)}${"]".repeat(depth)}}`;
  const laughs = `{l0: &l0 [a], ${Array.from({ length: 12 }, (_, level) => `l${level + 1}: &l${level + 1} [${Array(9).fill(`*l${level}`)}]`)}}`;

  it.each([
    [
      "too many addons",
      "render",
      () => blueprint(Array.from({ length: 201 }, (_, index) => addon("{}", `a${index}`)).join()),
      /200/,
    ],
    ["values that are too large", "render", () => blueprint(addon(`{a: ${"x".repeat(2 ** 20)}}`)), /over 1 MiB/],
    ["values that are too deep", "render", () => blueprint(addon(nested(65))), /nested more than 64/],
    [
      "a file that is nested a million deep",
      "render",
      () => blueprint(addon(nested(1e6))),
      /line 4: .*nested more than/,
    ],
    [
      "values as text that are nested as deep",
      "render",
      () => blueprint(addon(`"${nested(5e5)}"`)),
      /nested more than/,
    ],
    [
      "values as text with too many tokens",
      "render",
      () => blueprint(addon(`"a: [${"a,".repeat(5e5)}]"`)),
      /more than 200000 tokens/,
    ],
    ["lists in lists, without brackets", "render", () => `${"- ".repeat(1e6)}a`, /nested more than/],
    ["aliases that multiply", "render", () => blueprint(addon(laughs)), /alias/],
    ["a file that is too large", "render", () => Buffer.alloc(65 * 2 ** 20, "#"), /64 MiB/],
    ["saved objects that are nested a million deep", "explain", () => `kind: List\nitems: ${nested(1e6)}`, /nest/i],
  ])("%s", async (_what, command, content, reason) => {
    writeFileSync(join(folder, "input.yaml"), content());
    const { code, stderr } = await run(
      process.execPath,
      ["--max-old-space-size=128", TENDER, command, "-f", join(folder, "input.yaml")],
      { env: {} },
    );
    expect([code, stderr.slice(0, 500)]).toEqual([2, expect.stringMatching(reason)]);
  });
});
