import { execFileSync, spawnSync } from "node:child_process";
import { accessSync, constants, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");
const CACHE = join(ROOT, ".cache");

const PROGRAMS = {
  etcd: { package: "etcd>=3.4" },
  "kube-apiserver": { package: "kubernetes-server=1.34" },
  "kube-controller-manager": { package: "kubernetes-server=1.34" },
  kubectl: { package: "kubernetes-client=1.34" },
  helm: { package: "kubernetes-helm=4", version: { args: ["version", "--short"], accepts: /^v?4\./ } },
  openssl: { package: "openssl>=3", version: { args: ["version"], accepts: /^OpenSSL [3-9]/ } },
  flux: { package: "flux>=2.8,<3", version: { args: ["--version"], accepts: /version v?2\.([89]|\d\d)/ } },
};

export type Programs = Record<keyof typeof PROGRAMS, string>;

export function onPath(name: string): string | undefined {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find((file) => {
      try {
        accessSync(file, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

/** Each from PATH where it is there and new enough, else from the cache, which is filled on first use. */
export function findPrograms(): Programs {
  const found = Object.entries(PROGRAMS).map(([name, program]) => {
    const file = onPath(name);
    const fits =
      file &&
      (!("version" in program) || program.version.accepts.test(`${spawnSync(file, program.version.args).stdout}`));
    return [name, fits ? file : undefined];
  });
  const missing = found.filter(([, file]) => !file).map(([name]) => name);
  if (missing.length > 0)
    condaEnvironment("programs", [...new Set(Object.values(PROGRAMS).map((each) => each.package))]);
  return Object.fromEntries(found.map(([name, file]) => [name, file ?? join(CACHE, "programs/bin", name)]));
}

/** The Node of a major version: this one if it fits. */
export function nodeOf(major: number): string {
  const isThis = process.versions.node.startsWith(`${major}.`);
  return isThis ? process.execPath : join(condaEnvironment(`node${major}`, [`nodejs=${major}`]), "node");
}

/** The folder of these packages' programs, which are installed on first use. */
export function condaEnvironment(name: string, packages: string[]): string {
  const prefix = join(CACHE, name);
  if (existsSync(join(prefix, "complete"))) return join(prefix, "bin");
  const installer = ["micromamba", "mamba", "conda"].map(onPath).find(Boolean);
  if (!installer) {
    throw new Error(
      `The sandbox needs ${packages.join(", ")}, and found no micromamba, mamba or conda to install them with.\n` +
        "Install micromamba (https://mamba.readthedocs.io), or put those programs on PATH (Helm 4, Flux 2.8 or later).",
    );
  }
  console.error(`Installing ${packages.join(", ")} from conda-forge into ${prefix}, once:`);
  rmSync(prefix, { recursive: true, force: true });
  mkdirSync(CACHE, { recursive: true });
  const args = ["create", "--yes", "--prefix", prefix, "--override-channels", "-c", "conda-forge", ...packages];
  execFileSync(installer, args, { stdio: ["ignore", 2, 2] });
  // An install that was interrupted must not pass for a whole one.
  writeFileSync(join(prefix, "complete"), "");
  return join(prefix, "bin");
}
