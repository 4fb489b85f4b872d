// Stands in for kustomize-controller on remote clusters, with kubectl's own Kustomize.
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { durationMs } from "../../../lib/api/fields.ts";
import { kinds } from "../../../lib/api/kinds.ts";
import { groupOf, refOf } from "../../../lib/api/object.ts";
import { inventoryOf } from "../../../lib/flux/inventory.ts";
import { KubeClient } from "../../../lib/kube/client.ts";
import { fixedConnection } from "../../../lib/kube/connection.ts";
import { listWatch } from "../../../lib/kube/list-watch.ts";
import { parseTenantKubeconfig } from "../../../lib/target/credentials/tenant-kubeconfig.ts";
import { parseYaml } from "../../../lib/util/yaml.ts";
import type { TestEnv } from "../control-plane.ts";
import { git } from "../git.ts";
import { controlLoop, refAt } from "../loop.ts";
import { run, stdoutOf } from "../processes.ts";
import { FINALIZER, onNewIntent, Status, UNSHARDED } from "./status.ts";

const entryOf = (object) => ({
  id: [object.metadata.namespace ?? "", object.metadata.name, groupOf(object), object.kind].join("_"),
  v: object.apiVersion.split("/").at(-1),
});

export function startKustomizeController(testEnv: TestEnv, hub: KubeClient): void {
  async function targetOf({ metadata, spec }) {
    const { data } = await hub.get({ ...kinds.secret, namespace: metadata.namespace, ...spec.kubeConfig.secretRef });
    return new KubeClient(fixedConnection(parseTenantKubeconfig(atob(data.value))), {
      fieldManager: "kustomize-controller",
    });
  }

  async function build({ metadata, spec: { path = ".", patches, images, targetNamespace: namespace } }, source) {
    const folder = mkdtempSync(join(testEnv.folder, "kustomize-"));
    await git(testEnv, "clone", source.spec.url, join(folder, "source"));
    await git(testEnv, "-C", join(folder, "source"), "checkout", source.status.artifact.revision.split(":").at(-1));
    const labels = [{ pairs: { "kustomize.toolkit.fluxcd.io/name": metadata.name } }];
    writeFileSync(
      join(folder, "kustomization.yaml"),
      JSON.stringify({ resources: [join("source", path)], patches, images, namespace, labels }),
    );
    return parseYaml(stdoutOf(await run(testEnv.programs.kubectl, ["kustomize", folder], testEnv))).map(
      ({ data }) => data,
    );
  }

  async function prune(object, kept = []) {
    if (!object.spec.prune) return;
    const target = await targetOf(object);
    for (const ref of inventoryOf(object) ?? []) {
      const live = await target.get(ref);
      const isKept = !live || kept.some(({ id }) => id === entryOf(live).id);
      if (!isKept && live.metadata.annotations?.["kustomize.toolkit.fluxcd.io/prune"] !== "disabled")
        await target.delete(ref);
    }
  }

  async function apply(object, status: Status) {
    const { metadata, spec } = object;
    let reason = "ArtifactFailed";
    try {
      const source = await hub.get({ ...kinds.gitRepository, namespace: metadata.namespace, ...spec.sourceRef });
      const { revision } = source.status.artifact;
      reason = "BuildFailed";
      const [objects, target] = [await build(object, source), await targetOf(object)];
      reason = "ReconciliationFailed";
      for (const each of objects) await target.apply(each, "anything");
      await prune(object, objects.map(entryOf));
      status.mark("Ready", "True", "ReconciliationSucceeded", `Applied revision: ${revision}`);
      Object.assign(status.fields, {
        observedGeneration: metadata.generation,
        lastAppliedRevision: revision,
        inventory: { entries: objects.map(entryOf) },
      });
      return spec.interval;
    } catch (error) {
      status.mark(
        "Ready",
        "False",
        reason,
        `${reason === "BuildFailed" ? "kustomize build failed: " : ""}${error.message}`,
      );
      return spec.retryInterval;
    }
  }

  const wake = controlLoop(2, testEnv.signal, async (key) => {
    const object = await hub.get(refAt(kinds.kustomization, key));
    if (!object) return undefined;
    const { deletionTimestamp, annotations } = object.metadata;
    if (deletionTimestamp && !object.spec.suspend) await prune(object);
    await hub.mergePatch(refOf(object), { metadata: { finalizers: deletionTimestamp ? [] : [FINALIZER] } });
    if (deletionTimestamp || object.spec.suspend) return undefined;
    const status = new Status(hub, object);
    status.fields.lastHandledReconcileAt = annotations?.["reconcile.fluxcd.io/requestedAt"];
    const again = await apply(object, status);
    await status.save();
    return durationMs(again);
  });
  void listWatch(hub, kinds.kustomization, onNewIntent(wake), { signal: testEnv.signal, labelSelector: UNSHARDED });
}
