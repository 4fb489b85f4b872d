// The copy of a user's source that stays at a revision's commit.

import { kinds } from "../../../../api/kinds.ts";
import { FIELD_MANAGER, LABELS } from "../../../../api/names.ts";
import { type Manifest, refOf, versionOf } from "../../../../api/object.ts";
import type { SourceReader } from "../../../../flux/source-reader.ts";
import { type SourceState, sourceState } from "../../../../flux/source-state.ts";
import { SHARD_LABEL, type Source } from "../../../../flux/types.ts";
import type { RenderedKustomization } from "../../../../render/kustomization.ts";
import { asStored, type Mapping } from "../../../../util/data.ts";
import { digest } from "../../../../util/digest.ts";
import type { ClusterSnapshot } from "../../snapshot.ts";

/** They say how to reach the commit, and cannot change what it holds. */
const ACCESS_FIELDS = [
  "url",
  "provider",
  "secretRef",
  "certSecretRef",
  "proxySecretRef",
  "serviceAccountName",
  "insecure",
  "timeout",
];

/** The copy, if it has yet to be made. */
export async function missingPinnedSource(
  { origin, source, pin }: RenderedKustomization,
  sources: SourceReader,
): Promise<Manifest[]> {
  const live = pin?.commit && !(await sources.read(source)) && (await sources.read(origin));
  if (!live || !pin.commit) return [];
  const { ref, suspend: _suspend, verify, ...settings } = live.spec as Mapping & { ref?: { branch?: string } };
  // The origin has verified this very commit, perhaps by a tag, which the copy does not name.
  const pinned =
    origin.kind === kinds.gitRepository.kind
      ? { ref: { branch: ref?.branch, commit: pin.commit.split(":")[1] } }
      : { ref: { digest: pin.commit }, verify };
  const labels = {
    [SHARD_LABEL]: live.metadata.labels?.[SHARD_LABEL],
    [LABELS.managedBy]: FIELD_MANAGER,
    [LABELS.shared]: "true",
  };
  const metadata = { namespace: source.namespace, name: source.name, labels };
  return [
    asStored({
      apiVersion: live.apiVersion,
      kind: live.kind,
      metadata,
      spec: { ...settings, ...pinned, interval: "1h" },
    }) as Manifest,
  ];
}

/** The patch that gives the copy the address and the credentials of its original, if it lacks them. */
export async function outdatedPinnedSource(
  { origin, source, pin }: RenderedKustomization,
  sources: SourceReader,
): Promise<NonNullable<ClusterSnapshot["sourcesToUpdate"]>> {
  const [original, copy] = pin?.commit ? await Promise.all([sources.read(origin), sources.read(source)]) : [];
  const spec = original && copy && accessPatch(original, copy);
  return copy && spec ? [{ ref: refOf(copy), version: versionOf(copy), spec }] : [];
}

/** Settings are passed on once they work for the original. A new URL may lack old commits, so only a failing copy takes it. */
export function accessPatch(original: Source, copy: Source): Mapping | undefined {
  const stateOf = (source: Source): SourceState => sourceState({ kind: source.kind, ...source.metadata }, source);
  const accessOf = (spec: Mapping): Mapping =>
    Object.fromEntries(ACCESS_FIELDS.map((field) => [field, spec[field] ?? null]));
  const [{ fetched, trouble }, wanted] = [stateOf(original), accessOf(original.spec)];
  const mayFollow = fetched && !trouble && (original.spec.url === copy.spec.url || !!stateOf(copy).trouble);
  return mayFollow && digest(wanted) !== digest(accessOf(copy.spec)) ? wanted : undefined;
}
