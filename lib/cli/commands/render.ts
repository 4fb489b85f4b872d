// `tender render`.

import { Command, InvalidArgumentError } from "commander";
import { kinds } from "../../api/kinds.ts";
import { describe, fullName, type Manifest, refOf } from "../../api/object.ts";
import { identityOf, sameRelease } from "../../flux/identity.ts";
import { type ClusterPlan, type PlannedAddon, planCluster } from "../../render/cluster-plan.ts";
import type { ClusterInput } from "../../render/entry.ts";
import type { RenderedRelease } from "../../render/helm-release.ts";
import { asksForVersion, kubernetesVersionOf } from "../../render/kubernetes-version.ts";
import { selects } from "../../render/revision.ts";
import { localRefusal } from "../../target/target.ts";
import type { Mapping } from "../../util/data.ts";
import { oneLine, shorten } from "../../util/strings.ts";
import { printYaml } from "../../util/yaml.ts";
import { ChartChecker, type ChartUse, sourcesAmong } from "../charts/checker.ts";
import { leavesOf } from "../diff/leaves.ts";
import { outputOption, printData } from "../flags.ts";
import { type Definitions, definitionsOf } from "../input/definitions.ts";
import { type FileFlags, withFileFlags } from "../input/files.ts";
import { readObjects } from "../input/objects.ts";
import { table } from "../output/table.ts";

export interface Rendering {
  /** For the hub. */
  objects: Manifest[];
  /** For the targets. */
  manifests: { cluster: string; addon: string; objects?: Manifest[]; url?: string }[];
  origins: { release: string; path: string; value: unknown; layer: string }[];
  charts: ChartUse[];
  errors: string[];
  warnings: string[];
}

type Flags = FileFlags & {
  namespace: string;
  output?: string;
  layers?: boolean;
  charts?: boolean;
  kubernetesVersion?: string;
};

function parseVersion(text: string): string {
  if (!/^v?\d+\.\d+/.test(text)) throw new InvalidArgumentError("It must be like 1.33 or v1.33.4.");
  return text;
}

export function renderCommand(): Command {
  return withFileFlags(new Command("render"), "Blueprints and TargetClusters", { isRequired: true })
    .description("print the objects that these Blueprints and TargetClusters give, with no cluster")
    .option("-n, --namespace <name>", "the namespace of objects that name none", "default")
    .option("--layers", "show instead which layer set each value")
    .option("--charts", "check each chart's version, values and kubeVersion with your helm")
    .option("--kubernetes-version <version>", "the version of the clusters whose status gives none", parseVersion)
    .addOption(outputOption())
    .action(async (flags: Flags) => {
      const given = (await readObjects(flags)).objects;
      const { objects, manifests, origins, charts, errors, warnings } = renderFleet(
        definitionsOf(given, flags.namespace),
        flags.kubernetesVersion,
      );
      if (errors.length > 0) throw new AggregateError(errors);
      const checker = flags.charts
        ? new ChartChecker(
            sourcesAmong(
              given.map(({ object }) => object),
              flags.namespace,
            ),
          )
        : undefined;
      await checker?.check(charts).finally(() => checker.close());
      for (const warning of warnings) console.error(`warning: ${oneLine(warning)}`);
      if (flags.layers)
        return void process.stdout.write(
          flags.output ? printData(flags.output, { values: origins }) : printOrigins(origins),
        );
      if (flags.output === "json")
        return void process.stdout.write(
          printData("json", { apiVersion: "v1", kind: "List", items: objects, manifests }),
        );
      const sections = manifests.map(
        ({ cluster, addon, objects = [], url }) =>
          `# On ${cluster}, addon ${addon}${url ? `: what ${oneLine(url)} serves` : ""}\n${printYaml(objects)}`,
      );
      process.stdout.write([printYaml(objects), ...sections].filter(Boolean).join("---\n"));
    });
}

function renderFleet(definitions: Definitions, version: string | undefined): Rendering {
  const { blueprints } = definitions;
  const clusters = definitions.clusters.map((each) => ({
    ...each,
    status: { kubernetesVersion: each.status?.kubernetesVersion ?? version },
  }));
  const charts: ChartUse[] = [];
  const objects = new Map<string, Manifest>();
  const errors = [
    ...(blueprints.length === 0 ? ["the files hold no Blueprint"] : []),
    ...(clusters.length === 0 ? ["the files hold no TargetCluster to render for"] : []),
  ];
  const warnings: string[] = [];
  const manifests: Rendering["manifests"] = [];
  const origins: Rendering["origins"] = [];
  for (const cluster of errors.length > 0 ? [] : clusters) {
    const about = (text: string): string => `cluster ${fullName(cluster.metadata)}: ${text}`;
    const plan = planOffline(cluster, definitions);
    const rendered = plan.addons.flatMap((addon) => addon.rendered ?? []);
    const taken = rendered.map(({ release }) => describe(refOf(release))).filter((id) => objects.has(id));
    errors.push(
      ...[...errorsOf(cluster, plan), ...taken.map((id) => `${id} is also another cluster's: rename one`)].map(about),
    );
    manifests.push(
      ...plan.addons.flatMap((addon) =>
        targetPartsOf(addon).map((part) => ({ cluster: fullName(cluster.metadata), addon: addon.name, ...part })),
      ),
    );
    const use = { cluster: fullName(cluster.metadata), kubernetesVersion: kubernetesVersionOf(cluster) };
    charts.push(
      ...plan.addons.flatMap((addon) => (addon.rendered ? { ...use, addon: addon.name, ...addon.rendered } : [])),
    );
    origins.push(...rendered.flatMap(originsOf));
    warnings.push(...warningsOf(plan).map(about));
    for (const object of plan.addons.flatMap(hubObjectsOf)) objects.set(describe(refOf(object)), object);
  }
  return { objects: [...objects.values()], manifests, origins, charts, errors, warnings };
}

