// Fetches and parses a manifest's URL.

import type { Manifest } from "../../../../api/object.ts";
import { orProblem, ProblemError } from "../../../../api/problem.ts";
import type { CacheSpec } from "../../../../engine/contract/caches.ts";
import { type Clients, type Download, DownloadError } from "../../../../engine/contract/reconciler.ts";
import { ManifestError, readManifest } from "../../../../render/manifest-objects.ts";
import { type Edits, withEdits } from "../../../../render/patches/apply.ts";
import { digest } from "../../../../util/digest.ts";

export type Fetched =
  { digest: string; objects: Manifest[]; error?: undefined } | { error: string; isInvalid: boolean };

/** Parsing a large manifest takes far longer than a reconcile, and a fleet has few. */
const PARSED_MANIFESTS: CacheSpec<Fetched, Download> = {
  maxSize: 16 * 2 ** 20,
  memoMethod(digest, _stale, { context: { text }, options }) {
    options.size = text.length + 1;
    try {
      return { digest, objects: readManifest(text) };
    } catch (error) {
      if (!(error instanceof ManifestError)) throw error;
      return { error: error.message, isInvalid: true };
    }
  },
};

/** With a `digest`, only that content will do. */
export async function fetchManifest(
  { download, caches }: Pick<Clients, "download" | "caches">,
  url: string,
  digest: string | undefined,
): Promise<Fetched> {
  try {
    const file = await download(url, digest);
    if (digest && file.digest !== digest)
      return { error: `it serves ${file.digest}, where ${digest} is pinned`, isInvalid: false };
    return caches.of(PARSED_MANIFESTS).memo(file.digest, { context: file });
  } catch (error) {
    if (!(error instanceof DownloadError)) throw error;
    return { error: error.message, isInvalid: false };
  }
}

const EDITED_MANIFESTS: CacheSpec<Fetched> = {
  maxSize: 32 * 2 ** 20,
  sizeCalculation: (each) => JSON.stringify(each).length,
};

/** What was fetched, with its patches applied. Its digest stays that of the download. */
export function edited(
  { caches }: Pick<Clients, "caches">,
  fetched: Fetched,
  { edits, namespace }: { edits?: Edits; namespace: string },
): Fetched {
  if (!edits || !("objects" in fetched)) return fetched;
  const id = digest([fetched.digest, edits, namespace], 32);
  const known = caches.of(EDITED_MANIFESTS).get(id);
  if (known) return known;
  const objects = orProblem(() => withEdits(fetched.objects, edits, namespace));
  const result =
    objects instanceof ProblemError ? { error: objects.message, isInvalid: true } : { ...fetched, objects };
  caches.of(EDITED_MANIFESTS).set(id, result);
  return result;
}
