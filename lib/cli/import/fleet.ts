// Sorts imported releases into clusters and addons, and writes those as one Blueprint and its TargetClusters.
import { isDeepStrictEqual } from "node:util";
import type { BlueprintAddon } from "../../api/blueprint.ts";
import { kinds } from "../../api/kinds.ts";
import { SYSTEM_NAMESPACE } from "../../api/names.ts";
import type { Manifest } from "../../api/object.ts";
import { formatProblem } from "../../api/problem.ts";
import { DEFAULT_TIMEOUT } from "../../render/entry.ts";
import { validateBlueprint } from "../../render/validate.ts";
import { asStored, groupBy, type Mapping, nonEmpty } from "../../util/data.ts";
import { digest } from "../../util/digest.ts";
import type { ImportedRelease, Note } from "./release.ts";
import { asWritten, commonest, ownValues, sharedValues } from "./shared-values.ts";

const MAX_ADDON_NAME = 50;

interface Cluster {
  name: string;
  namespace: string;
  kubeConfig: ImportedRelease["cluster"]["kubeConfig"];
  variables: Map<string, string>;
  overrides: Map<string, Mapping>;
}

type Placed = ImportedRelease & { on: Cluster };

/** Releases that can be one entry of the Blueprint, each on another cluster. */
interface Family {
  name: string;
  dependsOn: string[];
  members: Placed[];
}

export function importFleet(releases: readonly ImportedRelease[], name: string, note: Note): Manifest[] {
  const placed = placeOnClusters(releases.filter((release) => isExpressible(release, note)));
  const clusters = [...new Set(placed.map(({ on }) => on))];
  if (clusters.length === 0) return [];
  const addons = familiesOf(placed, note).map((family) => addonOf(family, clusters));
  const namespaces = [...new Set(clusters.map(({ namespace }) => namespace))];
  const sources = addons.flatMap(({ chart }) => (chart?.sourceRef ?? chart?.chartRef)?.namespace ?? []);
  const [only, other] = new Set([...namespaces, ...sources]);
  const namespace = only && !other ? only : SYSTEM_NAMESPACE;
  const namespaceSelector = namespaces.some((each) => each !== namespace)
    ? { matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "In", values: namespaces }] }
    : undefined;
  // A key of its own, so that a cluster can be in several imports.
  const labels = { [`blueprint.tender.dev/${name}`]: "true" };
  return asStored([
    {
      ...kinds.blueprint,
      metadata: { name, namespace },
      spec: { clusterSelector: { matchLabels: labels }, namespaceSelector, addons },
    },
    ...clusters.map(({ name, namespace, kubeConfig, variables, overrides }) => ({
      ...kinds.targetCluster,
      metadata: { name, namespace, labels },
      spec: {
        ...(kubeConfig ? { kubeConfig } : { local: true }),
        variables: nonEmpty([...variables]) && Object.fromEntries(variables),
        addons: nonEmpty([...overrides]) && Object.fromEntries(overrides),
      },
    })),
  ]);
}

function isExpressible({ id, fixed, version, timeout, values, valuesFrom }: ImportedRelease, note: Note): boolean {
  const addon = { name: "any", ...fixed, timeout, chart: { ...fixed.chart, version, values, valuesFrom } };
  const [problem] = validateBlueprint(
    SYSTEM_NAMESPACE,
    asStored({ clusterSelector: { matchLabels: { any: "any" } }, addons: [addon] }),
  );
  if (problem)
    note(id, `the whole release is left out, because of ${formatProblem({ ...problem, path: problem.path.slice(3) })}`);
  return !problem;
}

function uniqueName(wanted: string, taken: Set<string>): string {
  const base =
    wanted
      .replace(/[^a-z0-9]+/g, "-")
      .slice(0, MAX_ADDON_NAME)
      .replace(/^-|-$/g, "") || "x";
  let name = base;
  for (let number = 2; taken.has(name); number++) name = `${base}-${number}`;
  taken.add(name);
  return name;
}

/** A cluster is named after its kubeconfig, or after its namespace where the kubeconfig's name says nothing. */
function placeOnClusters(releases: readonly ImportedRelease[]): Placed[] {
  const taken = new Set<string>();
  return [...groupBy(releases, ({ cluster }) => digest(cluster)).values()].flatMap((group) => {
    const { namespace = "", kubeConfig } = group[0]?.cluster ?? {};
    const given =
      (kubeConfig?.secretRef ?? kubeConfig?.configMapRef)?.name.replace(/(^|-)(admin-)?kubeconfig($|-)/, "") ?? "hub";
    const name = uniqueName(/^(cluster)?$/.test(given) ? namespace : given, taken);
    const on = { name, namespace, kubeConfig, variables: new Map(), overrides: new Map() };
    return group.map((release) => ({ ...release, on }));
  });
}

