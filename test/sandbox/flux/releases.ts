// Stands in for helm-controller. It has Flux's four workers, its polls and its backoff, and runs the real helm.
import { kinds } from "../../../lib/api/kinds.ts";
import { refOf } from "../../../lib/api/object.ts";
import { identityOf, releasedIdentityOf } from "../../../lib/flux/identity.ts";
import { originLabels } from "../../../lib/flux/inventory.ts";
import { listWatch } from "../../../lib/kube/list-watch.ts";
import type { ControlPlane, TestEnv } from "../control-plane.ts";
import { controlLoop, keyOf, refAt } from "../loop.ts";
import { Actions, clearFailures } from "./actions.ts";
import { configDigest, helmFor } from "./helm.ts";
import { checkDependencies, openTarget, readSource, readValues, sourceRefOf, Unmet } from "./prerequisites.ts";
import { FINALIZER, onNewIntent, Status, UNSHARDED } from "./status.ts";

const WORKERS = 4;
const annotation = (release, name: string) => release.metadata.annotations?.[`reconcile.fluxcd.io/${name}`];

export function startHelmController(testEnv: TestEnv, hub: ControlPlane): void {
  const { client } = hub;
  const { signal } = testEnv;
  /** The source that each release last named. */
  const sources = new Map<string, string>();

  const setFinalizers = ({ metadata, ...release }, finalizers: string[]) =>
    client.mergePatch(refOf({ ...release, metadata }), {
      metadata: { resourceVersion: metadata.resourceVersion, finalizers },
    });

  const wake = controlLoop(WORKERS, signal, async (key) => {
    const release = await client.get(refAt(kinds.helmRelease, key));
    if (!release) return void sources.delete(key);
    sources.set(key, keyOf({ metadata: sourceRefOf(release) }));
    const { finalizers = [], deletionTimestamp } = release.metadata;
    const status = new Status(client, release);
    if (finalizers.includes(FINALIZER))
      return deletionTimestamp ? finalize(release, status) : reportedPass(release, status);
    if (deletionTimestamp) return undefined;
    await setFinalizers(release, [...finalizers, FINALIZER]).catch(() => {});
    return 0;
  });

  async function reportedPass(release, status) {
    try {
      const afterMs = release.spec.suspend ? undefined : await pass(release, status);
      if (afterMs !== 0) status.fields.observedGeneration = release.metadata.generation;
      return afterMs;
    } catch (error) {
      if (error instanceof Unmet) status.mark("Ready", "False", error.reason, error.message);
      if (error.afterMs) return error.afterMs;
      throw error;
    } finally {
      status.fields.lastHandledReconcileAt = annotation(release, "requestedAt") ?? status.fields.lastHandledReconcileAt;
      await status.save();
    }
  }

  async function pass(release, status) {
    const { fields } = status;
    await syncChart(release, fields);
    status.mark("Reconciling", "True", "Progressing", "Fulfilling prerequisites");
    await status.save();
    await checkDependencies(client, release);
    const source = await readSource(client, release);
    const values = await readValues(client, release);
    const target = await openTarget(hub, release);
    if (
      /^(DependencyNotReady|SourceNotReady|ArtifactFailed|ValuesError|RESTClientError)$/.test(
        status.get("Ready")?.reason,
      )
    ) {
      status.mark("Ready", "Unknown", "Progressing", "reconciliation in progress");
    }

    const released = releasedIdentityOf(release);
    if (
      fields.history &&
      (JSON.stringify(released) !== JSON.stringify(identityOf(release)) ||
        fields.history[0].chartName !== source.status.observedChartName)
    ) {
      await helmFor(testEnv, release, target, released).uninstall();
      Object.assign(fields, { history: undefined, inventory: undefined, storageNamespace: undefined });
      clearFailures(fields);
      return 0;
    }

    const takeToken = (name: string, field: string) => {
      const [token, handled] = [annotation(release, name), fields[field]];
      fields[field] = token ?? handled;
      return (
        !!token &&
        token === annotation(release, "requestedAt") &&
        token !== handled &&
        token !== fields.lastHandledReconcileAt
      );
    };
    const attempt = {
      lastAttemptedGeneration: release.metadata.generation,
      lastAttemptedRevision: source.status.artifact.revision,
      lastAttemptedConfigDigest: configDigest(values),
    };
    if (
      takeToken("resetAt", "lastHandledResetAt") ||
      Object.keys(attempt).some((field) => fields[field] !== attempt[field])
    )
      clearFailures(fields);
    Object.assign(fields, attempt, { storageNamespace: identityOf(release).storageNamespace });
    return new Actions({
      release,
      status,
      source,
      values,
      takeToken,
      helm: helmFor(testEnv, release, target),
    }).converge();
  }

  async function syncChart(release, fields) {
    const ref = sourceRefOf(release);
    const wanted = release.spec.chart && !release.metadata.deletionTimestamp ? keyOf({ metadata: ref }) : undefined;
    if (fields.helmChart && fields.helmChart !== wanted) await client.delete(refAt(kinds.helmChart, fields.helmChart));
    fields.helmChart = wanted;
    if (!wanted) return;
    const { sourceRef, ...spec } = release.spec.chart.spec;
    const metadata = { namespace: ref.namespace, name: ref.name, labels: originLabels(release) };
    await client.apply(
      {
        ...kinds.helmChart,
        metadata,
        spec: { interval: release.spec.interval, ...spec, sourceRef: { kind: sourceRef.kind, name: sourceRef.name } },
      },
      "anything",
    );
  }

  async function finalize(release, status) {
    const { history, storageNamespace } = status.fields;
    const skipWithoutSecret = (error) =>
      /could not get KubeConfig/.test(error.message) ? undefined : Promise.reject(error);
    const target =
      !release.spec.suspend && history && storageNamespace && (await openTarget(hub, release).catch(skipWithoutSecret));
    const error = target && (await helmFor(testEnv, release, target, releasedIdentityOf(release)).uninstall());
    if (error) {
      const [{ namespace, name, version, chartName, chartVersion }] = history;
      const message = `Helm uninstall failed for release ${namespace}/${name}.v${version} with chart ${chartName}@${chartVersion}: ${error}`;
      for (const type of ["Released", "Ready"]) status.mark(type, "False", "UninstallFailed", message);
      await status.save();
      throw new Error(message);
    }
    if (!release.spec.suspend) await syncChart(release, status.fields);
    const latest = await client.get(refOf(release));
    await setFinalizers(
      latest,
      latest.metadata.finalizers.filter((each) => each !== FINALIZER),
    );
    return undefined;
  }

  const artifacts = new Map<string, string>();
  function chartSeen(chart) {
    const artifact = chart.status?.artifact && `${chart.status.observedGeneration} ${chart.status.artifact.digest}`;
    if (artifact === artifacts.get(chart.metadata.uid)) return;
    artifacts.set(chart.metadata.uid, artifact);
    for (const [key, source] of sources) if (source === keyOf(chart)) wake(key);
  }
  void listWatch(client, kinds.helmRelease, onNewIntent(wake), { signal, labelSelector: UNSHARDED });
  void listWatch(client, kinds.helmChart, { seen: chartSeen, gone: (uid) => artifacts.delete(uid) }, { signal });
}
