// Reads a kustomize addon's sources, its Kustomization and its objects on the target. From there on it is assessed as a
// chart's release is.

import type { Addon } from "../../../../api/addon.ts";
import { kinds } from "../../../../api/kinds.ts";
import { ANNOTATIONS, FIELD_MANAGER } from "../../../../api/names.ts";
import { conditionOf, describe, type Manifest } from "../../../../api/object.ts";
import type { Identity } from "../../../../flux/identity.ts";
import { inventoryOf } from "../../../../flux/inventory.ts";
import { kustomizationState } from "../../../../flux/kustomization-state.ts";
import { isUnseen } from "../../../../flux/release-state.ts";
import type { Kustomization } from "../../../../flux/types.ts";
import type { Reader } from "../../../../kube/reader.ts";
import type { RenderedKustomization } from "../../../../render/kustomization.ts";
import { type CheckOptions, HealthChecker } from "../../../../target/health/checker.ts";
import { type HealthReport, healthRulesOf, summarise } from "../../../../target/health/release.ts";
import { timeOf } from "../../../../target/health/result.ts";
import { contains } from "../../../../util/data.ts";
import type { Inputs } from "../../inputs.ts";
import type { DesiredRelease, ObservedRelease } from "../../snapshot.ts";
import { checkOptionsFor } from "../health.ts";
import { fluxObjectFacts, type ReleaseContext, targetStateBy } from "../release/observe.ts";
import { originsOf } from "./origins.ts";
import { bodyName } from "./pruning.ts";

/** It has no Helm release, so it is known by its own name. */
function identityOf({ metadata, spec }: RenderedKustomization["object"] | Kustomization): Identity {
  const targetNamespace = spec.targetNamespace ?? "those of its objects";
  return { local: !spec.kubeConfig, storageNamespace: "", targetNamespace, releaseName: metadata.name };
}

function withPruning(object: RenderedKustomization["object"], prune: boolean | undefined): Manifest {
  return { ...object, spec: { ...object.spec, prune } };
}

export async function desiredKustomizationOf(
  { object, digest, origin, source, pin }: RenderedKustomization,
  { sources, bodies, clients, target }: ReleaseContext,
): Promise<DesiredRelease> {
  // The first is for a new Kustomization. Only a look at the cluster tells which objects Flux may prune.
  bodies.set(digest, target.reader ? object : withPruning(object, false));
  bodies.set(bodyName(digest, true), object);
  bodies.set(bodyName(digest, false), withPruning(object, false));
  const [upstream, state] = await Promise.all([sources.state(origin), sources.state(source)]);
  return {
    isKustomization: true,
    isUnserved: !(await clients.hub.serves(kinds.kustomization)) || undefined,
    digest,
    identity: identityOf(object),
    // It is never written with a source that moves.
    chart: { ...state, fetched: state.fetched && (!pin || !!pin.commit), chartName: object.spec.path ?? "." },
    upstream,
    range: pin && { chart: upstream, upstream, annotation: pin.annotation, newest: await sources.commit(origin) },
  };
}

export async function observedKustomizationOf(
  kustomization: Kustomization,
  { rendered, addon }: { rendered?: RenderedKustomization; addon?: Addon },
  context: ReleaseContext & Pick<Inputs, "cluster">,
): Promise<ObservedRelease> {
  const { metadata, spec, status } = kustomization;
  const options = checkOptionsFor(addon?.status?.health, metadata.annotations?.[ANNOTATIONS.digest] ?? "", context);
  const ready = conditionOf(status, "Ready");
  return {
    ...fluxObjectFacts(kustomization),
    isKustomization: true,
    isUpToDate: !!rendered && contains(kustomization, withPruning(rendered.object, spec.prune)),
    identity: identityOf(kustomization),
    chartRef: describe({ namespace: metadata.namespace, ...spec.sourceRef }),
    chartName: spec.path ?? ".",
    chartVersion: status?.lastAppliedRevision?.replace(/^.*:([0-9a-f]{12})[0-9a-f]*$/, "$1"),
    revision: status?.lastAppliedRevision ? 1 : 0,
    fluxWaits: !!spec.wait || !!healthRulesOf(kustomization)?.ignoresAll,
    unseen: isUnseen(kustomization),
    isRunningAction: false,
    uninstallError: ready?.reason === "PruneFailed" ? ready.message : undefined,
    state: kustomizationState(kustomization),
    origins: await originsOf(kustomization, context.target, {
      clusterId: context.cluster.metadata.annotations?.[ANNOTATIONS.identity],
      writtenAt: writtenAt(kustomization),
    }),
    targetState: await targetStateBy(context.target, (reader) => checkKustomization(reader, kustomization, options)),
  };
}

/** When Tender last applied it. */
function writtenAt({ metadata: { managedFields = [], creationTimestamp } }: Kustomization): number {
  return timeOf(managedFields.find(({ manager }) => manager === FIELD_MANAGER)?.time ?? creationTimestamp);
}

async function checkKustomization(
  target: Reader,
  kustomization: Kustomization,
  options: CheckOptions,
): Promise<HealthReport> {
  const checker = new HealthChecker(target, {
    ...options,
    rules: healthRulesOf(kustomization),
    changedAt: writtenAt(kustomization),
  });
  const counted = (inventoryOf(kustomization) ?? []).filter((ref) => checker.counts(ref));
  return summarise(checker, await Promise.all(counted.map((ref) => checker.checkRef(ref))));
}
