import { throughSqs } from "../support/runtimes.ts";
import { endToEnd } from "../e2e/suite.ts";

endToEnd(throughSqs);
