// Metrics as CloudWatch log lines.
import { type Definition, METRICS, type MetricName, type Metrics } from "./metrics.ts";

/** CloudWatch's limit for one metric in one line. */
const MAX_VALUES = 100;

/** Collects an invocation's metrics, for log lines in CloudWatch's embedded metric format. */
export class EmbeddedMetrics implements Metrics {
  readonly #namespace: string;
  readonly #waiting = new Map<string, { name: MetricName; label?: string; values: number[] }>();

  constructor(namespace: string) {
    this.#namespace = namespace;
  }

  record(name: MetricName, value: number, label?: string): void {
    const series = this.#waiting.get(`${name} ${label}`) ?? { name, label, values: [] };
    this.#waiting.set(`${name} ${label}`, series);
    // Each hub gives a gauge its own value, and CloudWatch sums them or takes the largest.
    series.values.push(METRICS[name].type === "counter" ? value + (series.values.pop() ?? 0) : value);
  }

  replace(name: MetricName, values: Readonly<Record<string, number>>): void {
    for (const [label, value] of Object.entries(values)) this.record(name, value, label);
  }

  /** The lines for what was recorded since the last call. */
  take(now: number): string {
    const lines: string[] = [];
    for (const { name, label, values } of this.#waiting.values()) {
      const { label: dimension }: Definition = METRICS[name];
      const directive = {
        Namespace: this.#namespace,
        Dimensions: [dimension ? [dimension] : []],
        Metrics: [{ Name: name, Unit: name.endsWith("_seconds") ? "Seconds" : "Count" }],
      };
      const head = {
        _aws: { Timestamp: now, CloudWatchMetrics: [directive] },
        ...(dimension && { [dimension]: label }),
      };
      while (values.length > 0) lines.push(`${JSON.stringify({ ...head, [name]: values.splice(0, MAX_VALUES) })}\n`);
    }
    this.#waiting.clear();
    return lines.join("");
  }
}
