// Kubernetes objects from files, as `kubectl -f` takes them.
import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Path } from "../../api/problem.ts";
import { isMapping, type Mapping } from "../../util/data.ts";
import { messageOf } from "../../util/strings.ts";
import { parseYaml, type YamlDocument } from "../../util/yaml.ts";

const MAX_FILE_MIB = 64;

export interface FileObject {
  object: Mapping & { apiVersion: string; kind: string };
  /** "file:line" of the field at this path. */
  placeOf(path: Path): string;
}

export interface FileText {
  name: string;
  text: string;
}

/** Each path is a file, a folder of files, or "-" for standard input. */
export async function readFiles(paths: readonly string[], maxMib: number): Promise<FileText[]> {
  const files = (await Promise.all(paths.map(filesAt))).flat();
  return Promise.all(
    files.map(async (file) => {
      const name = file === "-" ? "standard input" : file;
      return {
        name,
        text: await readText(file, maxMib).catch((error) => Promise.reject(new Error(`${name}: ${messageOf(error)}`))),
      };
    }),
  );
}

export async function readObjects(paths: readonly string[]): Promise<FileObject[]> {
  return (await readFiles(paths, MAX_FILE_MIB)).flatMap(objectsIn);
}

async function filesAt(path: string): Promise<string[]> {
  if (path === "-" || !(await stat(path)).isDirectory()) return [path];
  const names = (await readdir(path)).filter((name) => /\.(ya?ml|json)$/.test(name));
  return names.sort().map((name) => join(path, name));
}

function documentsIn({ name, text }: FileText): YamlDocument[] {
  try {
    return parseYaml(text);
  } catch (error) {
    throw new Error(`${name}: ${messageOf(error)}`);
  }
}

function objectsIn(file: FileText): FileObject[] {
  const { name } = file;
  return documentsIn(file).flatMap(({ data, lineOf }) => {
    const objectsAt = (value: unknown, at: Path): FileObject[] => {
      const placeOf = (path: Path): string => `${name}:${lineOf([...at, ...path])}`;
      if (!isMapping(value) || typeof value.apiVersion !== "string" || typeof value.kind !== "string") {
        throw new Error(`${placeOf([])}: not a Kubernetes object: it needs apiVersion and kind`);
      }
      if (!value.kind.endsWith("List") || !Array.isArray(value.items))
        return [{ object: value as FileObject["object"], placeOf }];
      return value.items.flatMap((item, index) => objectsAt(item, [...at, "items", index]));
    };
    return objectsAt(data, []);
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
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new Error("it is not UTF-8 text: save it as UTF-8");
  }
}
