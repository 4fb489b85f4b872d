// Whether uninstalling a release would delete a CRD, and with it objects that are not the release's own.
import type { V1CustomResourceDefinition } from "@kubernetes/client-node";
import { kinds } from "../../../../api/kinds.ts";
import { selectorQuery } from "../../../../api/selector.ts";
import { inventoryOf, originLabels } from "../../../../flux/inventory.ts";
import type { HelmRelease } from "../../../../flux/types.ts";
import type { Reader } from "../../../../kube/reader.ts";
import type { Live } from "../../../../target/health/result.ts";
import { type Target, unreadable } from "../../../../target/target.ts";
import { contains } from "../../../../util/data.ts";

type Crd = Live<V1CustomResourceDefinition>;

/** Why the uninstall would take others' objects with it. A target that does not say is taken to have some. */
export async function crdsInUse(release: HelmRelease, { reader }: Target): Promise<string | undefined> {
  if (inventoryOf(release)?.some(({ kind }) => kind === kinds.crd.kind) === false) return undefined;
  const unknown = "Tender cannot see whether its CRDs have objects of others";
  return reader ? firstInUse(reader, release).catch((error) => unreadable(error) && unknown) : unknown;
}

async function firstInUse(target: Reader, release: HelmRelease): Promise<string | undefined> {
  const own = originLabels(release);
  const crds = await target.list<Crd>(kinds.crd, { labelSelector: selectorQuery({ matchLabels: own }) });
  // Helm leaves those of the crds folder, and those that ask to be kept.
  const doomed = crds.filter(
    ({ metadata: { annotations } }) =>
      annotations?.["meta.helm.sh/release-name"] && annotations["helm.sh/resource-policy"] !== "keep",
  );
  for (const { metadata, spec } of doomed) {
    const apiVersion = `${spec.group}/${spec.versions.find(({ served }) => served)?.name}`;
    const objects = await target.list({ apiVersion, kind: spec.names.kind }, { metadataOnly: true });
    if (objects.some((each) => !contains(each.metadata.labels, own)))
      return `it would delete CRD ${metadata.name}, which has objects of others`;
  }
  return undefined;
}
