// Words the webhook's body.
import { oneLine, someOf } from "../../util/strings.ts";
import type { Alert, AlertChanges } from "./fleet-stats.ts";

export const WEBHOOK_FORMATS = ["slack", "json"] as const;
export type WebhookFormat = (typeof WEBHOOK_FORMATS)[number];

const HEADLINES: Record<Alert["need"], string> = {
  Person: "Needs a person",
  Approval: "Needs approval",
  RolloutHalted: "Rollout halted",
};

/** One body for all that one sweep found, so that a broken fleet is one notification. */
export function notificationOf(hub: string, changes: AlertChanges, format: WebhookFormat): object {
  if (format === "json") return { v: 1, hub, ...changes };
  const lines = [
    `Tender, on hub ${hub}:`,
    ...linesOf(changes.firing, ({ need }) => HEADLINES[need]),
    ...linesOf(changes.resolved, () => "Cleared"),
    ...(changes.firing.length > 0 ? ["`tender status -A` and `tender explain -A` say more."] : []),
  ];
  // These three are Slack's markup, with which a name could mention a channel.
  const text = lines.map(oneLine).join("\n").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return { text };
}

function linesOf(alerts: readonly Alert[], headline: (alert: Alert) => string): string[] {
  const groups = new Map<string, string[]>();
  for (const alert of alerts) {
    const title = `${headline(alert)} (${alert.cause}${alert.addon ? ` in ${alert.addon}` : ""})`;
    groups.set(title, [...(groups.get(title) ?? []), alert.about]);
  }
  return [...groups].map(([title, objects]) => `• ${title}: ${someOf(objects, 5)}`);
}
