// The page's first view: what is wrong, grouped by root cause.

import type { Addon } from "../api/addon.ts";
import type { Blueprint } from "../api/blueprint.ts";
import { conditionOf } from "../api/object.ts";
import { reportedPhase } from "../api/phases.ts";
import { traitsOf } from "../api/reasons.ts";
import type { Cause } from "../api/status.ts";
import type { TargetCluster } from "../api/target-cluster.ts";
import { rootCauseKey } from "../controllers/heal/survey.ts";
import { causeNeedsPerson, type Need, needsOfBlueprint, releaseNeedsPerson } from "../telemetry/alerts/needs.ts";
import { groupBy } from "../util/data.ts";
import { compareText } from "../util/strings.ts";
import { clusterCommand, releaseCommand, tenderCommand } from "./commands.ts";
import type { HubModel, Verdict } from "./hub.ts";
import { objectAt, placeOf } from "./places.ts";
import type { AlertGroup, Place } from "./views.ts";

const PLACES_SHOWN = 12;
export function alertGroupsOf(hubs: readonly HubModel[]): AlertGroup[] {
  const single = hubs.flatMap((hub) => [
    ...hub.blueprints.all.flatMap((each) => ofBlueprint(hub.name, each)),
    ...hub.clusters.all.flatMap((each) => ofCluster(hub.name, each)),
    ...hub.addons.all.flatMap((each) => ofAddon(hub, each)),
    ...ofReleases(hub.name, [...(hub.verdicts?.values() ?? [])]),
  ]);
  single.sort((a, b) => compareText(JSON.stringify(a.places), JSON.stringify(b.places)));
  return [...groupBy(single, ({ id, needsPerson }) => `${needsPerson} ${id}`)]
    .map(([id, group]) => ({
      ...(group[0] as AlertGroup),
      id,
      places: group.slice(0, PLACES_SHOWN).flatMap(({ places }) => places),
      count: group.length,
      blocked: group.reduce((sum, { blocked }) => sum + blocked, 0),
    }))
    .sort((a, b) => weightOf(b) - weightOf(a) || compareText(a.id, b.id));
}

/** What is held harms nothing while it waits. */
function weightOf({ cause, count, blocked }: AlertGroup): number {
  return cause === "ChangesHeld" ? 0 : count + blocked;
}

export function needsPerson({ remediation: { action }, isHealed }: Verdict): boolean {
  return releaseNeedsPerson(action, isHealed);
}

/** Without a policy Tender takes no step, so its advice must not say that it does. */
export function adviceOf(verdict: Verdict): string {
  const { remediation, diagnosis } = verdict;
  if (!needsPerson(verdict) || remediation.action === "Person") return remediation.advice;
  const outlook = ["TimedOut", "Unknown"].includes(diagnosis.cause)
    ? "Tender cannot tell whether a retry would free it"
    : "A retry should free it";
  return `${outlook}, and no HealPolicy has Tender make one. ${diagnosis.advice}`;
}

/** A summary without what differs among copies of one release that fail alike. */
function gistOf({ diagnosis, evidence: { release } }: Verdict): string {
  return diagnosis.summary.replace(/ It holds up .*|\bpod \S+/g, "").replaceAll(release.metadata.namespace, "");
}

/** An addon on its way is no cause of its cluster's yet, though its pods may be crashing. */
function ofAddon(hub: HubModel, addon: Addon): AlertGroup[] {
  const { phase, reason, message } = reportedPhase(addon);
  const place: Place = {
    view: "cluster",
    hub: hub.name,
    namespace: addon.metadata.namespace,
    name: addon.spec.cluster,
  };
  const name = addon.spec.addon;
  const isCard = (cause: Cause): boolean => cause.addon === name && hasCard(cause);
  if (phase !== "Progressing" || objectAt(hub.clusters, place)?.status?.causes?.some(isCard)) return [];
  const texts = { summary: message, advice: "", command: clusterCommand(place) };
  return [
    {
      id: `${reason} ${name}`,
      needsPerson: false,
      cause: reason,
      addon: name,
      ...texts,
      places: [place],
      count: 1,
      blocked: 0,
    },
  ];
}

