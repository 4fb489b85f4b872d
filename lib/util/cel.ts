// Evaluates users' CEL expressions, within limits of size and time.
import { createContext, Script } from "node:vm";
import { Environment } from "@marcbachmann/cel-js";

const DEADLINE_MS = 250;

const environment = new Environment({
  unlistedVariablesAreDyn: true,
  homogeneousAggregateLiterals: false,
  enableOptionalTypes: true,
  limits: { maxAstNodes: 500, maxDepth: 40 },
});

/** Only `node:vm` can stop a computation that never yields, such as nested loops or a regular expression. */
const [call, context] = [new Script("run()"), createContext({})];

export class CelTimeout extends Error {}

/** Why an expression can never give a boolean, or undefined. */
export function celProblem(expression: string): string | undefined {
  const { valid, type, error } = environment.check(expression);
  if (!valid) return error?.message.split("\n")[0] ?? "it is not valid CEL";
  return type === "bool" || type === "dyn" ? undefined : `it gives ${type}, and not true or false`;
}

/** The object's fields are the variables. Undefined where it gives no boolean, as when a field is not there yet. */
export function evaluateCel(expression: string, object: object): boolean | undefined {
  // Kubernetes decodes a whole number as an int, and CEL does not mix ints and doubles in arithmetic.
  const variables = JSON.parse(JSON.stringify(object), (_key, value) =>
    Number.isInteger(value) ? BigInt(value) : value,
  );
  context.run = (): unknown => environment.evaluate(expression, variables);
  try {
    const result = call.runInContext(context, { timeout: DEADLINE_MS });
    return typeof result === "boolean" ? result : undefined;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_TIMEOUT")
      throw new CelTimeout(`takes longer than ${DEADLINE_MS} ms`);
    return undefined;
  } finally {
    context.run = undefined;
  }
}
