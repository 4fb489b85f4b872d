// Finds and reads files as `kubectl -f` does.
import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import type { Command } from "commander";
import pLimit from "p-limit";
import { isMapping } from "../../util/data.ts";
import { compareText, messageOf, oneLine, someOf } from "../../util/strings.ts";
import { collect } from "../flags.ts";

const PARALLEL_READS = 32;

export interface FileFlags {
  filename: readonly string[];
  recursive?: boolean;
}

export interface FileText {
  name: string;
  text: string;
  /** The user named its folder, which may hold files of any other purpose. */
  isInFolder: boolean;
}

export function withFileFlags(command: Command, what: string, { isRequired = false } = {}): Command {
  const description = `${what}: a file, a folder, or - for standard input; repeat it for several`;
  return command[isRequired ? "requiredOption" : "option"]("-f, --filename <path>", description, collect).option(
    "-R, --recursive",
    "read the subfolders of each folder too",
  );
}

export function saySkipped(names: readonly string[], why: string): void {
  if (names.length > 0) console.error(oneLine(`Skipped ${someOf([...new Set(names)], 8)}: ${why}.`));
}

/** Whether a document is plainly no Kubernetes object, as a values file or a kustomization.yaml is not. */
export function isOtherDocument(data: unknown): boolean {
  if (!isMapping(data)) return true;
  return (
    String(data.apiVersion).startsWith("kustomize.config.k8s.io/") ||
    !(data.metadata || data.items) ||
    !(data.kind || data.apiVersion)
  );
}

export async function readFiles({ filename, recursive = false }: FileFlags, maxMib: number): Promise<FileText[]> {
  const subfolders: string[] = [];
  async function filesIn(folder: string): Promise<string[]> {
    const entries = (await readdir(folder, { withFileTypes: true })).sort((a, b) => compareText(a.name, b.name));
    const paths = (isFolder: boolean): string[] =>
      entries
        .filter((entry) => entry.isDirectory() === isFolder && entry.name !== ".git")
        .map(({ name }) => join(folder, name));
    if (!recursive) subfolders.push(...paths(true));
    const below = recursive ? await Promise.all(paths(true).map(filesIn)) : [];
    return [...paths(false).filter((path) => /\.(ya?ml|json)$/.test(path)), ...below.flat()];
  }
  const files = await Promise.all(
    filename.map(async (path) =>
      path !== "-" && (await stat(path)).isDirectory()
        ? (await filesIn(path)).map((file) => ({ file, isInFolder: true }))
        : { file: path, isInFolder: false },
    ),
  );
  saySkipped(subfolders, "pass -R to read subfolders");
  return pLimit(PARALLEL_READS).map(files.flat(), async ({ file, isInFolder }) => {
    const name = file === "-" ? "standard input" : file;
    const text = await readText(file, maxMib).catch((error) =>
      Promise.reject(new Error(`${name}: ${messageOf(error)}`)),
    );
    return { name, text, isInFolder };
  });
}

async function readText(file: string, maxMib: number): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of file === "-" ? process.stdin : createReadStream(file)) {
    size += chunk.length;
    if (size > maxMib * 2 ** 20) throw new Error(`it is larger than ${maxMib} MiB`);
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? "utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error("it is not UTF-8 or UTF-16 text: save it as UTF-8");
  }
}
