// The fleet of one run, and what its users do to it. No edit depends on how far Tender has come, so the same
// script must lead to the same end with faults and without.

import { kinds } from "../../lib/api/kinds.ts";
import { refOf } from "../../lib/api/object.ts";
import { asStored } from "../../lib/util/data.ts";
import { fluxPass, reportWorkload, runWorkload } from "../support/fake-flux.ts";
import type { Dice } from "./dice.ts";
import { failingOnce, HOOKED, runHooks, storeHelmRecords } from "./install-hook.ts";
import type { Rig } from "./rig.ts";

const EDITS = 8;
export const THEIRS = "example.org/theirs";

export type Fleet = ReturnType<typeof fleetIn>;

export function fleetIn(namespace: string, { hub, proxy, user: client }: Rig) {
  const at = (kind, name: string) => ({ ...kind, namespace, name });
  const apply = (kind, name: string, body, labels?) =>
    client.apply(asStored({ ...kind, metadata: { namespace, name, labels }, ...body }), "anything");
  const ifThere = (write: Promise<unknown>) =>
    write.catch((error) => (error.status === 404 ? undefined : Promise.reject(error)));
  const patch = (kind, name: string, body) => ifThere(client.mergePatch(at(kind, name), body));
  const wish = { serial: 0, isBad: false, hasDns: true, hasSettings: true, dnsNamespace: "dns" };
  const clusters = ["a", "b"];
  const planes = new Map<string, Rig["hub"]>();
  /** The one workload, which gives Tender a target to watch. */
  const agent = { namespace, name: "agent" };
  let stalls = 0;

  function blueprint(change = {}) {
    const { serial, isBad, hasDns, hasSettings, dnsNamespace } = Object.assign(wish, change);
    const chart = (values: object) => ({ repo: "https://charts.test", name: "app", version: "1.0.0", values });
    const settings = {
      ...kinds.configMap,
      metadata: { name: "settings-$(cluster.name)" },
      data: { key: `marker-${serial}` },
    };
    const addons = [
      { name: "cni", chart: chart({ password: `marker-${serial}`, isBad }) },
      hasDns && { name: "dns", namespace: dnsNamespace, dependsOn: ["cni"], chart: chart({}) },
      {
        name: "db",
        namespace,
        when: { matchLabels: { first: "true" } },
        chart: { ...chart({}), releaseName: "$(cluster.name)-db" },
      },
      hasSettings && { name: "settings", namespace, manifest: { objects: [settings] } },
    ].flatMap((addon) => (addon ? { ...addon, timeout: "100h" } : []));
    return apply(kinds.blueprint, "platform", {
      spec: {
        clusterSelector: { matchLabels: { tier: "tenant" } },
        addons,
        rollout: { maxUpdate: 1, minHealthy: "5s" },
      },
    });
  }

  async function pointAt(name: string, plane: Rig["hub"]) {
    const kubeconfig = plane.kubeconfig("faults-tender", plane === hub ? proxy.at(`${namespace}-${name}`) : undefined);
    await apply(kinds.secret, name, { stringData: { value: JSON.stringify(kubeconfig) } });
    planes.set(name, plane);
  }

  async function join(name: string) {
    await pointAt(name, hub);
    await apply(
      kinds.targetCluster,
      name,
      { spec: { kubeConfig: { secretRef: { name } } } },
      { tier: "tenant", first: `${name === "a"}` },
    );
  }

  async function create(prepare?: () => Promise<unknown>) {
    await client.apply({ ...kinds.namespace, metadata: { name: namespace } }, "anything");
    await prepare?.();
    await Promise.all([storeHelmRecords(client, namespace), runWorkload(client, agent)]);
    await Promise.all([...clusters.map(join), blueprint()]);
    await apply(kinds.targetCluster, "rogue", { spec: { local: true } }, { tier: "tenant" });
    await apply(kinds.healPolicy, "default", { spec: { releaseSelector: { matchLabels: { heal: "true" } } } });
    const plain = { interval: "1h", chartRef: { kind: "HelmChart", name: "theirs" } };
    const uninstalls = { remediation: { strategy: "uninstall", remediateLastFailure: true } };
    await apply(kinds.helmRelease, "stalled", { spec: plain }, { heal: "true" });
    await apply(kinds.helmRelease, "risky", { spec: { ...plain, upgrade: uninstalls } }, { heal: "true" });
    await apply(kinds.helmRelease, "unselected", { spec: plain });
    await flux();
  }

  async function flux() {
    const hasRunHooks = await runHooks(client, namespace);
    const hasReleased = await fluxPass(client, namespace, ({ metadata, spec, status }) => ({
      error: spec.values?.isBad ? `Secret "key" is invalid: Invalid value: "${spec.values.password}"` : undefined,
      stalls:
        !spec.kubeConfig && metadata.annotations?.["reconcile.fluxcd.io/forceAt"] === status.lastHandledReconcileAt,
      workload: metadata.name === "a-cni" ? agent : undefined,
      ...(metadata.name === HOOKED && failingOnce(status)),
    }));
    return hasRunHooks || hasReleased;
  }

  /** A new spec, on which the release stalls again. */
  const stall = () => patch(kinds.helmRelease, "stalled", { spec: { maxHistory: ++stalls } }).then(flux);

  const setAgent = (isUp: boolean) => reportWorkload(client, agent, isUp);

  /** Resolves with whether anything was approved. Nobody approves a move to the wrong cluster. */
  async function approve() {
    const held = (await client.get(at(kinds.blueprint, "platform"))).status?.held;
    if (!held || held.first.some((change) => /^reinstall (cni|db)/.test(change))) return false;
    return patch(kinds.blueprint, "platform", { metadata: { annotations: { "tender.dev/approve": held.digest } } });
  }

  /** Each may be repeated, as after a lost answer. */
  function scriptBy(dice: Dice) {
    return Array.from({ length: EDITS }, (_, index) => {
      const [cluster, on] = [dice.pick("cluster", ["a", "b"]), dice.pick("on", [true, false, false])];
      const override = (addon: string, change) =>
        patch(kinds.targetCluster, cluster, { spec: { addons: { [addon]: change } } });
      const edits = {
        upgrade: () => blueprint({ serial: index + 1, isBad: false }),
        breakIt: () => blueprint({ serial: index + 1, isBad: true }),
        toggleDns: () => blueprint({ hasDns: on }),
        toggleSettings: () => blueprint({ hasSettings: on }),
        moveDns: () => blueprint({ dnsNamespace: on ? "dns" : "moved" }),
        optOut: () => override(index % 2 ? "dns" : "settings", { enabled: on ? null : false }),
        tune: () => override("cni", { values: { mtu: index } }),
        relabel: () => patch(kinds.targetCluster, "b", { metadata: { labels: { tier: on ? "tenant" : "other" } } }),
        join: () => join("c"),
        leave: () => client.delete(at(kinds.targetCluster, "b")),
        annotate: () =>
          patch(kinds.helmRelease, `${cluster}-cni`, { metadata: { annotations: { [THEIRS]: `${index}` } } }),
        suspend: () => patch(kinds.helmRelease, `${cluster}-dns`, { spec: { suspend: true } }),
      };
      return edits[dice.pick("edit", Object.keys(edits))];
    });
  }

  /** The users mend what they broke, and resume what they suspended. */
  async function mend() {
    await Promise.all([blueprint({ isBad: false }), setAgent(true)]);
    for (const release of await client.list(kinds.helmRelease, { namespace }))
      if (
        release.spec.suspend &&
        !["orphaned", "paused"].some((why) => release.metadata.annotations?.[`tender.dev/${why}`])
      )
        await ifThere(client.mergePatch(refOf(release), { spec: { suspend: null } }));
  }

  const OWN_KINDS = [kinds.blueprint, kinds.targetCluster, kinds.addon];

  /** As a restore from a backup leaves them. */
  async function dropStatus() {
    for (const kind of OWN_KINDS)
      for (const object of await client.list(kind, { namespace }))
        await client.mergePatch(refOf(object), { status: null }, "status");
  }

  /** All that should not depend on the way there. */
  async function state() {
    const [blueprints, targets, addons, releases] = await Promise.all(
      [...OWN_KINDS, kinds.helmRelease].map((kind) => client.list(kind, { namespace })),
    );
    const by = (objects, evidence) => Object.fromEntries(objects.map((each) => [each.metadata.name, evidence(each)]));
    const phase = ({ metadata, status }) =>
      status?.observedGeneration === metadata.generation && !metadata.deletionTimestamp
        ? `${status.phase} ${status.reason}`
        : "behind";
    // What a deleted cluster keeps is whatever it had by then.
    const living = await Promise.all(
      targets.map(({ metadata: { name } }) => planes.get(name)?.client.get(at(kinds.configMap, `settings-${name}`))),
    );
    return asStored({
      rollout: by(blueprints, (each) => [phase(each), each.status?.rollout?.state, each.status?.held?.first]).platform,
      clusters: by(targets, phase),
      addons: by(addons, phase),
      releases: by(releases, ({ metadata, spec, status }) => ({
        ready:
          status.observedGeneration === metadata.generation &&
          status.conditions.find(({ type }) => type === "Ready").status,
        suspend: spec.suspend || undefined,
        values: spec.values,
        targetNamespace: spec.targetNamespace === namespace ? "the run's" : spec.targetNamespace,
      })),
      settings: by(living.filter(Boolean), ({ data }) => data),
    });
  }
  return { create, join, pointAt, flux, stall, setAgent, approve, scriptBy, mend, dropStatus, state };
}
