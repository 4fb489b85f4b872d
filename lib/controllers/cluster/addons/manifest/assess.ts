// Decides which objects of a manifest addon to apply or prune.

import type { AddonSpec, Applied, Health } from "../../../../api/addon.ts";
import { kinds } from "../../../../api/kinds.ts";
import { ANNOTATIONS } from "../../../../api/names.ts";
import { describe, fullName, type Ref } from "../../../../api/object.ts";
import { phaseStatusOf, progressing, unhealthy, waiting } from "../../../../api/phases.ts";
import type { PhaseStatus } from "../../../../api/status.ts";
import { type Action, type WriteErrors, writeErrorKey } from "../../../../engine/contract/reconciler.ts";
import { timestamp } from "../../../../engine/contract/status.ts";
import { ERROR_PATTERNS } from "../../../../flux/error-patterns.ts";
import { classify } from "../../../../flux/helm-errors.ts";
import type { ReleaseState, Trouble } from "../../../../flux/release-state.ts";
import { DEFAULT_TIMEOUT } from "../../../../render/entry.ts";
import { kindName, objectId } from "../../../../render/manifest-objects.ts";
import { someOf } from "../../../../util/strings.ts";
import type { AddonView, DesiredManifest, DesiredObject, InstalledManifest, SurplusObject } from "../../snapshot.ts";
import {
  type Assessment,
  addonRef,
  type Blocker,
  type DecisionContext,
  pinWrite,
  unchanged,
  type Writes,
} from "../assessment.ts";
import { duplicateInstallBlocker, writeErrorBlocker } from "../conflicts.ts";
import { addonHealthOf, freshHealth } from "../health.ts";
import { approvalAdvice, heldChange, mayUninstall } from "../removal/approval.ts";

const APPLYING: Trouble = { reason: "Applying", message: "its objects are being applied" };
const NOTHING_SEEN = {
  healthReport: { state: "current", reason: "", message: "", ready: 0, unchecked: [], blind: false, checked: 0 },
} satisfies InstalledManifest["targetState"];

interface Given {
  manifest: DesiredManifest;
  health?: Health;
  /** The gate or dependency that it waits for. */
  precedingBlocker?: Blocker;
}

type Entry = NonNullable<AddonSpec["manifest"]>["inventory"][number];
type Known = DesiredManifest & { digest: string; objects: DesiredObject[] };

export function manifestHealth({ installed, desired, record }: AddonView, now: number): Health | undefined {
  if (!installed) return undefined;
  const state: ReleaseState = installed.applied ? { is: "applied" } : { is: "pending", trouble: APPLYING };
  return addonHealthOf(
    { ...installed, state, timeout: desired?.manifest?.timeout ?? DEFAULT_TIMEOUT },
    record?.status?.health,
    now,
  );
}

export function assessManifest(
  addon: AddonView,
  { manifest, health, precedingBlocker }: Given,
  context: DecisionContext,
): Assessment {
  const { installed, desired } = addon;
  const { digest, objects, failure, accessError } = manifest;
  const isUpToDate = installed?.applied?.lacking.length === 0 && installed.digest === digest;
  const stays = (blocker: Blocker | undefined): Assessment => ({
    ...unchanged(addon, isUpToDate ? undefined : blocker, health),
    isCurrent: isUpToDate,
  });
  if (failure)
    return stays(
      unhealthy(
        failure.isInvalid ? "InvalidManifest" : "ManifestUnavailable",
        `${desired?.sourceField}.url: ${failure.message}`,
      ),
    );
  // Drift is corrected whatever its dependencies do, but not through a closed gate.
  const blocker = isUpToDate ? context.snapshot.gate : precedingBlocker;
  if (blocker || !objects || !digest) return stays(blocker ?? accessError);

  const known = { ...manifest, digest, objects };
  const pin = urlPinWrite(addon, manifest, context);
  const refusal =
    writeErrorBlocker([addonRef(addon, context.snapshot), ...pin.map(({ ref }) => ref)], context) ??
    (installed ? moveBlocker(addon, known, context) : duplicateInstallBlocker(addon, context.snapshot.addons));
  if (refusal) return unchanged(addon, refusal, health);
  return converge(addon, known, { health, pin }, context);
}

/** The objects to apply: all of new content, and later only those that were left out, are gone or have drifted. */
function dueObjects(
  { record }: AddonView,
  { objects, keepsDrift }: Known,
  applied: Applied | undefined,
): DesiredObject[] {
  const recorded = new Set(record?.spec.manifest?.inventory.map(objectId));
  // A Job that was cleaned up has run, and is not to run again.
  const isSpent = ({ ref }: DesiredObject): boolean =>
    kindName(ref) === kindName(kinds.job) && recorded.has(objectId(ref));
  const wasLeftOut = ({ ref }: DesiredObject): boolean =>
    !applied || applied.lacking.includes(kindName(ref)) || applied.lacking.includes(objectId(ref));
  return objects.filter(
    (object) => wasLeftOut(object) || (object.version ? object.drifted && !keepsDrift : !isSpent(object)),
  );
}

