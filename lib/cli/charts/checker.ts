// What `--charts` adds to `render` and `diff`: each release is rendered as Helm would render it.
import { describe, type Manifest, type Named, refOf } from "../../api/object.ts";
import { identityOf } from "../../flux/identity.ts";
import { sourceOf } from "../../flux/source-state.ts";
import type { HelmRelease, HelmReleaseSpec } from "../../flux/types.ts";
import { groupBy, isMapping } from "../../util/data.ts";
import { digest } from "../../util/digest.ts";
import { oneLine, someOf } from "../../util/strings.ts";
import { parseYaml } from "../../util/yaml.ts";
import { type FieldChange, objectChanges, withoutSecretsOf } from "../diff/fields.ts";
import { Helm, HelmError, type Installation } from "./helm.ts";
import { type FindSource, locateChart } from "./locate.ts";

type Release = { metadata: Named; spec: HelmReleaseSpec & { values?: unknown } };

export interface ChartUse {
  cluster: string;
  addon: string;
  release: Release;
  /** Those that Tender would make for it. */
  sources: readonly Manifest[];
  kubernetesVersion?: string;
}

type Finding = { isError: boolean; text: string };

/** Close it when done. */
export class ChartChecker {
  readonly #helm = new Helm();
  readonly #find: FindSource;
  readonly #findings = new Map<string, Promise<Finding | undefined>>();

  constructor(find: FindSource) {
    this.#find = find;
  }

  /** Prints what could not be checked, and throws for what Helm refuses. Clusters with one finding share a line. */
  async check(uses: readonly ChartUse[]): Promise<void> {
    const found = await Promise.all(uses.map(async (use) => ({ ...use, finding: await this.#findingOf(use) })));
    const groups = groupBy(
      found.filter(({ finding }) => finding),
      ({ addon, finding }) => `${addon} ${finding?.text}`,
    );
    const lines = [...groups.values()].map((group) => ({
      isError: group[0]?.finding?.isError,
      line: oneLine(
        `addon ${group[0]?.addon} on ${someOf(group.map(({ cluster }) => cluster))}: ${group[0]?.finding?.text}`,
      ),
    }));
    for (const { line } of lines.filter(({ isError }) => !isError)) console.error(`warning: ${line}`);
    const errors = lines.filter(({ isError }) => isError).map(({ line }) => line);
    if (errors.length > 0) throw new AggregateError(errors);
  }

  /** Undefined where either side cannot be rendered. What a chart makes up anew each time, such as a key, is left out. */
  async changes(use: ChartUse, before: HelmRelease | undefined): Promise<FieldChange[] | undefined> {
    const [from, to, again] = await Promise.all([
      before ? this.#objects({ ...use, release: before }) : [],
      this.#objects(use),
      this.#objects(use),
    ]);
    if (!from || !to || !again) return undefined;
    const random = new Set(objectChanges(to, again).map(({ path }) => path));
    return objectChanges(from, to).filter(({ path }) => !random.has(path));
  }

  close(): Promise<void> {
    return this.#helm.close();
  }

  async #findingOf(use: ChartUse): Promise<Finding | undefined> {
    const installation = await this.#installationOf(use);
    if (typeof installation === "string")
      return { isError: false, text: `its chart is not checked, because ${installation}` };
    const lacksValues = !!use.release.spec.valuesFrom?.length;
    const id = digest([installation, lacksValues], 32);
    const refused = (error: unknown): Finding => {
      if (!(error instanceof HelmError)) throw error;
      const text = withoutSecretsOf(installation.values, error.message);
      const mayBeSupplied = lacksValues && /missing propert|is required|execution error|nil pointer/.test(text);
      return mayBeSupplied
        ? { isError: false, text: `without its valuesFrom, which is not read, Helm says: ${text}` }
        : { isError: true, text };
    };
    if (!this.#findings.has(id))
      this.#findings.set(
        id,
        this.#helm.template(installation).then(() => undefined, refused),
      );
    return this.#findings.get(id);
  }

  async #objects(use: ChartUse): Promise<Manifest[] | undefined> {
    const installation = await this.#installationOf(use);
    const text =
      typeof installation === "string" ? undefined : await this.#helm.template(installation).catch(() => undefined);
    return text === undefined
      ? undefined
      : (parseYaml(text)
          .map(({ data }) => data)
          .filter((data) => isMapping(data) && data.metadata) as Manifest[]);
  }

  async #installationOf({ release, sources, kubernetesVersion }: ChartUse): Promise<Installation | string> {
    const find: FindSource = async (id) =>
      (sources.find((each) => describe(refOf(each)) === describe(id)) as never) ?? this.#find(id);
    const source = sourceOf(release as HelmRelease);
    const address = source ? await locateChart(source, find) : "it names none";
    const { releaseName, targetNamespace: namespace } = identityOf(release);
    return typeof address === "string"
      ? address
      : { address, releaseName, namespace, values: release.spec.values, kubernetesVersion };
  }
}

/** Looks among the user's files. */
export function sourcesAmong(objects: readonly { kind: string; metadata?: unknown }[], namespace: string): FindSource {
  const byName = new Map(
    objects.map((each) => [describe({ kind: each.kind, namespace, ...(each.metadata as { name: string }) }), each]),
  );
  return async (id) => byName.get(describe(id)) as never;
}
