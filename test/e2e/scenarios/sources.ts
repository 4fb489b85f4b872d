import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { containing } from "../../support/fixture.ts";
import type { Scenarios } from "../suite.ts";

const nudge = { metadata: { annotations: { "reconcile.fluxcd.io/requestedAt": "now" } } };

export const sources: Scenarios = {
  "charts come from an OCI registry, an existing source and an existing chart, with values from a Secret": async (
    scene,
  ) => {
    const { charts } = scene.sandbox;
    await scene.apply(kinds.secret, "registry-ca", { stringData: { "ca.crt": charts.ca } });
    await scene.apply(kinds.secret, "one-values", {
      stringData: { "values.yaml": "settings: {password: hunter2, mode: below}" },
    });
    await scene.cluster("one", "b");
    await scene.blueprint(
      [
        scene.addon("oci", {
          chart: { repo: charts.oci, certSecretRef: { name: "registry-ca" }, releaseName: "from-oci" },
        }),
        scene.addon("source", {
          chart: {
            repo: undefined,
            sourceRef: { kind: "HelmRepository", name: "mine" },
            version: "1.x",
            valuesFrom: [{ kind: "Secret", name: "$(cluster.name)-values" }],
          },
          values: { settings: { mode: "above" } },
        }),
        { name: "chart", namespace: scene.namespace, chart: { chartRef: { kind: "HelmChart", name: "mine" } } },
      ],
      { releaseMetadata: { labels: { team: "platform" }, annotations: { owner: "platform" } } },
    );
    await scene.untilAddon("one-source", {
      phase: "Waiting",
      reason: "SourceMissing",
      message: containing(`HelmRepository ${scene.namespace}/mine`),
    });
    await scene.apply(kinds.helmRepository, "mine", { spec: { url: charts.url } });
    await scene.apply(kinds.helmChart, "mine", {
      spec: { chart: "ingress", version: "1.0.0", interval: "1h", sourceRef: { kind: "HelmRepository", name: "mine" } },
    });
    await scene.untilCluster("one", "Available");

    expect((await scene.helm("b", "list")).map(({ name, chart }) => `${name} ${chart}`)).toEqual([
      "chart ingress-1.0.0",
      "from-oci app-1.0.0",
      "source app-1.1.0",
    ]);
    expect(await scene.helm("b", "get", "values", "source")).toEqual({
      settings: { password: "hunter2", mode: "above" },
    });
    const made = await Promise.all([kinds.helmRelease, kinds.helmChart, kinds.helmRepository].map(scene.list));
    for (const { metadata } of made.flat().filter(({ metadata }) => metadata.name !== "mine")) {
      expect(metadata).toMatchObject({ labels: { team: "platform" }, annotations: { owner: "platform" } });
    }
  },

  "a repository that fails gives its own reason, and one that fails later leaves the addon Available": async (
    scene,
  ) => {
    const { charts } = scene.sandbox;
    charts.broken.add(scene.namespace);
    await scene.cluster("one", "a");
    await scene.blueprint([scene.addon("dns", { chart: { repo: `${charts.url}/mirrors/${scene.namespace}` } })]);
    await scene.untilAddon("one-dns", {
      phase: "Unhealthy",
      reason: "ChartUnavailable",
      message: expect.stringMatching(/HelmRepository.*404/),
    });
    expect(await scene.list(kinds.helmRelease)).toEqual([]);
    charts.broken.delete(scene.namespace);
    await scene.untilAddon("one-dns", "Available");

    charts.broken.add(scene.namespace);
    await scene.patch(kinds.helmRepository, (await scene.list(kinds.helmRepository))[0].metadata.name, nudge);
    await scene.untilCondition(kinds.addon, "one-dns", "SourceFailing", { message: containing("404") });
    expect((await scene.get(kinds.addon, "one-dns")).status.phase).toBe("Available");
    charts.broken.delete(scene.namespace);
    await scene.untilCondition(kinds.addon, "one-dns", "SourceFailing", undefined);
  },
};
