// What a packaged chart holds that changes how it must be released: hooks, and a `crds/` folder.
import { gunzipSync } from "node:zlib";
import { CORE_SCHEMA, loadAll } from "js-yaml";
import { parseTar } from "nanotar";
import { kinds } from "../api/kinds.ts";
import { isMapping, type Mapping, own } from "../util/data.ts";
import { digest } from "../util/digest.ts";
import { assertBounded } from "./manifest-objects.ts";

/** Helm's own limit for an unpacked chart. */
const MAX_BYTES = 100 * 2 ** 20;
const MAX_DEPTH = 8;
const HOOK_EVENTS = /\b(pre-install|post-install|post-upgrade)\b/g;

export interface ChartContents {
  /** The events that its hooks may have, whatever the values switch on. */
  hooks: string[];
  crds: ChartCrd[];
}

export interface ChartCrd {
  name: string;
  kind: string;
  /** A digest of its spec. */
  spec: string;
  /** The `condition` of each subchart that it lies in, as a path in the values, with the chart's default. */
  switches: { path: string[]; isOn: boolean }[];
}

type Files = Map<string, Uint8Array>;
type Dependency = { name?: string; alias?: string; condition?: string };

/** Throws on an archive that is malformed or too large. */
export function inspectChart(archive: Uint8Array): ChartContents {
  const budget = { bytes: MAX_BYTES };
  const contents = inspect(unpack(archive, budget), budget, 0);
  return { ...contents, hooks: [...new Set(contents.hooks)].sort() };
}

/** A hook's annotation may come from a template, from the chart's values or from the user's. */
export function hookEventsIn(text: string): string[] {
  if (!/hook/i.test(text)) return [];
  return text.replace(/^\s*#.*/gm, "").match(HOOK_EVENTS) ?? [];
}

/** The CRDs that these values leave switched on. */
export function crdsUnder({ crds }: ChartContents, values: unknown): ChartCrd[] {
  return crds.filter(({ switches }) => switches.every(({ path, isOn }) => (valueAt(values, path) ?? isOn) !== false));
}

function unpack(archive: Uint8Array, budget: { bytes: number }): Files {
  const tar = gunzipSync(archive, { maxOutputLength: budget.bytes });
  budget.bytes -= tar.length;
  const entries = parseTar(new Uint8Array(tar));
  return new Map(entries.flatMap(({ name, data }) => (data ? [[name.replace(/^[^/]*\//, ""), data]] : [])));
}

function inspect(files: Files, budget: { bytes: number }, depth: number): ChartContents {
  if (!files.has("Chart.yaml") || depth > MAX_DEPTH) throw new Error("it is not a Helm chart");
  const texts = (pattern: RegExp): string[] =>
    [...files].flatMap(([name, data]) => (pattern.test(name) ? new TextDecoder().decode(data) : []));
  const subcharts = subchartsOf(files, budget).map((inner) => {
    const { hooks, crds } = inspect(inner, budget, depth + 1);
    return { hooks, crds: crds.length > 0 ? asDependency(crds, inner, files) : [] };
  });
  return {
    hooks: [
      ...texts(/^(templates\/(?!NOTES\.txt$).*|values\.yaml)$/).flatMap(hookEventsIn),
      ...subcharts.flatMap(({ hooks }) => hooks),
    ],
    crds: [...texts(/^crds\/.*\.(ya?ml|json)$/).flatMap(crdsIn), ...subcharts.flatMap(({ crds }) => crds)],
  };
}

function subchartsOf(files: Files, budget: { bytes: number }): Files[] {
  const found = new Map<string, Files>();
  for (const [name, data] of files) {
    const [, subchart, path] = /^charts\/([^/]+)(?:\/(.+))?$/.exec(name) ?? [];
    if (subchart && path) found.set(subchart, (found.get(subchart) ?? new Map()).set(path, data));
    else if (subchart?.endsWith(".tgz")) found.set(subchart, unpack(data, budget));
  }
  return [...found.values()].filter((inner) => inner.has("Chart.yaml"));
}

function asDependency(crds: readonly ChartCrd[], subchart: Files, parent: Files): ChartCrd[] {
  const name = String(mappingOf(subchart, "Chart.yaml").name);
  const { dependencies } = mappingOf(parent, "Chart.yaml");
  const { alias = name, condition }: Dependency =
    (Array.isArray(dependencies) && dependencies.find((each) => each?.name === name)) || {};
  const defaults = mappingOf(parent, "values.yaml");
  const byDefault = (path: string[], isOn: unknown): ChartCrd["switches"][number] => ({
    path,
    isOn: (valueAt(defaults, path) ?? isOn) !== false,
  });
  const path = typeof condition === "string" ? condition.split(",")[0]?.trim().split(".") : undefined;
  const own = path ? [byDefault(path, valueAt({ [alias]: mappingOf(subchart, "values.yaml") }, path))] : [];
  return crds.map((crd) => ({
    ...crd,
    switches: [...own, ...crd.switches.map((each) => byDefault([alias, ...each.path], each.isOn))],
  }));
}

function crdsIn(text: string): ChartCrd[] {
  return documentsOf(text).flatMap(({ kind, metadata, spec }) => {
    const [name, served] = [valueAt(metadata, ["name"]), valueAt(spec, ["names", "kind"])];
    return kind === kinds.crd.kind
      ? { name: String(name), kind: String(served), spec: digest(spec), switches: [] }
      : [];
  });
}

/** A chart's CRDs run to megabytes, which this parser reads several times faster than the one for users' files. */
function documentsOf(text: string): Mapping[] {
  const documents = loadAll(text, null, { schema: CORE_SCHEMA, json: true }).filter(isMapping);
  assertBounded(documents);
  return documents;
}

function mappingOf(files: Files, name: string): Mapping {
  return documentsOf(new TextDecoder().decode(files.get(name)))[0] ?? {};
}

function valueAt(data: unknown, path: readonly string[]): unknown {
  return path.reduce((at, key) => (isMapping(at) ? own(at, key) : undefined), data);
}
