import { readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { expect } from "vitest";
import { ROOT } from "../sandbox/programs.ts";

/** Imports the module `contents` with one piece of Tender's source replaced. */
export async function mutant(name: string, contents: string, file: string, sound: string, broken: string) {
  const source = readFileSync(join(ROOT, file), "utf8");
  expect(source).toContain(sound);
  const outfile = join(ROOT, "dist/mutants", `${name.replace(/\W+/g, "-")}.mjs`);
  const setup = ({ onLoad }) =>
    onLoad({ filter: new RegExp(`${file}$`) }, () => ({ contents: source.replace(sound, broken), loader: "ts" }));
  await build({
    stdin: { contents, resolveDir: ROOT },
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    packages: "external",
    plugins: [{ name, setup }],
  });
  return import(outfile);
}
