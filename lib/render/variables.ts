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
  cluster: { name: string; namespace: string; labels?: Record<string, string> };
  vars: Mapping;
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

export function hasVariable(text: string): boolean {
  return [...text.matchAll(TOKEN)].some(([, name]) => name !== undefined);
}

export const VARIABLE_TYPES = "a string, a number, a boolean, or a list of those";

export function isVariableValue(value: unknown): value is Scalar | Scalar[] {
  return Array.isArray(value) ? value.every(isScalar) : isScalar(value);
}

function isScalar(value: unknown): value is Scalar {
  return ["string", "number", "boolean"].includes(typeof value);
}

function lookUp(name: string, { cluster, vars }: Scope, path: Path): Scalar | Scalar[] {
  const key = name.replace(/^(vars|cluster\.labels)\./, "");
  const [value, remedy] = name.startsWith("vars.")
    ? [own(vars, key), `set ${key} in spec.variables of the Blueprint or the TargetCluster`]
    : name.startsWith("cluster.labels.")
      ? [own(cluster.labels, key), `the TargetCluster has no label ${key}`]
      : [
          own({ "cluster.name": cluster.name, "cluster.namespace": cluster.namespace }, name),
          "a cluster has name, namespace and labels.KEY",
        ];
  if (value === undefined) throw new ProblemError(path, `unknown variable $(${name}): ${remedy}`);
  if (!isVariableValue(value))
    throw new ProblemError(path, `$(${name}): spec.variables.${key} must be ${VARIABLE_TYPES}`);
  return value;
}

/** For a field that is a string whatever it holds. */
export function expandText(text: string, scope: Scope, path: Path): string {
  let size = text.length;
  return text.replace(TOKEN, (_token, name: string | undefined) => {
    const found = name === undefined ? "$(" : lookUp(name, scope, path);
    if (Array.isArray(found)) throw new ProblemError(path, `$(${name}) is a list, and so must be the whole of a value`);
    const value = String(found);
    size += value.length;
    spendOnCluster(scope, value.length, path);
    if (size > MAX_EXPANDED_SIZE) throw new ProblemError(path, "is over 1 MiB once its variables are filled in");
    return value;
  });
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
  const expandString = (text: string, path: Path): Scalar | Scalar[] => {
    const name = WHOLE.exec(text)?.[1];
    const value = name === undefined ? expandText(text, unmetered, path) : lookUp(name, scope, path);
    spend(String(value).length);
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
