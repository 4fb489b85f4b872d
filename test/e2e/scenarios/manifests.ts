import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { parseYaml, printYaml } from "../../../lib/util/yaml.ts";
import { eventually } from "../../sandbox/processes.ts";
import { ROOT } from "../../sandbox/programs.ts";
import { customKind } from "../../support/custom-kind.ts";
import { containing, type Fixture, image } from "../../support/fixture.ts";
import type { Scenarios } from "../scenario.ts";

/** How long the late CRD stays away: far past its addon's timeout. */
const LATE_MS = Number(process.env.LATE_CRD_MS ?? 6000);

export const configMap = (name: string, data = { a: "1" }) => ({ ...kinds.configMap, metadata: { name }, data });

export const workload = (kind: string, name: string, behaviour = "ok", container = {}) => ({
  apiVersion: "apps/v1",
  kind,
  metadata: { name },
  spec: {
    selector: { matchLabels: { app: name } },
    template: {
      metadata: { labels: { app: name } },
      spec: {
        containers: [
          { name: "main", image: image(behaviour), readinessProbe: { tcpSocket: { port: 80 } }, ...container },
        ],
      },
    },
  },
});

function serve({ sandbox: { charts }, namespace }: Fixture, name: string, body: string) {
  charts.files.set(`/${namespace}/${name}`, { body });
  return `${charts.url}/${namespace}/${name}`;
}

