// Fleet metrics and alerts, as one sweep collects them.
import * as z from "zod";
import type { Blueprint } from "../../api/blueprint.ts";
import { describe, type KubeObject, refOf } from "../../api/object.ts";
import { PHASES } from "../../api/status.ts";
import type { TargetCluster } from "../../api/target-cluster.ts";
import { CAUSES } from "../../controllers/heal/diagnose/causes.ts";
import { diagnose, stuckSince } from "../../controllers/heal/diagnose/diagnose.ts";
import type { Policy } from "../../controllers/heal/policy.ts";
import { isOwn, isReadyForFlux, trimRelease } from "../../controllers/heal/release.ts";
import { healRecordOf } from "../../controllers/heal/remediation/attempts.ts";
import { planRemediation } from "../../controllers/heal/remediation/plan.ts";
import type { HelmRelease } from "../../flux/types.ts";
import { shorten } from "../../util/strings.ts";
import { causeNeedsPerson, NEEDS, needsOfBlueprint, releaseNeedsPerson } from "./needs.ts";

/** They are kept in one ConfigMap, and travel in one message. */
export const MAX_ALERTS = 2000;
const MAX_WORD = 64;
const STUCK_AFTER_MS = 60_000;

/** It holds names and a cause, and no message: those can quote values. */
export const alert = z.object({
  about: z.string(),
  need: z.enum(NEEDS),
  cause: z.string(),
  addon: z.string().optional(),
});

export const fleetStats = z.object({
  addons: z.record(z.string(), z.number()),
  stuck: z.record(z.string(), z.number()),
  longestStuckMs: z.number(),
  alerts: z.array(alert),
});

export type Alert = z.infer<typeof alert>;
export type FleetStats = z.infer<typeof fleetStats>;

export function emptyFleetStats(): FleetStats {
  return { addons: Object.fromEntries(PHASES.map((phase) => [phase, 0])), stuck: {}, longestStuckMs: 0, alerts: [] };
}

/** Adds objects to a census. An alert stays open until its object is well, so that a retry does not page twice. */
export class StatsCollector {
  readonly #census: FleetStats;
  readonly #open: ReadonlyMap<string, Alert>;
  readonly #now: number;
  #room: number;

  constructor(into: FleetStats, open: readonly Alert[], now: number) {
    this.#census = into;
    this.#open = new Map(open.map((each) => [each.about, each]));
    this.#now = now;
    this.#room = MAX_ALERTS - open.length - into.alerts.filter(({ about }) => !this.#open.has(about)).length;
  }

  cluster(cluster: TargetCluster): void {
    const { status } = cluster;
    const { addons } = this.#census;
    for (const phase of PHASES)
      addons[phase] = (addons[phase] ?? 0) + (status?.addons?.[phase.toLowerCase() as Lowercase<typeof phase>] ?? 0);
    this.#note(
      cluster,
      status?.reason && causeNeedsPerson(status)
        ? { need: "Person", cause: status.reason, addon: status?.causes?.[0]?.addon }
        : undefined,
      status?.phase !== "Available" && status?.phase !== "Suspended",
    );
  }

  blueprint(blueprint: Blueprint): void {
    this.#note(blueprint, needsOfBlueprint(blueprint)[0], false);
  }

  /** From the release alone, and from what healing noted on it: reading every release's pods is healing's work. */
  release(release: HelmRelease, policy: Policy | undefined): void {
    const [told, toldAction] = toldOf(release);
    if (release.spec.suspend || (isReadyForFlux(release) && !told && !release.metadata.deletionTimestamp)) return;
    const evidence = { release: trimRelease(release) };
    const diagnosis = diagnose(evidence, this.#now);
    const cause = told ?? diagnosis.cause;
    const stuckMs = this.#now - (diagnosis.since ?? stuckSince(evidence.release));
    const isStuck = stuckMs >= STUCK_AFTER_MS && cause !== "Running";
    if (isStuck) {
      this.#census.stuck[cause] = (this.#census.stuck[cause] ?? 0) + 1;
      this.#census.longestStuckMs = Math.max(this.#census.longestStuckMs, stuckMs);
    }
    // Tender's own are told of by their cluster.
    if (!policy || isOwn(release)) return;
    const isLeftAlone = !policy.heals || !!release.metadata.deletionTimestamp;
    const needs = isLeftAlone
      ? isStuck && releaseNeedsPerson(planRemediation(evidence, diagnosis, policy, this.#now).action, false)
      : releaseNeedsPerson(toldAction, true);
    this.#note(release, needs ? { need: "Person", cause } : undefined, true);
  }

  #note(object: KubeObject, alert: Omit<Alert, "about"> | undefined, isUnwell: boolean): void {
    const about = describe(refOf(object));
    const open = this.#open.get(about);
    const kept = open && (alert ? alert.need === open.need : isUnwell) ? open : undefined;
    const fresh =
      alert && !kept && (open || this.#room-- > 0)
        ? {
            about,
            need: alert.need,
            cause: shorten(alert.cause, MAX_WORD),
            addon: alert.addon && shorten(alert.addon, MAX_WORD),
          }
        : undefined;
    const found = kept ?? fresh;
    if (found) this.#census.alerts.push(found);
  }
}

/** The cause and the step that healing last told of. Whoever writes a release can write that annotation. */
function toldOf(release: HelmRelease): string[] {
  const told = healRecordOf(release).told?.split(" ") ?? [];
  return Object.hasOwn(CAUSES, told[0] ?? "") ? told : [];
}

export interface AlertChanges {
  firing: Alert[];
  resolved: Alert[];
}

export function alertChangesOf(before: readonly Alert[], after: readonly Alert[]): AlertChanges {
  const without = (these: readonly Alert[], those: readonly Alert[]): Alert[] => {
    const ids = new Set(those.map(({ need, about }) => `${need} ${about}`));
    return these.filter(({ need, about }) => !ids.has(`${need} ${about}`));
  };
  return { firing: without(after, before), resolved: without(before, after) };
}
