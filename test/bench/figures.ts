import { readFileSync } from "node:fs";

/** One row of the table. With a baseline, `most` bounds the ratio to it, else the value. */
export interface Figure {
  measure: string;
  value: number;
  unit: "ms" | "MiB" | "kB" | "MB" | "";
  baseline?: number;
  most?: number;
}

export interface Size {
  clusters: number;
  isFull: boolean;
}

export const percentile = (samples: number[], share: number) =>
  samples.toSorted((a, b) => a - b)[Math.min(samples.length - 1, Math.floor(samples.length * share))];

export const median = (samples: number[]) => percentile(samples, 0.5);

export const range = (length: number) => Array.from({ length }, (_, index) => index);

export async function timed(work: () => Promise<unknown>) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Resident memory in MiB: now, or the most so far. */
export function memoryOf({ pid }, field: "VmRSS" | "VmHWM" = "VmHWM") {
  return Number(readFileSync(`/proc/${pid}/status`, "utf8").match(`${field}:\\s+(\\d+)`)[1]) / 1024;
}

/** One figure from several runs. The ratio is the median of each run's own. */
export function rowOf(runs: Figure[]): string[] {
  const [{ measure, unit, most }] = runs;
  const middle = (of: (figure: Figure) => number) => median(runs.map(of));
  const [value, baseline] = [middle((run) => run.value), middle((run) => run.baseline)];
  const shown = (amount: number) =>
    unit === "ms" && Math.abs(amount) >= 1000
      ? `${(amount / 1000).toFixed(1)} s`
      : `${Number(amount.toPrecision(3))} ${unit}`.trim();
  const ratio = baseline && middle((run) => run.value / run.baseline);
  const target = `≤ ${baseline ? `${most}×` : shown(most ?? 0)} ${(ratio ?? value) <= most ? "met" : "MISSED"}`;
  return [
    measure,
    shown(value),
    baseline ? shown(baseline) : "-",
    ratio ? `${ratio.toFixed(2)}×` : "-",
    most === undefined ? "-" : target,
  ];
}