export const manifests: Scenarios = {
  "a custom resource whose CRD comes late waits with no deadline, and is applied unaided": async (fixture) => {
    const widget = customKind("late.manifests.test", "Widget");
    await fixture.cluster("one", "a");
    await fixture.blueprint([
      fixture.manifest(
        "widgets",
        [configMap("early"), { ...widget.kind, metadata: { name: "w" }, status: { up: true } }],
        { timeout: "2s" },
      ),
    ]);
    const waits = { phase: "Waiting", reason: "KindNotServed", message: containing("Widget") };
    await fixture.untilAddon("one-widgets", waits);
    expect(await fixture.onTarget("a", kinds.configMap, "early")).toBeDefined();
    // The passing of time is what is tested here.
    await sleep(LATE_MS);
    await fixture.untilAddon("one-widgets", waits, 0);
    await widget.serve(fixture.sandbox.tenants.a.client);
    await fixture.untilAddon("one-widgets", "Available");
    expect((await fixture.events(kinds.addon, "one-widgets")).map(({ reason }) => reason).slice(0, 1)).toEqual([
      "KindNotServed",
    ]);
  },

  "a namespace is Available at once, a DaemonSet once its pods run, and a YAML error is named by its line with one Event":
    async (fixture) => {
      const url = serve(fixture, "broken.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n\tname: tabbed\n");
      await fixture.cluster("one", "a");
      const addons = [
        fixture.manifest("space", [{ ...kinds.namespace, metadata: { name: `${fixture.namespace}-$(cluster.name)` } }]),
        fixture.manifest("agent", [workload("DaemonSet", "agent", "slow")]),
      ];
      await fixture.blueprint([...addons, fixture.manifest("broken", { url })]);
      await fixture.untilAddon("one-space", "Available");
      expect(await fixture.onTarget("a", kinds.namespace, `${fixture.namespace}-one`)).toBeDefined();
      await fixture.untilAddon("one-agent", {
        phase: "Progressing",
        message: expect.stringMatching(/pod \S+agent-\w+ is not ready/),
      });
      const error = {
        phase: "Unhealthy",
        reason: "InvalidManifest",
        message: containing("spec.addons[2].manifest.url: line 4"),
      };
      await Promise.all([
        fixture.untilAddon("one-broken", error),
        fixture.untilCluster("one", error),
        fixture.untilBlueprint("platform", error),
      ]);

      await fixture.behave("a", "agent", "ok");
      await fixture.untilAddon("one-agent", "Available");
      expect((await fixture.events(kinds.addon, "one-broken")).map(({ reason }) => reason)).toEqual([
        "InvalidManifest",
      ]);
      await fixture.blueprint([...addons, fixture.manifest("broken", { objects: "a: 1\n---\n[" })]);
      await fixture.untilBlueprint("platform", {
        phase: "Unhealthy",
        message: containing("spec.addons[2].manifest.objects: line 3"),
      });
    },

  "a Calico-sized manifest arrives exactly as written, its CRDs before their resources": async (fixture) => {
    const { client } = fixture.sandbox.tenants.b;
    const pools = Array.from({ length: 20 }, (_, index) => customKind("large.manifests.test", `Pool${index}`));
    const rules = Object.fromEntries(Array.from({ length: 4700 }, (_, index) => [`rule-${index}`, "allow"]));
    const ingress = [
      { from: [{ podSelector: { matchLabels: { app: "x" } } }], ports: [{ port: 53, protocol: "UDP" }] },
    ];
    const policy = { apiVersion: "networking.k8s.io/v1", kind: "NetworkPolicy" };
    const objects = [
      { ...pools[0].kind, metadata: { name: "default" }, status: { up: true } },
      ...pools.map(({ crd }) => crd),
      configMap("rules", rules),
      { ...policy, metadata: { name: "narrow" }, spec: { podSelector: {}, ingress } },
      workload("DaemonSet", "node", "ok", { resources: { requests: { cpu: "1000m" } }, args: ["$(vars.untouched)"] }),
    ];
    const secret =
      "---\napiVersion: v1\nkind: Secret\nmetadata: {name: key, creationTimestamp: null}\nimmutable: no\nstringData: {day: 2026-01-01}\n";
    const body = `\uFEFF${printYaml(objects)}${secret}`.replaceAll("\n", "\r\n");
    expect(body.split("\n").length).toBeGreaterThan(5000);
    await fixture.cluster("one", "b");
    await fixture.blueprint([
      fixture.manifest("calico", {
        url: serve(fixture, "calico.yaml", body),
        digest: `sha256:${createHash("sha256").update(body).digest("hex")}`,
      }),
    ]);
    await fixture.untilAddon("one-calico", "Available");
    const narrow = await fixture.onTarget("b", policy, "narrow");
    expect([narrow.spec.ingress, narrow.metadata.labels, narrow.metadata.annotations]).toEqual([
      ingress,
      undefined,
      undefined,
    ]);
    expect(await fixture.onTarget("b", kinds.secret, "key")).toMatchObject({
      immutable: false,
      data: { day: btoa("2026-01-01") },
    });
    expect(await client.get({ ...pools[0].kind, namespace: fixture.namespace, name: "default" })).toBeDefined();
  },

  "what leaves a manifest is pruned, except Namespaces, CRDs and claims, and a new namespace is held": async (
    fixture,
  ) => {
    const { crd } = customKind("kept.manifests.test", "Kept");
    const claim = { apiVersion: "v1", kind: "PersistentVolumeClaim" };
    const space = { ...kinds.namespace, metadata: { name: `${fixture.namespace}-kept` } };
    const data = {
      ...claim,
      metadata: { name: "data" },
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
    };
    const account = { apiVersion: "v1", kind: "ServiceAccount" };
    await fixture.cluster("one", "a");
    await fixture.blueprint([
      fixture.manifest("app", [
        crd,
        space,
        data,
        configMap("stays", { a: "1", b: "2" }),
        configMap("goes"),
        { ...account, metadata: { name: "bare" } },
      ]),
    ]);
    await fixture.untilAddon("one-app", { reason: "ClaimPending" });

    await fixture.blueprint([fixture.manifest("app", [configMap("stays")])]);
    await eventually(async () =>
      expect((await fixture.get(kinds.addon, "one-app")).spec.manifest.inventory.map(({ name }) => name)).toEqual([
        "stays",
      ]),
    );
    await fixture.untilAddon("one-app", "Available");
    expect((await fixture.onTarget("a", kinds.configMap, "stays")).data).toEqual({ a: "1" });
    const present = async (kind, name) => !!(await fixture.onTarget("a", kind, name));
    expect(
      await Promise.all([
        present(kinds.configMap, "goes"),
        present(account, "bare"),
        present(claim, "data"),
        present(kinds.crd, crd.metadata.name),
        present(kinds.namespace, space.metadata.name),
      ]),
    ).toEqual([false, false, true, true, true]);

    await fixture.blueprint([fixture.manifest("app", [configMap("stays")], { namespace: space.metadata.name })]);
    await fixture.untilAddon("one-app", { reason: "ReinstallHeld" });
    expect(await present(kinds.configMap, "stays")).toBe(true);
    await fixture.approve("platform", 1);
    await eventually(async () => expect(await present(kinds.configMap, "stays")).toBe(false));
    await fixture.untilBlueprint("platform", "Available");
  },

  "a URL's content is pinned for the revision, and a private address is refused": async (fixture) => {
    const url = serve(fixture, "latest.yaml", printYaml([configMap("pinned")]));
    await fixture.cluster("one", "a");
    await fixture.blueprint([fixture.manifest("app", { url })]);
    await fixture.untilBlueprint("platform", "Available");
    serve(fixture, "latest.yaml", printYaml([configMap("pinned", { a: "2" })]));
    await fixture.cluster("two", "b");
    await fixture.untilBlueprint("platform", { ready: "2/2" });
    expect((await fixture.onTarget("b", kinds.configMap, "pinned")).data).toEqual({ a: "1" });

    await fixture.blueprint([fixture.manifest("app", { url: url.replace("127.0.0.1", "127.0.0.2") })]);
    await fixture.untilBlueprint("platform", {
      phase: "Unhealthy",
      reason: "ManifestUnavailable",
      message: containing("--allow-fetch"),
    });
    expect(await fixture.onTarget("a", kinds.configMap, "pinned")).toBeDefined();
  },

  "an object that the target refuses is named, and nothing is pruned meanwhile": async (fixture) => {
    await fixture.cluster("one", "b");
    await fixture.blueprint([fixture.manifest("app", [configMap("old")])]);
    await fixture.untilBlueprint("platform", "Available");
    await fixture.blueprint([fixture.manifest("app", [{ ...configMap("new"), dta: {} }])]);
    await fixture.untilBlueprint("platform", {
      phase: "Unhealthy",
      reason: "ApplyFailed",
      message: expect.stringMatching(/ConfigMap \S+new: .*dta/),
    });
    expect(await fixture.onTarget("b", kinds.configMap, "old")).toBeDefined();
    await fixture.blueprint([fixture.manifest("app", [configMap("old")])]);
    await fixture.untilBlueprint("platform", "Available");
  },
};

