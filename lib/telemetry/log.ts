// Logging, and errors in words that are safe to log.
import { type DestinationStream, type Logger, pino } from "pino";
import { ApiError, UnreachableError } from "../kube/reader.ts";

export type { Logger };

/** Standard error, written at once: Lambda freezes a process as soon as its handler returns. */
export function logDestination(): DestinationStream {
  return pino.destination({ fd: 2, sync: true });
}

/** JSON lines. */
export function createLogger(level = "info"): Logger {
  const formatters = { level: (label: string) => ({ level: label }) };
  return pino({ level, base: undefined, formatters, timestamp: pino.stdTimeFunctions.isoTime }, logDestination());
}

/** Its message quotes nothing that a cluster or a user wrote, and so may be logged. */
export class LoggableError extends Error {}

/** An error in words that hold no secret. A parser's or an API server's message can quote what it was given. */
export function causeOf(error: unknown): string {
  if (error instanceof ApiError) return `HTTP ${error.status}`;
  if (!(error instanceof Error)) return "an unknown error";
  if (error.cause instanceof Error) return causeOf(error.cause);
  const isOurs = error instanceof UnreachableError || error instanceof LoggableError;
  const isAws = "$metadata" in error || error.name === "CredentialsProviderError";
  const isEngines = [TypeError, RangeError, ReferenceError].some((type) => error instanceof type) && !("code" in error);
  if (isOurs || "syscall" in error) return error.message;
  return isAws || isEngines ? `${error.name}: ${error.message}` : error.name;
}

/** Where it was thrown, without its message. */
export function framesOf(error: unknown): string[] {
  const stack = error instanceof Error ? error.stack?.replace(error.message, "") : undefined;
  return stack?.match(/(?<=^ {4}at ).*/gm) ?? [];
}
