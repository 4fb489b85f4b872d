import { expect } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { conditionOf, refOf } from "../../lib/api/object.ts";
import { asStored } from "../../lib/util/data.ts";
import { BEHAVE } from "../sandbox/node.ts";
import { eventually, stdoutOf } from "../sandbox/processes.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

export const image = (behaviour: string, tag = 1) => `images.test/${behaviour}:${tag}`;
export const containing = (text: string) => expect.stringContaining(text);

export type Fixture = Awaited<ReturnType<typeof fixtureIn>>;

/** One test's corner of a sandbox: a namespace on the hub, and one of the same name on each target. */
export async function fixtureIn(sandbox: Sandbox, namespace: string, namespaceLabels = {}) {
  const { client } = sandbox.hub;
  const planeOf = (target: string) => sandbox.tenants[target] ?? sandbox.hub;
  await client.apply({ ...kinds.namespace, metadata: { name: namespace, labels: namespaceLabels } }, "anything");

  const apply = (kind, name: string, body, labels?) =>
    client.apply(asStored({ ...kind, metadata: { namespace, name, labels }, ...body }), "anything");
  const get = (kind, name: string) => client.get({ ...kind, namespace, name });

  /** Waits for a status that is about the object's current spec. */
  const until = (kind) => (name: string, status: object | string, timeoutMs?: number) =>
    eventually(async () => {
      const object = await get(kind, name);
      const wanted = typeof status === "string" ? { phase: status } : status;
      expect(object?.status, `${kind.kind} ${namespace}/${name}: ${object?.status?.message}`).toMatchObject({
        observedGeneration: object?.metadata.generation,
        ...wanted,
      });
      return object;
    }, timeoutMs);

  const pods = (target: string, app: string) =>
    planeOf(target).client.list(kinds.pod, { namespace, labelSelector: `app=${app}` });

  /** Flux gets the admin's key and Tender its own, so that a target's audit log tells them apart. */
  const kubeconfigSecret = (name: string, target: string, server?: string) =>
    apply(kinds.secret, name, {
      stringData: {
        value: JSON.stringify(planeOf(target).kubeconfig("admin", server)),
        tender: JSON.stringify(planeOf(target).kubeconfig("tender", server)),
      },
    });

  return {
    sandbox,
    namespace,
    apply,
    get,
    pods,
    kubeconfigSecret,
    sibling: (other: string) => fixtureIn(sandbox, other),
    list: (kind) => client.list(kind, { namespace }),
    patch: (kind, name: string, body) => client.mergePatch({ ...kind, namespace, name }, body),
    remove: (kind, name: string) => client.delete({ ...kind, namespace, name }),
    /** As the hub's guard allows it. */
    async dropRelease(name: string) {
      await client.mergePatch({ ...kinds.helmRelease, namespace, name }, { spec: { suspend: true } });
      await client.delete({ ...kinds.helmRelease, namespace, name });
    },
    release: (name: string) => get(kinds.helmRelease, name),
    untilAddon: until(kinds.addon),
    untilCluster: until(kinds.targetCluster),
    untilBlueprint: until(kinds.blueprint),

    /** An addon of the sandbox's `app` chart, unless `chart` says otherwise. */
    addon: (name: string, { values = undefined, chart = {}, ...rest } = {}) => ({
      name,
      namespace,
      timeout: "1h",
      ...rest,
      chart: { repo: sandbox.charts?.url, name: "app", version: "1.0.0", values, ...chart },
    }),

    manifest: (name: string, manifest: object[] | object, rest = {}) => ({
      name,
      namespace,
      timeout: "1h",
      manifest: Array.isArray(manifest) ? { objects: manifest } : manifest,
      ...rest,
    }),

    /** An object of this scene's namespace on a target. */
    onTarget: (target: string, kind, name: string) => planeOf(target).client.get({ ...kind, namespace, name }),

    untilGone: (kind, name: string) =>
      eventually(async () => expect((await get(kind, name))?.metadata.name).toBeUndefined()),

    /** Approves what a Blueprint holds, once that is this many changes. */
    async approve(blueprint: string, changes: number) {
      const { status } = await until(kinds.blueprint)(blueprint, { held: { changes } });
      stdoutOf(await sandbox.tender(["approve", blueprint, status.held.digest, "-n", namespace]));
    },

    blueprint: (addons: object[], { name = "platform", rollout = {}, ...spec } = {}) =>
      apply(kinds.blueprint, name, {
        spec: {
          clusterSelector: { matchLabels: { tier: "tenant" } },
          addons,
          rollout: { minHealthy: "0s", ...rollout },
          ...spec,
        },
      }),

    /** With a `target`, its kubeconfig Secret is made too. */
    async cluster(name: string, target: string | undefined, { labels = {}, ...spec } = {}) {
      if (target) await kubeconfigSecret(name, target);
      const kubeConfig = spec.local ? undefined : { secretRef: { name }, externalKey: "tender" };
      return apply(kinds.targetCluster, name, { spec: { kubeConfig, ...spec } }, { tier: "tenant", ...labels });
    },

    untilCondition: (kind, name: string, type: string, condition: object | undefined) =>
      eventually(async () => {
        const found = conditionOf((await get(kind, name)).status, type);
        return condition ? expect(found).toMatchObject(condition) : expect(found).toBeUndefined();
      }),

    async behave(target: string, app: string, behaviour: string) {
      const found = await eventually(async () => {
        const list = await pods(target, app);
        expect(list).not.toEqual([]);
        return list;
      });
      for (const pod of found)
        await planeOf(target).client.mergePatch(refOf(pod), { metadata: { annotations: { [BEHAVE]: behaviour } } });
    },

    /** Helm's own account of a release, oldest first, as "1 deployed". */
    async revisions(target: string, release: string) {
      const secrets = await planeOf(target).client.list(kinds.secret, {
        namespace,
        labelSelector: `owner=helm,name=${release}`,
      });
      return secrets.map(({ metadata: { labels } }) => `${labels.version} ${labels.status}`);
    },

    helm: async (target: string, ...args: string[]) =>
      JSON.parse(stdoutOf(await sandbox.helm([...args, "-n", namespace, "--kube-context", target, "-o", "json"]))),

    /** Tender's Events about an object, oldest first. */
    async events(kind, name: string) {
      const fieldSelector = `involvedObject.kind=${kind.kind},involvedObject.name=${name}`;
      const events = await client.list(kinds.event, { namespace, fieldSelector });
      return events
        .filter(({ source }) => source.component?.startsWith("tender"))
        .sort((a, b) => a.metadata.resourceVersion - b.metadata.resourceVersion);
    },

    /** Tender's writes in this namespace that the hub accepted, in order. */
    writes: (resource: string, manager?: string) =>
      sandbox.hub
        .audit()
        .filter(
          ({ objectRef, responseStatus, verb, requestURI }) =>
            isWrite({ verb }) &&
            (!manager || new URL(requestURI, "https://hub").searchParams.get("fieldManager") === manager) &&
            objectRef.namespace === namespace &&
            objectRef.resource === resource &&
            responseStatus.code < 300,
        ),
  };
}

export const isWrite = ({ verb }) => !["get", "list", "watch"].includes(verb);
