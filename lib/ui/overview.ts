// The page's lists of clusters, Blueprints and releases.

import type { Blueprint } from "../api/blueprint.ts";
import { conditionOf, fullName } from "../api/object.ts";
import { reportedPhase } from "../api/phases.ts";
import type { Phase } from "../api/status.ts";
import { idOf, isOwn, isReadyForFlux } from "../controllers/heal/release.ts";
import type { HelmRelease } from "../flux/types.ts";
import { groupBy } from "../util/data.ts";
import { compareText } from "../util/strings.ts";
import { alertGroupsOf, needsPerson } from "./alerts.ts";
import type { HubModel, Verdict } from "./hub.ts";
import { placeOf } from "./places.ts";
import type { BlueprintRow, Cell, ClusterRow, Overview, Place, ReleaseRow } from "./views.ts";

export function overviewOf(hubs: readonly HubModel[]): Overview {
  const addons = [...new Set(hubs.flatMap((hub) => hub.addons.all.map(({ spec }) => spec.addon)))].sort();
  const rows = <Row extends Place>(of: (hub: HubModel) => Row[]): Row[] =>
    hubs.flatMap((hub) => of(hub).sort((a, b) => compareText(fullName(a), fullName(b))));
  return {
    hubs: hubs.map(({ state }) => state),
    alerts: alertGroupsOf(hubs),
    addons,
    clusters: rows((hub) => clusterRows(hub, addons)),
    blueprints: rows((hub) => hub.blueprints.all.map((each) => blueprintRow(hub.name, each))),
    releases: rows((hub) =>
      hub.releases.all
        .filter((each) => !isOwn(each))
        .map((each) => releaseRow(hub.name, each, hub.verdicts?.get(idOf(each)))),
    ),
  };
}

function clusterRows(hub: HubModel, names: readonly string[]): ClusterRow[] {
  const addons = groupBy(hub.addons.all, ({ metadata, spec }) => `${metadata.namespace}/${spec.cluster}`);
  return hub.clusters.all.map((cluster) => {
    const its = addons.get(fullName(cluster.metadata)) ?? [];
    const cells = new Map(
      its.map((each): [string, Cell] => [each.spec.addon, [reportedPhase(each).phase, each.status?.version ?? ""]]),
    );
    return {
      ...placeOf("cluster", hub.name, cluster),
      labels: cluster.metadata.labels ?? {},
      phase: reportedPhase(cluster).phase,
      causes: [
        ...new Set(
          [...[cluster, ...its].map(reportedPhase), ...(cluster.status?.causes ?? [])].map(({ reason }) => reason),
        ),
      ].filter((reason) => reason !== "Available"),
      cells: names.map((name) => cells.get(name) ?? null),
    };
  });
}

export function blueprintRow(hub: string, blueprint: Blueprint): BlueprintRow {
  const { ready = "0/0", rollout } = blueprint.status ?? {};
  return {
    ...placeOf("blueprint", hub, blueprint),
    ...reportedPhase(blueprint),
    ready,
    rollout,
    pin: conditionOf(blueprint.status, "RolledBack")?.message,
  };
}

export function releaseRow(hub: string, release: HelmRelease, verdict: Verdict | undefined): ReleaseRow {
  const cause = verdict?.diagnosis.cause ?? (isReadyForFlux(release) ? "Healthy" : "Running");
  const phases: Record<string, Phase> = {
    Healthy: "Available",
    Suspended: "Suspended",
    Deleting: "Removing",
    DependencyNotReady: "Waiting",
  };
  return {
    ...placeOf("release", hub, release),
    phase: phases[cause] ?? (verdict && needsPerson(verdict) ? "Unhealthy" : "Progressing"),
    cause,
    version: release.status?.history?.[0]?.chartVersion ?? "",
  };
}
