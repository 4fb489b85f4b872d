// Maintenance windows: when they are open, and what makes one invalid.

import { CronExpressionParser } from "cron-parser";
import { messageOf } from "../util/strings.ts";
import { durationMs } from "./fields.ts";
import type { Path, Problem } from "./problem.ts";
import type { Window } from "./rollout.ts";

function openingAfter({ cron, timeZone = "UTC" }: Window, time: number): number {
  return CronExpressionParser.parse(cron, { currentDate: new Date(time), tz: timeZone })
    .next()
    .getTime();
}

/** When the next one opens. Undefined while one is open, and where there are none. */
export function closedUntil(windows: readonly Window[] | undefined, now: number): number | undefined {
  // An opening within the last `duration` is one that has not closed yet.
  const openings = (windows ?? []).map((window) => openingAfter(window, now - durationMs(window.duration)));
  return openings.length > 0 && Math.min(...openings) > now ? Math.min(...openings) : undefined;
}

export function windowProblems(windows: readonly Window[] | undefined, at: Path): Problem[] {
  return (windows ?? []).flatMap((window, index) => {
    const problem = (field: string, message: string): Problem => ({
      path: [...at, "windows", index, field],
      message,
    });
    // The parser would also take seconds, and H for a random value.
    if (window.cron.trim().split(/\s+/).length !== 5 || /\bH\b/.test(window.cron))
      return problem("cron", "must be five fields: minute, hour, day, month, weekday");
    try {
      new Intl.DateTimeFormat("en", { timeZone: window.timeZone });
    } catch {
      return problem("timeZone", "must be an IANA name, such as Europe/Berlin");
    }
    try {
      openingAfter(window, 0);
      return [];
    } catch (error) {
      return problem("cron", messageOf(error));
    }
  });
}
