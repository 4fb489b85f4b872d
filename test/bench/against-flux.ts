// Tender beside Flux's own limit, on Flux with its default flags. One remote API server stands for every cluster.
import { setTimeout as sleep } from "node:timers/promises";
import { kinds } from "../../lib/api/kinds.ts";
import { conditionOf } from "../../lib/api/object.ts";
import { stdoutOf } from "../sandbox/processes.ts";
import { type Sandbox, startSandbox } from "../sandbox/sandbox.ts";
import { type Fixture, fixtureIn } from "../support/fixture.ts";
import { type Figure, range, type Size, timed } from "./figures.ts";
import { observe } from "./fleet.ts";

interface Job {
  clusters: string[];
  addons: { name: string; dependsOn: string[] }[];
}

function jobOf(clusters: number, addons: number, isChain: boolean): Job {
  return {
    clusters: range(clusters).map((index) => `c${index}`),
    addons: range(addons).map((index) => ({
      name: `a${index}`,
      dependsOn: isChain && index > 0 ? [`a${index - 1}`] : [],
    })),
  };
}

const releasesOf = ({ clusters, addons }: Job) =>
  clusters.flatMap((cluster) => addons.map(({ name }) => `${cluster}-${name}`));

/** From `apply` until every release's pod is ready. It returns once Flux's workers are free for what comes next. */
async function untilPodsRun(fixture: Fixture, job: Job, apply: () => Promise<unknown>) {
  const { namespace, sandbox } = fixture;
  const pods = await observe({ ...sandbox, hub: sandbox.tenants.remote }, kinds.pod, { namespace });
  const starting = new Set(releasesOf(job));
  const allReady = pods.until(({ metadata, status }) => {
    if (conditionOf(status, "Ready")?.status === "True") starting.delete(metadata.labels.app);
    return starting.size === 0;
  });
  const ms = await timed(() => Promise.all([apply(), allReady])).finally(pods.stop);
  for (const name of releasesOf(job))
    await fixture.untilCondition(kinds.helmRelease, name, "Ready", { status: "True" });
  await sleep(2000);
  return ms;
}

async function byTender(sandbox: Sandbox, namespace: string, job: Job) {
  const fixture = await fixtureIn(sandbox, namespace);
  for (const name of job.clusters) await fixture.cluster(name, "remote");
  for (const name of job.clusters) await fixture.untilCluster(name, { reason: "NoBlueprint" });
  const addons = job.addons.map(({ name, dependsOn }) =>
    fixture.addon(name, { dependsOn, chart: { releaseName: `$(cluster.name)-${name}` } }),
  );
  return untilPodsRun(fixture, job, () => fixture.blueprint(addons));
}

/** The floor: every release at once, from a chart that is already fetched, with no order and no waiting. */
async function byFlux(sandbox: Sandbox, namespace: string, job: Job) {
  const fixture = await fixtureIn(sandbox, namespace);
  await fixture.kubeconfigSecret("remote", "remote");
  await fixture.apply(kinds.helmRepository, "charts", { spec: { url: sandbox.charts.url, interval: "10m" } });
  const sourceRef = { kind: "HelmRepository", name: "charts" };
  await fixture.apply(kinds.helmChart, "app", { spec: { chart: "app", version: "1.0.0", interval: "10m", sourceRef } });
  await fixture.untilCondition(kinds.helmChart, "app", "Ready", { status: "True" });
  const release = (name: string) =>
    fixture.apply(kinds.helmRelease, name, {
      spec: {
        interval: "10m",
        chartRef: { kind: "HelmChart", name: "app" },
        kubeConfig: { secretRef: { name: "remote" } },
        releaseName: name,
        targetNamespace: namespace,
        storageNamespace: namespace,
        install: { createNamespace: true, disableWait: true },
      },
    });
  return untilPodsRun(fixture, job, () => Promise.all(releasesOf(job).map(release)));
}

/** Each side gets servers of its own, since what one leaves behind would slow the other. */
async function timeJobs(jobs: Job[], by: typeof byFlux) {
  const sandbox = await startSandbox({ tenants: { remote: 1 } });
  stdoutOf(await sandbox.tender(["install"]));
  if (by === byTender) sandbox.startTender(["run"], {}, "admin");
  await by(sandbox, "warm-up", jobOf(1, 1, false));
  const times = [];
  for (const [index, job] of jobs.entries()) times.push(await by(sandbox, `job-${index}`, job));
  await sandbox.stop();
  return times;
}

export async function againstFluxBench({ isFull }: Size): Promise<Figure[]> {
  const [many, clusters] = isFull ? [60, 30] : [12, 3];
  const rows = [
    { measure: "a chain of five", job: jobOf(1, 5, true), most: 2.5 },
    { measure: `${many} addons`, job: jobOf(1, many, false), most: 1.2 },
    { measure: `${clusters} clusters, each with a chain of five`, job: jobOf(clusters, 5, true), most: 1.25 },
  ];
  const jobs = rows.map(({ job }) => job);
  const [floors, times] = [await timeJobs(jobs, byFlux), await timeJobs(jobs, byTender)];
  return rows.map(({ measure, most }, index) => ({
    measure: `${measure}, against the floor`,
    value: times[index],
    unit: "ms",
    baseline: floors[index],
    most,
  }));
}
