// Writes an addon's assessment into its Addon object.

import { isDeepStrictEqual } from "node:util";
import type { AddonSpec, AddonStatus } from "../../../api/addon.ts";
import { kinds } from "../../../api/kinds.ts";
import { ownerLabels } from "../../../api/names.ts";
import { conditionOf, describe, fullName } from "../../../api/object.ts";
import type { ExtraCondition } from "../../../api/status.ts";
import type { Action } from "../../../engine/contract/reconciler.ts";
import { commonStatusOf, statusWrite } from "../../../engine/contract/status.ts";
import { asStored, contains } from "../../../util/data.ts";
import { someOf } from "../../../util/strings.ts";
import type { AddonView, ClusterSnapshot, ObservedRelease, RunningAddon } from "../snapshot.ts";
import { type Assessment, addonRef } from "./assessment.ts";
import { failingSource, sourceTrouble } from "./conflicts.ts";
import { crdConflictsOf } from "./crd-conflicts.ts";

type Cluster = ClusterSnapshot["cluster"];

/** The writes to the object itself, and to its status. */
export function addonWrites(
  assessment: Assessment,
  snapshot: ClusterSnapshot,
  now: number,
): { object: Action[]; status: Action[] } {
  const { cluster } = snapshot;
  const { addon, health, root } = assessment;
  const { record } = addon;
  if (addon.taken?.addonToo) return { object: [], status: [] };
  const ref = addonRef(addon, snapshot);
  if (assessment.isGone)
    return { object: record ? [{ do: "delete", ref, precondition: record.version }] : [], status: [] };

  // With no owner reference: after a restore its UID would be stale, and the inventory would be collected.
  const spec = asStored(specOf(assessment, cluster));
  const labels = ownerLabels(cluster.name, addon.name, addon.blueprint);
  const body = { ...kinds.addon, metadata: { namespace: ref.namespace, name: ref.name, labels }, spec };
  const sameSpec = isDeepStrictEqual(record?.spec, spec);
  const isUpToDate = sameSpec && contains(record?.labels, labels);

  const subject = {
    ref,
    version: record?.version,
    generation: (record?.generation ?? 0) + (sameSpec ? 0 : 1),
    status: record?.status,
  };
  const status: AddonStatus = {
    ...commonStatusOf(
      subject,
      assessment,
      [...conditionsOf(addon, cluster), ...chartConditions(addon, snapshot), ...secretConditions(addon)],
      now,
    ),
    root: root?.addon.name,
    version: versionOf(assessment),
    health,
  };
  return {
    object: isUpToDate ? [] : [{ do: "apply", ref, body, precondition: record?.version }],
    status: statusWrite(subject, status),
  };
}

/** It also tells that an install was seen to succeed, so it waits until a doubt about the hooks is on record. */
function versionOf({ addon: { observed, record }, health }: Assessment): string | undefined {
  const isInDoubt = observed?.installHooks?.isRecorded === false && health?.phase !== "Available";
  return observed && ((isInDoubt ? undefined : observed.chartVersion) ?? record?.status?.version);
}

/**
 * What must outlast the addon's entry in its Blueprint. The sources are there for the watcher, which finds by them
 * the clusters that a shared chart concerns.
 */
function specOf(
  { addon: { name, desired, observed, record }, manifest, prepared = record?.spec.prepared }: Assessment,
  cluster: Cluster,
): AddonSpec {
  const { chart, upstream, range } = desired?.release ?? {};
  const named = [chart, upstream, range?.chart, range?.upstream].flatMap((source) => source ?? []);
  const sources = chart && [...new Map(named.map((source) => [describe(source), source])).values()];
  return {
    cluster: cluster.name,
    addon: name,
    needs: desired && !desired.problem ? desired.needs : record?.spec.needs,
    deletionPolicy: (desired ?? record?.spec)?.deletionPolicy,
    manifest,
    isKustomization: observed?.isKustomization || desired?.release?.isKustomization,
    prepared: prepared?.namespace || prepared?.secrets.length ? prepared : undefined,
    sources: (desired?.isManifest ? [] : (sources ?? record?.spec.sources ?? [])).map(({ kind, namespace, name }) => ({
      kind,
      namespace,
      name,
    })),
  };
}

