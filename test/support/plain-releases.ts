// HelmReleases that Tender did not make.
import { expect } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { stdoutOf } from "../sandbox/processes.ts";
import { type Fixture, image } from "./fixture.ts";

export const CHAIN = { cni: [], dns: ["cni"], certs: ["cni"], ingress: ["certs", "dns"], gitops: ["ingress"] };

/** With a `target`, they are installed there instead of on the hub. */
export async function plainReleases(fixture: Fixture, target?: string) {
  const { namespace, sandbox } = fixture;
  await fixture.apply(kinds.helmRepository, "charts", { spec: { url: sandbox.charts?.url ?? "https://charts.test" } });
  await fixture.apply(kinds.helmChart, "app", {
    spec: { chart: "app", version: "1.0.0", interval: "1h", sourceRef: { kind: "HelmRepository", name: "charts" } },
  });
  if (target) {
    await fixture.kubeconfigSecret("target", target);
    await sandbox.tenants[target].client.apply({ ...kinds.namespace, metadata: { name: namespace } }, "anything");
  }
  const kubeConfig = target && { secretRef: { name: "target" } };
  const release = (name: string, spec = {}, labels = undefined) =>
    fixture.apply(
      kinds.helmRelease,
      name,
      { spec: { interval: "1h", chartRef: { kind: "HelmChart", name: "app" }, kubeConfig, ...spec } },
      labels,
    );
  const until = (name: string, type: string, condition: object = { status: "True" }) =>
    fixture.untilCondition(kinds.helmRelease, name, type, condition);
  /** One whose install times out, and which Flux then gives up on. */
  const slow = (name: string, { install = {}, ...spec } = {}) =>
    release(name, { values: { image: image("slow") }, install: { timeout: "2s", ...install }, ...spec });

  return {
    release,
    slow,
    until,
    policy: (spec = {}) => fixture.apply(kinds.healPolicy, "default", { spec }),
    reasons: async (name: string) => (await fixture.events(kinds.helmRelease, name)).map(({ reason }) => reason),
    tender: (...args: string[]) => sandbox.tender([...args, "-n", namespace]),
    async explain(name: string) {
      const { releases } = JSON.parse(stdoutOf(await sandbox.tender(["explain", "-n", namespace, "-o", "json"])));
      return releases.find((each) => each.name === name);
    },
    async stallChain() {
      // Or a release could find no chart at first, and earn a nudge for that.
      await fixture.untilCondition(kinds.helmChart, "app", "Ready", { status: "True" });
      for (const [name, needs] of Object.entries(CHAIN))
        await (needs.length > 0 ? release(name, { dependsOn: needs.map((need) => ({ name: need })) }) : slow(name));
      await until("cni", "Stalled");
      await until("gitops", "Ready", { reason: "DependencyNotReady" });
    },
    async expectHealedByOneForce() {
      for (const name of Object.keys(CHAIN)) await until(name, "Ready");
      const forces = fixture
        .writes("helmreleases")
        .filter(({ requestObject }) => /forceAt|resetAt/.test(JSON.stringify(requestObject)));
      expect(forces.map(({ objectRef }) => objectRef.name)).toEqual(["cni"]);
      for (const name of Object.keys(CHAIN)) {
        expect(await fixture.revisions(target ?? "hub", name)).toEqual(
          name === "cni" ? ["1 superseded", "2 deployed"] : ["1 deployed"],
        );
      }
    },
  };
}
