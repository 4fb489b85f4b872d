// Helm's own records of releases, which it keeps in Secrets on the target.
import { kinds } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import type { Identity } from "../flux/identity.ts";
import type { Reader } from "../kube/reader.ts";

type HelmName = Pick<Identity, "storageNamespace" | "releaseName">;

/** The metadata of these releases' records, in one request. It reads no Secret's content. */
export async function listHelmRecords(target: Reader, releases: readonly HelmName[]): Promise<KubeObject[]> {
  const [namespace, ...others] = new Set(releases.map(({ storageNamespace }) => storageNamespace));
  const records = await target.list(kinds.secret, {
    namespace: others.length === 0 ? namespace : undefined,
    labelSelector: `owner=helm,name in (${releases.map(({ releaseName }) => releaseName).join()})`,
    metadataOnly: true,
  });
  return records.filter(({ metadata }) =>
    releases.some((each) => each.storageNamespace === metadata.namespace && each.releaseName === metadata.labels?.name),
  );
}
