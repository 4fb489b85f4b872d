// Ordinary slips of a fleet's users. Each script but one in six has one, in the midst of its edits.
import { deepStrictEqual, ok, rejects } from "node:assert";
import { kinds } from "../../lib/api/kinds.ts";
import { refOf } from "../../lib/api/object.ts";
import type { Dice } from "./dice.ts";
import type { Fleet } from "./fleet.ts";
import { isTenders } from "./promises.ts";
import type { Rig } from "./rig.ts";

export interface Slip {
  /** Before the fleet exists. */
  prepare?(): Promise<unknown>;
  /** The fleet must have come to rest once before it is made. */
  needsRest?: boolean;
  make?(): Promise<unknown>;
  /** What Tender must come to while the slip lasts. */
  isNoticed?(state): boolean;
  undo?(): Promise<unknown>;
  /** Throws if harm was done. It is asked once the fleet is at rest. */
  check?(): Promise<unknown>;
  /** One round of the fleet's end, which is repeated until it resolves with true. */
  demolish?(): Promise<boolean>;
}

interface Scene {
  rig: Rig;
  namespace: string;
  fleet: Fleet;
  dice: Dice;
  /** The run's writes to the hub so far. */
  audit(): object[];
}

const landed = (entries, resource: string, name = /./) =>
  entries.filter(
    ({ objectRef, responseStatus }) =>
      objectRef.resource === resource && name.test(objectRef.name) && responseStatus.code < 300,
  );

/** Does what the namespace controller does, but in any order. The ConfigMaps and the Job count as a target's. */
function deletedNamespace({ rig: { user }, namespace, fleet, dice, audit }: Scene): Slip {
  const held = [kinds.blueprint, kinds.targetCluster, kinds.addon, kinds.helmRelease, kinds.secret, kinds.helmChart];
  let from: number;
  return {
    async demolish() {
      from ??= audit().length;
      await user.delete({ ...kinds.namespace, name: namespace }).catch(unless(409));
      for (const object of await user.list(dice.pick("kind", held), { namespace }))
        await user.delete(refOf(object)).catch(unless(403));
      await fleet.flux();
      const since = audit().slice(from);
      const uninstalls = landed(since, "helmreleases", /^[abc]-/).filter(
        ({ verb, responseObject }) => verb === "delete" && responseObject.spec && !responseObject.spec.suspend,
      );
      const prunes = landed(since, "configmaps").filter(({ verb }) => verb === "delete");
      deepStrictEqual([...uninstalls, ...prunes], [], "promise 2: a deleted namespace uninstalled something");
      const left = await Promise.all(held.map((kind) => user.list(kind, { namespace, metadataOnly: true })));
      return left.flat().length === 0;
    },
  };
}

const unless = (status: number) => (error) => (error.status === status ? undefined : Promise.reject(error));

/** The guard refuses, and the user does as its message says. */
function deletedRelease({ rig: { user }, namespace }: Scene): Slip {
  const ref = { ...kinds.helmRelease, namespace, name: "a-cni" };
  return {
    needsRest: true,
    async make() {
      await rejects(user.delete(ref), /suspend it first/, "promise 2: a release was deleted by hand");
      await user.mergePatch(ref, { spec: { suspend: true } });
      await user.delete(ref);
    },
  };
}

/** Cluster `a` gets the kubeconfig of one that runs one of its Helm releases already. */
function swappedKubeconfig({ rig: { hub, other }, namespace, fleet, audit }: Scene): Slip {
  let from: number;
  let until: number;
  return {
    needsRest: true,
    async make() {
      await other.client.apply({ ...kinds.namespace, metadata: { name: namespace } }, "anything");
      const metadata = { namespace, name: "sh.helm.release.v1.a-db.v1", labels: { owner: "helm", name: "a-db" } };
      await other.client.apply({ ...kinds.secret, metadata }, "anything");
      await fleet.pointAt("a", other);
      from = audit().length;
    },
    isNoticed: ({ clusters, releases }) =>
      clusters.a === "Unhealthy ClusterChanged" &&
      Object.entries(releases).every(([name, { suspend }]) => suspend || !name.startsWith("a-")),
    async undo() {
      until = audit().length;
      await fleet.pointAt("a", hub);
    },
    async check() {
      const throughFlux = landed(audit().slice(from, until).filter(isTenders), "helmreleases", /^a-/).filter(
        ({ responseObject }) => !responseObject.spec?.suspend,
      );
      const direct = other.audit().filter(({ objectRef }) => objectRef.namespace === namespace);
      deepStrictEqual([...throughFlux, ...direct], [], "promise 8: a write was bound for another cluster");
    },
  };
}

/** That `b` gets its manifest again shows in the fleet's state, which is read from where each cluster now is. */
function rebuiltCluster({ rig: { other }, namespace, fleet, audit }: Scene): Slip {
  let from: number;
  return {
    needsRest: true,
    async make() {
      await fleet.pointAt("b", other);
      from = audit().length;
    },
    async check() {
      const { addons } = await fleet.state();
      const writes = landed(audit().slice(from).filter(isTenders), "helmreleases", /^b-cni$/);
      ok(!addons["b-cni"] || writes.length > 0, `promise 13: ${namespace}/b-cni is Available where it never ran`);
    },
  };
}

/** Cluster `d` joins with a HelmRelease of another name on its `cni`. */
function foreignRelease({ rig: { user }, namespace, fleet, audit }: Scene): Slip {
  const spec = {
    interval: "1h",
    chartRef: { kind: "HelmChart", name: "theirs" },
    kubeConfig: { secretRef: { name: "d" } },
    releaseName: "cni",
    targetNamespace: "cni",
    storageNamespace: "cni",
  };
  let until: number;
  return {
    prepare: () => user.apply({ ...kinds.helmRelease, metadata: { namespace, name: "legacy" }, spec }, "anything"),
    make: () => fleet.join("d"),
    isNoticed: ({ addons }) => addons["d-cni"] === "Unhealthy Conflict",
    async undo() {
      until ??= audit().length;
      await user.delete({ ...kinds.helmRelease, namespace, name: "legacy" });
    },
    async check() {
      const writes = landed(audit().slice(0, until).filter(isTenders), "helmreleases", /^(d-cni|legacy)$/);
      deepStrictEqual(writes, [], "promise 4: a foreign release was overwritten");
    },
  };
}

const none = (): Slip => ({});
const SLIPS = [none, deletedNamespace, deletedRelease, swappedKubeconfig, rebuiltCluster, foreignRelease];

export function slipOf(script: number, scene: Scene): Slip & { name: string } {
  const slip = SLIPS[script % SLIPS.length];
  return { ...slip(scene), name: slip.name };
}
