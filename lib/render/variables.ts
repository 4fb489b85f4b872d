// Expands `$(cluster.…)` and `$(vars.…)`.
import { type Path, ProblemError } from "../api/problem.ts";
import { isMapping, type Mapping, own } from "../util/data.ts";

export const MAX_DEPTH = 64;
/** About what an API server stores in one object. Aliases and variables can multiply a small input far past it. */
const MAX_EXPANDED_SIZE = 2 ** 20;
/** For all addons of one cluster, which are in memory together. */
const MAX_CLUSTER_SIZE = 8 * 2 ** 20;

const TOKEN = /\$\$\(|\$\(((?:cluster|vars)\.[^()]*)\)/g;
const WHOLE = /^\$\(((?:cluster|vars)\.[^()]*)\)$/;

type Scalar = string | number | boolean;

export interface Scope {
  cluster: { name: string; namespace: string; labels?: Record<string, string>; kubernetesVersion?: string };
  vars: Mapping;
  /** The variables for which the cluster gives a map, and the Blueprint a single value. */
  misfits?: string[];
  /** What has been filled in for this cluster so far. */
  budget?: Budget;
}

export interface Budget {
  size: number;
}

function spendOnCluster({ budget }: Scope, amount: number, path: Path): void {
  if (!budget) return;
  budget.size += amount;
  if (budget.size > MAX_CLUSTER_SIZE)
    throw new ProblemError(
      path,
      "takes the addons of this cluster over 8 MiB in all, once their variables and aliases are filled in",
    );
}

export function variablesIn(text: string): string[] {
  return [...text.matchAll(TOKEN)].flatMap(([, name]) => name ?? []);
}

export function hasVariable(text: string): boolean {
  return variablesIn(text).length > 0;
}

/** The text that expands to this one. */
export function escapeVariables(text: string): string {
  return text.replace(TOKEN, (token) => `$${token}`);
}

type Value = Scalar | Mapping | unknown[];

/** A key that holds dots wins over a path into a map. */
function variableAt(vars: unknown, key: string): unknown {
  if (!isMapping(vars)) return undefined;
  const [first = "", ...rest] = key.split(".");
  return own(vars, key) ?? (rest.length > 0 ? variableAt(own(vars, first), rest.join(".")) : undefined);
}

function lookUp(name: string, { cluster, vars, misfits }: Scope, path: Path): Value {
  const key = name.replace(/^(vars|cluster(\.labels)?)\./, "");
  const { name: clusterName, namespace, kubernetesVersion } = cluster;
  const [value, remedy] = name.startsWith("vars.")
    ? [variableAt(vars, key), `set ${key} in spec.variables of the Blueprint or the TargetCluster`]
    : name.startsWith("cluster.labels.")
      ? [own(cluster.labels, key), `the TargetCluster has no label ${key}`]
      : [
          own({ name: clusterName, namespace, kubernetesVersion }, key),
          "a cluster has name, namespace, kubernetesVersion and labels.KEY",
        ];
  if (value === undefined || value === null) throw new ProblemError(path, `unknown variable $(${name}): ${remedy}`);
  if (name.startsWith("vars.") && misfits?.includes(key))
    throw new ProblemError(
      path,
      `$(${name}) is a single value in the Blueprint, so the TargetCluster may not make it a map`,
    );
  return value as Value;
}

/** YAML reads an unquoted 1.10 as the number 1.1, and 2.0 as 2. By the time that Tender sees it, the zero is lost. */
function numberAsVersion(name: string, value: number, path: Path): ProblemError {
  return new ProblemError(
    path,
    `$(${name}) is the number ${value}, which may have lost a final zero: put it in quotes`,
  );
}

/** For a field that is a string whatever it holds. */
export function expandText(text: string, scope: Scope, path: Path): string {
  let size = text.length;
  return text.replace(TOKEN, (_token, name: string | undefined, offset: number) => {
    const value = name === undefined ? "$(" : textOf(name, lookUp(name, scope, path), { text, offset, path });
    size += value.length;
    spendOnCluster(scope, value.length, path);
    if (size > MAX_EXPANDED_SIZE) throw new ProblemError(path, "is over 1 MiB once its variables are filled in");
    return value;
  });
}

function textOf(
  name: string,
  value: Value,
  { text, offset, path }: { text: string; offset: number; path: Path },
): string {
  if (typeof value === "object")
    throw new ProblemError(
      path,
      `$(${name}) is a ${Array.isArray(value) ? "list" : "map"}, and so must be the whole of a value`,
    );
  if (typeof value !== "number") return String(value);
  const isInVersion =
    /[:/v]/.test(text[offset - 1] ?? "") || text[offset + name.length + 3] === "." || isVersionField(path);
  const isWholeVersion = path.at(-1) === "version" && WHOLE.test(text);
  if (isWholeVersion || (isInVersion && !Number.isInteger(value))) throw numberAsVersion(name, value, path);
  return String(value);
}

function isVersionField(path: Path): boolean {
  return /(version|tag)$/i.test(String(path.at(-1)));
}

/** For typed fields, whose strings stay strings. With `only`, just the fields of that name are expanded. */
export function expandTexts<T>(data: T, scope: Scope, path: Path, only?: string): T {
  if (typeof data === "string") return (only && path.at(-1) !== only ? data : expandText(data, scope, path)) as T;
  if (Array.isArray(data)) return data.map((item, index) => expandTexts(item, scope, [...path, index], only)) as T;
  if (!isMapping(data)) return data;
  return Object.fromEntries(
    Object.entries(data).map(([key, item]) => [key, expandTexts(item, scope, [...path, key], only)]),
  ) as T;
}

/** Replaces variables inside parsed strings, so that no value can add structure. */
export function expandData<T>(data: T, scope: Scope, root: Path, budget: Budget = { size: 0 }): T {
  const spend = (amount: number): void => {
    budget.size += amount + 1;
    if (budget.size > MAX_EXPANDED_SIZE)
      throw new ProblemError(root, "is over 1 MiB once its variables and aliases are filled in");
    spendOnCluster(scope, amount + 1, root);
  };
  const unmetered = { ...scope, budget: undefined };
  const expandString = (text: string, path: Path): Value => {
    const name = WHOLE.exec(text)?.[1];
    const value = name === undefined ? expandText(text, unmetered, path) : lookUp(name, scope, path);
    if (name && typeof value === "number" && !Number.isInteger(value) && isVersionField(path))
      throw numberAsVersion(name, value, path);
    spend((typeof value === "string" ? value : JSON.stringify(value)).length);
    return value;
  };
  const expand = (value: unknown, path: Path): unknown => {
    if (path.length - root.length > MAX_DEPTH) throw new ProblemError(root, `is nested more than ${MAX_DEPTH} deep`);
    if (typeof value === "string") return expandString(value, path);
    spend(0);
    if (Array.isArray(value)) return value.map((item, index) => expand(item, [...path, index]));
    if (!isMapping(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => {
        if (hasVariable(key)) throw new ProblemError([...path, key], "a key cannot hold a variable");
        spend(key.length);
        return [key, expand(item, [...path, key])];
      }),
    );
  };
  return expand(data, root) as T;
}
