// Errors in a user's object, each with the path of the field at fault.
import * as z from "zod";

export type Path = readonly PropertyKey[];

/** Something wrong in a user's object, and the field where it is. */
export interface Problem {
  path: Path;
  message: string;
}

export class ProblemError extends Error {
  readonly problem: Problem;

  constructor(path: Path, message: string) {
    super(formatProblem({ path, message }));
    this.problem = { path, message };
  }
}

export function formatProblem({ path, message }: Problem): string {
  return `${z.core.toDotPath([...path])}: ${message}`;
}

function plainly(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== "invalid_type") return undefined;
  if (issue.input === undefined) return "is required";
  const isUnquoted = issue.expected === "string" && ["number", "boolean"].includes(typeof issue.input);
  return isUnquoted ? "must be a string: put it in quotes" : undefined;
}

export function schemaProblems(schema: z.ZodType, data: unknown, at: Path = []): Problem[] {
  return (schema.safeParse(data, { error: plainly }).error?.issues ?? []).flatMap((issue) =>
    issue.code === "unrecognized_keys"
      ? issue.keys.map((key) => ({ path: [...at, ...issue.path, key], message: "unknown field" }))
      : { path: [...at, ...issue.path], message: issue.message },
  );
}

/** The result of `work`, or the problem that it threw. */
export function orProblem<T>(work: () => T): T | ProblemError {
  try {
    return work();
  } catch (error) {
    if (error instanceof ProblemError) return error;
    throw error;
  }
}
