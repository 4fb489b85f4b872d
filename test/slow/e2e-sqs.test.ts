import { endToEnd } from "../e2e/suite.ts";
import { throughSqs } from "../support/runtimes.ts";

endToEnd(throughSqs);
