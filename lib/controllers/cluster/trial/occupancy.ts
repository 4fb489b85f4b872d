// Whether a cluster is empty, which lets it take a Blueprint's first revision without waiting for a turn.
import { kinds } from "../../../api/kinds.ts";
import { fullName, type Named } from "../../../api/object.ts";
import { listHelmRecords } from "../../../target/helm-records.ts";
import { type Target, unreadable } from "../../../target/target.ts";
import type { AddonView } from "../snapshot.ts";

/**
 * It is occupied if it runs another addon of Tender's, or if a release or an object of this Blueprint's is there
 * already. So is the hub itself, a target that does not say, and one that gets a folder, whose objects only Flux knows.
 * Once the first addon is written, the question is settled.
 */
export async function isOccupied(
  blueprint: Named,
  addons: readonly AddonView[],
  target: Target | "hub",
): Promise<boolean> {
  const own = addons.filter(({ desired }) => desired && fullName(desired.blueprint) === fullName(blueprint));
  const isWritten = ({ observed, installed }: AddonView): boolean => !!installed || (!!observed && !observed.adoption);
  if (own.some(isWritten)) return false;
  if (target === "hub" || own.some(({ desired }) => desired?.release?.isKustomization)) return true;
  const { reader } = target;
  const hasObjects = ({ desired }: AddonView): boolean =>
    !!desired?.manifest?.objects?.some(({ ref, version }) => version && ref.kind !== kinds.namespace.kind);
  if (addons.some((addon) => addon.observed || addon.installed || addon.taken || addon.rival || hasObjects(addon)))
    return true;

  const identities = own.flatMap(({ desired }) => desired?.release?.identity ?? []);
  if (!reader || identities.length === 0) return false;
  const records = await listHelmRecords(reader, identities).catch((error) => void unreadable(error));
  return !records || records.length > 0;
}
