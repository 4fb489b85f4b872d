import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { containing } from "../../support/fixture.ts";
import type { Scenarios } from "../scenario.ts";

const nudge = { metadata: { annotations: { "reconcile.fluxcd.io/requestedAt": "now" } } };

export const sources: Scenarios = {
  "charts come from an OCI registry, an existing source and an existing chart, with values from a Secret": async (
    fixture,
  ) => {
    const { charts } = fixture.sandbox;
    await fixture.apply(kinds.secret, "registry-ca", { stringData: { "ca.crt": charts.ca } });
    await fixture.apply(kinds.secret, "one-values", {
      stringData: { "values.yaml": "settings: {password: hunter2, mode: below}" },
    });
    await fixture.cluster("one", "b");
    await fixture.blueprint(
      [
        fixture.addon("oci", {
          chart: { repo: charts.oci, certSecretRef: { name: "registry-ca" }, releaseName: "from-oci" },
        }),
        fixture.addon("source", {
          chart: {
            repo: undefined,
            sourceRef: { kind: "HelmRepository", name: "mine" },
            version: "1.x",
            valuesFrom: [{ kind: "Secret", name: "$(cluster.name)-values" }],
          },
          values: { settings: { mode: "above" } },
        }),
        { name: "chart", namespace: fixture.namespace, chart: { chartRef: { kind: "HelmChart", name: "mine" } } },
      ],
      { releaseMetadata: { labels: { team: "platform" }, annotations: { owner: "platform" } } },
    );
    await fixture.untilAddon("one-source", {
      phase: "Waiting",
      reason: "SourceMissing",
      message: containing(`HelmRepository ${fixture.namespace}/mine`),
    });
    await fixture.apply(kinds.helmRepository, "mine", { spec: { url: charts.url } });
    await fixture.apply(kinds.helmChart, "mine", {
      spec: { chart: "ingress", version: "1.0.0", interval: "1h", sourceRef: { kind: "HelmRepository", name: "mine" } },
    });
    await fixture.untilCluster("one", "Available");

    expect((await fixture.helm("b", "list")).map(({ name, chart }) => `${name} ${chart}`)).toEqual([
      "chart ingress-1.0.0",
      "from-oci app-1.0.0",
      "source app-1.1.0",
    ]);
    expect(await fixture.helm("b", "get", "values", "source")).toEqual({
      settings: { password: "hunter2", mode: "above" },
    });
    const made = await Promise.all([kinds.helmRelease, kinds.helmChart, kinds.helmRepository].map(fixture.list));
    for (const { metadata } of made.flat().filter(({ metadata }) => metadata.name !== "mine")) {
      expect(metadata).toMatchObject({ labels: { team: "platform" }, annotations: { owner: "platform" } });
    }
  },

  "a repository that fails gives its own reason, and one that fails later leaves the addon Available": async (
    fixture,
  ) => {
    const { charts } = fixture.sandbox;
    charts.broken.add(fixture.namespace);
    await fixture.cluster("one", "a");
    await fixture.blueprint([fixture.addon("dns", { chart: { repo: `${charts.url}/mirrors/${fixture.namespace}` } })]);
    await fixture.untilAddon("one-dns", {
      phase: "Unhealthy",
      reason: "ChartUnavailable",
      message: expect.stringMatching(/HelmRepository.*404/),
    });
    expect(await fixture.list(kinds.helmRelease)).toEqual([]);
    charts.broken.delete(fixture.namespace);
    await fixture.untilAddon("one-dns", "Available");

    charts.broken.add(fixture.namespace);
    await fixture.patch(kinds.helmRepository, (await fixture.list(kinds.helmRepository))[0].metadata.name, nudge);
    await fixture.untilCondition(kinds.addon, "one-dns", "SourceFailing", { message: containing("404") });
    expect((await fixture.get(kinds.addon, "one-dns")).status.phase).toBe("Available");
    charts.broken.delete(fixture.namespace);
    await fixture.untilCondition(kinds.addon, "one-dns", "SourceFailing", undefined);
  },
};
