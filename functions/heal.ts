import type { Handler } from "../lib/platform/aws/lambda.ts";
import { reconcileHandler } from "../lib/platform/aws/reconcile-handler.ts";

export const handler: Handler = reconcileHandler(process.env);
