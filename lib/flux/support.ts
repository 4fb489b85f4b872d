// Checks the version of the hub's Flux.
import { kinds } from "../api/kinds.ts";
import type { CacheSpec } from "../engine/contract/caches.ts";
import type { Clients } from "../engine/contract/reconciler.ts";

export type FluxSupport = "supported" | "absent" | "outdated";

interface Schema {
  properties?: Record<string, Schema | undefined>;
}

interface Crd {
  spec: { versions: { name: string; served: boolean; schema?: { openAPIV3Schema?: Schema } }[] };
}

/** The CRD is large, so a good answer is kept a while. */
const SUPPORTED_HUBS: CacheSpec<true> = { max: 1000, ttl: 60_000 };

/** Whether the hub's Flux can run Tender's releases. An older one would drop `RetryOnFailure` and give up. */
export async function fluxSupport({ hub, hubName, caches }: Clients): Promise<FluxSupport> {
  if (caches.of(SUPPORTED_HUBS).has(hubName)) return "supported";
  const crd = await hub.get<Crd>({ ...kinds.crd, name: "helmreleases.helm.toolkit.fluxcd.io" });
  if (!crd) return "absent";
  const schema = crd.spec.versions.find(({ name, served }) => name === "v2" && served)?.schema?.openAPIV3Schema;
  if (!schema?.properties?.spec?.properties?.install?.properties?.strategy) return "outdated";
  const served = await Promise.all(
    [kinds.helmRelease, kinds.helmChart, kinds.helmRepository].map((kind) => hub.serves(kind)),
  );
  if (served.includes(false)) return "absent";
  caches.of(SUPPORTED_HUBS).set(hubName, true);
  return "supported";
}