export const examples: Scenarios = {
  "the example takes a bare tenant to a CNI, the Flux Operator and a FluxInstance, with the sandbox's charts in place of theirs":
    async (fixture) => {
      const [blueprint, cluster] = parseYaml(readFileSync(join(ROOT, "examples/flux-as-an-addon.yaml"), "utf8")).map(
        ({ data }) => data.spec,
      );
      const instance = customKind("fluxcd.controlplane.io", "FluxInstance");
      const [cni, operator, flux] = blueprint.addons.map((addon) => ({ ...addon, namespace: fixture.namespace }));
      const addons = [
        { ...cni, chart: fixture.addon("").chart },
        { ...operator, chart: fixture.addon("", { values: { extra: [instance.crd] } }).chart },
        flux,
      ];
      await fixture.blueprint(addons, { variables: blueprint.variables });
      await fixture.cluster("one", "b", { variables: cluster.variables });
      await fixture.untilAddon("one-flux", { phase: "Progressing", message: containing("has no status yet") });
      expect((await fixture.onTarget("b", instance.kind, "flux")).spec).toEqual({
        distribution: { version: "2.8.x", registry: "ghcr.io/fluxcd" },
        components: ["source-controller", "helm-controller"],
        cluster: { domain: "harvey.local" },
      });
      await fixture.sandbox.tenants.b.client.mergePatch(
        { ...instance.kind, namespace: fixture.namespace, name: "flux" },
        { status: { conditions: [{ type: "Ready", status: "True" }] } },
      );
      await fixture.untilBlueprint("platform", "Available");
    },
};

export const manifestsLater: Scenarios = {
  "drift is corrected, or kept, and a field that someone added stays either way": async (fixture) => {
    const { client } = fixture.sandbox.tenants.a;
    const instance = customKind("drift.manifests.test", "Instance");
    await instance.serve(client);
    const objects = (name: string, version: string) => [
      {
        ...instance.kind,
        metadata: { name },
        spec: { distribution: { version, registry: "ours" }, cluster: { domain: "ours" } },
        status: { up: true },
      },
      workload("Deployment", name, "ok", {
        env: [
          { name: "VERSION", value: version },
          { name: "MODE", value: "ours" },
        ],
        ports: [{ containerPort: 80 }],
      }),
      configMap(name),
    ];
    const platform = (version: string) =>
      fixture.blueprint([
        fixture.manifest("correct", objects("correct", version)),
        fixture.manifest("keep", objects("keep", version), { onDrift: "Keep" }),
      ]);
    await fixture.cluster("one", "a");
    await platform("1");
    await fixture.untilBlueprint("platform", "Available");

    for (const name of ["keep", "correct"]) {
      const at = { namespace: fixture.namespace, name };
      await client.mergePatch(
        { ...instance.kind, ...at },
        { spec: { distribution: { registry: "mine" }, cluster: { domain: "mine" }, added: true } },
      );
      const { code } = await fixture.sandbox.kubectl([
        "set",
        "env",
        `deployment/${name}`,
        "MODE=mine",
        "ADDED=yes",
        "-n",
        fixture.namespace,
        "--context",
        "a",
      ]);
      expect(code).toBe(0);
      await client.delete({ ...kinds.configMap, ...at });
    }
    const expectState = (name: string, version: string, owner: string) =>
      eventually(async () => {
        expect((await fixture.onTarget("a", instance.kind, name)).spec).toEqual({
          distribution: { version, registry: owner },
          cluster: { domain: owner },
          added: true,
        });
        const { env } = (await fixture.onTarget("a", kinds.deployment, name)).spec.template.spec.containers[0];
        expect(Object.fromEntries(env.map((each) => [each.name, each.value]))).toEqual({
          VERSION: version,
          MODE: owner,
          ADDED: "yes",
        });
        expect(await fixture.onTarget("a", kinds.configMap, name)).toBeDefined();
      });
    await expectState("correct", "1", "ours");
    await expectState("keep", "1", "mine");
    await platform("2");
    await expectState("correct", "2", "ours");
    await expectState("keep", "2", "mine");
    await fixture.untilBlueprint("platform", "Available");
  },
};
