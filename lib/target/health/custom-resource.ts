// The health of a custom resource: by the shared conventions, and by what is known of the usual addons' kinds.
import { groupOf } from "../../api/object.ts";
import { isMapping, type Mapping, own } from "../../util/data.ts";
import { type Complaint, complaintOf, conditionsOf } from "./conventions.ts";
import type { Statused } from "./objects.ts";
import { type CheckResult, current, failing, indirect, nameOf, STARTING, starting, timeOf } from "./result.ts";

/** How long an operator gets to write a first status. Many kinds never get one. */
export const FIRST_STATUS_MS = 30_000;

interface KindRule {
  /** Whether the status has what its operator always writes. Until then, the object is not ready however old it is. */
  hasReported?(status: Mapping): boolean;
  /** Replaces the conventions. */
  complaint?(status: Mapping): Complaint | undefined;
}

const withCondition = (...types: string[]): KindRule => ({
  hasReported: (status) => conditionsOf(status).some(({ type }) => types.includes(type)),
});
const withField = (key: string): KindRule => ({ hasReported: (status) => !!status[key] });

/** Any other value of the field is unready. */
const withValue = (key: string, healthy: RegExp): KindRule => ({
  ...withField(key),
  complaint: (status) =>
    healthy.test(String(status[key]))
      ? undefined
      : (complaintOf(status) ?? { isError: false, reason: "NotReady", detail: `its ${key} is ${status[key]}` }),
});

/** As with a LoadBalancer, an address may be a later addon's to give. */
const gateway: KindRule = {
  complaint: (status) =>
    conditionsOf(status).some(({ reason }) => reason === "AddressNotAssigned") ? undefined : complaintOf(status),
};

const constraintTemplate: KindRule = {
  complaint({ byPod }) {
    const [error] = (Array.isArray(byPod) ? byPod : []).flatMap((each) => each?.errors ?? []);
    return error && { isError: true, reason: "Degraded", detail: String(error.message) };
  },
};

const [ready, available] = [withCondition("Ready"), withCondition("Available")];

/** By group, and then by kind. */
const KINDS: Record<string, Record<string, KindRule>> = {
  "cert-manager.io": { Certificate: ready, ClusterIssuer: ready, Issuer: ready },
  "ceph.rook.io": { CephCluster: withValue("phase", /^(Ready|Connected)$/) },
  "external-secrets.io": { ClusterSecretStore: ready, ExternalSecret: ready, SecretStore: ready },
  "fluxcd.controlplane.io": { FluxInstance: ready },
  "gateway.networking.k8s.io": { Gateway: gateway },
  "keda.sh": { ScaledObject: ready },
  "monitoring.coreos.com": {
    Alertmanager: available,
    Prometheus: available,
    PrometheusAgent: available,
    ThanosRuler: available,
  },
  "nvidia.com": { ClusterPolicy: withValue("state", /^(ready|ignored|disabled)$/) },
  "operator.tigera.io": { Installation: withCondition("Ready", "Degraded") },
  "postgresql.cnpg.io": { Cluster: ready },
  "templates.gatekeeper.sh": { ConstraintTemplate: constraintTemplate },
  "velero.io": { BackupStorageLocation: withValue("phase", /^Available$/) },
};

export function hasNoStatus({ status }: Statused): boolean {
  return Object.keys(status ?? {}).length === 0;
}

export function checkCustomResource(object: Statused, now: number): CheckResult {
  const name = nameOf(object);
  const { generation, creationTimestamp } = object.metadata;
  const status = isMapping(object.status) ? object.status : {};
  const summary = conditionsOf(status).find(({ type }) => type === "Ready" || type === "Available");
  if (summary && (summary.observedGeneration ?? generation) !== generation)
    return indirect(starting(STARTING, `${name} waits for its controller`));

  const rule = own(own(KINDS, groupOf(object)), object.kind);
  const isAwaited = rule?.hasReported
    ? !rule.hasReported(status) && !complaintOf(status)
    : hasNoStatus(object) && now - timeOf(creationTimestamp) < FIRST_STATUS_MS;
  if (isAwaited) return indirect(starting(STARTING, `${name} has no status yet`));
  const complaint = (rule?.complaint ?? complaintOf)(status);
  if (!complaint) return current();
  return indirect((complaint.isError ? failing : starting)(complaint.reason, `${name}: ${complaint.detail}`));
}
