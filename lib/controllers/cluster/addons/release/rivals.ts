// Finds another HelmRelease, of any name, that manages the Helm release which an addon is about to make.

import type { BlueprintAddon } from "../../../../api/blueprint.ts";
import { kinds } from "../../../../api/kinds.ts";
import { ANNOTATIONS, LABELS, SYSTEM_NAMESPACE } from "../../../../api/names.ts";
import { fullName, type KubeObject, type Ref, refOf, type Version, versionOf } from "../../../../api/object.ts";
import type { TargetCluster } from "../../../../api/target-cluster.ts";
import { type Identity, releasedIdentityOf } from "../../../../flux/identity.ts";
import { runningAction } from "../../../../flux/release-state.ts";
import { sourceOf, sourceRef } from "../../../../flux/source-state.ts";
import { FLUX_LABELS, type HelmRelease } from "../../../../flux/types.ts";
import type { Reader } from "../../../../kube/reader.ts";
import type { RenderedRelease } from "../../../../render/helm-release.ts";
import type { AddonView, Rival } from "../../snapshot.ts";
import { adoptionRefusal, usesKubeConfig } from "../adoption.ts";

type Place = Pick<Identity, "targetNamespace" | "releaseName">;

/** Two releases of one name in one namespace fight over their objects, even where Helm stores them apart. */
function isAt(release: HelmRelease, { targetNamespace, releaseName }: Place): boolean {
  const theirs = releasedIdentityOf(release);
  return (
    theirs.releaseName === releaseName && [theirs.targetNamespace, theirs.storageNamespace].includes(targetNamespace)
  );
}

/** By addon, the releases beside the cluster that no Tender made, and that use its kubeconfig's Secret. */
export async function rivalsOnHub(
  hub: Reader,
  { metadata, spec }: TargetCluster,
  unreleased: readonly BlueprintAddon[],
): Promise<Map<string, HelmRelease>> {
  if (unreleased.length === 0) return new Map();
  // A release on the hub itself can be in any namespace, and only the system's may look there.
  const namespace = spec.local && metadata.namespace === SYSTEM_NAMESPACE ? undefined : metadata.namespace;
  const foreign = await hub.list<HelmRelease>(kinds.helmRelease, {
    namespace,
    labelSelector: `!${LABELS.cluster}`,
    cached: true,
  });
  const isSure = (release: HelmRelease): boolean => usesKubeConfig(release.spec, spec.kubeConfig);
  const secret = spec.kubeConfig?.secretRef?.name;
  const byOtherKey = foreign.filter(
    (each) => secret && each.spec.kubeConfig?.secretRef?.name === secret && !isSure(each),
  );
  // Another key of the Secret may lead to this cluster too, unless it is another TargetCluster's.
  const clusters =
    byOtherKey.length > 0 ? await hub.list<TargetCluster>(kinds.targetCluster, { namespace, cached: true }) : [];
  const beside = [
    ...foreign.filter(isSure),
    ...byOtherKey.filter((each) => !clusters.some((other) => usesKubeConfig(each.spec, other.spec.kubeConfig))),
  ];
  return new Map(
    unreleased.flatMap(({ name, namespace: targetNamespace = name, chart }) => {
      const rival = beside.find((each) => isAt(each, { targetNamespace, releaseName: chart?.releaseName ?? name }));
      return rival ? [[name, rival]] : [];
    }),
  );
}

/** One that reaches the cluster by another kubeconfig is known by the labels on its workloads. */
export async function rivalOnTarget(
  hub: Reader,
  { objectName, desired }: AddonView,
  namespace: string,
  workloads: readonly KubeObject[],
): Promise<Rival | undefined> {
  const identity = desired?.release?.identity;
  const { labels } =
    workloads.find(
      ({ metadata: { annotations } }) =>
        annotations?.["meta.helm.sh/release-name"] === identity?.releaseName &&
        annotations?.["meta.helm.sh/release-namespace"] === identity?.targetNamespace,
    )?.metadata ?? {};
  const owner = { namespace: labels?.[FLUX_LABELS.namespace], name: labels?.[FLUX_LABELS.name] ?? "" };
  if (!identity || !owner.name || (owner.namespace === namespace && owner.name === objectName)) return undefined;
  const release = await hub.get<HelmRelease>({ ...kinds.helmRelease, ...owner });
  return release && isAt(release, identity) && !release.metadata.annotations?.[ANNOTATIONS.orphaned]
    ? { namespace: release.metadata.namespace, name: release.metadata.name }
    : undefined;
}

/** Values that the addon's own release would not find, since they lie beside the former one. */
async function strandedValues(
  hub: Reader,
  former: HelmRelease,
  { release }: RenderedRelease,
): Promise<string | undefined> {
  const [from, to] = [former.metadata.namespace, release.metadata.namespace];
  for (const { kind, name } of from === to ? [] : (release.spec.valuesFrom ?? [])) {
    const [there, here] = await Promise.all(
      [from, to].map((namespace) => hub.get({ apiVersion: "v1", kind, namespace, name }, { metadataOnly: true })),
    );
    if (there && !here) return `it takes values from ${kind} ${from}/${name}. Copy that to namespace ${to} first`;
  }
  return undefined;
}

/** Only Flux's own word counts, since a release can be named so that its chart's name is someone else's. */
async function generatedChartOf(
  hub: Reader,
  release: HelmRelease,
): Promise<{ ref: Ref; version: Version } | undefined> {
  const id = release.spec.chart && sourceOf(release);
  const chart = id && release.status?.helmChart === fullName(id) ? await hub.get(sourceRef(id)) : undefined;
  return chart && !chart.metadata.labels?.[LABELS.shared]
    ? { ref: refOf(chart), version: versionOf(chart) }
    : undefined;
}

/** `rendered` is set where the addon is to take the release over. */
export async function rivalOf(
  hub: Reader,
  release: HelmRelease,
  { cluster, rendered }: { cluster: TargetCluster; rendered?: RenderedRelease },
): Promise<Rival> {
  const { namespace, name } = release.metadata;
  if (!rendered) return { namespace, name };
  const account = release.spec.serviceAccountName;
  const refusal =
    account && !rendered.release.spec.serviceAccountName
      ? `it names the service account ${namespace}/${account}. Set chart.release.serviceAccountName to one in ${cluster.metadata.namespace}`
      : (adoptionRefusal(release, cluster.spec.kubeConfig) ?? (await strandedValues(hub, release, rendered)));
  const adoption = {
    refusal,
    version: versionOf(release),
    chartName: release.status?.history?.[0]?.chartName,
    chart: await generatedChartOf(hub, release),
    isOrphaned:
      !!release.spec.suspend &&
      !!release.metadata.annotations?.[ANNOTATIONS.orphaned] &&
      !release.metadata.deletionTimestamp,
    isBusy: runningAction(release) !== undefined || !!release.metadata.deletionTimestamp,
  };
  return { namespace, name, adoption };
}
