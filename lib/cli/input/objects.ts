// Kubernetes objects from files that people write, each with its place.
import { GROUP } from "../../api/kinds.ts";
import type { Path } from "../../api/problem.ts";
import { isMapping, type Mapping } from "../../util/data.ts";
import { messageOf, oneLine } from "../../util/strings.ts";
import { parseYaml, type YamlDocument } from "../../util/yaml.ts";
import { type FileFlags, type FileText, isOtherDocument, readFiles, saySkipped } from "./files.ts";

const MAX_FILE_MIB = 64;

export interface FileObject {
  object: Mapping & { apiVersion: string; kind: string };
  file: string;
  /** "file:line" of the field at this path. */
  placeOf(path: Path): string;
}

export interface FileObjects {
  objects: FileObject[];
  /** The documents in folders that are no Kubernetes objects. */
  others: { file: string; data: unknown }[];
}

/** With `skipsBroken`, a file in a folder that is not YAML, such as a chart's template, is skipped too. */
export async function readObjects(flags: FileFlags, { skipsBroken = false } = {}): Promise<FileObjects> {
  const read: FileObjects = { objects: [], others: [] };
  for (const file of await readFiles(flags, MAX_FILE_MIB)) {
    for (const document of documentsIn(file, skipsBroken && file.isInFolder)) {
      if (file.isInFolder && isOtherDocument(document.data)) read.others.push({ file: file.name, data: document.data });
      else read.objects.push(...objectsIn(file.name, document));
    }
  }
  saySkipped(
    read.others.map(({ file }) => file),
    "no Kubernetes object",
  );
  return read;
}

function documentsIn({ name, text }: FileText, maySkip: boolean): YamlDocument[] {
  try {
    return parseYaml(text);
  } catch (error) {
    if (!maySkip) throw new Error(`${name}: ${messageOf(error)}`);
    saySkipped([name], messageOf(error));
    return [];
  }
}

function objectsIn(file: string, { data, lineOf, clipped }: YamlDocument): FileObject[] {
  const objectsAt = (value: unknown, at: Path): FileObject[] => {
    const placeOf = (path: Path): string => `${file}:${lineOf([...at, ...path])}`;
    if (!isMapping(value) || typeof value.apiVersion !== "string" || typeof value.kind !== "string")
      throw new Error(`${placeOf([])}: not a Kubernetes object: it needs apiVersion and kind`);
    if (!value.kind.endsWith("List") || !Array.isArray(value.items))
      return [{ object: value as FileObject["object"], file, placeOf }];
    return value.items.flatMap((item, index) => objectsAt(item, [...at, "items", index]));
  };
  const objects = objectsAt(data, []);
  for (const { line, text } of objects.some(({ object }) => object.apiVersion.startsWith(GROUP)) ? clipped : [])
    console.error(
      oneLine(
        `warning: ${file}:${line}: ${text} is read as the number ${Number(text)}. If it is a version, put it in quotes`,
      ),
    );
  return objects;
}
