// Plain tables.
import Table from "cli-table3";

const BORDERS = [
  "top",
  "top-mid",
  "top-left",
  "top-right",
  "bottom",
  "bottom-mid",
  "bottom-left",
  "bottom-right",
  "left",
  "left-mid",
  "mid",
  "mid-mid",
  "right",
  "right-mid",
];

/** Columns as kubectl prints them. */
export function table(rows: readonly string[][]): string {
  const chars = { ...Object.fromEntries(BORDERS.map((name) => [name, ""])), middle: "  " };
  const layout = new Table({ chars, style: { "padding-left": 0, "padding-right": 0, border: [], head: [] } });
  layout.push(...rows);
  return layout.toString().replace(/ +$/gm, "");
}
