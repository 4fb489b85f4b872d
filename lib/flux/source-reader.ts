// Reads Flux's sources for one observation.

import { describe } from "../api/object.ts";
import type { Reader } from "../kube/reader.ts";
import { commitPin } from "./commit-pin.ts";
import { type SourceId, type SourceState, sourceRef, sourceState, upstreamOf } from "./source-state.ts";
import type { Source } from "./types.ts";

/** Reads each source once, for the length of one observation. */
export class SourceReader {
  readonly #hub: Reader;
  readonly #reads = new Map<string, Promise<Source | undefined>>();

  constructor(hub: Reader) {
    this.#hub = hub;
  }

  async state(id: SourceId): Promise<SourceState> {
    return sourceState(id, await this.read(id));
  }

  /** The chart version that a HelmChart has fetched. */
  async version(id: SourceId): Promise<string | undefined> {
    const source = await this.read(id);
    const version = sourceState(id, source).fetched ? source?.status?.artifact?.revision : undefined;
    return version?.match(/^v?\d[\w.+-]{0,127}$/)?.[0];
  }

  /** The pin for the commit or digest that a source has fetched. */
  async commit(id: SourceId): Promise<string | undefined> {
    const source = await this.read(id);
    const artifact = sourceState(id, source).fetched ? source?.status?.artifact : undefined;
    return artifact && commitPin(artifact.revision, artifact.lastUpdateTime ?? "");
  }

  async upstream(id: SourceId): Promise<SourceId | undefined> {
    return upstreamOf(await this.read(id));
  }

  read(id: SourceId): Promise<Source | undefined> {
    const read = this.#reads.get(describe(id)) ?? this.#hub.get<Source>(sourceRef(id));
    this.#reads.set(describe(id), read);
    return read;
  }
}