function hubObjectsOf({ rendered, kustomization }: PlannedAddon): Manifest[] {
  return rendered ? [...rendered.sources, rendered.release] : kustomization ? [kustomization.object] : [];
}

/** A copy of a Secret shows where it comes from, and no data. */
function targetPartsOf({ manifest, prerequisites }: PlannedAddon): { objects?: Manifest[]; url?: string }[] {
  const { namespace = "", metadata, secrets = [] } = prerequisites ?? {};
  const copies = secrets.map(({ name, from }) => ({ ...kinds.secret, metadata: { namespace, name }, from }));
  const objects = [{ ...kinds.namespace, metadata: { name: namespace, ...metadata } }, ...copies];
  return [...(prerequisites ? [{ objects }] : []), ...(manifest ? [manifest.source] : [])];
}

/** A list is replaced whole, and so is one value. */
function originsOf({ release, layers }: RenderedRelease): Rendering["origins"] {
  const leaves = (values: unknown): [string, unknown][] => leavesOf(values, { intoLists: false });
  const setBy = new Map(layers.flatMap(({ source, values }) => leaves(values).map(([path]) => [path, source])));
  const merged = leaves((release.spec as Mapping).values);
  return merged.map(([path, value]) => ({
    release: fullName(release.metadata),
    path,
    value,
    layer: setBy.get(path) ?? "",
  }));
}

function printOrigins(origins: Rendering["origins"]): string {
  const rows = origins.map(({ release, path, value, layer }) =>
    [release, path, shorten(JSON.stringify(value), 60), layer].map(oneLine),
  );
  return `${table([["RELEASE", "PATH", "VALUE", "SET BY"], ...rows])}\n`;
}

function planOffline(cluster: ClusterInput, { blueprints, namespaceLabels }: Definitions): ClusterPlan {
  const { namespace, labels } = cluster.metadata;
  const candidate = {
    namespace,
    labels,
    namespaceLabels: { ...namespaceLabels.get(namespace), "kubernetes.io/metadata.name": namespace },
  };
  const assignments = blueprints
    .filter(({ metadata, spec }) => selects(metadata.namespace, spec, candidate))
    .map(({ metadata, spec }) => ({
      blueprint: { namespace: metadata.namespace, name: metadata.name },
      createdAt: "",
      spec,
    }));
  if (!kubernetesVersionOf(cluster) && assignments.some(({ spec }) => asksForVersion(spec)))
    throw new Error(
      `cluster ${fullName(cluster.metadata)}: its addons depend on its Kubernetes version: pass --kubernetes-version`,
    );
  const defined = new Set(blueprints.flatMap(({ spec }) => spec.addons.map(({ name }) => name)));
  return planCluster(cluster, assignments, {
    defined,
    expected: new Set(),
    joining: new Set(),
    incumbents: new Map(),
    adoptedSettings: new Map(),
  });
}

function errorsOf(cluster: ClusterInput, { addons, conflicts }: ClusterPlan): string[] {
  const identities = addons.flatMap(({ name, rendered }) =>
    rendered ? { name, identity: identityOf(rendered.release) } : [],
  );
  const twins = identities.flatMap((one, index) => {
    const other = identities.slice(0, index).find(({ identity }) => sameRelease(identity, one.identity));
    return other ? `addons ${other.name} and ${one.name} have the same namespace and releaseName` : [];
  });
  const findings = [localRefusal(cluster), ...addons.map(({ problem }) => problem)].filter(
    (each) => each?.phase === "Unhealthy",
  );
  return [...[...findings, ...conflicts].map((each) => each?.message ?? ""), ...twins];
}

function warningsOf({ addons, idleOverrides }: ClusterPlan): string[] {
  return [
    ...(addons.length === 0 ? ["it gets no addon"] : []),
    ...addons
      .flatMap(({ problem, extraConditions }) => [...(problem ? [problem] : []), ...extraConditions])
      .map(({ message }) => message),
    ...idleOverrides,
  ];
}
