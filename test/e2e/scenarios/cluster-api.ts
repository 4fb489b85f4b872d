import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { eventually } from "../../sandbox/processes.ts";
import { customKind } from "../../support/custom-kind.ts";
import { containing } from "../../support/fixture.ts";
import type { Scenarios } from "../scenario.ts";

export const clusterApi: Scenarios = {
  "a labelled Cluster API Cluster gets a gated TargetCluster, which keeps a user's additions and goes with it": async (
    fixture,
  ) => {
    const capi = customKind("cluster.x-k8s.io", "Cluster", "Namespaced", "v1beta1");
    capi.crd.metadata.annotations = { "api-approved.kubernetes.io": "unapproved" };
    await capi.serve(fixture.sandbox.hub.client);
    const discover = { "tender.dev/discover": "true", tier: "tenant" };
    await fixture.blueprint([fixture.addon("cni")]);
    await fixture.cluster("by-hand", undefined, { labels: { tier: "none" } });
    await fixture.apply(capi.kind, "by-hand", {}, discover);
    await fixture.apply(capi.kind, "unlabelled", {}, { tier: "tenant" });
    await fixture.apply(capi.kind, "one", {}, { ...discover, zone: "a" });
    await fixture.kubeconfigSecret("one-kubeconfig", "a");
    await fixture.untilAddon("one-cni", {
      phase: "Waiting",
      message: containing("is not ControlPlaneInitialized yet"),
    });

    const mine = { apiVersion: "v1", kind: "Secret", name: "one-kubeconfig" };
    await fixture.patch(kinds.targetCluster, "one", {
      metadata: { labels: { mine: "yes" } },
      spec: { variables: { a: 1 }, waitFor: [mine] },
    });
    await fixture.apply(
      capi.kind,
      "one",
      // Cluster API writes this condition once, so after any edit it is about an earlier generation.
      { status: { conditions: [{ type: "ControlPlaneInitialized", status: "True", observedGeneration: 1 }] } },
      { ...discover, "app.kubernetes.io/instance": "fleet", "kustomize.toolkit.fluxcd.io/name": "fleet" },
    );
    await fixture.untilAddon("one-cni", "Available");
    await eventually(async () => {
      const { metadata, spec } = await fixture.get(kinds.targetCluster, "one");
      expect(metadata.labels).toEqual({ ...discover, "tender.dev/discovered": "true", mine: "yes" });
      expect([spec.variables, spec.waitFor.map(({ kind }) => kind).sort()]).toEqual([{ a: 1 }, ["Cluster", "Secret"]]);
    });

    for (const name of ["by-hand", "one"]) await fixture.remove(capi.kind, name);
    await fixture.untilGone(kinds.targetCluster, "one");
    expect(
      (await fixture.list(kinds.targetCluster)).map(({ metadata }) => `${metadata.name} ${metadata.labels.tier}`),
    ).toEqual(["by-hand none"]);
  },
};
