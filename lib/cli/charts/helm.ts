// Fetches and renders charts with the user's own `helm`.
import { execFile } from "node:child_process";
import { mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pLimit from "p-limit";
import { digest } from "../../util/digest.ts";
import { withoutUrlSecrets } from "../../util/secrets.ts";
import { oneLine, shorten } from "../../util/strings.ts";
import type { ChartAddress } from "./locate.ts";

const LIMITS = { maxBuffer: 256 * 2 ** 20, timeout: 300_000 };

/** Helm ran, and refused. */
export class HelmError extends Error {}

export interface Installation {
  address: ChartAddress;
  releaseName: string;
  namespace: string;
  values: unknown;
  kubernetesVersion?: string;
}

export class Helm {
  readonly #folder = mkdtemp(join(tmpdir(), "tender-charts-"));
  readonly #limit = pLimit(availableParallelism());
  readonly #archives = new Map<string, Promise<string>>();

  /** The objects as YAML. Helm checks the values' schema and the chart's kubeVersion on the way. */
  async template({ address, releaseName, namespace, values, kubernetesVersion }: Installation): Promise<string> {
    const id = digest(address);
    const archive = this.#archives.get(id) ?? this.#pull(address);
    this.#archives.set(id, archive);
    const file = join(await mkdtemp(join(await this.#folder, "values-")), "values.json");
    await writeFile(file, JSON.stringify(values ?? {}));
    const version = kubernetesVersion ? [`--kube-version=${kubernetesVersion}`] : [];
    return this.#run([
      "template",
      `--namespace=${namespace}`,
      `--values=${file}`,
      "--include-crds",
      ...version,
      "--",
      releaseName,
      await archive,
    ]);
  }

  async close(): Promise<void> {
    await rm(await this.#folder, { recursive: true, force: true });
  }

  async #pull({ chart, repo, version }: ChartAddress): Promise<string> {
    const folder = await mkdtemp(join(await this.#folder, "chart-"));
    const flags = Object.entries({ repo, version, destination: folder }).flatMap(([name, value]) =>
      value ? `--${name}=${value}` : [],
    );
    await this.#run(["pull", ...flags, "--", chart]);
    return join(folder, (await readdir(folder))[0] ?? "");
  }

  async #run(args: string[]): Promise<string> {
    try {
      return (await this.#limit(() => promisify(execFile)("helm", args, LIMITS))).stdout;
    } catch (error) {
      const { code, stderr = "" } = error as { code?: unknown; stderr?: string };
      if (code === "ENOENT") throw new Error("--charts needs `helm` on PATH");
      const words = stderr.replace(/^[\s\S]*?Error: /, "").replace(/Use --debug flag.*/, "");
      throw new HelmError(shorten(oneLine(withoutUrlSecrets(words)), 1000) || "helm did not finish");
    }
  }
}
