// Puts one HelmRelease in a Blueprint's terms, and lists what those cannot express.
import type { Chart } from "../../api/chart.ts";
import { kinds } from "../../api/kinds.ts";
import { SYSTEM_NAMESPACE } from "../../api/names.ts";
import { fullName, type Named } from "../../api/object.ts";
import { releaseOptions } from "../../api/release-options.ts";
import type { TargetClusterSpec } from "../../api/target-cluster.ts";
import { releasedIdentityOf } from "../../flux/identity.ts";
import type { HelmRelease, Source } from "../../flux/types.ts";
import { escapeVariables } from "../../render/variables.ts";
import { asStored, isMapping, type Mapping } from "../../util/data.ts";

export interface ImportedRelease {
  /** Its `namespace/name`. */
  id: string;
  name: string;
  cluster: { namespace: string; kubeConfig?: TargetClusterSpec["kubeConfig"] };
  /** What no cluster can override. Releases that differ here are different addons. */
  fixed: { namespace: string; chart: Chart };
  releaseName: string;
  version?: string;
  timeout?: string;
  interval?: string;
  values: Mapping;
  valuesFrom: NonNullable<Chart["valuesFrom"]>;
  dependsOn: string[];
}

/** Says what is left out of a release, or needs a person's eye. */
export type Note = (id: string, text: string) => void;

export type FindRepository = (id: Named) => Source | undefined;

type Spec = HelmRelease["spec"] & { values?: Mapping; interval?: string };

const CARRIED_OVER = [
  "chart",
  "chartRef",
  "kubeConfig",
  "dependsOn",
  "releaseName",
  "targetNamespace",
  "storageNamespace",
  "timeout",
  "interval",
  "values",
  "valuesFrom",
];
const ACTIONS = ["install", "upgrade", "uninstall"];

export function importRelease(release: HelmRelease, findRepository: FindRepository, say: Note): ImportedRelease {
  const { metadata } = release;
  const spec: Spec = release.spec;
  const id = fullName(metadata);
  const note = (text: string): void => say(id, text);
  const { targetNamespace, storageNamespace, releaseName } = releasedIdentityOf(release);
  const cluster = { namespace: spec.kubeConfig ? metadata.namespace : SYSTEM_NAMESPACE, kubeConfig: spec.kubeConfig };
  if (cluster.namespace !== metadata.namespace && spec.valuesFrom?.length)
    note(`valuesFrom will be read in ${cluster.namespace}, so copy what it names there before you adopt`);
  if (cluster.namespace !== metadata.namespace && spec.serviceAccountName)
    note(`the service account will be looked for in ${cluster.namespace}, so create it there before you adopt`);
  if (spec.dependsOn?.some((each) => "readyExpr" in each)) note("spec.dependsOn[].readyExpr is left out");
  const options = { ...optionsOf(spec, note), ...(storageNamespace !== targetNamespace && { storageNamespace }) };
  const chart = {
    ...sourceOf(release, cluster.namespace, findRepository, note),
    ...(Object.keys(options).length > 0 && { release: escaped(options) }),
  };
  return {
    id,
    name: metadata.name,
    cluster,
    fixed: asStored({ namespace: targetNamespace, chart }),
    releaseName,
    version: spec.chart && String(spec.chart.spec.version ?? "*"),
    timeout: spec.timeout,
    interval: spec.interval,
    values: escaped(spec.values ?? {}),
    valuesFrom: (spec.valuesFrom ?? []) as ImportedRelease["valuesFrom"],
    dependsOn: (spec.dependsOn ?? []).map((each) =>
      fullName({ namespace: each.namespace || metadata.namespace, name: each.name }),
    ),
  };
}

/** A text that looks like one of Tender's variables must stay that text. */
function escaped<T>(data: T): T {
  return JSON.parse(
    JSON.stringify(data, (_key, value) => (typeof value === "string" ? escapeVariables(value) : value)),
  );
}

function optionsOf(spec: Spec, note: (text: string) => void): Mapping {
  const fits = (path: string[], value: unknown): boolean => {
    const isAllowed = releaseOptions.safeParse(path.reduceRight((inner, key) => ({ [key]: inner }), value)).success;
    const why = /^(remediation|strategy|rollback)$/.test(path.at(-1) ?? "")
      ? ": Tender retries a failure in place"
      : "";
    if (!isAllowed) note(`spec.${path.join(".")} is left out${why}`);
    return isAllowed;
  };
  const entries = Object.entries(spec).filter(([key, value]) => !CARRIED_OVER.includes(key) && value !== null);
  return Object.fromEntries(
    entries.flatMap(([key, value]) => {
      if (!ACTIONS.includes(key) || !isMapping(value)) return fits([key], value) ? [[key, value]] : [];
      const kept = Object.entries(value).filter(
        ([field, item]) => !(field === "createNamespace" && item) && fits([key, field], item),
      );
      return kept.length > 0 ? [[key, Object.fromEntries(kept)]] : [];
    }),
  );
}

/** A repository is given by its URL where that says all, so that clusters with a copy each can share one addon. */
function sourceOf(
  { metadata, spec }: HelmRelease,
  clusterNamespace: string,
  findRepository: FindRepository,
  note: (text: string) => void,
): Chart {
  const located = ({ kind, name, namespace }: { kind: string; name: string; namespace?: string }): never =>
    ({ kind, name, namespace: namespace || metadata.namespace }) as never;
  if (!spec.chart) return { chartRef: spec.chartRef && located(spec.chartRef) };
  const {
    chart: name,
    sourceRef,
    version: _version,
    interval: _interval,
    reconcileStrategy,
    valuesFiles,
    verify,
    ...rest
  } = spec.chart.spec as typeof spec.chart.spec & Chart & Mapping;
  for (const key of Object.keys(rest)) note(`spec.chart.spec.${key} is left out`);
  const settings = {
    name,
    valuesFiles,
    verify,
    reconcileStrategy: reconcileStrategy === "Revision" ? reconcileStrategy : undefined,
  };
  const reference: Named = located(sourceRef);
  const found = sourceRef.kind === kinds.helmRepository.kind ? findRepository(reference) : undefined;
  const {
    url = "",
    type: _type,
    interval: _every,
    timeout: _timeout,
    provider = "generic",
    ...more
  } = (found?.spec ?? {}) as Source["spec"] & Mapping;
  const isPlain =
    Object.keys(more).every((key) => /^(secretRef|certSecretRef)$/.test(key)) &&
    /^(https?|oci):\/\/[^/@$]+(\/|$)/.test(url);
  const staysBeside = reference.namespace === clusterNamespace || (Object.keys(more).length === 0 && !verify);
  if (!isPlain || !staysBeside) return { sourceRef: reference as never, ...settings };
  return {
    repo: url.replace(/\/+$/, ""),
    ...settings,
    ...more,
    provider: provider === "generic" ? undefined : provider,
  } as Chart;
}
