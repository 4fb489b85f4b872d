// A journal in a local folder.
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import pLimit from "p-limit";
import { compareText } from "../../util/strings.ts";
import { isBatchName } from "./batch.ts";
import { folderOf, type JournalStore } from "./store.ts";

/** A small file takes a whole block of the disk. */
const BLOCK_BYTES = 4096;

/** The journal of `tender run`. Past `maxBytes` the oldest files go, and never a file that is not the journal's. */
export class FolderStore implements JournalStore {
  readonly #root: string;
  readonly #maxBytes: number;
  readonly #inTurn = pLimit(1);
  /** Oldest first. */
  #sizes?: Map<string, number>;
  #total = 0;

  constructor(root: string, maxBytes = Number.POSITIVE_INFINITY) {
    this.#root = root;
    this.#maxBytes = maxBytes;
  }

  put(hub: string, name: string, content: Uint8Array): Promise<void> {
    return this.#inTurn(async () => {
      const folder = join(this.#root, folderOf(hub));
      await mkdir(folder, { recursive: true, mode: 0o700 });
      this.#sizes ??= await this.#measure();
      // A reader must never find half a file.
      const draft = join(folder, `.draft-${process.pid}`);
      await writeFile(draft, content, { mode: 0o600 });
      await rename(draft, join(folder, name));
      this.#sizes.set(join(folder, name), onDisk(content.length));
      this.#total += onDisk(content.length);
      for (const [file, size] of this.#sizes) {
        if (this.#total <= this.#maxBytes) break;
        await rm(file, { force: true });
        this.#sizes.delete(file);
        this.#total -= size;
      }
    });
  }

  async hubs(): Promise<string[]> {
    const entries = await readdir(this.#root, { withFileTypes: true });
    return entries
      .filter((entry) => entry.isDirectory() && /^([\w!~*'()-]|%[0-9A-F]{2})+$/.test(entry.name))
      .map(({ name }) => decodeURIComponent(name));
  }

  async *names(hub: string, after: string): AsyncIterable<string> {
    yield* (await readdir(join(this.#root, folderOf(hub)))).filter((name) => name > after).sort();
  }

  get(hub: string, name: string): Promise<Uint8Array | undefined> {
    return readFile(join(this.#root, folderOf(hub), name)).catch(unlessGone);
  }

  async #measure(): Promise<Map<string, number>> {
    const files: string[] = [];
    for (const hub of await this.hubs())
      for await (const name of this.names(hub, ""))
        if (isBatchName(name)) files.push(join(this.#root, folderOf(hub), name));
    files.sort((a, b) => compareText(basename(a), basename(b)));
    const sizes = await pLimit(16).map(files, async (file) => onDisk((await stat(file).catch(unlessGone))?.size ?? 0));
    this.#total = sizes.reduce((sum, size) => sum + size, 0);
    return new Map(files.map((file, index) => [file, sizes[index] ?? 0]));
  }
}

function onDisk(bytes: number): number {
  return Math.ceil(bytes / BLOCK_BYTES) * BLOCK_BYTES;
}

function unlessGone(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT") throw error;
}
