// A cluster's own identity, whatever a kubeconfig calls it.
import { kinds } from "../api/kinds.ts";
import { orUnknown, type Reader } from "../kube/reader.ts";

/** The UID of `kube-system`, which lasts as long as the cluster. Undefined where that may not be read. */
export async function clusterIdOf(target: Reader): Promise<string | undefined> {
  const namespace = await orUnknown(() =>
    target.get({ ...kinds.namespace, name: "kube-system" }, { metadataOnly: true }),
  );
  return namespace?.metadata.uid;
}
