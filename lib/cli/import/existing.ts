// Fits an import to what its hub has already, so that applying it replaces nothing.
import { isDeepStrictEqual } from "node:util";
import { kinds } from "../../api/kinds.ts";
import { describe, type Manifest, refOf } from "../../api/object.ts";
import type { TargetCluster } from "../../api/target-cluster.ts";
import { orUnknown, type Reader } from "../../kube/reader.ts";
import { asStored, nonEmpty } from "../../util/data.ts";

/** A TargetCluster that exists keeps its labels and settings. A Blueprint that exists is refused. */
export async function besideExisting(hub: Reader, imported: Manifest): Promise<Manifest> {
  const existing = await orUnknown(() => hub.get<TargetCluster>(refOf(imported)));
  if (!existing) return imported;
  const name = describe(refOf(imported));
  if (imported.kind === kinds.blueprint.kind) throw new Error(`${name} exists already: choose another --name`);
  const [old, added] = [existing.spec, imported.spec as TargetCluster["spec"]];
  const secretOf = ({ kubeConfig }: typeof old): unknown => [kubeConfig?.secretRef, kubeConfig?.configMapRef];
  if (!isDeepStrictEqual(secretOf(old), secretOf(added)))
    throw new Error(
      `${name} exists already, with another kubeconfig: import those releases from a file, and rename it`,
    );
  const merged = (field: "variables" | "addons"): object | undefined => {
    const both = { ...added[field], ...old[field] };
    return nonEmpty(Object.keys(both)) && both;
  };
  return asStored({
    ...imported,
    metadata: { ...imported.metadata, labels: { ...existing.metadata.labels, ...imported.metadata.labels } },
    spec: { ...old, variables: merged("variables"), addons: merged("addons") },
  });
}
