// What the stand-in helm-controller needs before it can run Helm. The first that fails ends the pass.
import { kinds } from "../../../lib/api/kinds.ts";
import { conditionOf } from "../../../lib/api/object.ts";
import { TargetClients } from "../../../lib/kube/target-clients.ts";
import { mergeValues, parseValues } from "../../../lib/render/values.ts";
import { parseTenantKubeconfig } from "../../../lib/target/credentials/tenant-kubeconfig.ts";

const POLL_MS = 30_000;

/** Flux looks again after `afterMs`, or with backoff if there is none. */
export class Unmet extends Error {
  reason: string;
  afterMs?: number;
  constructor(reason: string, message: string, afterMs?: number) {
    super(message);
    this.reason = reason;
    this.afterMs = afterMs;
  }
}

export function sourceRefOf({ metadata, spec }) {
  if (spec.chartRef) return { ...kinds.helmChart, namespace: metadata.namespace, ...spec.chartRef };
  return {
    ...kinds.helmChart,
    namespace: spec.chart.spec.sourceRef.namespace ?? metadata.namespace,
    name: `${metadata.namespace}-${metadata.name}`,
  };
}

export async function checkDependencies(client, { metadata, spec }) {
  for (const { name, namespace = metadata.namespace } of spec.dependsOn ?? []) {
    const dependency = await client.get({ ...kinds.helmRelease, namespace, name });
    const unmet = (message: string) => new Unmet("DependencyNotReady", message, POLL_MS);
    if (!dependency)
      throw unmet(
        `unable to get '${namespace}/${name}' dependency: helmreleases.helm.toolkit.fluxcd.io "${name}" not found`,
      );
    const isReady =
      dependency.status?.observedGeneration === dependency.metadata.generation &&
      conditionOf(dependency.status, "Ready")?.status === "True";
    if (!isReady) throw unmet(`dependency '${namespace}/${name}' is not ready`);
  }
}

export async function readSource(client, release) {
  const ref = sourceRefOf(release);
  const source = await client.get(ref);
  if (!source)
    throw new Unmet(
      "ArtifactFailed",
      `could not get Source object: ${ref.kind}.source.toolkit.fluxcd.io "${ref.name}" not found`,
    );
  const ready = conditionOf(source.status, "Ready");
  const detail =
    (source.status?.observedGeneration !== source.metadata.generation &&
      ((ready?.status === "False" && ready.message) || "latest generation of object has not been reconciled")) ||
    conditionOf(source.status, "Stalled")?.message ||
    (!source.status.artifact && "does not have an artifact");
  if (detail)
    throw new Unmet("SourceNotReady", `${ref.kind} '${ref.namespace}/${ref.name}' is not ready: ${detail}`, POLL_MS);
  return source;
}

export async function readValues(client, { metadata: { namespace }, spec }) {
  let values = {};
  for (const { kind, name, valuesKey = "values.yaml", targetPath, optional } of spec.valuesFrom ?? []) {
    const object = await client.get({ apiVersion: "v1", kind, namespace, name });
    const data = object?.data?.[valuesKey];
    if (data === undefined && optional) continue;
    if (data === undefined) {
      const why = object ? "key not found" : `${kind.toLowerCase()}s "${name}" not found`;
      throw new Unmet(
        "ValuesError",
        `could not resolve ${kind} chart values reference '${namespace}/${name}' with key '${valuesKey}': ${why}`,
      );
    }
    const text = kind === "Secret" ? Buffer.from(data, "base64").toString() : data;
    values = mergeValues(
      values,
      targetPath ? targetPath.split(".").reduceRight((inner, key) => ({ [key]: inner }), text) : parseValues(text, []),
    );
  }
  return mergeValues(values, spec.values ?? {});
}

const targets = new TargetClients();

export async function openTarget(hub, { metadata: { namespace }, spec }) {
  if (!spec.kubeConfig) return { client: hub.client, kubeconfig: JSON.stringify(hub.kubeconfig()) };
  const { name, key } = spec.kubeConfig.secretRef;
  const secret = await hub.client.get({ ...kinds.secret, namespace, name });
  if (!secret)
    throw new Unmet(
      "RESTClientError",
      `could not get KubeConfig secret '${namespace}/${name}': secrets "${name}" not found`,
    );
  const data = key ? secret.data?.[key] : (secret.data?.value ?? secret.data?.["value.yaml"]);
  if (!data)
    throw new Unmet(
      "RESTClientError",
      `KubeConfig secret '${namespace}/${name}' does not contain a '${key ?? "value"}' key with a kubeconfig`,
    );
  const kubeconfig = Buffer.from(data, "base64").toString();
  return { client: targets.reader(parseTenantKubeconfig(kubeconfig)), kubeconfig };
}
