// Cycles in dependency graphs.
/** The shortest way from `start` back to itself, with `start` at both ends. */
export function cycleThrough(start: string, edgesOf: (node: string) => readonly string[]): string[] | undefined {
  const reachedFrom = new Map<string, string | undefined>([[start, undefined]]);
  for (const node of reachedFrom.keys()) {
    for (const next of edgesOf(node)) if (!reachedFrom.has(next)) reachedFrom.set(next, node);
    if (!edgesOf(node).includes(start)) continue;
    const way = [start];
    for (let at: string | undefined = node; at !== undefined; at = reachedFrom.get(at)) way.push(at);
    return way.reverse();
  }
  return undefined;
}

export function describeCycle(cycle: readonly string[]): string {
  return `dependency cycle: ${cycle.join(" → ")}`;
}
