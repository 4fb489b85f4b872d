// The views of one cluster, one Blueprint and one release. Each is undefined if there is no such object.

import type { Addon } from "../api/addon.ts";
import type { Blueprint } from "../api/blueprint.ts";
import { admissionAnnotation, assignmentAnnotation, grantAnnotation } from "../api/names.ts";
import { fullName } from "../api/object.ts";
import { reportedPhase, worstFirst } from "../api/phases.ts";
import { LAST_STAGE, stageIndex } from "../api/rollout.ts";
import type { BlueprintReport, TargetCluster } from "../api/target-cluster.ts";
import { isOnTrial, parseAdmission } from "../api/trial.ts";
import { ungranted } from "../controllers/blueprint/approvals.ts";
import { idOf } from "../controllers/heal/release.ts";
import type { JournalStore } from "../telemetry/journal/store.ts";
import { compareText } from "../util/strings.ts";
import { adviceOf } from "./alerts.ts";
import { clusterCommand, releaseCommand, tenderCommand } from "./commands.ts";
import { addonGraph, releaseGraph } from "./graphs.ts";
import type { HubModel } from "./hub.ts";
import { blueprintRow, releaseRow } from "./overview.ts";
import { objectAt, placeOf } from "./places.ts";
import { timelineOf } from "./timeline.ts";
import type { BlueprintView, ClusterView, Place, ReleaseView, StageView } from "./views.ts";

const SHOWN = 100;

function addonsOf(hub: HubModel, { namespace, name }: Place): Addon[] {
  return hub.addons.all
    .filter(({ metadata, spec }) => metadata.namespace === namespace && spec.cluster === name)
    .sort((a, b) => compareText(a.spec.addon, b.spec.addon));
}

export function clusterView(hub: HubModel, place: Place): ClusterView | undefined {
  const [cluster, addons] = [objectAt(hub.clusters, place), addonsOf(hub, place)];
  const rows = addons.map((addon) => ({
    ...reportedPhase(addon),
    name: addon.spec.addon,
    version: addon.status?.version ?? "",
    place: placeOf("release", hub.name, addon),
  }));
  return (
    cluster && {
      ...reportedPhase(cluster),
      labels: cluster.metadata.labels ?? {},
      graph: addonGraph(hub.name, addons),
      addons: rows.sort(worstFirst),
    }
  );
}

interface Member {
  cluster: TargetCluster;
  place: Place;
  /** One that has just joined has none. */
  report?: BlueprintReport;
  annotation(keyOf: typeof admissionAnnotation): string | undefined;
}

export function blueprintView(hub: HubModel, place: Place): BlueprintView | undefined {
  const blueprint = objectAt(hub.blueprints, place);
  if (!blueprint) return undefined;
  const members = hub.clusters.all.flatMap((cluster): Member[] => {
    const { metadata, status } = cluster;
    const report = status?.blueprints?.find((each) => fullName(each) === fullName(place));
    const annotation: Member["annotation"] = (keyOf) => metadata.annotations?.[keyOf(place, metadata.namespace)];
    const isMember = report || annotation(assignmentAnnotation);
    return isMember ? [{ cluster, report, annotation, place: placeOf("cluster", hub.name, cluster) }] : [];
  });
  const { held, revision } = blueprint.status ?? {};
  const changes = members.flatMap(({ report, annotation, place }) =>
    ungranted({ report, granted: annotation(grantAnnotation)?.split(",") ?? [] }).map(({ change, addon, detail }) => ({
      change,
      addon,
      detail,
      place,
    })),
  );
  return {
    ...blueprintRow(hub.name, blueprint),
    revision,
    stages: stagesOf(
      blueprint,
      members.filter(({ annotation }) => annotation(assignmentAnnotation)),
    ),
    wave: members
      .filter((member) => ["in flight", "failed"].includes(stateOf(member, revision)))
      .slice(0, SHOWN)
      .map(({ place, report }) => {
        const proof = report?.revision === revision ? report?.proof : undefined;
        return { place, state: proof?.state ?? "Admitted", message: proof?.message ?? "It has yet to report." };
      }),
    held: held && {
      changes: held.changes,
      command: tenderCommand(place, "approve", place.name, held.digest),
      first: changes.slice(0, SHOWN),
    },
  };
}

function stateOf({ report, annotation }: Member, revision: string | undefined): keyof StageView["counts"] {
  const admission = parseAdmission(annotation(admissionAnnotation));
  const isAssigned = annotation(assignmentAnnotation) === revision && admission?.state !== "queued";
  if (isAssigned && admission?.state === "failed") return "failed";
  const hasPassed = report?.revision === revision && report?.proof?.hasPassed;
  if (isAssigned && isOnTrial(admission) && !hasPassed) return "in flight";
  if (report?.standing === "skipped") return "skipped";
  return isAssigned ? "updated" : "pending";
}

function stagesOf({ spec: { rollout = {} }, status }: Blueprint, members: readonly Member[]): StageView[] {
  return [...(rollout.stages ?? []), { name: LAST_STAGE, soak: undefined, approval: undefined }].map(
    ({ name, soak, approval }, index) => {
      const its = members.filter(({ cluster }) => stageIndex(rollout, cluster.metadata.labels) === index);
      const counts = { updated: 0, "in flight": 0, failed: 0, skipped: 0, pending: 0 };
      for (const member of its) counts[stateOf(member, status?.revision)]++;
      const failed = its.filter((member) => stateOf(member, status?.revision) === "failed").map(({ place }) => place);
      return { name, soak, isManual: approval === "Manual", counts, failed: failed.slice(0, SHOWN) };
    },
  );
}

/** One of Tender's own is told of by its Addon, which a manifest has too. */
export async function releaseView(
  hub: HubModel,
  place: Place,
  journal: JournalStore | undefined,
): Promise<ReleaseView | undefined> {
  const [addon, release] = [objectAt(hub.addons, place), objectAt(hub.releases, place)];
  if (!addon && !release) return undefined;
  const [verdicts, history] = await Promise.all([
    hub.examine(release ? [release] : []),
    timelineOf(hub, place, release, journal),
  ]);
  const verdict = release && verdicts.get(idOf(release));
  const guidance = verdict?.root && { advice: adviceOf(verdict), command: releaseCommand(place, verdict) };
  if (addon) {
    const cluster: Place = { ...place, view: "cluster", name: addon.spec.cluster };
    const graph = addonGraph(hub.name, addonsOf(hub, cluster));
    return {
      ...reportedPhase(addon),
      advice: "",
      command: clusterCommand(cluster),
      ...guidance,
      cluster,
      graph,
      ...history,
    };
  }
  if (!release || !verdict) return undefined;
  const { phase, cause: reason } = releaseRow(hub.name, release, verdict);
  const graph = releaseGraph(hub, release, verdicts);
  return { phase, reason, message: verdict.diagnosis.summary, advice: "", command: "", ...guidance, graph, ...history };
}
