import { platform } from "../e2e/scenarios/platform.ts";
import { traces } from "../e2e/scenarios/traces.ts";
import { endToEnd } from "../e2e/suite.ts";
import { inOneProcess } from "../support/runtimes.ts";

endToEnd(inOneProcess, [platform, traces]);
