// A Blueprint's stored revisions, and which revision its spec asks for.
import type { BlueprintSpec } from "../../api/blueprint.ts";
import { ANNOTATIONS } from "../../api/names.ts";
import { type Manifest, type Named, versionOf } from "../../api/object.ts";
import type { CacheSpec, Caches } from "../../engine/contract/caches.ts";
import type { RevisionContent } from "../../render/changes.ts";
import { type ControllerRevision, pinsOf, revisionManifest, revisionName, specOf } from "../../render/revision.ts";
import { isNewer } from "../../render/version-ranges.ts";
import { type ClusterView, lastFinishedOf, type RevisionView } from "./snapshot.ts";

export interface DesiredRevision extends RevisionContent {
  name: string;
  /** Set where newer chart versions, and not an edit, made the revision. They are then part of its name. */
  versions?: Record<string, string>;
}

/** A revision's spec never changes, and checking one means parsing all its values. */
const CHECKED_SPECS: CacheSpec<{ spec?: BlueprintSpec }> = { max: 200 };

export class Revisions {
  /** Newest first. */
  readonly views: RevisionView[];
  readonly #key: Named;
  readonly #stored: ControllerRevision[];
  readonly #caches: Caches;

  constructor(key: Named, stored: readonly ControllerRevision[], caches: Caches) {
    this.#key = key;
    this.#caches = caches;
    this.#stored = stored.toSorted((a, b) => b.revision - a.revision);
    this.views = this.#stored.map((each) => ({
      name: each.metadata.name,
      version: versionOf(each),
      finished: Number(each.metadata.annotations?.[ANNOTATIONS.finished]) || 0,
    }));
  }

  /** Undefined if it is missing, or cannot be trusted. */
  named(name: string | undefined): DesiredRevision | undefined {
    const stored = this.#stored.find(({ metadata }) => metadata.name === name);
    if (!stored || !name) return undefined;
    const cache = this.#caches.of(CHECKED_SPECS);
    const id = `${this.#key.namespace} ${name} ${stored.metadata.uid}`;
    const checked = cache.get(id) ?? { spec: specOf(stored, this.#key) };
    cache.set(id, checked);
    return checked.spec && { name, spec: checked.spec, pins: pinsOf(stored), versions: stored.data?.versions };
  }

  /** The newest revision with this spec, or the one that would be stored for it. */
  forSpec(spec: BlueprintSpec): DesiredRevision {
    const name = revisionName(this.#key.name, spec);
    const latest = this.#stored.find(
      ({ metadata, data }) =>
        metadata.name === (data?.versions ? revisionName(this.#key.name, spec, data.versions) : name),
    );
    return this.named(latest?.metadata.name) ?? { name, spec, pins: {} };
  }

  /**
   * A new revision starts from the versions that its clusters' ranges match now. A stored one is replaced when a range
   * matches a newer version, but only once its rollout has finished or halted.
   */
  withNewestVersions(current: DesiredRevision, clusters: readonly ClusterView[]): DesiredRevision {
    const newest: Record<string, string> = {};
    for (const [pin, version] of clusters.flatMap(({ report }) => Object.entries(report?.newestVersions ?? {})))
      if (isNewer(version, newest[pin])) newest[pin] = version;
    if (!this.views.some(({ name }) => name === current.name)) return { ...current, pins: newest };

    const hasEnded =
      lastFinishedOf(this.views)?.name === current.name ||
      clusters.some(({ assigned, admission }) => assigned === current.name && admission?.state === "failed");
    const newer = Object.entries(newest).filter(
      ([pin, version]) => current.pins[pin] && isNewer(version, current.pins[pin]),
    );
    if (!hasEnded || newer.length === 0) return current;
    const versions = { ...current.versions, ...Object.fromEntries(newer) };
    const name = revisionName(this.#key.name, current.spec, versions);
    return this.named(name) ?? { name, spec: current.spec, pins: { ...current.pins, ...versions }, versions };
  }

  manifestOf(revision: DesiredRevision): Manifest {
    return revisionManifest(this.#key, revision, (this.#stored[0]?.revision ?? 0) + 1);
  }
}
