// `tender uninstall`.

import { createInterface } from "node:readline/promises";
import { Command } from "commander";
import pLimit from "p-limit";
import pRetry from "p-retry";
import { crds } from "../../api/crds.ts";
import { guard } from "../../api/guard.ts";
import { kinds } from "../../api/kinds.ts";
import { FIELD_MANAGER, FINALIZERS, LABELS, SYSTEM_NAMESPACE } from "../../api/names.ts";
import { describe, type Kind, type KubeObject, refOf, versionOf } from "../../api/object.ts";
import { ORPHANING } from "../../controllers/cluster/addons/removal/orphan.ts";
import { sourcesNamedBy } from "../../controllers/sourcegc/reconciler.ts";
import { upstreamOf } from "../../flux/source-state.ts";
import { FLUX_FINALIZER, type HelmRelease, type Source } from "../../flux/types.ts";
import type { KubeClient } from "../../kube/client.ts";
import { hasStatus } from "../../kube/reader.ts";
import { PINNABLE_KINDS } from "../../render/kustomization.ts";
import { count } from "../../util/strings.ts";
import { type ClusterFlags, openHub, withClusterFlags } from "../flags.ts";
import { withProgress } from "../output/progress.ts";

const PARALLEL_WRITES = 16;
const OWN = `${LABELS.managedBy}=${FIELD_MANAGER}`;
const RELEASES = `${LABELS.cluster},${LABELS.addon}`;

export function uninstallCommand(): Command {
  return withClusterFlags(new Command("uninstall"))
    .description("remove Tender's objects and CRDs from a hub; every addon stays installed")
    .option("--yes", "do not ask first")
    .action(async (flags: ClusterFlags & { yes?: boolean }) => {
      const { client, context } = openHub(flags);
      const releases = await releasesOf(client);
      if (!flags.yes)
        await confirm(
          `This deletes every Blueprint and TargetCluster on ${context}, and orphans ${count(releases.length, "release")}.`,
        );
      await withProgress("Orphaning the releases", () => uninstall(client));
      console.log(
        `Orphaned ${count(releases.length, "release")}, and removed Tender's objects and CRDs. The namespace ${SYSTEM_NAMESPACE} is left.`,
      );
    });
}

async function confirm(consequence: string): Promise<void> {
  if (!process.stdin.isTTY) throw new Error(`${consequence} There is no terminal to ask on: pass --yes`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${consequence} Go on? [y/N] `);
  terminal.close();
  if (!/^y/i.test(answer)) throw new Error("nothing was changed");
}

/** It needs no Tender running, and one that is does not get in its way. */
async function uninstall(client: KubeClient): Promise<void> {
  // First, so that whatever is deleted with them is orphaned, and nothing new can be made.
  for (const crd of crds()) await client.delete(refOf(crd));
  await pRetry(
    async () => {
      await forEach(await releasesOf(client), (release) => orphan(client, release));
      await forEach(await listOf(client, kinds.targetCluster), (cluster) =>
        dropFinalizer(client, cluster, FINALIZERS.cluster),
      );
      await forEach(await listOf(client, kinds.blueprint), (blueprint) =>
        dropFinalizer(client, blueprint, FINALIZERS.blueprint),
      );
      const remaining = await Promise.all(crds().map((crd) => client.get(refOf(crd), { metadataOnly: true })));
      const [left] = [
        ...remaining.flatMap((crd) => (crd ? { ...crd, ...kinds.crd } : [])),
        ...(await releasesOf(client)),
      ];
      if (left) throw new Error(`${describe(refOf(left))} is still there: see its finalizers, and run this again`);
    },
    { retries: 30, minTimeout: 200, maxTimeout: 2000, shouldRetry: ({ error }) => !hasStatus(error, 401, 403) },
  );

  for (const manifest of guard()) await client.delete(refOf(manifest));

  // A source that someone else's release has come to use stays.
  const users = await Promise.all(
    [kinds.helmRelease, kinds.kustomization].map((kind) => client.list<HelmRelease>(kind)),
  );
  const named = new Set(sourcesNamedBy(users.flat()));
  const isSpare = (object: KubeObject): boolean => !named.has(describe(refOf(object)));
  const remove = (object: KubeObject): Promise<void> => client.delete(refOf(object));
  const charts = await client.list<Source>(kinds.helmChart);
  const spare = charts.filter((chart) => chart.metadata.labels?.[LABELS.shared] && isSpare(chart));
  for (const upstream of charts.filter((chart) => !spare.includes(chart)).flatMap((chart) => upstreamOf(chart) ?? []))
    named.add(describe(upstream));
  const others = await Promise.all(
    [kinds.helmRepository, ...PINNABLE_KINDS].map((kind) => listOf(client, kind, LABELS.shared)),
  );
  await forEach([...spare, ...others.flat().filter(isSpare)], remove);
  await forEach(await listOf(client, kinds.controllerRevision, `${OWN},${LABELS.blueprint}`), remove);
  await forEach(await client.list(kinds.configMap, { namespace: SYSTEM_NAMESPACE, labelSelector: OWN }), remove);
}

async function releasesOf(client: KubeClient): Promise<KubeObject[]> {
  return (
    await Promise.all([kinds.helmRelease, kinds.kustomization].map((kind) => listOf(client, kind, RELEASES)))
  ).flat();
}

async function orphan(client: KubeClient, release: KubeObject): Promise<void> {
  const suspended = await client.mergePatch(refOf(release), ORPHANING);
  if (suspended.metadata.deletionTimestamp) return dropFinalizer(client, suspended, FLUX_FINALIZER);
  await client.delete(refOf(release), { preconditions: versionOf(suspended) });
}

async function dropFinalizer(client: KubeClient, object: KubeObject, name: string): Promise<void> {
  const { finalizers = [] } = object.metadata;
  if (finalizers.includes(name))
    await client.mergePatch(refOf(object), {
      metadata: { ...versionOf(object), finalizers: finalizers.filter((each) => each !== name) },
    });
}

/** A kind can cease to be served at any moment now. */
function listOf(client: KubeClient, kind: Kind, labelSelector?: string): Promise<KubeObject[]> {
  return client
    .list(kind, { labelSelector, metadataOnly: true })
    .catch((error) => (hasStatus(error, 404) ? [] : Promise.reject(error)));
}

/** An object that has changed or gone meanwhile is left to the next round. */
async function forEach(objects: readonly KubeObject[], work: (object: KubeObject) => Promise<void>): Promise<void> {
  await pLimit(PARALLEL_WRITES).map(objects, (object) =>
    work(object).catch((error) => (hasStatus(error, 404, 409) ? undefined : Promise.reject(error))),
  );
}
