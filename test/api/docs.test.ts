import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Ajv } from "ajv";
import { expect, it } from "vitest";
import { programFor } from "../../lib/cli/program.ts";
import { parseYaml } from "../../lib/util/yaml.ts";
import { generatedFiles } from "../../scripts/generated.ts";
import { stdoutOf } from "../sandbox/processes.ts";
import { ROOT } from "../sandbox/programs.ts";
import { CHART } from "../support/chart.ts";
import { useSharedSandbox } from "../support/use-sandbox.ts";

const sandbox = useSharedSandbox();
const read = (file: string) => readFileSync(join(ROOT, file), "utf8");
const filesIn = (folder: string) =>
  readdirSync(join(ROOT, folder))
    .filter((name) => /\.(md|yaml|json)$/.test(name))
    .map((name) => `${folder}/${name}`);
const PAGES = ["README.md", "CHANGELOG.md", ...filesIn("docs")];
const BLOCKS = PAGES.flatMap((page) =>
  [...read(page).matchAll(/^ *```yaml\n(.*?)^ *```/gms)].map(([, text], index) => [
    `${page}, block ${index + 1}`,
    text,
  ]),
);
const isChartValues = ([, text]) => text.startsWith("# values.yaml");

it.each(Object.entries(generatedFiles()))("%s is as `npm run generate` writes it", (file, text) => {
  expect(read(file) === text).toBe(true);
});

const editor = new Ajv({
  strict: false,
  schemas: Object.fromEntries(filesIn("schemas").map((file) => [file.slice(8), JSON.parse(read(file))])),
});

it.each([...BLOCKS.filter((block) => !isChartValues(block)), ...filesIn("examples").map((file) => [file, read(file)])])(
  "%s passes the real CRDs and the editors' schemas",
  async (_place, text) => {
    const objects = parseYaml(text).flatMap(({ data }) => data.items ?? data);
    for (const object of objects) expect(editor.validate("tender.json", object) || editor.errorsText()).toBe(true);
    const items = objects.map((object) => ({ ...object, metadata: { ...object.metadata, namespace: undefined } }));
    const list = JSON.stringify({ apiVersion: "v1", kind: "List", items });
    expect(
      stdoutOf(await sandbox.kubectl(["create", "--dry-run=server", "--validate=strict", "-f", "-"], list)),
    ).toContain("created");
  },
);

it("the editors' schemas refuse a mistyped field", () => {
  const policy = {
    apiVersion: "tender.dev/v1alpha1",
    kind: "HealPolicy",
    metadata: { name: "a" },
    spec: { maxAtempts: 1 },
  };
  expect(editor.validate("tender.json", policy)).toBe(false);
});

it.each(BLOCKS.filter(isChartValues))("%s gives the chart objects that the hub accepts", async (_place, text) => {
  const rendered = stdoutOf(
    await sandbox.helm(["template", CHART, "-n", "tender-system", "--set", "installCRDs=false", "-f", "-"], text),
  );
  expect(
    stdoutOf(await sandbox.kubectl(["create", "--dry-run=server", "--validate=strict", "-f", "-"], rendered)),
  ).toContain("deployment.apps/tender");
});

it.each(PAGES)("%s links only to what exists, and names only real commands and flags", async (page) => {
  for (const [, file, anchor] of read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
    const target = file ? join(dirname(page), file) : page;
    expect(existsSync(join(ROOT, target)), target).toBe(true);
    const headings = anchor
      ? read(target)
          .toLowerCase()
          .match(/(?<=^#+ ).*/gm)
      : [""];
    expect(headings.map((heading) => heading.replace(/[^\w -]/g, "").replaceAll(" ", "-"))).toContain(anchor);
  }
  for (const [path] of read(page).matchAll(/(?<=`)(lib|test)\/[\w./-]+(?=`)/g))
    expect(existsSync(join(ROOT, path)), path).toBe(true);
  const { commands } = await programFor();
  for (const [line, name, rest] of read(page).matchAll(/(?<=`|^|npx )tender ([a-z]+)([^`#|\n]*)/gm)) {
    const command = commands.find((each) => each.name() === name);
    const known = [command, ...(command?.commands ?? [])].flatMap(
      (each) => each?.options.map(({ long }) => long) ?? [],
    );
    expect(
      [
        name === "help" || !!command,
        (rest.match(/--[a-z-]+/g) ?? []).filter((flag) => ![...known, "--help"].includes(flag)),
      ],
      line,
    ).toEqual([true, []]);
  }
});
