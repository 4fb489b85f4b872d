// A small fleet on one target, whose addons are all charts or all manifests, for tests of what a change reaches.
import { expect } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { eventually } from "../sandbox/processes.ts";
import { type Fixture, image } from "./fixture.ts";

export const DEPLOYMENT = { apiVersion: "apps/v1", kind: "Deployment" };

export function deploymentOf(name: string, behaviour: string, tag = 1, pod = {}) {
  const containers = [{ name: "main", image: image(behaviour, tag), readinessProbe: { tcpSocket: { port: 80 } } }];
  const labels = { app: name };
  const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers, ...pod } } };
  return { ...DEPLOYMENT, metadata: { name }, spec };
}

/** The clusters are `c0`, `c1` and so on, and `c0` has the label of a canary. */
export function triedFleet(fixture: Fixture, type: "chart" | "manifest") {
  const { client } = fixture.sandbox.tenants.a;

  function addon(name: string, behaviour = "ok", tag = 1, { pod = undefined, ...rest } = {}) {
    const [workload, timeout] = [`$(cluster.name)-${name}`, behaviour === "crash" ? "4s" : "1h"];
    const values = { image: image(behaviour, tag), pod };

    return type === "chart"
      ? fixture.addon(name, { timeout, chart: { releaseName: workload }, values, ...rest })
      : fixture.manifest(name, [deploymentOf(workload, behaviour, tag, pod)], { timeout, ...rest });
  }

  const until = (rollout: object, name = "platform") => fixture.untilBlueprint(name, { rollout });

  return {
    addon,
    until,

    async join(size: number, specOf = (_index: number) => ({})) {
      for (let index = 0; index < size; index++)
        await fixture.cluster(`c${index}`, "a", { labels: { ring: index ? "other" : "canary" }, ...specOf(index) });
    },

    /** Resolves with the revision, once it is recorded as finished and no cluster is on trial. */
    async finish(addons: object[], spec = {}) {
      if (addons) await fixture.blueprint(addons, spec);
      const { status } = await until({ state: "Finished", inFlight: 0, pending: 0 }, spec.name);
      await eventually(async () => {
        const { metadata } = await fixture.get(kinds.controllerRevision, status.revision);
        expect(metadata.annotations?.["tender.dev/finished"]).toBeDefined();
        expect(
          JSON.stringify((await fixture.list(kinds.targetCluster)).map((each) => each.metadata.annotations)),
        ).not.toContain("rollout.tender.dev");
        const unsettled = (await fixture.list(kinds.addon)).filter(
          (each) => !/^(Available|Unhealthy)$/.test(each.status.phase) && each.status.reason !== "DependencyOff",
        );
        expect(unsettled.map((each) => each.metadata.name)).toEqual([]);
        const reports = (await fixture.list(kinds.targetCluster)).flatMap((each) => each.status.blueprints);
        expect(reports.filter(({ standing }) => standing === "progressing")).toEqual([]);
      });
      return status.revision;
    },

    /** The clusters whose workloads on the target ask for this image. */
    async reachedBy(behaviour: string, tag: number) {
      const workloads = await client.list(DEPLOYMENT, { namespace: fixture.namespace });
      return workloads
        .filter(({ spec }) => spec.template.spec.containers[0].image === image(behaviour, tag))
        .map(({ metadata }) => metadata.name.split("-")[0]);
    },

    /** On a busy machine, a short timeout can halt a rollout before Helm has applied anything. */
    untilReached(behaviour: string, tag: number, clusters: unknown[]) {
      return eventually(async () => expect(await this.reachedBy(behaviour, tag)).toEqual(clusters));
    },

    untilProving: (cluster: string) =>
      fixture.untilCluster(cluster, {
        blueprints: [{ proof: { state: "Proving", message: expect.stringContaining("must stay Available") } }],
      }),

    scale: (name: string, replicas: number) =>
      client.mergePatch({ ...DEPLOYMENT, namespace: fixture.namespace, name }, { spec: { replicas } }),
  };
}
