// Which Helm release a HelmRelease names.
import { createHash } from "node:crypto";
import type { HelmRelease } from "./types.ts";

const MAX_RELEASE_NAME = 53;

/** Where Helm keeps a release. Flux answers a change to any of these with a fresh install. */
export interface Identity {
  local: boolean;
  storageNamespace: string;
  targetNamespace: string;
  releaseName: string;
}

/** By the spec, with Flux's defaults spelled out. */
export function identityOf({
  metadata,
  spec,
}: Pick<HelmRelease, "spec"> & { metadata: { name: string; namespace: string } }): Identity {
  const name = spec.releaseName ?? (spec.targetNamespace ? `${spec.targetNamespace}-${metadata.name}` : metadata.name);
  return {
    local: !spec.kubeConfig,
    storageNamespace: spec.storageNamespace ?? metadata.namespace,
    targetNamespace: spec.targetNamespace ?? metadata.namespace,
    releaseName:
      name.length <= MAX_RELEASE_NAME
        ? name
        : `${name.slice(0, 40)}-${createHash("sha256").update(name).digest("hex").slice(0, 12)}`,
  };
}

/** By what Helm has released, which is what Flux compares a new spec with. */
export function releasedIdentityOf(release: HelmRelease): Identity {
  const declared = identityOf(release);
  const latest = release.status?.history?.[0];
  const storageNamespace = release.status?.storageNamespace;
  if (!latest || !storageNamespace) return declared;
  return { ...declared, storageNamespace, targetNamespace: latest.namespace, releaseName: latest.name };
}

/** For two identities on one cluster. */
export function sameRelease(a: Identity, b: Identity): boolean {
  return a.storageNamespace === b.storageNamespace && a.releaseName === b.releaseName;
}