function conditionsOf(
  { name, desired, observed, installed, removalReason }: AddonView,
  cluster: Cluster,
): ExtraCondition[] {
  const extraConditions = [...(desired?.extraConditions ?? [])];
  if (removalReason === "blueprintMissing") {
    const message = `its Blueprint is missing, so it stays. To uninstall it, set spec.addons.${name}.enabled: false on TargetCluster ${cluster.name}`;
    extraConditions.push({ type: "Retained", reason: "BlueprintMissing", message });
  }
  const source =
    desired?.release && (desired.release.chart.fetched || observed?.isUpToDate)
      ? failingSource(desired.release)
      : undefined;
  if (source?.trouble)
    extraConditions.push({
      type: "SourceFailing",
      reason: source.trouble.reason,
      message: sourceTrouble(source, cluster.namespace),
    });
  const { failure, digest } = desired?.manifest ?? {};
  if (failure && installed?.digest === digest) {
    extraConditions.push({
      type: "SourceFailing",
      reason: "ManifestUnavailable",
      message: `drift is not corrected: ${desired?.sourceField}.url: ${failure.message}`,
    });
  }
  if (observed) return [...extraConditions, ...releaseConditions(observed), ...pruningConditions(observed)];
  return installed
    ? [...extraConditions, ...releaseConditions({ ...installed, state: { is: "applied" } })]
    : extraConditions;
}

function releaseConditions({
  state,
  targetState: { healthReport, accessError },
  fluxWaits,
}: Omit<RunningAddon, "timeout">): ExtraCondition[] {
  const extraConditions: ExtraCondition[] = [];
  if (state.is === "applied" && state.trouble && !accessError) {
    // Flux quotes the source here, which may be in another namespace.
    const message = state.trouble.reason === "SourceNotReady" ? "its source is not ready" : state.trouble.message;
    extraConditions.push({ type: "FluxFailing", reason: state.trouble.reason, message });
  }
  if (accessError && fluxWaits) {
    extraConditions.push({
      type: "Unchecked",
      reason: accessError.reason,
      message: "Tender cannot read the cluster, so the phase follows Flux",
    });
  }
  if (healthReport?.unchecked.length) {
    extraConditions.push({
      type: "Unchecked",
      reason: "Forbidden",
      message: `Tender may not read ${healthReport.unchecked.join(", ")} on the cluster`,
    });
  }
  if (healthReport?.silentNodes?.length) {
    extraConditions.push({
      type: "SilentNodes",
      reason: "NotCounted",
      message: `pods on silent nodes are not counted: ${someOf(healthReport.silentNodes)}`,
    });
  }
  return extraConditions;
}

function chartConditions(addon: AddonView, { addons }: ClusterSnapshot): ExtraCondition[] {
  const { desired, observed, record } = addon;
  const failure = desired?.release?.inspectionFailure;
  const [conflict] = crdConflictsOf(addon, addons);
  // Version 0.1.0 left such an addon Available with this note, and it stays so until the release is installed anew.
  const noted =
    (observed?.revision ?? 0) > 1 && !observed?.installHooks && conditionOf(record?.status, "InstallHookFailed");
  return [
    failure && {
      type: "ChartNotInspected",
      reason: "ArtifactUnavailable",
      message: `Tender cannot see whether the chart has hooks, so Flux is told to wait for the pods: ${failure}`,
    },
    conflict && { type: "CrdConflict", reason: "Conflict", message: conflict.message },
    noted && { type: noted.type, reason: noted.reason, message: noted.message },
  ].flatMap((condition) => condition || []);
}

function secretConditions({ prerequisites }: AddonView): ExtraCondition[] {
  const gone = (prerequisites?.secrets ?? [])
    .filter(({ state }) => state === "sourceGone")
    .map(({ from }) => fullName(from));
  const message = `the hub has no Secret ${someOf(gone)}, so what the cluster has stays as it is`;
  return gone.length > 0 ? [{ type: "SecretMissing", reason: "SecretMissing", message }] : [];
}

function pruningConditions({ origins }: ObservedRelease): ExtraCondition[] {
  if (!origins || origins.isPruning) return [];
  const names = someOf(origins.unmarked.map(({ ref }) => describe(ref)));
  const pending = names ? `Tender must first mark ${names}` : "Flux must first finish a pass";
  const why = origins.isUnpinned
    ? "its source changes without Tender, which could miss an object that was there before. Use a GitRepository or an OCIRepository"
    : (origins.accessError?.message ?? pending);
  return [
    { type: "PruningOff", reason: "PruningOff", message: `objects that leave the folder are not deleted: ${why}` },
  ];
}
