// What one cluster's reconciler would come to, by its own assessments.

import { describe, type Manifest, refOf } from "../../api/object.ts";
import { traitsOf } from "../../api/reasons.ts";
import type { TargetCluster } from "../../api/target-cluster.ts";
import { specAfterAdoption } from "../../controllers/cluster/addons/adoption.ts";
import { assessAddons } from "../../controllers/cluster/addons/assess.ts";
import type { Assessment } from "../../controllers/cluster/addons/assessment.ts";
import { type Inputs, readInputs } from "../../controllers/cluster/inputs.ts";
import { observeFrom } from "../../controllers/cluster/observe.ts";
import type { AddonView, ClusterSnapshot } from "../../controllers/cluster/snapshot.ts";
import type { Clients } from "../../engine/contract/reconciler.ts";
import type { HelmRelease } from "../../flux/types.ts";
import type { PlannedAddon } from "../../render/cluster-plan.ts";
import { withActionSettings } from "../../render/helm-actions.ts";
import type { RenderedRelease } from "../../render/helm-release.ts";
import { appliedPart } from "../../target/field-ownership.ts";
import type { Mapping } from "../../util/data.ts";
import { type FieldChange, fieldChanges } from "./fields.ts";

export interface Change {
  addon: string;
  /** A removal or `reinstall` is held for approval where `held` says so. `blocked` is not written. */
  change: "install" | "update" | "rename" | "adopt" | "orphan" | "uninstall" | "reinstall" | "blocked";
  held?: boolean;
  /** Such as "1.18.1 → 1.18.2", or why it is blocked. */
  summary: string;
  fields: FieldChange[];
}

/** `observed` reads the hub as it is, and `after` as it would be. `before` is the cluster as it is, if it exists. */
export async function changesOn(
  cluster: TargetCluster,
  before: TargetCluster | undefined,
  clients: { observed: Clients; after: Clients },
  now: number,
): Promise<Change[]> {
  const inputs = await readInputs(clients.after, cluster);
  const { snapshot } = await observeFrom(clients.after, inputs, now, { isPreview: true });
  const needsEarlier = snapshot.addons.some(
    ({ desired, observed }) => desired?.manifest || (observed && !observed.chartVersion),
  );
  const earlier = before && needsEarlier ? await readInputs(clients.observed, before) : undefined;
  const assessments = assessAddons({ snapshot: inDueCourse(snapshot, inputs), now, writeErrors: {} });
  return [
    ...assessments.flatMap((assessment): Change[] => {
      const { addon } = assessment;
      const kind = addon.desired ? desiredKind(assessment) : leavingKind(assessment);
      if (!kind) return [];
      const detail = ["update", "install", "rename", "adopt"].includes(kind.change)
        ? detailOf(addon, inputs, earlier)
        : { summary: "", fields: [] };
      return [{ addon: addon.name, ...detail, ...kind }];
    }),
    ...snapshot.conflicts.map(
      ({ addon, message }): Change => ({ addon, change: "blocked", summary: message, fields: [] }),
    ),
  ];
}

function chartOf(planned: PlannedAddon | undefined): { chart?: string; version?: string } {
  return planned?.rendered?.sources.at(-1)?.spec ?? {};
}

/** The snapshot once every wait that ends by itself is over: gates are open, charts fetched, dependencies up. */
function inDueCourse(snapshot: ClusterSnapshot, { plan }: Inputs): ClusterSnapshot {
  const addons = snapshot.addons.map((addon): AddonView => {
    const { desired, name } = addon;
    if (!desired) return addon;
    const chartName =
      desired.release?.chart.chartName ??
      chartOf(plan.addons.find((each) => each.name === name))
        .chart?.split("/")
        .at(-1);
    const release = desired.release && {
      ...desired.release,
      chart: { ...desired.release.chart, fetched: true, chartName },
    };
    return { ...addon, desired: { ...desired, needs: [], release } };
  });
  return {
    ...snapshot,
    addons,
    assigned: snapshot.assigned.map((each) => ({ ...each, trial: undefined })),
    gate: snapshot.gate?.phase === "Unhealthy" ? snapshot.gate : undefined,
    chartGate: undefined,
  };
}

type Kind = Pick<Change, "change" | "held"> & { summary?: string };

