// Reads a kustomize addon's sources, its Kustomization and its objects on the target. From there on it is assessed as a
// chart's release is.

import type { Addon } from "../../../../api/addon.ts";
import { kinds } from "../../../../api/kinds.ts";
import { ANNOTATIONS, FIELD_MANAGER, LABELS } from "../../../../api/names.ts";
import { conditionOf, describe, type Manifest } from "../../../../api/object.ts";
import type { Identity } from "../../../../flux/identity.ts";
import { inventoryOf } from "../../../../flux/inventory.ts";
import { kustomizationState } from "../../../../flux/kustomization-state.ts";
import { isUnseen } from "../../../../flux/release-state.ts";
import type { SourceReader } from "../../../../flux/source-reader.ts";
import { type Kustomization, SHARD_LABEL } from "../../../../flux/types.ts";
import type { Reader } from "../../../../kube/reader.ts";
import type { RenderedKustomization } from "../../../../render/kustomization.ts";
import { type CheckOptions, HealthChecker } from "../../../../target/health/checker.ts";
import { type HealthReport, healthRulesOf, summarise } from "../../../../target/health/release.ts";
import { timeOf } from "../../../../target/health/result.ts";
import { asStored, contains, type Mapping } from "../../../../util/data.ts";
import type { DesiredRelease, ObservedRelease } from "../../snapshot.ts";
import { checkOptionsFor } from "../health.ts";
import { fluxObjectFacts, type ReleaseContext, targetStateBy } from "../release/observe.ts";

/** It has no Helm release, so it is known by its own name. */
function identityOf({ metadata, spec }: RenderedKustomization["object"] | Kustomization): Identity {
  const targetNamespace = spec.targetNamespace ?? "those of its objects";
  return { local: !spec.kubeConfig, storageNamespace: "", targetNamespace, releaseName: metadata.name };
}

export async function desiredKustomizationOf(
  { object, digest, origin, source, pin }: RenderedKustomization,
  { sources, bodies, clients }: ReleaseContext,
): Promise<DesiredRelease> {
  bodies.set(digest, object);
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

/** The copy of the user's source that stays at the pinned commit, if it has yet to be made. */
export async function missingPinnedSource(
  { origin, source, pin }: RenderedKustomization,
  sources: SourceReader,
): Promise<Manifest[]> {
  const live = pin?.commit && !(await sources.read(source)) && (await sources.read(origin));
  if (!live || !pin.commit) return [];
  const { ref, suspend: _suspend, verify, ...settings } = live.spec as Mapping & { ref?: { branch?: string } };
  // The origin has verified this very commit, perhaps by a tag, which the copy does not name.
  const pinned =
    origin.kind === kinds.gitRepository.kind
      ? { ref: { branch: ref?.branch, commit: pin.commit.split(":")[1] } }
      : { ref: { digest: pin.commit }, verify };
  const labels = {
    [SHARD_LABEL]: live.metadata.labels?.[SHARD_LABEL],
    [LABELS.managedBy]: FIELD_MANAGER,
    [LABELS.shared]: "true",
  };
  const metadata = { namespace: source.namespace, name: source.name, labels };
  return [
    asStored({
      apiVersion: live.apiVersion,
      kind: live.kind,
      metadata,
      spec: { ...settings, ...pinned, interval: "1h" },
    }) as Manifest,
  ];
}

export async function observedKustomizationOf(
  kustomization: Kustomization,
  { rendered, addon }: { rendered?: RenderedKustomization; addon?: Addon },
  context: ReleaseContext,
): Promise<ObservedRelease> {
  const { metadata, spec, status } = kustomization;
  const options = checkOptionsFor(addon?.status?.health, metadata.annotations?.[ANNOTATIONS.digest] ?? "", context);
  const ready = conditionOf(status, "Ready");
  return {
    ...fluxObjectFacts(kustomization),
    isKustomization: true,
    isUpToDate: !!rendered && contains(kustomization, rendered.object),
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
    targetState: await targetStateBy(context.target, (reader) => checkKustomization(reader, kustomization, options)),
  };
}

async function checkKustomization(
  target: Reader,
  kustomization: Kustomization,
  options: CheckOptions,
): Promise<HealthReport> {
  const { managedFields = [], creationTimestamp } = kustomization.metadata;
  const written = managedFields.find(({ manager }) => manager === FIELD_MANAGER)?.time ?? creationTimestamp;
  const checker = new HealthChecker(target, {
    ...options,
    rules: healthRulesOf(kustomization),
    changedAt: timeOf(written),
  });
  const counted = (inventoryOf(kustomization) ?? []).filter((ref) => checker.counts(ref));
  return summarise(checker, await Promise.all(counted.map((ref) => checker.checkRef(ref))));
}
