// Metrics for Prometheus to scrape.
import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { type Definition, METRICS, type MetricName, type Metrics } from "./metrics.ts";

const LAG_BUCKETS = [0.05, 0.25, 1, 5, 15, 60, 300];

export class PrometheusMetrics implements Metrics {
  readonly registry = new Registry();
  readonly #series = new Map<string, Counter | Gauge | Histogram>();

  constructor() {
    for (const [name, { type, label, help }] of Object.entries<Definition>(METRICS)) {
      const common = { name: `tender_${name}`, help, labelNames: label ? [label] : [], registers: [this.registry] };
      if (type === "gauge") this.#series.set(name, new Gauge(common));
      if (type === "counter") this.#series.set(name, new Counter({ ...common, name: `${common.name}_total` }));
      if (type === "histogram") this.#series.set(name, new Histogram({ ...common, buckets: LAG_BUCKETS }));
    }
  }

  record(name: MetricName, value: number, label?: string): void {
    const [series, definition]: [unknown, Definition] = [this.#series.get(name), METRICS[name]];
    const labels = definition.label ? { [definition.label]: label } : {};
    if (series instanceof Gauge) series.set(labels, value);
    if (series instanceof Counter) series.inc(labels, value);
    if (series instanceof Histogram) series.observe(labels, value);
  }

  replace(name: MetricName, values: Readonly<Record<string, number>>): void {
    this.#series.get(name)?.reset();
    for (const [label, value] of Object.entries(values)) this.record(name, value, label);
  }
}
