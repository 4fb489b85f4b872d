// `tender install`.

import { Command } from "commander";
import pRetry from "p-retry";
import { crds } from "../../api/crds.ts";
import { guard } from "../../api/guard.ts";
import { kinds } from "../../api/kinds.ts";
import { SYSTEM_NAMESPACE } from "../../api/names.ts";
import { describe, type Manifest, refOf } from "../../api/object.ts";
import { fluxGate } from "../../controllers/cluster/gates.ts";
import { fluxSupport } from "../../flux/support.ts";
import type { KubeClient } from "../../kube/client.ts";
import { printYaml } from "../../util/yaml.ts";
import { clientsOf } from "../clients.ts";
import { type ClusterFlags, openHub, withClusterFlags } from "../flags.ts";

export function installation(): Manifest[] {
  // The hub's own releases live there, and Flux would uninstall them if it were pruned.
  const annotations = { "kustomize.toolkit.fluxcd.io/prune": "disabled", "helm.sh/resource-policy": "keep" };
  return [{ ...kinds.namespace, metadata: { name: SYSTEM_NAMESPACE, annotations } }, ...crds(), ...guard()];
}

/** Resolves with what it applied, once the kinds are served, so that the next command can use them. */
export async function install(client: KubeClient): Promise<Manifest[]> {
  const hasPolicies = await client.serves(kinds.admissionPolicy);
  const manifests = installation().filter(
    ({ apiVersion }) => hasPolicies || apiVersion !== kinds.admissionPolicy.apiVersion,
  );
  await Promise.all(manifests.map((manifest) => client.apply(manifest, "anything")));
  await pRetry(
    async () => {
      const served = await Promise.all(
        [kinds.blueprint, kinds.targetCluster, kinds.addon, kinds.healPolicy].map((kind) => client.serves(kind)),
      );
      if (served.includes(false)) throw new Error("the CRDs were applied, but the API server does not serve them");
    },
    { retries: 30, minTimeout: 50, maxTimeout: 1000 },
  );
  return manifests;
}

export function installCommand(): Command {
  return withClusterFlags(new Command("install"))
    .description("apply Tender's CRDs, its system namespace and its guard against deletions to a hub")
    .option("--export", "print the objects instead of applying them")
    .action(async (flags: ClusterFlags & { export?: boolean }) => {
      if (flags.export) return void process.stdout.write(printYaml(installation()));
      const hub = openHub(flags);
      const applied = await install(hub.client);
      for (const manifest of applied) console.log(`${describe(refOf(manifest))} applied`);
      if (applied.length < installation().length)
        console.error(
          "Before Kubernetes 1.30 there is no guard: deleting a HelmRelease or its namespace uninstalls an addon.",
        );
      const gate = fluxGate(await fluxSupport(clientsOf(hub)));
      if (gate) console.error(`Every chart addon ${gate.message}.`);
    });
}
