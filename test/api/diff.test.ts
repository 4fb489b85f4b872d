import fc from "fast-check";
import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { leavesOf } from "../../lib/cli/diff/leaves.ts";
import { preview } from "../../lib/cli/diff/preview.ts";
import { blueprintReconciler } from "../../lib/controllers/blueprint/reconciler.ts";
import { clusterReconciler } from "../../lib/controllers/cluster/reconciler.ts";
import { byHand } from "../support/by-hand.ts";
import { isWrite } from "../support/fixture.ts";
import { canaryFirst } from "../support/staged-fleet.ts";
import { useSharedSandbox } from "../support/use-sandbox.ts";

const sandbox = useSharedSandbox();
const CLUSTERS = ["one", "two"];

async function fleetIn(namespace: string) {
  const fixture = await byHand(sandbox, namespace);
  await fixture.cluster("one", "hub", { labels: { ring: "canary" } });
  await fixture.cluster("two", "hub", { variables: { mtu: 9000 } });
  const blueprint = (addons: object[], rollout: object = { maxUpdate: "100%" }) => ({
    ...kinds.blueprint,
    metadata: { namespace, name: "platform" },
    spec: {
      clusterSelector: { matchLabels: { tier: "tenant" } },
      variables: { mtu: 1500 },
      rollout,
      addons: addons.map(({ name, version, values, valuesFrom, ...rest }) =>
        fixture.addon(name, {
          ...rest,
          values,
          chart: { repo: "https://charts.test", version, valuesFrom, releaseName: `$(cluster.name)-${name}` },
        }),
      ),
    },
  });
  async function apply({ spec }) {
    await fixture.apply(kinds.blueprint, "platform", { spec });
    for (let hasWritten = true; hasWritten; await fixture.markChartsFetched()) {
      await fixture.cacheCatchesUp();
      const results = [await fixture.reconcile(blueprintReconciler, "platform")];
      for (const name of CLUSTERS) results.push(await fixture.reconcile(clusterReconciler, name));
      hasWritten = results.some(({ outcomes }) => outcomes.length > 0);
    }
  }
  const specs = async () =>
    new Map((await fixture.list(kinds.helmRelease)).map(({ metadata, spec }) => [metadata.name, spec]));
  return { ...fixture, blueprint, apply, specs };
}

const addon = fc.record(
  {
    name: fc.constantFrom("cni", "dns", "csi"),
    version: fc.constantFrom("1.0.0", "1.0.0", "1.1.0"),
    values: fc.dictionary(fc.constantFrom("a", "b"), fc.constantFrom(1, "$(vars.mtu)", { deep: true }, [1, 2])),
    namespace: fc.constantFrom("here", "here", "here", "there"),
    deletionPolicy: fc.constantFrom("Uninstall", "Uninstall", "Orphan"),
    when: fc.constantFrom(undefined, undefined, { matchLabels: { ring: "canary" } }),
  },
  { noNullPrototype: true },
);

/** What became of one release, in the words of a preview. */
function outcome(before, after, record) {
  if (record?.status?.reason === "RemovalHeld") return "held removal";
  if (record?.status?.reason === "ReinstallHeld") return before ? "reinstall" : "blocked";
  if (!before || !after) return after ? "install" : before && "orphan";
  const leaves = ({ chartRef: _chart, ...spec }) => new Map(leavesOf(spec));
  const [from, to] = [leaves(before), leaves(after)];
  const paths = [...new Set([...from.keys(), ...to.keys()])]
    .filter((path) => JSON.stringify(from.get(path)) !== JSON.stringify(to.get(path)))
    .sort();
  const isNewChart = before.chartRef.name !== after.chartRef.name;
  return isNewChart || paths.length > 0 ? `update ${isNewChart} ${paths}` : undefined;
}

