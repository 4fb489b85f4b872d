// Compares a manifest addon's objects with those on the target.

import pLimit from "p-limit";
import { type Addon, applied as appliedSchema } from "../../../../api/addon.ts";
import type { HealthRules } from "../../../../api/health.ts";
import { isBuiltIn, kinds } from "../../../../api/kinds.ts";
import { ANNOTATIONS, pinAnnotation } from "../../../../api/names.ts";
import { type KubeObject, type Manifest, type Ref, refOf, versionOf } from "../../../../api/object.ts";
import type { Clients } from "../../../../engine/contract/reconciler.ts";
import type { Reader } from "../../../../kube/reader.ts";
import type { RenderedManifest } from "../../../../render/manifest.ts";
import { bodyOf, isNeverPruned, kindName, objectId } from "../../../../render/manifest-objects.ts";
import {
  hasDrifted,
  isAppliedByTender,
  othersFields,
  withoutOthersFields,
} from "../../../../target/field-ownership.ts";
import { HealthChecker } from "../../../../target/health/checker.ts";
import { summarise } from "../../../../target/health/release.ts";
import { type Target, unreadable } from "../../../../target/target.ts";
import { asStored, parseStored } from "../../../../util/data.ts";
import { digest } from "../../../../util/digest.ts";
import type { DesiredManifest, DesiredObject, InstalledManifest, SurplusObject } from "../../snapshot.ts";
import { checkOptionsFor, type HealthContext } from "../health.ts";
import { edited, fetchManifest } from "./download.ts";

const PARALLEL_READS = 16;
/** How far the target's clock is trusted to agree with the hub's. */
const SKEW_MS = 5000;

export interface ManifestContext extends HealthContext {
  target: Target;
  clients: Clients;
  bodies: Map<string, Manifest>;
}

export async function desiredManifestOf(
  { source, isShared, healthRules: _rules, ...settings }: RenderedManifest,
  { revision, addon }: { revision?: { revision: string; pins?: Record<string, string> }; addon?: Addon },
  context: ManifestContext,
): Promise<DesiredManifest> {
  const { namespace, keepsDrift, local } = settings;
  const digestOf = (content: string | undefined): string | undefined =>
    content && digest([content, namespace, keepsDrift, local]);
  const known = new Set(addon?.spec.manifest?.inventory.map(objectId));
  async function onTarget(objects: readonly Manifest[], content: string): Promise<DesiredManifest> {
    const desired = { ...settings, digest: digestOf(content), unserved: [] };
    const { reader, accessError } = context.target;
    try {
      return reader
        ? { ...desired, ...(await compare(reader, objects, { namespace, keepsDrift, known }, context.bodies)) }
        : { ...desired, accessError };
    } catch (error) {
      return { ...desired, accessError: unreadable(error) };
    }
  }
  if (source.url === undefined) return onTarget(source.objects, digest(source.objects));

  // A tenant's variables must not fill a revision that others share.
  const of = digest([revision?.revision, source.url]);
  const ownPin = addon?.spec.manifest?.pin;
  const pinned =
    source.digest ??
    (isShared ? revision?.pins?.[pinAnnotation(source.url)] : ownPin?.of === of ? ownPin.digest : undefined);
  const { edits } = source;
  const contentOf = (served: string): string =>
    edits ? digest([served, edits.images, edits.patches.map(({ target, body }) => [target, body])]) : served;
  const fetched = edited(context.clients, await fetchManifest(context.clients, source.url, pinned), {
    edits,
    namespace,
  });
  if (!("objects" in fetched))
    return {
      ...settings,
      digest: digestOf(pinned && contentOf(pinned)),
      unserved: [],
      failure: { message: fetched.error, isInvalid: fetched.isInvalid },
    };
  const pins = isShared
    ? { toPin: pinned ? undefined : { annotation: pinAnnotation(source.url), digest: fetched.digest } }
    : { ownPin: { of, digest: fetched.digest } };
  return { ...(await onTarget(fetched.objects, contentOf(fetched.digest))), ...pins };
}

