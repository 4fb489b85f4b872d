// Puts an addon's namespace and Secrets on the target before the addon, and takes the Secrets away after it.

import { PREREQUISITES_MANAGER } from "../../../../api/names.ts";
import { describe, fullName, type Named, type Ref, type Version } from "../../../../api/object.ts";
import { progressing, removing, unhealthy, waiting } from "../../../../api/phases.ts";
import type { Prepared } from "../../../../api/prerequisites.ts";
import type { PhaseStatus } from "../../../../api/status.ts";
import { type Action, writeErrorKey } from "../../../../engine/contract/reconciler.ts";
import { ERROR_PATTERNS } from "../../../../flux/error-patterns.ts";
import type { AddonView } from "../../snapshot.ts";
import { type Assessment, addonRef, type DecisionContext, orphanAdvice, unchanged } from "../assessment.ts";
import { writeErrorBlocker } from "../conflicts.ts";
import type { CopyView, PrerequisitesView } from "./view.ts";

function applyOf({ ref, version, body }: { ref: Ref; version?: Version; body?: string }): Action[] {
  return body
    ? [
        {
          do: "apply",
          on: "target",
          ref,
          body: { sealed: body },
          precondition: version,
          manager: PREREQUISITES_MANAGER,
        },
      ]
    : [];
}

function deletionOf({ ref, version }: { ref: Ref; version?: Version }): Action {
  return { do: "delete", on: "target", ref, precondition: version };
}

const writesFor = (copy: CopyView): Action[] => (copy.state === "unchangeable" ? [deletionOf(copy)] : applyOf(copy));

/** They are written in the same pass as the addon, a step ahead of it. While its change waits, only rotations go on. */
export function withPrerequisites(assessment: Assessment, context: DecisionContext): Assessment {
  const { addon, writes, isCurrent } = assessment;
  const view = addon.prerequisites;
  if (!view || context.snapshot.gate) return assessment;
  const recorded = addon.record?.spec.prepared?.secrets ?? [];
  if (!isCurrent && !writes?.first?.length && !writes?.second?.length) {
    const isRecorded = ({ ref, from }: CopyView): boolean =>
      recorded.some((each) => fullName(each) === fullName(ref) && fullName(each.from) === fullName(from));
    return { ...assessment, writes: { ...writes, secrets: view.secrets.filter(isRecorded).flatMap(writesFor) } };
  }

  const own = { namespace: view.namespace && applyOf(view.namespace), secrets: view.secrets.flatMap(writesFor) };
  const prepared = view.accessError ? undefined : preparedOf(view);
  const blocker = writeErrorBlocker([addonRef(addon, context.snapshot)], context);
  if (blocker) return unchanged(addon, blocker, undefined);
  const obstacle = view.accessError ?? obstacleOf(view, context);
  if (!obstacle) return { ...assessment, prepared, writes: { ...writes, ...own } };
  // The health of a release that was about to be written is not that of the one which runs.
  const health = isCurrent ? assessment.health : addon.record?.status?.health;
  return { ...unchanged(addon, obstacle, health), prepared, writes: own };
}

function preparedOf({ namespace, secrets, surplus }: PrerequisitesView): Prepared {
  const entryOf = ({ ref, from }: { ref: Ref; from: Named }): Prepared["secrets"][number] => ({
    namespace: ref.namespace ?? "",
    name: ref.name,
    from,
  });
  return {
    namespace: namespace?.hasMetadata || (namespace?.body && namespace.version) ? namespace.ref.name : undefined,
    secrets: [...secrets, ...surplus].map(entryOf),
  };
}

function obstacleOf(
  { namespace, secrets }: PrerequisitesView,
  { writeErrors }: DecisionContext,
): PhaseStatus | undefined {
  const refusalOf = ({ ref }: { ref: Ref }): string | undefined => writeErrors[writeErrorKey(ref, "target")];
  if (namespace && refusalOf(namespace))
    return unhealthy("ApplyFailed", `${describe(namespace.ref)}: ${refusalOf(namespace)}`);
  const refused = secrets.find(refusalOf);
  if (refused) {
    // Whatever else a server or a webhook says may quote the data.
    const why = ERROR_PATTERNS.lacksRight.test(refusalOf(refused) ?? "")
      ? "give the kubeconfig's user the right to write Secrets there"
      : "its reason is not shown, since that may quote the Secret. Check the Secret's type and keys, and the cluster's policies";
    return unhealthy("ApplyFailed", `the cluster refuses ${describe(refused.ref)}: ${why}`);
  }
  const [foreign, missing, unchangeable] = (["foreign", "sourceMissing", "unchangeable"] as const).map((state) =>
    secrets.find((copy) => copy.state === state),
  );
  if (foreign)
    return unhealthy(
      "Conflict",
      `${describe(foreign.ref)} on the cluster has other content and is not Tender's copy, so it is left alone: delete it there, or give the copy another name`,
    );
  if (missing)
    return waiting(
      "SecretMissing",
      `waits for Secret ${fullName(missing.from)} on the hub: create it, or correct the addon's secrets`,
    );
  return unchangeable && progressing("Applying", `${describe(unchangeable.ref)} is being made anew`);
}

/** A copy goes once no pod can still need it: its addon is gone, or is Available without it. */
export function withCopiesPruned(assessments: readonly Assessment[], context: DecisionContext): Assessment[] {
  const { snapshot } = context;
  const isDone = ({ isGone, isCurrent, phase }: Assessment): boolean =>
    !!isGone || (isCurrent && phase === "Available");
  const kept = new Set(
    assessments.flatMap((each) => {
      const { prerequisites, record } = each.addon;
      const recorded =
        isDone(each) && !(each.isGone && each.addon.orphans) ? [] : (record?.spec.prepared?.secrets ?? []);
      return [...recorded, ...(prerequisites?.secrets ?? []).map(({ ref }) => ref)].map(fullName);
    }),
  );
  return assessments.map((assessment) => {
    const { addon, isGone, writes } = assessment;
    const mustStay = isGone ? addon.orphans || addon.removalReason === "blueprintMissing" : snapshot.gate;
    if (!addon.prerequisites || !isDone(assessment) || mustStay || !snapshot.complete) return assessment;
    const due = addon.prerequisites.surplus.filter(({ ref }) => !kept.has(fullName(ref)));
    const status = isGone ? removalStatus(addon, due, context) : undefined;
    const second = [...(writes?.second ?? []), ...due.map(deletionOf)];
    return { ...assessment, ...status, isGone: isGone && !status, writes: { ...writes, second } };
  });
}

/** Undefined once no copy is left. */
function removalStatus(
  addon: AddonView,
  due: readonly { ref: Ref }[],
  { snapshot, writeErrors }: DecisionContext,
): PhaseStatus | undefined {
  const isUnknown = addon.prerequisites?.accessError && addon.record?.spec.prepared?.secrets.length;
  if (isUnknown || due.some(({ ref }) => writeErrors[writeErrorKey(ref, "target")]))
    return removing("RemovalHangs", `its Secrets cannot be deleted from the cluster. ${orphanAdvice(addon, snapshot)}`);
  return due.length > 0 ? removing("Uninstalling", "its Secrets are being deleted") : undefined;
}