it("for generated edits, what a preview announces is what the reconcilers then write", async () => {
  const addons = fc.uniqueArray(addon, { selector: ({ name }) => name, minLength: 1 });
  const seen = new Set();
  for (const [index, [first, second]] of fc.sample(fc.noBias(fc.tuple(addons, addons)), 8).entries()) {
    const fixture = await fleetIn(`edit-${index}`);
    await fixture.apply(fixture.blueprint(first));
    const [before, edited] = [await fixture.specs(), JSON.parse(JSON.stringify(fixture.blueprint(second)))];

    const { groups } = await preview(fixture.clients, [edited], Date.now());
    const announced = groups.flatMap(({ clusters, addon, change, held, summary, fields }) => {
      const detail = ` ${summary !== ""} ${fields.map(({ path }) => path).sort()}`;
      seen.add(change);
      const said = held && change !== "reinstall" ? "held removal" : change + (change === "update" ? detail : "");
      return clusters.map((each) => [`${each.split("/")[1]}-${addon}`, said]);
    });

    await fixture.apply(edited);
    const after = await fixture.specs();
    const happened = [];
    const records = (await fixture.list(kinds.addon)).map(({ metadata }) => metadata.name);
    for (const name of new Set([...before.keys(), ...records]))
      happened.push([name, outcome(before.get(name), after.get(name), await fixture.get(kinds.addon, name))]);
    expect(Object.fromEntries(announced), JSON.stringify({ first, second })).toEqual(Object.fromEntries(happened));
  }
  expect([...seen]).toEqual(expect.arrayContaining(["install", "orphan", "reinstall", "uninstall", "update"]));
});

it("`diff` groups clusters, sets removals and reinstalls apart, masks secrets, and writes nothing", async () => {
  const fixture = await fleetIn("printed");
  const diff = (blueprint: object) =>
    sandbox.tender(
      ["diff", "-f", "-", "--kubeconfig", sandbox.hub.kubeconfigFile("tender")],
      JSON.stringify(blueprint),
    );
  const cni = (version: string, password: string) => ({ name: "cni", version, values: { auth: { password } } });
  const live = fixture.blueprint([
    cni("1.18.1", "hunter2"),
    ...["csi", "dns"].map((name) => ({ name, version: "1.0.0" })),
  ]);
  await fixture.apply(live);
  const writes = sandbox.hub.audit().filter(isWrite);
  expect(await diff(live)).toMatchObject({ code: 0, stdout: "No addon would change.\n" });

  const moved = { name: "dns", version: "1.0.0", namespace: "elsewhere" };
  const { code, stdout } = await diff(
    fixture.blueprint([cni("1.18.2", "hunter3"), moved], { stages: canaryFirst("1h") }),
  );
  expect(code).toBe(1);
  expect(stdout).toMatchInlineSnapshot(`
    "Changes
      2 clusters: cni 1.18.1 → 1.18.2
        on printed/one, printed/two
        ~ values.auth.password: *** → ***

    Removals
      2 clusters: uninstall csi (needs approval)
        on printed/one, printed/two

    Reinstalls
      2 clusters: reinstall dns: changing its namespace from printed to elsewhere (needs approval)
        on printed/one, printed/two

    Order
      Blueprint printed/platform rolls out revision platform-85164067ef. That takes at least 1h 1m.
        canary: 1 cluster, then soaks for 1h
        rest: 1 cluster
    "
  `);
  expect(sandbox.hub.audit().filter(isWrite)).toEqual(writes);
});

it("a preview keeps a label that was set by hand, and names what the canary would not try", async () => {
  const fixture = await fleetIn("untried");
  await fixture.patch(kinds.targetCluster, "two", { metadata: { labels: { public: "true" } } });
  const ingress = (version: string) => ({ name: "ingress", version, when: { matchLabels: { public: "true" } } });
  await fixture.apply(fixture.blueprint([ingress("1.0.0")]));
  const two = await fixture.get(kinds.targetCluster, "two");
  const labelled = (labels: object) =>
    preview(fixture.clients, [{ ...two, metadata: { ...two.metadata, labels } }], Date.now());
  expect((await labelled({ tier: "tenant" })).groups).toEqual([]);
  expect((await labelled({})).groups).toMatchObject([{ change: "uninstall" }]);

  const edited = JSON.parse(JSON.stringify(fixture.blueprint([ingress("1.1.0")], { stages: canaryFirst() })));
  const { orders } = await preview(fixture.clients, [edited], Date.now());
  expect(orders[0].stages.map(({ untried }) => untried)).toEqual([["ingress"], []]);
});

it("the Blueprint names the inputs that bypass its rollout", async () => {
  const fixture = await fleetIn("bypass");
  await fixture.apply(
    fixture.blueprint([{ name: "cni", version: "1.x", valuesFrom: [{ kind: "ConfigMap", name: "live" }] }]),
  );
  await fixture.untilCondition(kinds.blueprint, "platform", "BypassesRollout", {
    message: expect.stringMatching(/^(?!.*chart.version).*spec.addons\[0\].chart.valuesFrom/),
  });
  await fixture.apply(fixture.blueprint([{ name: "cni", version: "1.0.0" }]));
  await fixture.untilCondition(kinds.blueprint, "platform", "BypassesRollout", undefined);
});