function desiredKind({ addon, held, phase, reason, message, writes }: Assessment): Kind | undefined {
  const { observed, installed, desired, predecessor } = addon;
  if (held) return { change: "reinstall", held: true, summary: held.detail };
  if (traitsOf({ phase, reason }).isInputFault) return { change: "blocked", summary: message };
  const differs = desired?.manifest
    ? !installed || installed.digest !== desired.manifest.digest
    : !observed?.isUpToDate;
  if (!differs) return undefined;
  if (reason === "Suspended" || (desired?.release && !writes?.first?.length))
    return { change: "blocked", summary: message };
  if (observed?.adoption ?? addon.rival?.adoption) return { change: "adopt" };
  if (observed || installed) return { change: "update" };
  return predecessor ? { change: "rename", summary: `from ${predecessor}` } : { change: "install" };
}

function leavingKind({ addon, held, phase, reason, isGone }: Assessment): Kind | undefined {
  if (
    phase !== "Removing" ||
    reason === "HandingOver" ||
    addon.observed?.deletedAt ||
    !(addon.observed ?? addon.installed)
  )
    return undefined;
  if (addon.orphans) return { change: "orphan", held: !!held };
  // A manifest with nothing to delete has handed its objects to another.
  return isGone ? undefined : { change: "uninstall", held: !!held };
}

function detailOf(
  { name, observed }: AddonView,
  { plan, existingAddons }: Inputs,
  earlier: Inputs | undefined,
): Pick<Change, "summary" | "fields"> {
  const planned = plan.addons.find((each) => each.name === name);
  const former = earlier?.plan.addons.find((each) => each.name === name);
  if (planned?.manifest) return manifestDetail(former?.manifest?.source, planned.manifest.source);
  const { version } = chartOf(planned);
  const { release, foreign } = existingAddons.find((each) => each.name === name) ?? {};
  const desired = planned?.rendered?.release;
  const isSameChart = !!observed && !!planned?.rendered && observed.chartRef === describe(planned.rendered.chart);
  const summary = isSameChart
    ? ""
    : [observed && (observed.chartVersion ?? chartOf(former).version ?? "?"), version ?? planned?.rendered?.chart.name]
        .filter(Boolean)
        .join(" → ");
  if (!desired || !observed) return { summary, fields: [] };
  const visible = ({ chartRef: _chart, ...spec }: Mapping): Mapping => spec;
  const [from, to] = foreign
    ? [foreign.spec, specAfterAdoption(foreign, desired)]
    : [release && appliedPart(release).spec, specAfterUpdate(release, desired, version)];
  return { summary, fields: fieldChanges(visible({ ...(from as Mapping) }), visible({ ...to })) };
}

/** A preview fetches no chart, so it takes the chart to need the waits that its release has now. */
function specAfterUpdate(
  live: HelmRelease | undefined,
  desired: RenderedRelease["release"],
  version: string | undefined,
): object {
  const hooks = (["install", "upgrade"] as const).flatMap((action) =>
    live?.spec[action]?.disableWait ? [] : `post-${action}`,
  );
  return withActionSettings(desired, { contents: { hooks, crds: [] }, version, live }).spec;
}

type ManifestSource = NonNullable<PlannedAddon["manifest"]>["source"];

function manifestDetail(before: ManifestSource | undefined, after: ManifestSource): Pick<Change, "summary" | "fields"> {
  if (!before) return { summary: "", fields: [] };
  if (before.url !== undefined || after.url !== undefined) {
    const [from, to] = [before, after].map((source) => (source.url === undefined ? { objects: "inline" } : source));
    return { summary: "what its URL serves", fields: fieldChanges(from, to) };
  }
  const byName = (objects: Manifest[]): Map<string, Manifest> =>
    new Map(objects.map((object) => [describe(refOf(object)), object]));
  const [from, to] = [byName(before.objects), byName(after.objects)];
  const fields = [...new Set([...from.keys(), ...to.keys()])].flatMap((name): FieldChange[] => {
    if (from.has(name) && to.has(name)) return fieldChanges(from.get(name), to.get(name), `${name}: `);
    return [from.has(name) ? { path: name, from: "the whole object" } : { path: name, to: "the whole object" }];
  });
  return { summary: "", fields };
}
