import { inOneProcess } from "../support/runtimes.ts";
import { endToEnd } from "./suite.ts";

endToEnd(inOneProcess);
