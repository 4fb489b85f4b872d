// Tells whether Tender itself is being removed from the hub.
import { crdName, kinds } from "../../api/kinds.ts";
import type { Kind, KubeObject } from "../../api/object.ts";
import type { Reader } from "../../kube/reader.ts";

/** Deleting a CRD deletes its objects, and that is no one's wish to uninstall. */
export async function isTenderUninstalling(hub: Reader): Promise<boolean> {
  const read = ({ kind }: Kind): Promise<KubeObject | undefined> =>
    hub.get({ ...kinds.crd, name: crdName(kind) }, { metadataOnly: true });
  const crds = await Promise.all([kinds.blueprint, kinds.targetCluster, kinds.addon].map(read));
  return crds.some((crd) => !crd || crd.metadata.deletionTimestamp);
}
