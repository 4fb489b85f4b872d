// The scenarios that concern the queue. The slow tests run all of them through SQS.
import { throughSqs } from "../support/runtimes.ts";
import { scrambledFleet } from "./scenarios/fleet.ts";
import { healingBySweep } from "./scenarios/healing.ts";
import { endToEnd } from "./suite.ts";

endToEnd(throughSqs, [scrambledFleet, healingBySweep]);