function converge(
  addon: AddonView,
  manifest: Known,
  { health, pin }: { health?: Health; pin: Action[] },
  context: DecisionContext,
): Assessment {
  const { snapshot, now, writeErrors } = context;
  const { digest, unserved } = manifest;
  const { installed, record } = addon;
  const applied = installed?.digest === digest ? installed.applied : undefined;
  const due = dueObjects(addon, manifest, applied);
  const isWhole = applied?.lacking.length === 0 && unserved.length === 0;
  const surplus = isWhole ? deletable(addon, context) : undefined;
  const recorded = inventoryAfter(addon, manifest, surplus, snapshot.addons);

  const refusalOf = ({ ref }: { ref: Ref }): string | undefined => writeErrors[writeErrorKey(ref, "target")];
  const lacking = [...unserved, ...due.filter(refusalOf).map(({ ref }) => objectId(ref))];
  const annotations = {
    [ANNOTATIONS.applied]: JSON.stringify({ v: 1, serial: recorded.serial, at: timestamp(now), lacking }),
  };
  const confirmation: Action = {
    do: "patch",
    ref: addonRef(addon, snapshot),
    precondition: record?.version,
    patch: { metadata: { annotations } },
  };
  const pruned = pruning(surplus ?? [], writeErrors);
  const writes = {
    prepare: pin,
    first: due.filter(isFoundation).map(applyOf),
    second: [...due.filter((object) => !isFoundation(object)).map(applyOf), ...pruned.second],
    confirm: [...pruned.confirm, ...(applied?.lacking.join() === lacking.join() ? [] : [confirmation])],
  };
  const base = { addon, isCurrent: false, manifest: recorded, writes };
  const refused = [...due, ...(surplus ?? []).filter(({ kept }) => !kept)].find(refusalOf);
  if (refused) {
    const failed = refusedHealth(addon, manifest, `${describe(refused.ref)}: ${refusalOf(refused)}`, now);
    return { ...phaseStatusOf(failed), ...base, health: failed };
  }
  if (unserved.length > 0) return { ...unservedStatus(unserved), ...base };
  const standing = isWhole ? healthDespite(due, health, record?.status?.health) : undefined;
  const shown = standing ?? { ...freshHealth(digest, now), ...progressing(APPLYING.reason, APPLYING.message) };
  return { ...phaseStatusOf(shown), ...base, health: shown, isCurrent: !!standing };
}

/** An object that is gone is being made again in this very pass, so its absence is no finding. */
function healthDespite(
  due: readonly DesiredObject[],
  seen: Health | undefined,
  before: Health | undefined,
): Health | undefined {
  return due.every(({ version }) => version) || seen?.reason !== "ObjectMissing" ? seen : before;
}

function unservedStatus(unserved: readonly string[]): PhaseStatus {
  return waiting("KindNotServed", `waits for the cluster to serve ${someOf(unserved)}: install the CRD`);
}

/** A webhook that is not up yet, or a server in trouble, gets the timeout. An object that is wrong does not. */
function refusedHealth({ record }: AddonView, { digest, timeout }: Known, message: string, now: number): Health {
  const trouble = { reason: "ApplyFailed", message };
  const mayPass = classify(message).is === "webhook" || ERROR_PATTERNS.serverTrouble.test(message);
  return addonHealthOf(
    { digest, timeout, targetState: NOTHING_SEEN, state: { is: mayPass ? "pending" : "failed", trouble } },
    record?.status?.health,
    now,
  );
}

const isFoundation = ({ ref }: DesiredObject): boolean =>
  ref.kind === kinds.crd.kind || (ref.apiVersion === "v1" && ref.kind === kinds.namespace.kind);

const applyOf = ({ ref, body, version }: DesiredObject): Action => ({
  do: "apply",
  on: "target",
  ref,
  body: { sealed: body },
  precondition: version,
});

/**
 * Tender deletes only what it created. From any other object it takes its own fields, by applying none. If the object
 * would not be valid without them, they stay, and only cease to be Tender's.
 */
