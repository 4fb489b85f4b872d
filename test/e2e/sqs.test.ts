import { throughSqs } from "../support/runtimes.ts";
import { endToEnd } from "./suite.ts";

endToEnd(throughSqs);
