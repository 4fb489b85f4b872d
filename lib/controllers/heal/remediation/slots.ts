// A forced action holds one of Flux's few workers, so a hub has a number of slots for them.
// They are claimed in one ConfigMap, whose version keeps two workers from taking the last.

import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { kinds } from "../../../api/kinds.ts";
import { FIELD_MANAGER, LABELS, SYSTEM_NAMESPACE } from "../../../api/names.ts";
import { type KubeObject, type Version, versionOf } from "../../../api/object.ts";
import type { Action } from "../../../engine/contract/reconciler.ts";
import { runningAction } from "../../../flux/release-state.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import { TOKENS } from "../../../flux/types.ts";
import type { Reader } from "../../../kube/reader.ts";
import { parseStored } from "../../../util/data.ts";
import { maxWaitMs } from "../release.ts";
import { healRecordOf, isRequestPending } from "./attempts.ts";

export const DEFAULT_MAX_FORCED = 2;

const SLOTS = { ...kinds.configMap, namespace: SYSTEM_NAMESPACE, name: "tender-heal-slots" };

/** Longer than a reconcile can take between its claim and its patch. */
const CLAIM_MS = 60_000;

const claims = z.array(
  z.object({ namespace: z.string(), name: z.string(), resourceVersion: z.string(), token: z.string(), at: z.number() }),
);

export type SlotClaim = z.infer<typeof claims>[number];

export interface Slots {
  version?: Version;
  /** The claims that still hold. Nobody releases a claim: it ends when its HelmRelease shows that the action is over. */
  held: SlotClaim[];
}

export async function readSlots(hub: Reader, now: number): Promise<Slots> {
  const object = await hub.get<KubeObject & { data?: { claims?: string } }>(SLOTS);
  const checked = await Promise.all(
    (parseStored(claims, object?.data?.claims) ?? []).map(async (claim) => {
      const release = await hub.get<HelmRelease>({
        ...kinds.helmRelease,
        namespace: claim.namespace,
        name: claim.name,
      });
      return release && holds(claim, release, now) ? claim : [];
    }),
  );
  return { version: object && versionOf(object), held: checked.flat() };
}

function holds(claim: SlotClaim, release: HelmRelease, now: number): boolean {
  if (release.metadata.resourceVersion === claim.resourceVersion) return now - claim.at < CLAIM_MS;
  const isUnderWay = isRequestPending(release) || runningAction(release) !== undefined;
  const tokens = [release.metadata.annotations?.[TOKENS.request], healRecordOf(release).last?.token];
  return tokens.includes(claim.token) && isUnderWay && now - claim.at < maxWaitMs(release);
}

/** Undefined if every slot is taken, and null if this very claim is made already. */
export function claimSlot({ version, held }: Slots, claim: SlotClaim, limit: number): Action | null | undefined {
  if (held.some((each) => isDeepStrictEqual({ ...each, at: claim.at }, claim))) return null;
  const others = held.filter(({ namespace, name }) => namespace !== claim.namespace || name !== claim.name);
  if (others.length >= limit) return undefined;
  const metadata = { namespace: SLOTS.namespace, name: SLOTS.name, labels: { [LABELS.managedBy]: FIELD_MANAGER } };
  return {
    do: "apply",
    ref: SLOTS,
    precondition: version,
    body: { ...kinds.configMap, metadata, data: { claims: JSON.stringify([...others, claim]) } },
  };
}
