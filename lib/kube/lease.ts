// Leader election.
import { setTimeout as sleep } from "node:timers/promises";
import { kinds } from "../api/kinds.ts";
import { type Named, type Namespaced, versionOf } from "../api/object.ts";
import type { KubeClient } from "./client.ts";
import { hasStatus } from "./reader.ts";

const DURATION_SECONDS = 15;
/** Shorter than the duration, so that a holder stops before another starts. */
const RENEW_WITHIN_MS = 10_000;
const RETRY_MS = 2000;

type LeaseObject = Namespaced<{ holderIdentity?: string } | undefined, never>;

export interface LeaseOptions extends Named {
  holder: string;
  signal: AbortSignal;
  /** It will be tried again. */
  failed(error: unknown): void;
}

/**
 * Waits for the Lease, and runs `work` while it is held. Rejects if it is lost. Expiry is counted on this process's
 * clock from the last change seen, so the replicas' clocks need not agree.
 */
export async function whileLeading(
  client: KubeClient,
  { holder, signal, failed, ...key }: LeaseOptions,
  work: (signal: AbortSignal) => Promise<void>,
): Promise<void> {
  let seen = { resourceVersion: "", at: 0 };

  async function write(holderIdentity: string): Promise<boolean> {
    const lease = await client.get<LeaseObject>({ ...kinds.lease, ...key });
    const { resourceVersion = "" } = lease?.metadata ?? {};
    if (resourceVersion !== seen.resourceVersion) seen = { resourceVersion, at: performance.now() };
    const other = lease?.spec?.holderIdentity !== holder && lease?.spec?.holderIdentity;
    if (other && performance.now() - seen.at < DURATION_SECONDS * 1000) return false;
    const renewTime = new Date().toISOString().replace("Z", "000Z");
    const spec = { holderIdentity, leaseDurationSeconds: DURATION_SECONDS, renewTime };
    await client.apply({ ...kinds.lease, metadata: key, spec }, lease ? versionOf(lease) : "nothing");
    return true;
  }
  const attempt = (identity: string): Promise<boolean> =>
    write(identity).catch((error) => {
      if (!hasStatus(error, 409)) failed(error);
      return false;
    });
  const pause = (until: AbortSignal): Promise<void> => sleep(RETRY_MS, undefined, { signal: until }).catch(() => {});

  while (!signal.aborted && !(await attempt(holder))) await pause(signal);

  const leading = new AbortController();
  const stop = (): void => leading.abort();
  const expiry = setTimeout(stop, RENEW_WITHIN_MS).unref();
  signal.addEventListener("abort", stop);
  async function keepRenewing(): Promise<void> {
    for (await pause(leading.signal); !leading.signal.aborted; await pause(leading.signal))
      if (await attempt(holder)) expiry.refresh();
  }
  if (!signal.aborted) await Promise.all([work(leading.signal).finally(stop), keepRenewing()]);
  if (!signal.aborted) throw new Error(`lost Lease ${key.namespace}/${key.name}, and stopped`);
  // Given back, so that the next replica need not wait for it to expire.
  await attempt("");
}
