import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { eventually, stdoutOf } from "../../sandbox/processes.ts";
import type { Fixture } from "../../support/fixture.ts";
import type { Scenarios } from "../scenario.ts";

async function applyPlatform(fixture: Fixture, version = "1.0.0") {
  const { addon } = fixture;
  const settings = {
    host: "$(cluster.name).$(cluster.namespace).svc",
    domain: "$(vars.domain)",
    port: "$(vars.port)",
    script: "$(date) $$(vars.x)",
  };
  await fixture.blueprint(
    [
      addon("flux-operator", {
        enabled: false,
        dependsOn: ["cert-manager"],
        after: ["ingress"],
        chart: { name: "flux-operator" },
      }),
      addon("ingress", {
        when: { matchLabels: { public: "true" } },
        dependsOn: ["cni", "cert-manager"],
        chart: { name: "ingress", version },
      }),
      addon("cert-manager", { dependsOn: ["cni"], chart: { name: "cert-manager", version } }),
      addon("cni", {
        chart: { name: "cni", version },
        values: { settings },
        overlays: [{ when: { matchLabels: { public: "true" } }, values: "settings:\n  gateway: on\n  hubble: null\n" }],
      }),
    ],
    { variables: { domain: "cluster.local", port: 6443 } },
  );
}

/** The same end state is asked of both deliveries. */
async function platformConverges(fixture: Fixture) {
  const { namespace } = fixture;
  await applyPlatform(fixture);
  await fixture.cluster("one", "a", { labels: { public: "true" } });
  await fixture.cluster("two", "b", {
    kubeConfig: { secretRef: { name: "two" } },
    variables: { domain: "two.local" },
    addons: { "flux-operator": { enabled: true }, cni: { values: { settings: { mtu: 1350 } } } },
  });
  await fixture.untilBlueprint("platform", { phase: "Available", ready: "2/2" });

  const installed = async (target: string) =>
    (await fixture.helm(target, "list")).map(
      ({ name, revision, status, chart }) => `${name} ${revision} ${status} ${chart}`,
    );
  expect(await installed("a")).toEqual([
    "cert-manager 1 deployed cert-manager-1.0.0",
    "cni 1 deployed cni-1.0.0",
    "ingress 1 deployed ingress-1.0.0",
  ]);
  expect(await installed("b")).toEqual([
    "cert-manager 1 deployed cert-manager-1.0.0",
    "cni 1 deployed cni-1.0.0",
    "flux-operator 1 deployed flux-operator-1.0.0",
  ]);

  const settings = async (target: string) =>
    JSON.parse(
      (await fixture.sandbox.tenants[target].client.get({ ...kinds.configMap, namespace, name: "cni-settings" })).data
        .settings,
    );
  const common = { port: 6443, script: "$(date) $(vars.x)" };
  expect(await settings("a")).toEqual({
    ...common,
    host: `one.${namespace}.svc`,
    domain: "cluster.local",
    mtu: 1500,
    gateway: true,
  });
  expect(await settings("b")).toEqual({
    ...common,
    host: `two.${namespace}.svc`,
    domain: "two.local",
    mtu: 1350,
    hubble: true,
  });
  expect(await fixture.list(kinds.helmRepository)).toHaveLength(1);
  expect(await fixture.list(kinds.helmChart)).toHaveLength(4);

  // One etcd serves the hub and the tenants, so their versions tell what came first.
  const written = async (name: string) =>
    Number((await eventually(async () => (await fixture.events(kinds.addon, name))[0].metadata)).resourceVersion);
  const running = async (target: string, app: string) =>
    Math.max(...(await fixture.pods(target, app)).map(({ metadata }) => Number(metadata.resourceVersion)));
  expect(await running("a", "cni")).toBeLessThan(await written("one-cert-manager"));
  expect(await running("a", "cert-manager")).toBeLessThan(await written("one-ingress"));
  expect(await running("b", "cert-manager")).toBeLessThan(await written("two-flux-operator"));

  await applyPlatform(fixture, "1.1.0");
  await fixture.untilBlueprint("platform", { phase: "Available", ready: "2/2" });
  expect(await installed("a")).toEqual([
    "cert-manager 2 deployed cert-manager-1.1.0",
    "cni 2 deployed cni-1.1.0",
    "ingress 2 deployed ingress-1.1.0",
  ]);
  expect(await installed("b")).toEqual([
    "cert-manager 2 deployed cert-manager-1.1.0",
    "cni 2 deployed cni-1.1.0",
    "flux-operator 1 deployed flux-operator-1.0.0",
  ]);
  expect(
    (await fixture.list(kinds.addon)).map(
      ({ metadata, status }) => `${metadata.name} ${status.phase} ${status.version}`,
    ),
  ).toEqual([
    "one-cert-manager Available 1.1.0",
    "one-cni Available 1.1.0",
    "one-ingress Available 1.1.0",
    "two-cert-manager Available 1.1.0",
    "two-cni Available 1.1.0",
    "two-flux-operator Available 1.0.0",
  ]);
  // No Event comes twice. A brief phase has none if its write lost to another worker's.
  await eventually(async () =>
    expect((await fixture.events(kinds.addon, "one-cni")).map(({ reason }) => reason).join()).toMatch(
      /^(Applying,)?Available,(Applying,)?Available$/,
    ),
  );
}

