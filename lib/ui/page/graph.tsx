import dagre from "@dagrejs/dagre";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { shorten } from "../../util/strings.ts";
import type { GraphNode } from "../views.ts";
import { SIGNS } from "./parts.tsx";
import { hrefOf } from "./route.ts";

const [WIDTH, HEIGHT, LETTERS, MARGIN] = [220, 54, 24, 8];

type Point = { x: number; y: number };

function layOut(nodes: readonly GraphNode[]): { width: number; height: number; at: Point[]; edges: Point[][] } {
  const graph = new dagre.graphlib.Graph().setGraph({
    rankdir: "LR",
    nodesep: 22,
    ranksep: 44,
    marginx: 8,
    marginy: 14,
  });
  // By index: to the library, some names mean something.
  for (const index of nodes.keys()) graph.setNode(`${index}`, { width: WIDTH, height: HEIGHT });
  for (const [index, { needs }] of nodes.entries())
    for (const [from, { name }] of nodes.entries()) if (needs.includes(name)) graph.setEdge(`${from}`, `${index}`, {});
  dagre.layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  const edges: Point[][] = graph.edges().map((edge: { v: string; w: string }) => graph.edge(edge).points ?? []);
  // The library's size takes in the boxes, but not an edge that bends around them.
  const ys = edges.flat().map(({ y }) => y);
  const top = Math.min(0, ...ys.map((y) => y - MARGIN));
  const moved = ({ x, y }: Point): Point => ({ x, y: y - top });
  return {
    width,
    height: Math.max(height, ...ys.map((y) => y + MARGIN)) - top,
    at: nodes.map((_, index) => moved(graph.node(`${index}`) as Point)),
    edges: edges.map((points) => points.map(moved)),
  };
}

/** An arrow leads from what is needed to what waits for it. */
export function Graph({ nodes }: { nodes: readonly GraphNode[] }): JSX.Element {
  const { width, height, at, edges } = useMemo(
    () => layOut(nodes),
    [JSON.stringify(nodes.map(({ name, needs }) => [name, needs]))],
  );
  if (nodes.length === 0) return <p>No addon here waits for another.</p>;
  return (
    <div class="graph">
      <svg width={width} height={height} aria-label="Dependencies">
        <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto">
          <path d="M0 0 8 4 0 8z" />
        </marker>
        {edges.map((points, index) => (
          <polyline key={index} points={points.map(({ x, y }) => `${x},${y}`).join(" ")} marker-end="url(#arrow)" />
        ))}
        {nodes.map((node, index) => (
          <Box key={node.name} node={node} centre={at[index] as Point} />
        ))}
      </svg>
    </div>
  );
}

function Box({
  node: { name, phase, detail, isRoot, isPod, needs, place },
  centre,
}: {
  node: GraphNode;
  centre: Point;
}): JSX.Element {
  const label = [name, phase, detail, isRoot && "root cause", needs.length > 0 && `needs ${needs.join(", ")}`]
    .filter(Boolean)
    .join(", ");
  return (
    <g
      class={`${phase}${isRoot ? " root" : ""}${isPod ? " pod" : ""}`}
      transform={`translate(${centre.x - WIDTH / 2} ${centre.y - HEIGHT / 2})`}
    >
      <a href={place && hrefOf(place)} aria-label={label}>
        <title>{label}</title>
        <rect width={WIDTH} height={HEIGHT} rx={isPod ? 22 : 6} />
        <text x="14" y="23" class="name">
          {shorten(name, LETTERS)}
        </text>
        <text
          x="14"
          y="42"
          class="detail"
        >{`${SIGNS[phase]} ${shorten(phase === "Available" ? `${phase} ${detail}` : detail, LETTERS)}`}</text>
        {isRoot && (
          <text x={WIDTH / 2} y="-5" class="mark">
            ROOT CAUSE
          </text>
        )}
      </a>
    </g>
  );
}
