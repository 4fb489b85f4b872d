// A cluster's own identity, whatever a kubeconfig calls it.

import * as z from "zod";
import { kinds } from "../api/kinds.ts";
import { ANNOTATIONS } from "../api/names.ts";
import type { KubeObject } from "../api/object.ts";
import { orUnknown, type Reader } from "../kube/reader.ts";
import { parseStored } from "../util/data.ts";

/** The UID of `kube-system`, which lasts as long as the cluster. Undefined where that may not be read. */
export async function clusterIdOf(target: Reader): Promise<string | undefined> {
  const namespace = await orUnknown(() =>
    target.get({ ...kinds.namespace, name: "kube-system" }, { metadataOnly: true }),
  );
  return namespace?.metadata.uid;
}

/** In the TargetCluster's annotation `tender.dev/identity`. `from` is the cluster that it led to before. */
const recorded = z.object({ v: z.literal(1), id: z.string(), from: z.string().optional() });

export function recordedIdentityOf({ metadata }: KubeObject): z.infer<typeof recorded> | undefined {
  return parseStored(recorded, metadata.annotations?.[ANNOTATIONS.identity]);
}
