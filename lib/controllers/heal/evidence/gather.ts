// Reads the evidence around one release: its sources, its pods, and whatever its error names.

import type { V1Service } from "@kubernetes/client-node";
import { kinds } from "../../../api/kinds.ts";
import { fullName, versionOf } from "../../../api/object.ts";
import { selectorQuery } from "../../../api/selector.ts";
import { classify } from "../../../flux/helm-errors.ts";
import { identityOf } from "../../../flux/identity.ts";
import { originLabels } from "../../../flux/inventory.ts";
import { fluxWaitsForPods } from "../../../flux/release-state.ts";
import { SourceReader } from "../../../flux/source-reader.ts";
import { type SourceId, sourceOf, sourceState, upstreamOf } from "../../../flux/source-state.ts";
import type { HelmRelease } from "../../../flux/types.ts";
import { ApiError, orUnknown, type Reader, UnreachableError } from "../../../kube/reader.ts";
import { hasEndpoints } from "../../../target/health/endpoints.ts";
import { checkRelease, type HealthReport, withoutMemory } from "../../../target/health/release.ts";
import type { Live } from "../../../target/health/result.ts";
import type { Target } from "../../../target/target.ts";
import { own } from "../../../util/data.ts";
import { withoutUrlSecrets } from "../../../util/secrets.ts";
import { type ReleaseIndex, waitsForDependencies } from "../diagnose/dependencies.ts";
import { dependenciesOf, idOf, isReadyForFlux } from "../release.ts";
import {
  isAbsence,
  lastFailure,
  missingValues,
  type RelatedEvidence,
  type SourceEvidence,
  unmetPrerequisite,
} from "./evidence.ts";

/** Where evidence comes from: a live hub, or a file. Both answer 403 for what they cannot tell. */
export interface EvidenceSource {
  hub: Reader;
  target(release: HelmRelease): Promise<Target | undefined>;
  /** Whether the words of a source in another namespace may be repeated. */
  quotesAll: boolean;
}

/** A target's failure is no failure of the reconcile. */
export async function onTarget<T>(
  evidenceSource: EvidenceSource,
  release: HelmRelease,
  read: (target: Reader) => Promise<T>,
): Promise<T | undefined> {
  const reader = (await evidenceSource.target(release))?.reader;
  try {
    return reader && (await read(reader));
  } catch (error) {
    if (error instanceof ApiError || error instanceof UnreachableError) return undefined;
    throw error;
  }
}

/** These releases, and those that they wait for in turn, up to `limit` more. */
export async function indexWithDependencies(
  hub: Reader,
  releases: readonly HelmRelease[],
  limit: number,
): Promise<ReleaseIndex> {
  const index = new Map<string, HelmRelease | null>(releases.map((release) => [idOf(release), release]));
  const asked = new Set(index.keys());
  for (const release of index.values()) {
    const desired = release && waitsForDependencies(release) ? dependenciesOf(release) : [];
    const fresh = desired.filter(
      (each) => !asked.has(fullName(each)) && asked.add(fullName(each)).size <= releases.length + limit,
    );
    await Promise.all(
      fresh.map((each) =>
        orUnknown(async () =>
          index.set(fullName(each), (await hub.get<HelmRelease>({ ...kinds.helmRelease, ...each })) ?? null),
        ),
      ),
    );
  }
  return index;
}

export async function gatherEvidence(
  evidenceSource: EvidenceSource,
  release: HelmRelease,
  now: number,
  { readsAllSources = false } = {},
): Promise<RelatedEvidence> {
  if (release.metadata.deletionTimestamp) return {};
  const unmet = unmetPrerequisite(release);
  const isSound = isReadyForFlux(release) && !release.spec.suspend;
  const [sources, pods, cleared, pendingService] = await Promise.all([
    isSound && !readsAllSources ? undefined : gatherSources(evidenceSource, release),
    unmet || release.spec.suspend ? undefined : gatherPods(evidenceSource, release, isSound, now),
    isSound
      ? undefined
      : unmet
        ? prerequisiteCleared(evidenceSource, release, unmet)
        : failureCleared(evidenceSource, release),
    isSound || unmet ? undefined : findPendingService(evidenceSource, release),
  ]);
  return { ...sources, pods, cleared, pendingService };
}

