// Whether Tender is running on a hub. A fleet at rest has no other write that could tell.

import { kinds } from "../api/kinds.ts";
import { SYSTEM_NAMESPACE } from "../api/names.ts";
import { versionOf } from "../api/object.ts";
import type { KubeClient } from "./client.ts";
import { orUnknown, type Reader } from "./reader.ts";

const LEASE = { namespace: SYSTEM_NAMESPACE, name: "tender-presence" };

interface Presence {
  spec?: { holderIdentity?: string; renewTime?: string; leaseDurationSeconds?: number };
}

/** Says that Tender counts as running for so many seconds, or with 0 that it has stopped. Resolves with any error. */
export async function notePresence(client: KubeClient, now: number, seconds: number): Promise<unknown> {
  const spec = {
    holderIdentity: seconds > 0 ? "tender" : "",
    renewTime: new Date(now).toISOString().replace("Z", "000Z"),
    leaseDurationSeconds: Math.max(1, seconds),
  };
  return client
    .get({ ...kinds.lease, ...LEASE })
    .then((lease) => client.apply({ ...kinds.lease, metadata: LEASE, spec }, lease ? versionOf(lease) : "nothing"))
    .then(
      () => undefined,
      (error) => error,
    );
}

/** A sentence unless Tender is known to be running. `isSure` is false where the Lease may not be read. */
export async function absenceOf(hub: Reader, now: number): Promise<{ message: string; isSure: boolean } | undefined> {
  const found = await orUnknown(async () => (await hub.get<Presence>({ ...kinds.lease, ...LEASE })) ?? {});
  if (!found)
    return {
      message: `Whether Tender is running is not known, since Lease ${LEASE.namespace}/${LEASE.name} may not be read.`,
      isSure: false,
    };
  const { holderIdentity, renewTime = "", leaseDurationSeconds = 0 } = found.spec ?? {};
  if (holderIdentity && now < Date.parse(renewTime) + leaseDurationSeconds * 1000) return undefined;
  const since = renewTime ? `it was last seen at ${renewTime.replace(/\.\d+/, "")}` : "it has not been seen here";
  return { message: `Tender is not running: ${since}. What is shown may be out of date.`, isSure: true };
}
