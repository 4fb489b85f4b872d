// The blockers that keep Tender from writing an addon: conflicts, reinstalls, refused writes and missing charts.
import { describe, type Named, type Ref } from "../../../api/object.ts";
import { unhealthy, waiting } from "../../../api/phases.ts";
import type { PhaseStatus } from "../../../api/status.ts";
import { type WriteErrors, writeErrorKey } from "../../../engine/contract/reconciler.ts";
import { type Identity, sameRelease } from "../../../flux/identity.ts";
import type { SourceState } from "../../../flux/source-state.ts";
import { objectId } from "../../../render/manifest-objects.ts";
import type { AddonView, DesiredObject, DesiredRelease, ObservedRelease } from "../snapshot.ts";
import type { Blocker } from "./assessment.ts";

/** Two addons on one Helm release, or on one object, would write over each other for ever. */
export function conflictBlocker(
  addon: AddonView,
  all: readonly AddonView[],
  { namespace, name }: Named,
): PhaseStatus | undefined {
  const adopt = `adopt it (\`tender adopt ${name} -n ${namespace}\`)`;
  if (addon.rival && !addon.rival.adoption) {
    const whose =
      addon.rival.namespace === namespace
        ? `HelmRelease ${addon.rival.name}`
        : "a HelmRelease in another namespace, which `tender explain -A` names,";
    return unhealthy(
      "Conflict",
      `${whose} manages the same Helm release, and is left alone: ${adopt}, or give this addon another namespace or releaseName`,
    );
  }
  if (addon.taken) {
    const isAdoptable = !addon.taken.addonToo && !addon.desired?.release?.isKustomization;
    return unhealthy(
      "Conflict",
      `${addon.taken.by}, and is left alone: ${isAdoptable ? `${adopt}, or ` : ""}rename this addon`,
    );
  }
  const others = all.filter((other) => other !== addon && other.name !== addon.predecessor);
  return sharedObject(addon, others) ?? sharedRelease(addon, others);
}

function sharedRelease({ desired }: AddonView, others: readonly AddonView[]): PhaseStatus | undefined {
  const identity = desired?.release?.identity;
  const isSame = (other: Identity | undefined): boolean => !!identity && !!other && sameRelease(identity, other);
  const rival =
    identity && others.find((other) => isSame(other.desired?.release?.identity) || isSame(other.observed?.identity));
  if (!rival) return undefined;
  const release = `${identity.storageNamespace}/${identity.releaseName}`;
  return unhealthy(
    "Conflict",
    `addon ${rival.name} has the same Helm release, ${release}: give one another namespace or releaseName`,
  );
}

/** Two manifests may hold one object, as they often do a Namespace, if they say the same of it. */
function sharedObject({ desired }: AddonView, others: readonly AddonView[]): PhaseStatus | undefined {
  const declared = (objects: DesiredObject[] = []): DesiredObject[] => objects.filter(({ isImplied }) => !isImplied);
  const ours = new Map(declared(desired?.manifest?.objects).map(({ ref, content }) => [objectId(ref), content]));
  for (const other of ours.size > 0 ? others : []) {
    const shared = declared(other.desired?.manifest?.objects).find(
      ({ ref, content }) => (ours.get(objectId(ref)) ?? content) !== content,
    );
    if (shared)
      return unhealthy(
        "Conflict",
        `addon ${other.name} has ${describe(shared.ref)} too, with other content: take it out of one`,
      );
  }
  return undefined;
}

/** What would make Flux install it anew, as in "changing its chart from a to b". */
export function reinstallReason(observed: ObservedRelease, { identity, chart }: DesiredRelease): string | undefined {
  const place = ({ local }: Identity): string => (local ? "the hub" : "a remote cluster");
  const isChartKnown = !observed.isKustomization && observed.chartRef !== describe(chart) && chart.fetched;
  const changes = [
    ["target", place(observed.identity), place(identity)],
    ["namespace", observed.identity.targetNamespace, identity.targetNamespace],
    ["releaseName", observed.identity.releaseName, identity.releaseName],
    observed.identity.targetNamespace === identity.targetNamespace
      ? ["storage namespace", observed.identity.storageNamespace, identity.storageNamespace]
      : [],
    isChartKnown
      ? ["chart", observed.chartName ?? "the present one", chart.chartName ?? `whatever ${describe(chart)} holds`]
      : [],
  ].filter(([, from, to]) => from !== to);
  return changes.length > 0
    ? `changing ${changes.map(([what, from, to]) => `its ${what} from ${from} to ${to}`).join(" and ")}`
    : undefined;
}

