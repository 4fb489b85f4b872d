// What one cluster's reconciler would come to, by its own assessments.

import { isDeepStrictEqual } from "node:util";
import { fullName } from "../../api/object.ts";
import { traitsOf } from "../../api/reasons.ts";
import type { TargetCluster } from "../../api/target-cluster.ts";
import { assessAddons } from "../../controllers/cluster/addons/assess.ts";
import type { Assessment } from "../../controllers/cluster/addons/assessment.ts";
import { type Inputs, readInputs } from "../../controllers/cluster/inputs.ts";
import { observeFrom } from "../../controllers/cluster/observe.ts";
import type { AddonView, ClusterSnapshot } from "../../controllers/cluster/snapshot.ts";
import type { Clients } from "../../engine/contract/reconciler.ts";
import type { HelmRelease } from "../../flux/types.ts";
import type { PlannedAddon } from "../../render/cluster-plan.ts";
import { kubernetesVersionOf } from "../../render/kubernetes-version.ts";
import type { ChartUse } from "../charts/checker.ts";
import { chartOf, detailOf, prerequisiteChanges } from "./details.ts";
import type { FieldChange } from "./fields.ts";

export interface Change {
  addon: string;
  /** A removal or `reinstall` is held for approval where `held` says so. `blocked` is not written. */
  change: "install" | "update" | "rename" | "adopt" | "orphan" | "uninstall" | "reinstall" | "blocked";
  held?: boolean;
  /** Such as "1.18.1 → 1.18.2", or why it is blocked. */
  summary: string;
  fields: FieldChange[];
  /** For `--charts`. It holds values, so it is never printed. */
  chart?: { use: ChartUse; before?: HelmRelease };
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
    ({ desired, observed, prerequisites }) =>
      desired?.manifest || prerequisites || (observed && !observed.chartVersion),
  );
  const earlier = before && needsEarlier ? await readInputs(clients.observed, before) : undefined;
  const assessments = assessAddons({ snapshot: inDueCourse(snapshot, inputs), now, writeErrors: {} });
  return [
    ...assessments.flatMap((assessment) => changeOf(assessment, inputs, earlier) ?? []),
    ...snapshot.conflicts.map(
      ({ addon, message }): Change => ({ addon, change: "blocked", summary: message, fields: [] }),
    ),
  ];
}

function changeOf(assessment: Assessment, inputs: Inputs, earlier: Inputs | undefined): Change | undefined {
  const { addon } = assessment;
  const { name, desired } = addon;
  const [former, planned] = [earlier, inputs].map((each) => each?.plan.addons.find((other) => other.name === name));
  // The command may lack the network or the --allow-fetch that Tender has.
  const isUnfetched =
    desired?.manifest?.failure?.isInvalid === false &&
    addon.installed &&
    isDeepStrictEqual(former?.manifest, planned?.manifest);
  const prerequisites = desired && !desired.problem ? prerequisiteChanges(name, inputs, earlier) : [];
  const own = desired ? (isUnfetched ? undefined : desiredKind(assessment)) : leavingKind(assessment);
  if (!own)
    return prerequisites.length > 0 ? { addon: name, change: "update", summary: "", fields: prerequisites } : undefined;
  if (!["update", "install", "rename", "adopt"].includes(own.change))
    return { addon: name, summary: "", fields: [], ...own };
  const { summary, fields } = detailOf(addon, inputs, earlier);
  return { addon: name, summary, fields: [...fields, ...prerequisites], ...own, chart: chartUseOf(planned, inputs) };
}

function chartUseOf(planned: PlannedAddon | undefined, { cluster, existingAddons }: Inputs): Change["chart"] {
  if (!planned?.rendered) return undefined;
  const { release, foreign } = existingAddons.find(({ name }) => name === planned.name) ?? {};
  const use = {
    cluster: fullName(cluster.metadata),
    addon: planned.name,
    kubernetesVersion: kubernetesVersionOf(cluster),
  };
  return { use: { ...use, ...planned.rendered }, before: release ?? foreign };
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
    const observed = addon.observed && { ...addon.observed, origins: undefined };
    return { ...addon, observed, prerequisites: undefined, desired: { ...desired, needs: [], release } };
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
