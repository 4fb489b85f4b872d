import type { Handler } from "../lib/platform/aws/lambda.ts";
import { timerHandler } from "../lib/platform/aws/timer-handler.ts";

export const handler: Handler = timerHandler(process.env);
