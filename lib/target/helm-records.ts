// Helm's own records of releases, which it keeps in Secrets on the target.
import { gunzipSync } from "node:zlib";
import * as z from "zod";
import { kinds } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import type { Identity } from "../flux/identity.ts";
import type { Reader } from "../kube/reader.ts";
import { parseStored } from "../util/data.ts";

const MAX_RECORD_BYTES = 64 * 2 ** 20;

const hook = z.object({
  name: z.string(),
  kind: z.string(),
  manifest: z.string(),
  events: z.array(z.string()).default([]),
  weight: z.number().optional(),
  delete_policies: z.array(z.string()).optional(),
  last_run: z.object({ phase: z.string().optional() }).optional(),
});
const record = z.object({
  info: z.object({ description: z.string().optional(), first_deployed: z.string().optional() }),
  manifest: z.string().default(""),
  hooks: z.array(hook).default([]),
});

export type HelmHook = z.infer<typeof hook>;

type HelmName = Pick<Identity, "storageNamespace" | "releaseName">;

/** The metadata of these releases' records, in one request. It reads no Secret's content. */
export async function listHelmRecords(target: Reader, releases: readonly HelmName[]): Promise<KubeObject[]> {
  const [namespace, ...others] = new Set(releases.map(({ storageNamespace }) => storageNamespace));
  const records = await target.list(kinds.secret, {
    namespace: others.length === 0 ? namespace : undefined,
    labelSelector: `owner=helm,name in (${releases.map(({ releaseName }) => releaseName).join()})`,
    metadataOnly: true,
  });
  return records.filter(({ metadata }) =>
    releases.some((each) => each.storageNamespace === metadata.namespace && each.releaseName === metadata.labels?.name),
  );
}

/** What one revision rendered. Undefined if its record is gone, or is not Helm's. */
export async function readHelmRecord(
  target: Reader,
  { storageNamespace: namespace, releaseName }: HelmName,
  revision: number,
): Promise<{ hooks: HelmHook[]; manifest: string; hasInstalled: boolean; firstDeployed: number } | undefined> {
  const name = `sh.helm.release.v1.${releaseName}.v${revision}`;
  const secret = await target.get<{ data?: { release?: string } }>({ ...kinds.secret, namespace, name });
  const parsed = parseStored(record, unpack(secret?.data?.release ?? ""));
  if (!parsed) return undefined;
  const { info, ...rendered } = parsed;
  return {
    ...rendered,
    hasInstalled: info.description === "Install complete",
    firstDeployed: Date.parse(info.first_deployed ?? ""),
  };
}

/** Helm encodes the gzipped JSON once, and the Secret a second time. */
function unpack(data: string): string | undefined {
  try {
    const gzipped = Buffer.from(Buffer.from(data, "base64").toString(), "base64");
    return gunzipSync(gzipped, { maxOutputLength: MAX_RECORD_BYTES }).toString();
  } catch {
    return undefined;
  }
}
