// The clusters-by-addons view of one or more hubs.

import { styleText } from "node:util";
import type { Addon } from "../../api/addon.ts";
import type { Blueprint, BlueprintStatus } from "../../api/blueprint.ts";
import { conditionOf, fullName } from "../../api/object.ts";
import { causeText, reportedPhase } from "../../api/phases.ts";
import type { Cause, Phase, PhaseStatus } from "../../api/status.ts";
import type { TargetCluster } from "../../api/target-cluster.ts";
import type { Proof } from "../../api/trial.ts";
import { compareText, oneLine } from "../../util/strings.ts";
import { table } from "./table.ts";

export interface HubObjects {
  context: string;
  blueprints: readonly Blueprint[];
  clusters: readonly TargetCluster[];
  addons: readonly Addon[];
}

type Row = PhaseStatus & { context: string; namespace: string; name: string };

export interface Fleet {
  blueprints: (Row & Pick<Partial<BlueprintStatus>, "ready" | "revision" | "rollout"> & { rollback?: string })[];
  clusters: (Row & {
    kubernetesVersion?: string;
    causes: Cause[];
    /** What it still has to prove in each rollout that it is in. */
    proofs: (Pick<Proof, "state" | "message"> & { blueprint: string })[];
    addons: (PhaseStatus & { name: string; version?: string })[];
  })[];
}

const COLOURS = {
  Available: "green",
  Unhealthy: "red",
  Progressing: "cyan",
  Waiting: "yellow",
  Suspended: "gray",
  Removing: "magenta",
} as const;

export function fleetOf(hubs: readonly HubObjects[]): Fleet {
  const byName = (a: Row, b: Row): number => compareText(a.context, b.context) || compareText(fullName(a), fullName(b));
  const rowOf = (context: string, object: Blueprint | TargetCluster): Row => ({
    context,
    namespace: object.metadata.namespace,
    name: object.metadata.name,
    ...reportedPhase(object),
  });
  const clusters = hubs.flatMap(({ context, clusters, addons }) => {
    const byCluster = new Map<string, Fleet["clusters"][number]["addons"]>();
    for (const addon of addons) {
      const id = fullName({ namespace: addon.metadata.namespace, name: addon.spec.cluster });
      byCluster.set(id, [
        ...(byCluster.get(id) ?? []),
        { name: addon.spec.addon, ...reportedPhase(addon), version: addon.status?.version },
      ]);
    }
    return clusters.map((cluster) => ({
      ...rowOf(context, cluster),
      kubernetesVersion: cluster.status?.kubernetesVersion,
      causes: cluster.status?.causes ?? [],
      proofs: (cluster.status?.blueprints ?? []).flatMap(({ name, proof }) =>
        proof?.state === "Proving" || proof?.state === "Waiting"
          ? { blueprint: name, state: proof.state, message: proof.message }
          : [],
      ),
      addons: (byCluster.get(fullName(cluster.metadata)) ?? []).sort((a, b) => compareText(a.name, b.name)),
    }));
  });
  const blueprints = hubs.flatMap(({ context, blueprints }) =>
    blueprints.map((each) => ({
      ...rowOf(context, each),
      ready: each.status?.ready,
      revision: each.status?.revision,
      rollout: each.status?.rollout,
      rollback: conditionOf(each.status, "RolledBack")?.message,
    })),
  );
  return { blueprints: blueprints.sort(byName), clusters: clusters.sort(byName) };
}

export function haltAdvice({ namespace, name }: { namespace?: string; name: string }): string {
  return `To go back, revert the change, or run \`tender rollback ${name} -n ${namespace}\`.`;
}

export function printFleet({ blueprints, clusters }: Fleet, whenEmpty = "", isWide = false): string {
  const all = [...blueprints, ...clusters];
  const varies = (part: "context" | "namespace"): boolean => new Set(all.map((row) => row[part])).size > 1;
  const parts = (["context", "namespace"] as const).filter(varies);
  const label = (row: Row): string => oneLine([...parts.map((part) => row[part]), row.name].join("/"));
  const painted = (phase: Phase): string => styleText(COLOURS[phase], phase);

  const names = [...new Set(clusters.flatMap(({ addons }) => addons.map(({ name }) => name)))].sort();
  const grid = clusters.map((cluster) => [
    label(cluster),
    painted(cluster.phase),
    ...(isWide ? [oneLine(cluster.kubernetesVersion ?? "-")] : []),
    ...names
      .map((name) => cluster.addons.find((addon) => addon.name === name))
      .map((addon) =>
        addon ? `${painted(addon.phase)}${isWide && addon.version ? ` ${oneLine(addon.version)}` : ""}` : "-",
      ),
  ]);
  const troubles = clusters
    .filter(({ phase }) => phase !== "Available")
    .flatMap((cluster) => {
      const texts =
        cluster.causes.length > 0 && cluster.reason !== "Unseen" ? cluster.causes.map(causeText) : [cluster.message];
      return texts.map((text) => `${label(cluster)}: ${oneLine(text)}`);
    });
  const summaries = blueprints.map(
    (each) =>
      `Blueprint ${label(each)} is ${painted(each.phase)} (${oneLine(each.ready ?? "0/0")}): ${oneLine(each.message)}`,
  );
  // A halt or a wait of the rollout is already the Blueprint's own message.
  const halts = blueprints
    .filter(({ rollout }) => rollout?.state === "Halted")
    .map((each) => oneLine(haltAdvice(each)));
  const rollouts = blueprints.flatMap(({ revision, rollout, phase, reason, ...row }) =>
    !rollout ||
    rollout.state === "Finished" ||
    rollout.state === "Halted" ||
    (phase === "Waiting" && reason === rollout.state)
      ? []
      : oneLine(
          `Revision ${revision}${blueprints.length > 1 ? ` of ${label({ ...row, phase, reason })}` : ""}: ${rollout.message}`,
        ),
  );
  const rollbacks = blueprints.flatMap((each) =>
    each.rollback ? oneLine(`Blueprint ${label(each)}: ${each.rollback}`) : [],
  );
  const proofs = clusters.flatMap((cluster) =>
    cluster.proofs.map(({ blueprint, message }) => oneLine(`  ${label(cluster)} (${blueprint}): ${message}`)),
  );
  const sections = [
    grid.length > 0
      ? table([["CLUSTER", "PHASE", ...(isWide ? ["KUBERNETES"] : []), ...names.map(oneLine)], ...grid])
      : whenEmpty,
    troubles.join("\n"),
    [...summaries, ...halts, ...rollouts, ...rollbacks].join("\n"),
    proofs.length > 0 ? ["Still to prove:", ...proofs.map((line) => `  ${line}`)].join("\n") : "",
  ];
  return sections.filter(Boolean).join("\n\n");
}