export function pruning(
  objects: readonly SurplusObject[],
  writeErrors: WriteErrors,
): Required<Pick<Writes, "second" | "confirm">> {
  const due = objects.filter(({ isTerminating }) => !isTerminating);
  const second = due.map(({ ref, version: precondition, kept }): Action => {
    const { namespace, name, ...kind } = ref;
    const body = { ...kind, metadata: { namespace, name } };
    return kept
      ? { do: "apply", on: "target", ref, precondition, body }
      : { do: "delete", on: "target", ref, precondition };
  });
  const confirm = due.flatMap(({ ref, version: precondition, kept }): Action[] => {
    if (!kept || !writeErrors[writeErrorKey(ref, "target")]) return [];
    // An empty list would leave them as they are.
    const managedFields = kept.managedFields?.length ? kept.managedFields : [{}];
    return [{ do: "patch", on: "target", ref, precondition, patch: { metadata: { managedFields } } }];
  });
  return { second, confirm };
}

/**
 * The objects that this addon may delete: those that it no longer wants and that no other addon has or wants.
 * Undefined while the objects of any wanted manifest are unknown: they could be these.
 */
export function deletable(addon: AddonView, { snapshot }: DecisionContext): InstalledManifest["surplus"] {
  const others = snapshot.addons.filter(
    (other) => other !== addon && (other.desired || !mayUninstall(other, snapshot)),
  );
  const isUnknown = ({ desired, installed }: AddonView): boolean =>
    !!desired?.isManifest &&
    !desired.manifest?.objects &&
    (!installed || installed.digest !== desired.manifest?.digest);
  if (!snapshot.complete || others.some(isUnknown)) return undefined;
  const claimed = new Set(
    others
      .flatMap(
        ({ desired, record }) =>
          desired?.manifest?.objects?.map(({ ref }) => ref) ?? record?.spec.manifest?.inventory ?? [],
      )
      .map(objectId),
  );
  return addon.installed?.surplus?.filter(({ ref }) => !claimed.has(objectId(ref)));
}

/** An object stays in the inventory until it is known to be gone, or to be someone else's. */
function inventoryAfter(
  { record }: AddonView,
  { digest, namespace, objects, local, ownPin }: Known,
  surplus: InstalledManifest["surplus"],
  all: readonly AddonView[],
): NonNullable<AddonSpec["manifest"]> {
  const before = record?.spec.manifest;
  const serial = (before?.serial ?? 0) + (before?.digest === digest ? 0 : 1);
  const entriesOf = (addon: Pick<AddonView, "record">): [string, Entry][] =>
    addon.record?.spec.manifest?.inventory.map((entry) => [objectId(entry), entry]) ?? [];
  // An addon that takes an object over from another, as after a rename, learns from it who created that.
  const known = new Map([...all.flatMap(entriesOf), ...entriesOf({ record })]);
  const entryOf = ({ ref, version, isApplied }: DesiredObject): Entry => {
    const earlier = known.get(objectId(ref));
    if (!version) return { ...ref, origin: "Tender" };
    return { ...ref, origin: earlier || isApplied ? earlier?.origin : "Other" };
  };
  const lingering = surplus?.map(({ ref }) => known.get(objectId(ref)) ?? ref) ?? before?.inventory ?? [];
  const desired = objects.filter(({ isImplied }) => !isImplied).map(entryOf);
  const byId = new Map<string, Entry>([...lingering, ...desired].map((entry) => [objectId(entry), entry]));
  return {
    digest,
    serial,
    namespace,
    local,
    pin: ownPin,
    inventory: [...byId.keys()].sort().flatMap((id) => byId.get(id) ?? []),
  };
}

/** The first cluster to fetch a URL pins its digest on the revision, and a second that differs conflicts. */
function urlPinWrite({ blueprint }: AddonView, { toPin }: DesiredManifest, { snapshot }: DecisionContext): Action[] {
  const assigned = snapshot.assigned.find((each) => blueprint && fullName(each.blueprint) === fullName(blueprint));
  return pinWrite(assigned, toPin && { [toPin.annotation]: toPin.digest });
}

/** A new namespace or target would make every object anew there. */
function moveBlocker(
  addon: AddonView,
  { namespace, local }: Known,
  { snapshot }: DecisionContext,
): Blocker | undefined {
  const former = addon.record?.spec.manifest;
  const movesObjects =
    former?.namespace !== namespace &&
    !addon.installed?.surplus?.every(({ ref }) => ref.namespace !== former?.namespace);
  if (!former || (former.local === local && !movesObjects)) return undefined;
  const reason =
    former.local === local
      ? `changing its namespace from ${former.namespace} to ${namespace}`
      : `changing its target to ${local ? "the hub" : "a remote cluster"}`;
  const held = heldChange(addon, "reinstall", reason, snapshot);
  if (snapshot.granted.includes(held.id)) return undefined;
  return {
    ...waiting(
      "ReinstallHeld",
      `not written: ${reason} would install it anew. Undo the edit, or run ${approvalAdvice(addon)}`,
    ),
    held,
  };
}
