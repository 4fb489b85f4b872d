// Compares an addon's Secrets and its namespace's metadata with what the target has. No digest of a Secret's data is kept.
import { isDeepStrictEqual } from "node:util";
import { kinds } from "../../../../api/kinds.ts";
import { ANNOTATIONS, PREREQUISITES_MANAGER } from "../../../../api/names.ts";
import { fullName, type KubeObject, type Manifest, type Named, versionOf } from "../../../../api/object.ts";
import type { NamespaceMetadata } from "../../../../api/prerequisites.ts";
import type { Clients } from "../../../../engine/contract/reconciler.ts";
import type { Reader } from "../../../../kube/reader.ts";
import type { PlannedAddon } from "../../../../render/cluster-plan.ts";
import { appliedPart } from "../../../../target/field-ownership.ts";
import { type Target, unreadable } from "../../../../target/target.ts";
import { digest } from "../../../../util/digest.ts";
import type { Inputs } from "../../inputs.ts";
import type { AddonObjects } from "../objects.ts";
import type { CopyView, PrerequisitesView } from "./view.ts";

type Context = Inputs & { clients: Clients; target: Target; bodies: Map<string, Manifest> };
type Secret = KubeObject & { type?: string; data?: Record<string, string>; immutable?: boolean };

/** Undefined for an addon that has none, and has recorded none. */
export async function prerequisitesOf(
  { addon }: AddonObjects,
  planned: PlannedAddon | undefined,
  context: Context,
): Promise<PrerequisitesView | undefined> {
  const [desired, recorded] = [planned?.prerequisites, addon?.spec.prepared];
  if (!desired && !recorded) return undefined;
  const { reader, accessError } = context.target;
  if (!reader) return { accessError, secrets: [], surplus: [] };
  const copies = (desired?.secrets ?? []).map(({ name, from }) => ({
    namespace: desired?.namespace ?? "",
    name,
    from,
  }));
  const spare = (recorded?.secrets ?? []).filter((old) => !copies.some((copy) => fullName(copy) === fullName(old)));
  // A failure of the hub is no failure of the target.
  const sources = await Promise.all(
    copies.map(({ from }) => context.clients.hub.get<Secret>({ ...kinds.secret, ...from })),
  );
  const name = planned && (desired?.namespace ?? recorded?.namespace);
  try {
    const [namespace, secrets, surplus] = await Promise.all([
      name ? namespaceView(reader, name, !!desired, context) : undefined,
      Promise.all(copies.map((copy, index) => copyView(reader, copy, sources[index], context))),
      Promise.all(
        spare.map(async ({ namespace, name, from }) => {
          const ref = { ...kinds.secret, namespace, name };
          const live = await reader.get(ref, { metadataOnly: true });
          return live && isOwn(live, context) ? { ref, from, version: versionOf(live) } : [];
        }),
      ),
    ]);
    return { namespace, secrets, surplus: surplus.flat() };
  } catch (error) {
    return { accessError: unreadable(error), secrets: [], surplus: [] };
  }
}

/** Many TargetClusters may share one API server, so a copy names the one that it is for. */
function isOwn({ metadata }: KubeObject, { cluster }: Context): boolean {
  return metadata.annotations?.[ANNOTATIONS.copiedFor] === fullName(cluster.metadata);
}

async function copyView(
  target: Reader,
  { from, ...name }: Named & { from: Named },
  source: Secret | undefined,
  context: Context,
): Promise<CopyView> {
  const ref = { ...kinds.secret, ...name };
  const live = await target.get<Secret>(ref);
  const view = { ref, from, version: live && versionOf(live) };
  if (!source) return { ...view, state: live ? "sourceGone" : "sourceMissing" };
  const { type = "Opaque", data = {} } = source;
  const holds = (held: unknown): boolean => live?.type === type && isDeepStrictEqual(held ?? {}, data);
  if (live && !isOwn(live, context)) return { ...view, state: holds(live.data) ? "current" : "foreign" };
  if (live && holds(appliedPart(live, PREREQUISITES_MANAGER).data)) return { ...view, state: "current" };
  if (live && (live.type !== type || live.immutable)) return { ...view, state: "unchangeable" };

  const annotations = { [ANNOTATIONS.copiedFor]: fullName(context.cluster.metadata) };
  const body = digest([ref, versionOf(source)]);
  context.bodies.set(body, { ...kinds.secret, metadata: { ...name, annotations }, type, data });
  return { ...view, state: "due", body };
}

/** All addons of a namespace give it their metadata together, in one apply. */
async function namespaceView(
  target: Reader,
  name: string,
  mustExist: boolean,
  context: Context,
): Promise<PrerequisitesView["namespace"]> {
  const { plan, existingAddons, bodies } = context;
  const ref = { ...kinds.namespace, name };
  const live = await target.get(ref, { metadataOnly: true });
  if (!live && !mustExist) return undefined;
  const applied = (live && appliedPart(live, PREREQUISITES_MANAGER).metadata) as NamespaceMetadata | undefined;
  // An addon that is leaving, or cannot be rendered, may still run, and need what it set.
  const isPartlyUnknown = existingAddons.some(
    (each) =>
      each.addon?.spec.prepared?.namespace === name &&
      !plan.addons.some((addon) => addon.name === each.name && !addon.problem),
  );
  const given = plan.addons.flatMap(
    ({ prerequisites }) => (prerequisites?.namespace === name && prerequisites.metadata) || [],
  );
  const merged = (all: (NamespaceMetadata | undefined)[]): NamespaceMetadata => ({
    labels: Object.assign({}, ...all.map((each) => each?.labels)),
    annotations: Object.assign({}, ...all.map((each) => each?.annotations)),
  });
  const metadata = merged([isPartlyUnknown ? applied : undefined, ...given]);
  const isDue = !live || !isDeepStrictEqual(merged([applied]), metadata);
  const body = { ...kinds.namespace, metadata: { name, ...metadata } };
  bodies.set(digest(body), body);
  return {
    ref,
    version: live && versionOf(live),
    body: isDue ? digest(body) : undefined,
    hasMetadata: given.length > 0,
  };
}
