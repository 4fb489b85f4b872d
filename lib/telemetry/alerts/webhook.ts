// Sends new and cleared alerts to a webhook.
import querystring from "node:querystring";
import * as z from "zod";
import { kinds } from "../../api/kinds.ts";
import { FIELD_MANAGER, LABELS, SYSTEM_NAMESPACE } from "../../api/names.ts";
import { type KubeObject, type Version, versionOf } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { parseStored } from "../../util/data.ts";
import { LoggableError } from "../log.ts";
import { type Alert, alert, alertChangesOf } from "./fleet-stats.ts";
import { notificationOf, type WebhookFormat } from "./notification.ts";

const DEADLINE_MS = 10_000;
const ALERTS = { ...kinds.configMap, namespace: SYSTEM_NAMESPACE, name: "tender-alerts" };
const stored = z.object({ v: z.literal(1), open: z.array(alert) });

export interface Webhook {
  url: string;
  headers: Record<string, string>;
  format: WebhookFormat;
}

/** The URL is a secret, and so is not in the error. */
export function webhookAt(text: string, format: WebhookFormat): Webhook {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new LoggableError("the webhook's address is not an http:// or https:// URL");
  // fetch refuses a URL with credentials, in an error that quotes them.
  const login = url.username && Buffer.from(querystring.unescape(`${url.username}:${url.password}`)).toString("base64");
  const headers = { "content-type": "application/json", ...(login && { authorization: `Basic ${login}` }) };
  return { url: Object.assign(url, { username: "", password: "" }).href, headers, format };
}

/** The alerts that the webhook has been told of. They are on the hub, so a restart repeats none. */
export async function readAlerts(client: KubeClient): Promise<{ open: Alert[]; version?: Version }> {
  const object = await client.get<KubeObject & { data?: { alerts?: string } }>(ALERTS);
  return { open: parseStored(stored, object?.data?.alerts)?.open ?? [], version: object && versionOf(object) };
}

/** The alerts are stored only after the webhook has accepted them, so the next sweep repeats a failed call. */
export async function tell(webhook: Webhook, hub: string, client: KubeClient, alerts: Alert[]): Promise<void> {
  const { open, version } = await readAlerts(client);
  const changes = alertChangesOf(open, alerts);
  if (changes.firing.length + changes.resolved.length === 0) return;
  const { ok, status, body } = await fetch(webhook.url, {
    method: "POST",
    headers: webhook.headers,
    body: JSON.stringify(notificationOf(hub, changes, webhook.format)),
    redirect: "manual",
    signal: AbortSignal.timeout(DEADLINE_MS),
  });
  await body?.cancel();
  if (!ok) throw new LoggableError(`the webhook answered HTTP ${status}`);
  const metadata = { namespace: ALERTS.namespace, name: ALERTS.name, labels: { [LABELS.managedBy]: FIELD_MANAGER } };
  const data = { alerts: JSON.stringify({ v: 1, open: alerts }) };
  await client.apply({ ...kinds.configMap, metadata, data }, version ?? "nothing");
}
