// Fetches and parses a manifest's URL.
import type { Manifest } from "../../../../api/object.ts";
import type { CacheSpec } from "../../../../engine/contract/caches.ts";
import { type Clients, type Download, DownloadError } from "../../../../engine/contract/reconciler.ts";
import { ManifestError, readManifest } from "../../../../render/manifest-objects.ts";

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
