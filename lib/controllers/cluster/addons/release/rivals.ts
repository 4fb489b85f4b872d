// Finds another HelmRelease, of any name, that manages the Helm release which an addon is about to make.
import type { BlueprintAddon } from "../../../../api/blueprint.ts";
import { kinds } from "../../../../api/kinds.ts";
import { ANNOTATIONS, LABELS, SYSTEM_NAMESPACE } from "../../../../api/names.ts";
import { type KubeObject, versionOf } from "../../../../api/object.ts";
import type { TargetCluster } from "../../../../api/target-cluster.ts";
import { type Identity, releasedIdentityOf } from "../../../../flux/identity.ts";
import { runningAction } from "../../../../flux/release-state.ts";
import { FLUX_LABELS, type HelmRelease } from "../../../../flux/types.ts";
import type { Reader } from "../../../../kube/reader.ts";
import type { AddonView, Rival } from "../../snapshot.ts";
import { adoptionRefusal } from "../adoption.ts";

type Place = Pick<Identity, "targetNamespace" | "releaseName">;

/** Two releases of one name in one namespace fight over their objects, even where Helm stores them apart. */
function isAt(release: HelmRelease, { targetNamespace, releaseName }: Place): boolean {
  const theirs = releasedIdentityOf(release);
  return (
    theirs.releaseName === releaseName && [theirs.targetNamespace, theirs.storageNamespace].includes(targetNamespace)
  );
}

/** By addon, the releases beside the cluster that no Tender made, and that use its very kubeconfig. */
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
  const beside = foreign.filter(({ spec: { kubeConfig } }) =>
    (["secretRef", "configMapRef"] as const).every((ref) => kubeConfig?.[ref]?.name === spec.kubeConfig?.[ref]?.name),
  );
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

export function rivalOf(release: HelmRelease, { spec }: TargetCluster, isAdopted: boolean): Rival {
  const { namespace, name } = release.metadata;
  const refusal = release.spec.serviceAccountName
    ? "it names a service account, which a HelmRelease under another name would lose"
    : adoptionRefusal(release, spec.kubeConfig);
  const adoption = {
    refusal,
    version: versionOf(release),
    chartName: release.status?.history?.[0]?.chartName,
    isOrphaned:
      !!release.spec.suspend &&
      !!release.metadata.annotations?.[ANNOTATIONS.orphaned] &&
      !release.metadata.deletionTimestamp,
    isBusy: runningAction(release) !== undefined || !!release.metadata.deletionTimestamp,
  };
  return { namespace, name, adoption: isAdopted ? adoption : undefined };
}