/** A release's dependencies are sorted first, since their addons' names are part of what must agree. */
function familiesOf(releases: readonly Placed[], note: Note): Family[] {
  const byId = new Map(releases.map((release) => [release.id, release]));
  const [families, names] = [new Map<string, Family[]>(), new Set<string>()];
  const sorted = new Map<Placed, Family | undefined>();

  function familyOf(release: Placed): Family | undefined {
    if (sorted.has(release)) return sorted.get(release);
    sorted.set(release, undefined);
    const needs = release.dependsOn.flatMap((id) => {
      const other = byId.get(id);
      const family = other?.on === release.on ? familyOf(other) : undefined;
      if (!family)
        note(
          release.id,
          `the dependency on ${id} is left out: that release is not imported, is on another cluster, or closes a cycle`,
        );
      return family?.name ?? [];
    });
    const dependsOn = [...new Set(needs)].sort();
    const base = release.name.replace(new RegExp(`^${release.on.name}-|-${release.on.name}$`), "");
    const id = digest([base, release.fixed, dependsOn]);
    const candidates = families.get(id) ?? [];
    const found = candidates.find(({ members }) => members.every(({ on }) => on !== release.on));
    const family = found ?? {
      name: uniqueName(names.has(base) ? `${base}-${release.on.name}` : base, names),
      dependsOn,
      members: [],
    };
    families.set(id, found ? candidates : [...candidates, family]);
    family.members.push(release);
    sorted.set(release, family);
    return family;
  }
  return [...new Set(releases.flatMap((release) => familyOf(release) ?? []))];
}

/** It also records on each cluster what differs there. */
function addonOf({ name, dependsOn, members }: Family, clusters: readonly Cluster[]): BlueprintAddon {
  const [{ fixed, valuesFrom: firstSources }] = members as [Placed];
  const isUsual = members.length * 2 > clusters.length;
  const [version, timeout, interval] = (["version", "timeout", "interval"] as const).map((field) =>
    commonest(members.map((each) => each[field])),
  );
  const values = sharedValues(members.map((each) => each.values));
  const differsAt = firstSources.findIndex((source, index) =>
    members.some((each) => !isDeepStrictEqual(each.valuesFrom[index], source)),
  );
  const valuesFrom = differsAt < 0 ? firstSources : firstSources.slice(0, differsAt);

  for (const cluster of clusters) {
    const member = members.find(({ on }) => on === cluster);
    const override = asStored({
      enabled: !!member === isUsual ? undefined : !!member,
      ...(member && {
        version: member.version === version ? undefined : member.version,
        timeout: member.timeout === timeout ? undefined : (member.timeout ?? DEFAULT_TIMEOUT),
        values: asWritten(ownValues(member.values, values)),
        valuesFrom: nonEmpty(member.valuesFrom.slice(valuesFrom.length)),
      }),
    });
    if (Object.keys(override).length > 0) cluster.overrides.set(name, override);
  }
  const release = interval ? { interval, ...fixed.chart.release } : fixed.chart.release;
  return {
    name,
    namespace: fixed.namespace === name ? undefined : fixed.namespace,
    enabled: isUsual ? undefined : false,
    dependsOn: nonEmpty(dependsOn),
    timeout,
    chart: {
      ...fixed.chart,
      version,
      releaseName: releaseNameOf(name, members),
      release,
      valuesFrom: nonEmpty(valuesFrom),
      values: asWritten(values),
    },
  };
}

function releaseNameOf(addon: string, members: readonly Placed[]): string | undefined {
  const forms = [
    ({ releaseName }: Placed) => releaseName,
    ({ releaseName, on }: Placed) => releaseName.replace(on.name, "$(cluster.name)"),
  ];
  const [shared] = forms.map((form) => [...new Set(members.map(form))]).find(({ length }) => length === 1) ?? [];
  if (shared) return shared === addon ? undefined : shared;
  for (const { on, releaseName } of members) on.variables.set(`${addon}-release`, releaseName);
  return `$(vars.${addon}-release)`;
}
