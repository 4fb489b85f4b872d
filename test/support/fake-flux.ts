// Flux's reports with no Helm behind them, for runs that need thousands of releases or hundreds of fleets.
import { kinds } from "../../lib/api/kinds.ts";
import { refOf, versionOf } from "../../lib/api/object.ts";
import { FLUX_FINALIZER } from "../../lib/flux/types.ts";
import type { KubeClient } from "../../lib/kube/client.ts";

const TIMED_OUT = "timeout waiting for: [Deployment/apps/cni status: 'InProgress']";

/** With no `served`, the chart cannot be inspected. */
export function markFetched(
  client: KubeClient,
  chart,
  served = { origin: "http://127.0.0.1:9", sha256: "0".repeat(64), folder: "" },
) {
  const artifact = {
    revision: chart.spec.version,
    digest: `sha256:${served.sha256}`,
    path: "app",
    url: `${served.origin}${served.folder}/app`,
    lastUpdateTime: new Date().toISOString(),
  };
  const status = { artifact, observedGeneration: 1, observedChartName: chart.spec.chart };
  return client.mergePatch(refOf(chart), { status }, "status");
}

/** Reports one Helm action at the release's present spec. With `error` it failed, and with `stalls` Flux gave up. */
export function reportAction(
  client: KubeClient,
  release,
  { error = undefined, stalls = false, workload = undefined } = {},
) {
  const { metadata, spec, status: before } = release;
  const { generation, annotations = {} } = metadata;
  const [now, version] = [new Date().toISOString().replace(/\.\d+/, ""), (before?.history?.[0].version ?? 0) + 1];
  const action = version === 1 ? "Install" : "Upgrade";
  const message = error ?? (stalls ? TIMED_OUT : undefined);
  const condition = (type: string, status: string, reason: string) => ({
    type,
    status,
    reason,
    message: `Helm ${action.toLowerCase()} ${message ? `failed for release a/b with chart app@1: ${message}` : "succeeded"}`,
    observedGeneration: generation,
    lastTransitionTime: now,
  });
  const outcome = message ? ["False", `${action}Failed`] : ["True", `${action}Succeeded`];
  const record = {
    name: spec.releaseName ?? metadata.name,
    namespace: spec.targetNamespace ?? metadata.namespace,
    version,
    status: message ? "failed" : "deployed",
    chartName: "app",
    chartVersion: "1.0.0",
    digest: "sha256:0",
    configDigest: "sha256:0",
    firstDeployed: before?.history?.[0].firstDeployed ?? now,
    lastDeployed: now,
  };
  const status = {
    observedGeneration: generation,
    lastAttemptedGeneration: generation,
    lastAttemptedReleaseAction: action.toLowerCase(),
    lastHandledReconcileAt: annotations["reconcile.fluxcd.io/requestedAt"],
    storageNamespace: spec.storageNamespace ?? metadata.namespace,
    failures: Number(!!message),
    installFailures: Number(!!message && version === 1),
    conditions: [
      ...(stalls ? [condition("Stalled", "True", "RetriesExceeded")] : []),
      ...["Ready", "Released"].map((type) => condition(type, ...outcome)),
    ],
    history: [record],
    inventory: {
      entries: [
        { id: `${record.namespace}_settings__ConfigMap`, v: "v1" },
        ...(workload ? [{ id: `${workload.namespace}_${workload.name}_apps_Deployment`, v: "v1" }] : []),
      ],
    },
  };
  return client.replaceStatus(refOf(release), status, versionOf(release));
}

/** One pass over a namespace. `outcomeOf` says how a release's action ends. Resolves with whether it wrote. */
export async function fluxPass(client: KubeClient, namespace: string, outcomeOf: (release) => object) {
  const [charts, releases] = await Promise.all(
    [kinds.helmChart, kinds.helmRelease].map((kind) => client.list(kind, { namespace })),
  );
  const setFinalizers = (release, finalizers: string[]) =>
    client.mergePatch(refOf(release), { metadata: { ...versionOf(release), finalizers } });
  async function pass(found) {
    const { deletionTimestamp, finalizers, generation, annotations } = found.metadata;
    if (deletionTimestamp) return setFinalizers(found, []);
    const isAsked = annotations?.["reconcile.fluxcd.io/requestedAt"] !== found.status.lastHandledReconcileAt;
    const isDue = found.status.observedGeneration !== generation || isAsked || outcomeOf(found).retries;
    if (found.spec.suspend || !isDue) return undefined;
    const release = finalizers ? found : await setFinalizers(found, [FLUX_FINALIZER]);
    return reportAction(client, release, outcomeOf(release));
  }
  const writes = await Promise.all([
    ...charts.filter(({ status }) => !status.artifact).map((chart) => markFetched(client, chart)),
    ...releases.map((release) =>
      pass(release).catch((error) => ([404, 409].includes(error.status) ? true : Promise.reject(error))),
    ),
  ]);
  return writes.some(Boolean);
}

/** A Deployment of one pod, for a cluster with no controllers. */
export async function runWorkload(client: KubeClient, metadata) {
  const labels = { app: metadata.name };
  const container = { name: "main", image: "images.test/ok:1", readinessProbe: { tcpSocket: { port: 80 } } };
  const spec = {
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [container] } },
  };
  await client.apply({ ...kinds.deployment, metadata, spec }, "anything");
  return reportWorkload(client, metadata, true);
}

export function reportWorkload(client: KubeClient, { namespace, name }, isUp: boolean) {
  const ready = Number(isUp);
  const status = {
    observedGeneration: 1,
    replicas: 1,
    updatedReplicas: 1,
    readyReplicas: ready,
    availableReplicas: ready,
  };
  return client.mergePatch({ ...kinds.deployment, namespace, name }, { status }, "status");
}
