import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseYaml } from "../../../lib/util/yaml.ts";
import { asFlags, type ControlPlane, type TestEnv } from "../control-plane.ts";
import { eventually, freePort, run, stdoutOf } from "../processes.ts";
import { onPath } from "../programs.ts";
import { startKustomizeController } from "./kustomizations.ts";
import { startHelmController } from "./releases.ts";
import { startSourceController } from "./sources.ts";
import { UNSHARDED } from "./status.ts";

const isRealFlux = ["helm-controller", "source-controller"].every(onPath);

export const FLUX_IN_USE = isRealFlux
  ? "Flux: the real helm-controller and source-controller, from PATH"
  : "Flux: a stand-in that runs the real helm (helm-controller and source-controller are not on PATH)";

/** Real controllers need the CRDs of their own version, which FLUX_CRDS names. */
export async function fluxCrds(testEnv: TestEnv) {
  const folder = process.env.FLUX_CRDS;
  const texts = folder
    ? readdirSync(folder)
        .filter((name) => /\.ya?ml$/.test(name))
        .map((name) => readFileSync(join(folder, name), "utf8"))
    : [
        stdoutOf(
          await run(
            testEnv.programs.flux,
            ["install", "--export", "--components=source-controller,helm-controller,kustomize-controller"],
            testEnv,
          ),
        ),
      ];
  return texts
    .flatMap((text) => parseYaml(text))
    .map(({ data }) => data)
    .filter(({ kind }) => kind === "CustomResourceDefinition");
}

export async function installFluxCrds(testEnv: TestEnv, { client }: ControlPlane): Promise<void> {
  await Promise.all(
    (await fluxCrds(testEnv)).map(async (crd) => {
      await client.apply(crd, "anything");
      const kind = {
        apiVersion: `${crd.spec.group}/${crd.spec.versions.find(({ storage }) => storage).name}`,
        kind: crd.spec.names.kind,
      };
      await eventually(async () => (await client.resourceOf(kind)).name);
    }),
  );
}

export async function startFlux(testEnv: TestEnv, hub: ControlPlane): Promise<void> {
  await installFluxCrds(testEnv, hub);
  const hasRealKustomize = isRealFlux && onPath("kustomize-controller");
  if (!hasRealKustomize) startKustomizeController(testEnv, hub.client);
  if (!isRealFlux) {
    await startSourceController(testEnv, hub.client);
    return startHelmController(testEnv, hub);
  }
  const storage = `127.0.0.1:${await freePort()}`;
  mkdirSync(join(testEnv.folder, "artifacts"));
  const controllers = {
    "source-controller": {
      "storage-path": join(testEnv.folder, "artifacts"),
      "storage-addr": storage,
      "storage-adv-addr": storage,
    },
    "helm-controller": {},
    ...(hasRealKustomize && { "kustomize-controller": {} }),
  };
  for (const [name, own] of Object.entries(controllers)) {
    const health = `127.0.0.1:${await freePort()}`;
    const flags = asFlags({ ...own, "metrics-addr": 0, "health-addr": health, "watch-label-selector": UNSHARDED });
    const daemon = testEnv.start(name, onPath(name), flags, { KUBECONFIG: hub.kubeconfigFile() });
    await eventually(() => daemon.check() ?? fetch(`http://${health}/readyz`));
  }
}