export const fleet: Scenarios = {
  "a CNI, cert-manager, ingress and a Flux operator reach two clusters in order, each with its own toggles and values":
    async (fixture) => {
      await platformConverges(fixture);
      const { kubectl, tender } = fixture.sandbox;
      const scope = ["-n", fixture.namespace];
      stdoutOf(
        await kubectl([
          "wait",
          ...scope,
          "--for=condition=Ready",
          "--timeout=60s",
          "blueprint/platform",
          "targetcluster/one",
          "addon/one-cni",
        ]),
      );
      const table = stdoutOf(await kubectl(["get", "tender", ...scope]));
      expect(table).toMatch(/blueprint\S+platform +2\/2 +Finished +Available/);
      expect(table).toMatch(/targetcluster\S+two +3\/3 +v1\S+ +Available/);
      expect(table).toMatch(/addon\S+one-cni +1\.1\.0 +Available/);
      expect(
        stdoutOf(await tender(["status", ...scope]))
          .split("\n")
          .slice(0, 3),
      ).toEqual([
        "CLUSTER  PHASE      cert-manager  cni        flux-operator  ingress",
        "one      Available  Available     Available  -              Available",
        "two      Available  Available     Available  Available      -",
      ]);
    },

  "an addon may depend on another Blueprint's, and the first Blueprint keeps an addon that two give": async (
    fixture,
  ) => {
    await fixture.cluster("one", "a");
    await fixture.blueprint([fixture.addon("base", { values: { image: "images.test/slow:1" } })]);
    await fixture.untilAddon("one-base", "Progressing");
    await fixture.blueprint(
      [fixture.addon("app", { dependsOn: ["base"] }), fixture.addon("base", { chart: { version: "1.1.0" } })],
      { name: "apps" },
    );
    await fixture.untilAddon("one-app", { phase: "Waiting", root: "base" });
    await fixture.behave("a", "base", "ok");
    await fixture.untilAddon("one-app", "Available");
    await fixture.untilBlueprint("apps", {
      phase: "Unhealthy",
      reason: "Conflict",
      message: expect.stringMatching(/spec\.addons\[1\]\.name.*platform/),
    });
    await fixture.untilBlueprint("platform", "Available");
    expect(await fixture.revisions("a", "base")).toEqual(["1 deployed"]);
  },
};

export const scrambledFleet: Scenarios = {
  "the fleet reaches the same end state": platformConverges,
};
