import { describe, expect, it } from "vitest";
import { closedUntil, windowProblems } from "../../lib/api/windows.ts";

describe("windows", () => {
  const berlin = (cron, duration) => [{ cron, duration, timeZone: "Europe/Berlin" }];
  it.each([
    ["before summer time", berlin("0 4 * * *", "1h"), "2026-03-28T00:00Z", "2026-03-28T03:00Z"],
    ["on the night that it begins", berlin("0 4 * * *", "1h"), "2026-03-28T05:00Z", "2026-03-29T02:00Z"],
    ["at an hour that this night lacks", berlin("30 2 * * *", "1h"), "2026-03-28T23:00Z", "2026-03-29T01:30Z"],
    ["on the night that it ends", berlin("0 4 * * *", "1h"), "2026-10-24T05:00Z", "2026-10-25T03:00Z"],
    ["at an hour that this night has twice", berlin("30 2 * * *", "20m"), "2026-10-24T23:00Z", "2026-10-25T00:30Z"],
    [
      "past midnight, into a day that the cron does not name",
      berlin("0 22 * * 5", "4h"),
      "2026-06-05T23:59Z",
      undefined,
    ],
    ["at the moment that it closes", berlin("0 22 * * 5", "4h"), "2026-06-06T00:00Z", "2026-06-12T20:00Z"],
    ["at the moment that it opens", berlin("0 22 * * 5", "4h"), "2026-06-05T20:00Z", undefined],
  ])("%s", (_, windows, now, opens) => {
    expect(closedUntil(windows, Date.parse(now))).toBe(opens && Date.parse(opens));
  });

  it.each([
    [{ cron: "0 0 2 * * *" }, "cron"],
    [{ cron: "61 2 * * *" }, "cron"],
    [{ cron: "0 0 31 2 *" }, "cron"],
    [{ cron: "0 2 * * *", timeZone: "Berlin" }, "timeZone"],
  ])("refuses %j", (window, field) => {
    expect(
      windowProblems([{ duration: "1h", ...window }], ["spec", "rollout"]).map(({ path }) => path.join(".")),
    ).toEqual([`spec.rollout.windows.0.${field}`]);
  });
});