/** Helm waits for a load balancer's address. Tender's own health rules do not. */
async function findPendingService(evidenceSource: EvidenceSource, release: HelmRelease): Promise<string | undefined> {
  if (!fluxWaitsForPods(release) || classify(lastFailure(release) ?? "").is !== "timeout") return undefined;
  const scope = {
    namespace: identityOf(release).targetNamespace,
    labelSelector: selectorQuery({ matchLabels: originLabels(release) }),
  };
  const services = await onTarget(evidenceSource, release, (target) =>
    target.list<Live<V1Service>>(kinds.service, scope),
  );
  return services?.find(
    ({ spec, status }) =>
      spec?.type === "LoadBalancer" && !spec.externalIPs?.length && !status?.loadBalancer?.ingress?.length,
  )?.metadata.name;
}

async function gatherSources(
  evidenceSource: EvidenceSource,
  release: HelmRelease,
): Promise<Pick<RelatedEvidence, "source" | "upstream">> {
  const reader = new SourceReader(evidenceSource.hub);
  const factsOf = (id: SourceId | undefined): Promise<SourceEvidence | undefined> =>
    orUnknown(async () => {
      if (!id) return undefined;
      const source = await reader.read(id);
      const { suspend, url, chart, version, secretRef, provider = "generic" } = source?.spec ?? {};
      const quotable = evidenceSource.quotesAll || id.namespace === release.metadata.namespace;
      const hasCredentials = !!secretRef || provider !== "generic";
      return {
        ...sourceState(id, source),
        objectVersion: source && versionOf(source),
        suspended: suspend,
        url: url && withoutUrlSecrets(url.replace(/\/\/[^/@]*@/, "//")),
        chart,
        version,
        hasCredentials,
        quotable,
      };
    });
  const id = sourceOf(release);
  const source = await factsOf(id);
  const declared = release.spec.chart?.spec.sourceRef;
  const upstream = declared
    ? { namespace: release.metadata.namespace, ...declared }
    : id && source && upstreamOf(await reader.read(id));
  return { source, upstream: await factsOf(upstream) };
}

async function gatherPods(
  evidenceSource: EvidenceSource,
  release: HelmRelease,
  wasAvailable: boolean,
  now: number,
): Promise<HealthReport | undefined> {
  const pods = await onTarget(evidenceSource, release, (target) =>
    checkRelease(target, release, { now, trustsCounts: wasAvailable }),
  );
  // What could be read may still show a fault. It cannot show that there is none.
  return !pods || (pods.blind && pods.state === "current" && !pods.hook) ? undefined : withoutMemory(pods, now);
}

async function prerequisiteCleared(
  evidenceSource: EvidenceSource,
  release: HelmRelease,
  { reason, message }: { reason: string; message: string },
): Promise<boolean | undefined> {
  const { namespace } = release.metadata;
  const holds = (kind: string, name: string, keys: string[]): Promise<boolean | undefined> =>
    orUnknown(async () => {
      const object = await evidenceSource.hub.get<{ data?: Record<string, string> }>({
        apiVersion: "v1",
        kind,
        namespace,
        name,
      });
      return keys.some((key) => own(object?.data, key) !== undefined);
    });
  const values = reason === "ValuesError" ? missingValues(message) : undefined;
  if (values) return holds(values.kind, values.name, [values.key]);

  const secret = release.spec.kubeConfig?.secretRef;
  if (reason === "RESTClientError" && secret && isAbsence(message)) {
    return holds(kinds.secret.kind, secret.name, secret.key ? [secret.key] : ["value", "value.yaml"]);
  }
  return reason === "RESTClientError" || reason === "StateError" ? answers(evidenceSource, release) : undefined;
}

function answers(evidenceSource: EvidenceSource, release: HelmRelease): Promise<boolean | undefined> {
  return onTarget(evidenceSource, release, (target) => target.ping().then(() => true));
}

async function failureCleared(evidenceSource: EvidenceSource, release: HelmRelease): Promise<boolean | undefined> {
  const failure = classify(lastFailure(release) ?? "");
  if (failure.is === "unreachable" || failure.is === "credentials") return answers(evidenceSource, release);
  if (failure.is === "unserved" && failure.apiVersion) {
    const kind = { apiVersion: failure.apiVersion, kind: failure.kind };
    return onTarget(evidenceSource, release, (target) => target.serves(kind));
  }
  const service = failure.is === "webhook" ? failure.service : undefined;
  if (!service) return undefined;
  return onTarget(evidenceSource, release, (target) => hasEndpoints(target, service));
}
