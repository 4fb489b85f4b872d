// Gates: conditions that must hold before Tender writes any addon of a cluster.

import { type Condition, describe, type KubeObject } from "../../api/object.ts";
import { unhealthy, waiting } from "../../api/phases.ts";
import { formatProblem } from "../../api/problem.ts";
import type { PhaseStatus } from "../../api/status.ts";
import type { AwaitedObject } from "../../api/target-cluster.ts";
import { windowProblems } from "../../api/windows.ts";
import type { FluxSupport } from "../../flux/support.ts";
import { hasStatus, type Reader } from "../../kube/reader.ts";
import type { ClusterInput } from "../../render/entry.ts";
import type { DesiredRelease } from "./snapshot.ts";

type Awaited = KubeObject & { status?: { conditions?: Condition[]; observedGeneration?: number } };

export function fluxGate(support: FluxSupport): PhaseStatus | undefined {
  if (support === "absent")
    return waiting("FluxMissing", "waits for Flux on the hub: install it, as with `flux install`");
  if (support === "outdated") return waiting("FluxOutdated", "waits for Flux 2.7 or later on the hub: upgrade it");
  return undefined;
}

/** A Kustomization needs another of Flux's controllers than a chart does. */
export function fluxGateFor(release: DesiredRelease, chartGate: PhaseStatus | undefined): PhaseStatus | undefined {
  if (!release.isKustomization) return chartGate;
  return release.isUnserved
    ? waiting("FluxMissing", "waits for Flux's kustomize-controller on the hub: install it, as with `flux install`")
    : undefined;
}

/** Nothing is planned for a cluster until its status holds its present version, where a Blueprint asks for that. */
export function versionGate(
  isAsked: boolean,
  stored: string | undefined,
  live: string | undefined,
): PhaseStatus | undefined {
  return isAsked && (!stored || (live ?? stored) !== stored)
    ? waiting(
        "VersionUnknown",
        "waits to learn the cluster's Kubernetes version, which Tender must be able to read from it",
      )
    : undefined;
}

/** The first entry of `waitFor` that does not hold. */
export async function awaitedGate(hub: Reader, { metadata, spec }: ClusterInput): Promise<PhaseStatus | undefined> {
  const awaited = spec.waitFor ?? [];
  const lacks = await Promise.all(awaited.map((each) => whatLacks(hub, metadata.namespace, each)));
  const index = lacks.findIndex(Boolean);
  const unmet = awaited[index];
  return (
    unmet &&
    waiting(
      "WaitingForObject",
      `waits for ${describe(unmet)}, which ${lacks[index]}; to go on without it, remove spec.waitFor[${index}]`,
    )
  );
}

/** It names the object's state, and never quotes it: a cluster-scoped one is not the tenant's to read. */
async function whatLacks(
  hub: Reader,
  namespace: string,
  { condition: type, ...ref }: AwaitedObject,
): Promise<string | undefined> {
  let object: Awaited | undefined;
  try {
    object = await hub.get<Awaited>({ ...ref, namespace }, { metadataOnly: !type });
  } catch (error) {
    if (hasStatus(error, 403, 405)) return "Tender may not read";
    if (hasStatus(error, 503)) return "cannot be read now";
    throw error;
  }
  if (!object)
    return (await hub.serves(ref)) ? "does not exist" : `is of a kind that the hub does not serve (${ref.apiVersion})`;
  if (object.metadata.deletionTimestamp) return "is being deleted";
  return !type || holds(object, type) ? undefined : `is not ${type} yet`;
}

/** A controller that has seen an edit, and left a condition as it was, stands by it. Some are only ever written once. */
function holds({ metadata: { generation }, status }: Awaited, type: string): boolean {
  const condition = Array.isArray(status?.conditions)
    ? status.conditions.find((each) => each?.type === type)
    : undefined;
  const isCurrent =
    type.endsWith("Initialized") ||
    [condition?.observedGeneration ?? generation, status?.observedGeneration].includes(generation);
  return condition?.status === "True" && isCurrent;
}

/** Whether an addon's status only repeats a gate that holds its whole cluster. */
export function isGated(status: PhaseStatus, gates: { gate?: PhaseStatus; chartGate?: PhaseStatus }): boolean {
  return [gates.gate, gates.chartGate].some((gate) => gate?.reason === status.reason && gate.phase === status.phase);
}

/** A mistyped window must not be taken for one that is always open. */
export function windowsGate({ spec }: ClusterInput): PhaseStatus | undefined {
  const [problem] = windowProblems(spec.windows, ["spec"]);
  return problem && unhealthy("InvalidSpec", formatProblem(problem));
}
