// Label selectors: matching them, and converting to and from the query form.
import { own } from "../util/data.ts";

export interface Selector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

export function matches(selector: Selector | undefined, labels: Record<string, string> | undefined): boolean {
  return (
    Object.entries(selector?.matchLabels ?? {}).every(([key, value]) => own(labels, key) === value) &&
    (selector?.matchExpressions ?? []).every(({ key, operator, values }) => {
      const value = own(labels, key);
      const found = value !== undefined && (operator.endsWith("In") ? !!values?.includes(value) : true);
      return found === (operator === "In" || operator === "Exists");
    })
  );
}

/** The query form. Only for selectors that an API server has validated, such as a Deployment's. */
export function selectorQuery({ matchLabels = {}, matchExpressions = [] }: Selector): string {
  return [
    ...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`),
    ...matchExpressions.map(({ key, operator, values = [] }) => {
      if (operator.endsWith("In")) return `${key} ${operator.toLowerCase()} (${values.join(",")})`;
      return operator === "Exists" ? key : `!${key}`;
    }),
  ].join(",");
}

const REQUIREMENT = /^(!?)\s*([\w./-]+)(?:\s*(==?|!=)\s*([\w.-]*)|\s+(in|notin)\s*\(([\w.,\s-]*)\))?$/;

function parseRequirement(text: string): Required<Selector>["matchExpressions"][number] {
  const [, not, key, equality, value = "", set, values] = REQUIREMENT.exec(text.trim()) ?? [];
  const operator = equality ?? set;
  if (!key || (not && operator)) throw new Error(`"${text}" is not a label selector`);
  if (!operator) return { key, operator: not ? "DoesNotExist" : "Exists" };
  return {
    key,
    operator: ["!=", "notin"].includes(operator) ? "NotIn" : "In",
    values: (values ?? value).split(",").map((each) => each.trim()),
  };
}

/** The query form, as kubectl's -l takes it. */
export function parseSelectorQuery(query: string): Selector {
  const matchExpressions = (query.match(/(?:[^,(]|\([^)]*\)?)+/g) ?? []).map(parseRequirement);
  const equalities = matchExpressions.filter(({ operator, values }) => operator === "In" && values?.length === 1);
  return {
    matchLabels: Object.fromEntries(equalities.map(({ key, values }) => [key, values?.[0] ?? ""])),
    matchExpressions,
  };
}
