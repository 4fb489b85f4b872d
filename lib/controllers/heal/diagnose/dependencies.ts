// Follows Flux's `dependsOn` from each waiting release to the root of its chain.
import { conditionOf, fullName } from "../../../api/object.ts";
import { ERROR_PATTERNS } from "../../../flux/error-patterns.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import { cycleThrough } from "../../../util/graph.ts";
import { dependenciesOf, idOf, isReadyForFlux } from "../release.ts";

/** Why Flux holds a release back. It is `clear` when every dependency is ready. Releases are "namespace/name". */
export type Blockage =
  | { is: "clear" }
  | { is: "waiting"; on: string; root: string }
  | { is: "missing"; dependency: string }
  | { is: "cycle"; cycle: string[] };

/** A release that is not in it is unknown. One that is known not to exist is null. */
export type ReleaseIndex = ReadonlyMap<string, HelmRelease | null>;

export function waitsForDependencies(release: HelmRelease): boolean {
  const { metadata, spec, status } = release;
  return !spec.suspend && !metadata.deletionTimestamp && conditionOf(status, "Ready")?.reason === "DependencyNotReady";
}

/** For every release that Flux holds back. In time linear in their number, however deep the chains are. */
export function traceDependencies(index: ReleaseIndex): Map<string, Blockage> {
  const held = [...index.values()].flatMap((release) => (release && waitsForDependencies(release) ? release : []));
  const edges = new Map(held.map((release) => [idOf(release), dependenciesOf(release).map(fullName)]));
  const cycles = findCycles(edges);
  const blockages = new Map<string, Blockage>();
  for (const release of held) {
    const cycle = cycles.get(idOf(release));
    blockages.set(idOf(release), cycle ? { is: "cycle", cycle } : firstBlocker(release, index));
  }

  const rooted = new Set<Blockage>();
  for (const start of blockages.values()) {
    const chain: (Blockage & { is: "waiting" })[] = [];
    let next: Blockage | undefined = start;
    for (; next?.is === "waiting" && !rooted.has(next); next = blockages.get(next.on)) {
      chain.push(next);
      rooted.add(next);
    }
    const root = next?.is === "waiting" ? next.root : chain.at(-1)?.on;
    for (const link of chain) link.root = root ?? link.root;
  }
  return blockages;
}

function firstBlocker(release: HelmRelease, index: ReleaseIndex): Blockage {
  const message = conditionOf(release.status, "Ready")?.message ?? "";
  for (const id of dependenciesOf(release).map(fullName)) {
    const dependency = index.get(id);
    // For a dependency that could not be read, Flux's message is the only evidence.
    const isNamed = dependency === undefined && ERROR_PATTERNS.dependency.exec(message)?.[1] === id;
    if (
      dependency === null ||
      (isNamed && ERROR_PATTERNS.dependencyUnread.test(message) && ERROR_PATTERNS.notFound.test(message))
    )
      return { is: "missing", dependency: id };
    if (isNamed || (dependency && !isReadyForFlux(dependency))) return { is: "waiting", on: id, root: id };
  }
  return { is: "clear" };
}

function findCycles(edges: ReadonlyMap<string, readonly string[]>): Map<string, string[]> {
  const reversed = new Map([...edges.keys()].map((node): [string, string[]] => [node, []]));
  for (const [node, targets] of edges) for (const target of targets) reversed.get(target)?.push(node);
  const candidates = new Set(edges.keys());
  peel(candidates, edges, reversed);
  peel(candidates, reversed, edges);

  const cycles = new Map<string, string[]>();
  for (const node of candidates) {
    if (cycles.has(node)) continue;
    const cycle = cycleThrough(node, (each) => edges.get(each)?.filter((target) => candidates.has(target)) ?? []) ?? [];
    for (const member of cycle) cycles.set(member, cycles.get(member) ?? cycle);
  }
  return cycles;
}

/** Removes, again and again, every node that leads to no other: it can be in no cycle. */
function peel(
  nodes: Set<string>,
  out: ReadonlyMap<string, readonly string[]>,
  back: ReadonlyMap<string, readonly string[]>,
): void {
  const left = new Map(
    [...nodes].map((node) => [node, out.get(node)?.filter((target) => nodes.has(target)).length ?? 0]),
  );
  const ends = [...nodes].filter((node) => left.get(node) === 0);
  for (const end of ends) {
    nodes.delete(end);
    for (const source of back.get(end) ?? []) {
      left.set(source, (left.get(source) ?? 0) - 1);
      if (left.get(source) === 0) ends.push(source);
    }
  }
}
