// The Lambda handler that forwards timers when they are due.
import { type Message, message } from "../../engine/queue.ts";
import { basicsFrom, type Handler } from "./lambda.ts";
import { handleBatch } from "./sqs-batch.ts";

/** Sends each timer on: to its FIFO queue if it is due, else for another stay in the delay queue. */
export function timerHandler(env: NodeJS.ProcessEnv): Handler {
  const { queue, log } = basicsFrom(env);
  return async (event) => {
    const timers: Message[] = [];
    const response = await handleBatch(event, { schema: message, log, handle: async (each) => void timers.push(each) });
    await queue.send(timers);
    return response;
  };
}
