import type { Fixture } from "../support/fixture.ts";
import type { Running } from "../support/runtimes.ts";

/** Tests by their titles. Each gets a namespace of its own. */
export type Scenarios = Record<string, (fixture: Fixture, running: Running) => Promise<void>>;
