import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseYaml } from "../../lib/util/yaml.ts";

export const recordingFile = (state: string) => join(import.meta.dirname, "../fixtures/states", `${state}.yaml`);

export const recording = (state: string) => parseYaml(readFileSync(recordingFile(state), "utf8"))[0].data.items;

export const recorded = (state: string, kind: string, name?: string) =>
  recording(state).find((object) => object.kind === kind && (!name || object.metadata.name === name));