async function compare(
  target: Reader,
  objects: readonly Manifest[],
  { namespace, keepsDrift, known }: { namespace: string; keepsDrift: boolean; known: ReadonlySet<string> },
  bodies: Map<string, Manifest>,
): Promise<Pick<DesiredManifest, "objects" | "unserved">> {
  const unserved = new Set<string>();
  const declared = new Map<string, Manifest>();
  let usesNamespace = false;
  for (const object of objects) {
    const kind = kindName(object);
    const resource = unserved.has(kind) ? undefined : await target.resourceOf(object);
    if (resource?.apiVersion !== object.apiVersion) {
      unserved.add(kind);
      continue;
    }
    const body = asStored(bodyOf(object, resource.namespaced ? object.metadata.namespace || namespace : undefined));
    usesNamespace ||= body.metadata.namespace === namespace;
    // As with kubectl, the last of two wins.
    declared.set(objectId(refOf(body)), body);
  }
  const implied: Manifest = { ...kinds.namespace, metadata: { name: namespace } };
  const impliedId = objectId(refOf(implied));
  if (usesNamespace && !declared.has(impliedId)) declared.set(impliedId, implied);

  const compared = await pLimit(PARALLEL_READS).map([...declared.values()], async (body): Promise<DesiredObject[]> => {
    const ref = refOf(body);
    const observed = await target.get(ref, { metadataOnly: isBuiltIn(ref) });
    if (observed && body === implied) return [];
    const sent =
      observed && keepsDrift && (known.has(objectId(ref)) || isAppliedByTender(observed))
        ? withoutOthersFields(body, observed)
        : body;
    bodies.set(digest(sent), sent);
    return [
      {
        ref,
        content: digest(body),
        crdSpec: ref.kind === kinds.crd.kind ? digest(body.spec) : undefined,
        body: digest(sent),
        version: observed && versionOf(observed),
        drifted: !!observed && hasDrifted(body, observed),
        isApplied: (observed && isAppliedByTender(observed)) || undefined,
        isImplied: body === implied,
      },
    ];
  });
  return { objects: compared.flat(), unserved: [...unserved] };
}

/** `desired` are the objects that this addon should have now, where that is known. */
export async function installedManifestOf(
  addon: Addon,
  { desired, rules }: { desired?: readonly DesiredObject[]; rules?: HealthRules },
  context: ManifestContext,
): Promise<InstalledManifest | undefined> {
  const { target, now } = context;
  const { manifest } = addon.spec;
  if (!manifest) return undefined;
  const health = addon.status?.health;
  const stored = parseStored(appliedSchema, addon.metadata.annotations?.[ANNOTATIONS.applied]);
  const applied = stored?.serial === manifest.serial ? stored : undefined;
  const installed = { digest: manifest.digest, applied };
  if (!target.reader) return { ...installed, targetState: { accessError: target.accessError } };

  const { reader } = target;
  const desiredIds = new Set(desired?.map(({ ref }) => objectId(ref)));
  const isCurrent = (ref: Ref): boolean => !desired || desiredIds.has(objectId(ref));
  const checker = new HealthChecker(reader, {
    ...checkOptionsFor(health, manifest.digest, context),
    rules,
    changedAt: applied ? Date.parse(applied.at) : now,
  });
  const limit = pLimit(PARALLEL_READS);
  try {
    const checked = manifest.inventory.filter((ref) => checker.counts(ref) && isCurrent(ref));
    const spare = manifest.inventory.filter((ref) => !desiredIds.has(objectId(ref)) && !isNeverPruned(ref));
    const [verdicts, found] = await Promise.all([
      limit.map(checked, (ref) => checker.checkRef(ref)),
      limit.map(spare, async ({ origin, ...ref }) => {
        const observed = await reader.get(ref, { metadataOnly: true });
        return observed && isStillOurs(observed) ? surplusOf(ref, observed, origin ?? originOf(observed, addon)) : [];
      }),
    ]);
    const surplus = found.flat();
    return { ...installed, targetState: { healthReport: summarise(checker, verdicts) }, surplus };
  } catch (error) {
    return { ...installed, targetState: { accessError: unreadable(error) } };
  }
}

function surplusOf(ref: Ref, observed: KubeObject, origin: "Tender" | "Other"): SurplusObject[] {
  const { deletionTimestamp } = observed.metadata;
  const object = { ref, version: versionOf(observed), isTerminating: !!deletionTimestamp };
  if (origin === "Tender") return [object];
  return isAppliedByTender(observed) ? [{ ...object, kept: { managedFields: othersFields(observed) } }] : [];
}

/** Where the inventory does not say, an object is Tender's only if it is not older than its Addon, and nobody else has written to it. */
function originOf(observed: KubeObject, addon: Addon): "Tender" | "Other" {
  const isOlder =
    Date.parse(observed.metadata.creationTimestamp) < Date.parse(addon.metadata.creationTimestamp) - SKEW_MS;
  return isOlder || othersFields(observed).some(({ subresource }) => !subresource) ? "Other" : "Tender";
}

/** The inventory is recorded before the apply, so it can name an object that is someone else's and was never written. */
function isStillOurs(observed: KubeObject): boolean {
  const { annotations, managedFields = [] } = observed.metadata;
  if (annotations?.["meta.helm.sh/release-name"]) return false;
  // An object for which nothing was declared, such as a bare ServiceAccount, has no manager at all.
  return isAppliedByTender(observed) || managedFields.every(({ subresource }) => subresource);
}
