// Adoption and renames: how an addon takes over a Helm release that already exists.

import { type AdoptedSettings, adoptedSettings } from "../../../api/adopted.ts";
import type { BlueprintAddon } from "../../../api/blueprint.ts";
import { ANNOTATIONS } from "../../../api/names.ts";
import type { Manifest } from "../../../api/object.ts";
import type { TargetClusterSpec } from "../../../api/target-cluster.ts";
import { releasedIdentityOf } from "../../../flux/identity.ts";
import { fluxWaitsForPods } from "../../../flux/release-state.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import { isMapping, type Mapping, parseStored } from "../../../util/data.ts";

export function adoptedSettingsOf({ metadata }: HelmRelease): AdoptedSettings | undefined {
  return parseStored(adoptedSettings, metadata.annotations?.[ANNOTATIONS.adopted]);
}

export function settingsOnAdoption(release: HelmRelease): AdoptedSettings {
  const { storageNamespace, targetNamespace, releaseName } = releasedIdentityOf(release);
  const { reconcileStrategy, ...chart } = adoptedSettings.shape.chart.parse(release.spec.chart?.spec ?? {});
  // The default is left out, so that the chart is the one that other clusters share.
  const settings = reconcileStrategy === "Revision" ? { ...chart, reconcileStrategy } : chart;
  return {
    v: 1,
    storageNamespace,
    targetNamespace,
    releaseName,
    fluxWaits: fluxWaitsForPods(release),
    chart: settings,
  };
}

/** Whether this addon names the Helm release that another, no longer wanted, has. */
export function isRenameOf(addon: BlueprintAddon, release: HelmRelease): boolean {
  const { targetNamespace, releaseName } = releasedIdentityOf(release);
  return (
    !!addon.chart &&
    (addon.namespace ?? addon.name) === targetNamespace &&
    (addon.chart.releaseName ?? addon.name) === releaseName
  );
}

interface FormerOwner {
  what: string;
  /** The label or annotation that names it. */
  mark: string;
  protection: [key: string, value: string];
  where: string;
}

const FORMER_OWNERS: FormerOwner[] = [
  {
    what: "Helm release",
    mark: "meta.helm.sh/release-name",
    protection: ["helm.sh/resource-policy", "keep"],
    where: "that chart's template",
  },
  {
    what: "Kustomization",
    mark: "kustomize.toolkit.fluxcd.io/name",
    protection: ["kustomize.toolkit.fluxcd.io/prune", "disabled"],
    where: "Git",
  },
  {
    what: "ResourceSet",
    mark: "resourceset.fluxcd.controlplane.io/name",
    protection: ["fluxcd.controlplane.io/prune", "disabled"],
    where: "its template",
  },
  {
    what: "Argo CD application",
    mark: "argocd.argoproj.io/tracking-id",
    protection: ["argocd.argoproj.io/sync-options", "Prune=false,Delete=false"],
    where: "Git",
  },
];

/** One Secret can hold the kubeconfigs of several clusters. `externalKey` is known to be the same cluster's. */
export function usesKubeConfig(
  { kubeConfig: theirs }: HelmRelease["spec"],
  ours: TargetClusterSpec["kubeConfig"],
): boolean {
  const keyOf = (key = "value"): string => (key === "value.yaml" ? "value" : key);
  const keys = [ours?.secretRef?.key, ours?.externalKey ?? ours?.secretRef?.key].map(keyOf);
  return (
    theirs?.configMapRef?.name === ours?.configMapRef?.name &&
    theirs?.secretRef?.name === ours?.secretRef?.name &&
    keys.includes(keyOf(theirs?.secretRef?.key))
  );
}

/** Why it would not be safe to adopt, apart from a reinstall. `kubeConfig` is the cluster's. */
export function adoptionRefusal(
  { metadata, spec }: HelmRelease,
  kubeConfig: TargetClusterSpec["kubeConfig"],
): string | undefined {
  const marks = { ...metadata.labels, ...metadata.annotations };
  const isProtected = ({ protection: [key, value] }: FormerOwner): boolean =>
    value.split(",").every((part) => marks[key]?.includes(part));
  const owner = FORMER_OWNERS.find((each) => marks[each.mark] && !isProtected(each));
  if (owner) {
    const annotation = owner.protection.join(": ");
    return `${owner.what} ${marks[owner.mark]} would still delete it, and Flux would then uninstall it. Add the annotation "${annotation}" in ${owner.where}, let that be applied, and then take the HelmRelease out of there`;
  }
  const [reference] = metadata.ownerReferences ?? [];
  if (reference) return `it is deleted with its owner, ${reference.kind} ${reference.name}. Remove its ownerReferences`;
  if (!usesKubeConfig(spec, kubeConfig))
    return "its kubeConfig is not this cluster's, so it may be on another one. Make them name the same Secret and key, or the same ConfigMap";
  return undefined;
}

/** What a Blueprint can say, or Tender says itself. All else, such as a serviceAccountName, stays unless the Blueprint sets it. */
const TAKEN_OVER = [
  "chart",
  "chartRef",
  "kubeConfig",
  "dependsOn",
  "values",
  "valuesFrom",
  "postRenderers",
  "commonMetadata",
  "driftDetection",
  "healthCheckExprs",
  "test",
];
const TAKEN_OVER_IN_ACTIONS = ["remediation", "strategy", "disableWait"];

export function fieldsToTakeOver({ spec }: HelmRelease): Mapping {
  const pick = (from: object | undefined, fields: string[]): Mapping =>
    Object.fromEntries(Object.entries(from ?? {}).filter(([key]) => fields.includes(key)));
  return {
    ...pick(spec, TAKEN_OVER),
    install: pick(spec.install, TAKEN_OVER_IN_ACTIONS),
    upgrade: pick(spec.upgrade, TAKEN_OVER_IN_ACTIONS),
  };
}

/** The spec that the release will have once adopted. */
export function specAfterAdoption(release: HelmRelease, desired: Manifest): Mapping {
  const without = (from: object | undefined, fields: string[]): Mapping =>
    Object.fromEntries(Object.entries(from ?? {}).filter(([key]) => !fields.includes(key)));
  const declared = isMapping(desired.spec) ? desired.spec : {};
  const action = (name: "install" | "upgrade"): Mapping => ({
    ...without(release.spec[name], TAKEN_OVER_IN_ACTIONS),
    ...(declared[name] as Mapping),
  });
  return { ...without(release.spec, TAKEN_OVER), ...declared, install: action("install"), upgrade: action("upgrade") };
}
