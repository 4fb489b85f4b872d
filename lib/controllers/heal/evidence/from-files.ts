// Evidence from saved objects, for `tender explain -f`.

import { kinds, WORKLOAD_KINDS } from "../../../api/kinds.ts";
import { groupOf, isKind, type Kind, type KubeObject, type Ref, refOf } from "../../../api/object.ts";
import { matches, parseSelectorQuery } from "../../../api/selector.ts";
import { originLabels } from "../../../flux/inventory.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import { ApiError, type ListOptions, type Reader } from "../../../kube/reader.ts";
import { groupBy, own } from "../../../util/data.ts";
import type { EvidenceSource } from "./gather.ts";
import { SNAPSHOT, type SnapshotNote, TARGET_ANNOTATION, targetIdOf } from "./snapshot.ts";

/** One for all: making an error is slow, and a large file can need tens of thousands. */
const UNKNOWN = new ApiError(403, "the file does not hold it");

const kindId = (kind: Kind): string => `${groupOf(kind)}/${kind.kind}`;
const refId = (ref: Ref): string => `${kindId(ref)} ${ref.namespace ?? ""} ${ref.name}`;
const isWorkload = (kind: Kind): boolean => WORKLOAD_KINDS.some((each) => kindId(each) === kindId(kind));

/** Saved objects as a server. What they lack is unknown, not absent. */
class SavedObjects implements Reader {
  readonly #byName = new Map<string, KubeObject>();
  /** By kind, by kind and namespace, and by kind and label. */
  readonly #groups = new Map<string, KubeObject[]>();
  readonly #absent: Set<string>;

  constructor(objects: readonly KubeObject[], absent: readonly Ref[]) {
    this.#absent = new Set(absent.map(refId));
    for (const object of objects) this.#byName.set(refId(refOf(object)), object);
    for (const object of this.#byName.values()) {
      const labels = Object.entries(object.metadata.labels ?? {}).map(([key, value]) => `${key}=${value}`);
      for (const group of ["", object.metadata.namespace ?? "-", ...labels].map(
        (part) => `${kindId(object)} ${part}`,
      )) {
        if (!this.#groups.get(group)?.push(object)) this.#groups.set(group, [object]);
      }
    }
  }

  async get<T>(ref: Ref): Promise<T | undefined> {
    const object = this.#byName.get(refId(ref));
    if (!object && !this.#absent.has(refId(ref))) throw UNKNOWN;
    return object as T | undefined;
  }

  async list<T>(kind: Kind, { namespace, labelSelector, fieldSelector }: ListOptions = {}): Promise<T[]> {
    const selector = parseSelectorQuery(labelSelector ?? "");
    const parts = [
      namespace ?? "",
      ...Object.entries(selector.matchLabels ?? {}).map(([key, value]) => `${key}=${value}`),
    ];
    const smallest = parts
      .map((part) => this.#groups.get(`${kindId(kind)} ${part}`) ?? [])
      .reduce((a, b) => (b.length < a.length ? b : a));
    const about = fieldSelector?.split("=")[1];
    const found = smallest.filter(
      (object: KubeObject & { involvedObject?: { uid?: string } }) =>
        (!namespace || object.metadata.namespace === namespace) &&
        matches(selector, object.metadata.labels) &&
        object.involvedObject?.uid === about,
    );
    // Workloads are searched for kind by kind, and a release need not have each.
    if (found.length === 0 && !isWorkload(kind)) throw UNKNOWN;
    return found as T[];
  }

  async serves({ kind, apiVersion }: Kind): Promise<boolean> {
    type Crd = { spec?: { group?: string; names?: { kind?: string } } };
    const crds = await this.list<Crd>(kinds.crd);
    if (!crds.some(({ spec }) => spec?.names?.kind === kind && spec.group === groupOf({ kind, apiVersion })))
      throw UNKNOWN;
    return true;
  }

  async resourceOf(): Promise<undefined> {
    throw UNKNOWN;
  }

  async ping(): Promise<void> {
    throw UNKNOWN;
  }
}

export function evidenceFromFiles(objects: readonly KubeObject[]): EvidenceSource {
  const notes = objects.filter((object) => isKind(object, SNAPSHOT)) as SnapshotNote[];
  const absent = groupBy(
    notes.flatMap((note) => note.absent ?? []),
    ({ target }) => target,
  );
  const byTarget = groupBy(objects, ({ metadata }) => metadata.annotations?.[TARGET_ANNOTATION] ?? "");
  const savedOf = (target: string): SavedObjects =>
    new SavedObjects(byTarget.get(target) ?? [], absent.get(target) ?? []);
  const saved = savedOf("");
  const remotes = new Map(
    [...byTarget.keys(), ...absent.keys()].filter(Boolean).map((target) => [target, savedOf(target)]),
  );

  /** A file can mix clusters. A workload of the same name is a remote release's only if Flux's labels say so. */
  const remoteOf = (release: HelmRelease): Reader => ({
    async get<T>(ref: Ref): Promise<T> {
      const object = await saved.get<KubeObject>(ref);
      if (Object.entries(originLabels(release)).some(([key, value]) => own(object?.metadata.labels, key) !== value))
        throw UNKNOWN;
      return object as T;
    },
    list: (kind, options) => saved.list(kind, options),
    serves: () => Promise.reject(UNKNOWN),
    resourceOf: () => Promise.reject(UNKNOWN),
    ping: () => Promise.reject(UNKNOWN),
  });
  return {
    hub: saved,
    quotesAll: true,
    target: async (release) => ({
      reader: release.spec.kubeConfig ? (remotes.get(targetIdOf(release)) ?? remoteOf(release)) : saved,
    }),
  };
}