const takeOver = ({ targetNamespace, releaseName }: Pick<Identity, "targetNamespace" | "releaseName">): string =>
  `To take over that release, set namespace: ${targetNamespace} and chart.releaseName: ${releaseName}`;

function takeOverAdvice({ observed, record, name }: AddonView): string {
  if (observed?.isKustomization) return `To take over its objects, keep the name ${name}`;
  return observed
    ? takeOver(observed.identity)
    : `To take over its objects, set namespace: ${record?.spec.manifest?.namespace}`;
}

/** A renamed addon gets a new release name and namespace by default, and a second install would fight the first. */
export function duplicateInstallBlocker(
  { desired, orphanedRelease }: AddonView,
  all: readonly AddonView[],
): Blocker | undefined {
  if (orphanedRelease)
    return waiting(
      "ReinstallHeld",
      `it still runs on the cluster, as ${orphanedRelease.object} shows. ${takeOver(orphanedRelease)}; else uninstall that first`,
    );
  const nameOf = ({ kind, name }: Ref): string => `${kind} ${name}`;
  const declared = new Map(desired?.manifest?.objects?.map(({ ref }) => [nameOf(ref), ref.namespace]));
  const isTwin = ({ observed, record, name }: AddonView): boolean =>
    desired?.release
      ? !!observed &&
        observed.chartName === desired.release.chart.chartName &&
        !all.some(({ predecessor }) => predecessor === name)
      : !!record?.spec.manifest?.inventory.some(
          (ref) => (declared.get(nameOf(ref)) ?? ref.namespace) !== ref.namespace,
        );
  const former = all.find((other) => other.removalReason === "implied" && isTwin(other));
  if (!former) return undefined;
  return {
    ...waiting(
      "ReinstallHeld",
      `it looks like ${former.name}, which is leaving. ${takeOverAdvice(former)}; else it is installed once that is gone`,
    ),
    replaces: former.name,
  };
}

export function writeErrorBlocker(
  objects: readonly ({ kind: string; namespace?: string; name: string } | undefined)[],
  { writeErrors }: { writeErrors: WriteErrors },
): PhaseStatus | undefined {
  const refused = objects.flatMap((object) => (object ? writeErrorKey(object) : [])).find((name) => writeErrors[name]);
  return refused ? unhealthy("WriteRefused", `the hub refused ${refused}: ${writeErrors[refused]}`) : undefined;
}

/** The source nearest the origin that fails, since a chart's own error only repeats its repository's. */
export function failingSource({ chart, upstream }: DesiredRelease): SourceState | undefined {
  return [upstream, chart].find((source) => source?.trouble);
}

/** A source in another namespace is named, not quoted. */
export function sourceTrouble(source: SourceState, namespace: string): string {
  const { reason, message } = source.trouble ?? {};
  return `${describe(source)}: ${reason}${source.namespace === namespace ? `: ${message}` : ""}`;
}

export function chartFailureBlocker(
  release: DesiredRelease,
  field: string,
  namespace: string,
): PhaseStatus | undefined {
  const source = release.chart.fetched ? undefined : failingSource(release);
  return (
    source &&
    unhealthy(
      "ChartUnavailable",
      `${field}: cannot fetch the ${release.isKustomization ? "source" : "chart"}: ${sourceTrouble(source, namespace)}`,
    )
  );
}

/** `toCreate` describes the sources that this decision makes. */
export function chartPendingBlocker(
  { chart, upstream }: DesiredRelease,
  field: string,
  toCreate: ReadonlySet<string>,
): PhaseStatus | undefined {
  if (chart.fetched) return undefined;
  const absent = [upstream, chart].find((source) => source && !source.exists && !toCreate.has(describe(source)));
  if (absent) return waiting("SourceMissing", `${field}: waits for ${describe(absent)}, which does not exist`);
  return waiting("ChartPending", `waits for Flux to fetch ${describe(chart)}`);
}