/** Approvals are shown on the Blueprint, and routine waits are part of every rollout. */
function hasCard(cause: Cause): boolean {
  return cause.phase !== "Suspended" && !!traitsOf(cause).makesEvent && traitsOf(cause).needs !== "Approval";
}

function ofReleases(hub: string, verdicts: readonly Verdict[]): AlertGroup[] {
  const troubled = groupBy(verdicts, ({ root }) => (root ? `${root.namespace}/${root.name}` : ""));
  return verdicts
    .filter(({ id, diagnosis }) => troubled.has(id) && !["Running", "Queued"].includes(diagnosis.cause))
    .map((verdict) => {
      const { id, evidence, diagnosis } = verdict;
      const [place, key] = [placeOf("release", hub, evidence.release), rootCauseKey(verdict)];
      return {
        id: key === id ? `${diagnosis.cause} ${place.name} ${gistOf(verdict)}` : `${hub} ${key}`,
        needsPerson: needsPerson(verdict),
        cause: diagnosis.cause,
        summary: diagnosis.summary,
        advice: adviceOf(verdict),
        command: releaseCommand(place, verdict),
        places: [place],
        count: 1,
        blocked: (troubled.get(id)?.length ?? 1) - 1,
      };
    });
}

function ofCluster(hub: string, cluster: TargetCluster): AlertGroup[] {
  const place = placeOf("cluster", hub, cluster);
  const own = reportedPhase(cluster);
  const causes: Cause[] = own.reason === "NoBlueprint" ? [own] : (cluster.status?.causes ?? []).filter(hasCard);
  return causes.map(({ phase, reason, addon, message }) => ({
    id: `${reason} ${addon}`,
    needsPerson: causeNeedsPerson({ phase, reason }),
    cause: reason,
    addon,
    summary: message,
    advice:
      phase === "Unhealthy"
        ? "The command below says what to change. Tender then goes on by itself, with no retry by hand."
        : "",
    command: clusterCommand(place),
    places: [place],
    count: 1,
    blocked: 0,
  }));
}

function ofBlueprint(hub: string, blueprint: Blueprint): AlertGroup[] {
  const place = placeOf("blueprint", hub, blueprint);
  const { rollout, held, message = "" } = blueprint.status ?? {};
  const changes = `${held?.first.join(", ")}${held && held.changes > held.first.length ? ", …" : ""}`;
  const texts = {
    RolloutHalted: {
      summary: rollout?.message ?? "",
      advice: "Revert the change in Git, or pin the last good revision.",
      command: tenderCommand(place, "rollback", place.name),
    },
    RolledBack: {
      summary: conditionOf(blueprint.status, "RolledBack")?.message ?? "",
      advice: "The spec is not what runs. Fix the change in Git, or revert it.",
      command: tenderCommand(place, "rollback", place.name, "--list"),
    },
    AwaitingPromotion: {
      summary: rollout?.message ?? "",
      advice: "Check the stages that have passed, and then promote the revision.",
      command: tenderCommand(place, "promote", place.name, blueprint.status?.revision ?? ""),
    },
    Blocked: {
      summary: rollout?.message ?? "",
      advice: "Bring one cluster of that stage into service, or change the stage's clusterSelector.",
      command: tenderCommand(place, "status"),
    },
    Approval: {
      summary: `Held for approval: ${changes}`,
      advice: "Undo the edit, or review what is held and approve it.",
      command: tenderCommand(place, "approve", place.name),
    },
    Person: {
      summary: message,
      advice: "Correct the Blueprint. What runs is left as it is.",
      command: tenderCommand(place, "status"),
    },
  };
  const isPinned = conditionOf(blueprint.status, "RolledBack")?.reason === "Pinned";
  const pin: Need[] = isPinned ? [{ need: "Person", cause: "RolledBack" }] : [];
  return [...needsOfBlueprint(blueprint), ...pin].map(({ need, cause: reason }) => {
    const topic = reason === "RolledBack" || reason === "AwaitingPromotion" || reason === "Blocked" ? reason : need;
    const cause = topic === "RolloutHalted" ? topic : reason;
    const id = `${cause} ${hub} ${place.namespace} ${place.name}`;
    return { id, needsPerson: true, cause, ...texts[topic], places: [place], count: 1, blocked: 0 };
  });
}
