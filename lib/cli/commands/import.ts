// `tender import`.

import { Command, InvalidArgumentError } from "commander";
import { blueprintSpec } from "../../api/blueprint.ts";
import { dnsLabel } from "../../api/fields.ts";
import { LABELS } from "../../api/names.ts";
import { fullName } from "../../api/object.ts";
import { formatProblem, schemaProblems } from "../../api/problem.ts";
import { count, oneLine, someOf } from "../../util/strings.ts";
import { printYaml } from "../../util/yaml.ts";
import { type ClusterFlags, openHub, type ScopeFlags, withClusterFlags, withScopeFlags } from "../flags.ts";
import { besideExisting } from "../import/existing.ts";
import { importFleet } from "../import/fleet.ts";
import { readFromFiles, readFromHub } from "../import/read.ts";
import { importRelease, type Note } from "../import/release.ts";
import { type FileFlags, withFileFlags } from "../input/files.ts";

type Flags = ClusterFlags & ScopeFlags & Partial<FileFlags> & { name: string };

export function importCommand(): Command {
  return withFileFlags(
    withScopeFlags(withClusterFlags(new Command("import")), "releases"),
    "HelmReleases to read instead of a hub's",
  )
    .description("print a Blueprint and TargetClusters that describe existing HelmReleases; it only reads")
    .option("--name <name>", "the Blueprint's name", parseName, "platform")
    .action(importAll);
}

function parseName(text: string): string {
  if (!dnsLabel().safeParse(text).success)
    throw new InvalidArgumentError("It must be lower-case letters, digits and dashes.");
  return text;
}

async function importAll({ filename, ...flags }: Flags): Promise<void> {
  const notes = new Map<string, string[]>();
  const note: Note = (id, text) => void notes.set(text, [...(notes.get(text) ?? []), id]);
  const found = filename ? await readFromFiles({ ...flags, filename }, note) : await readFromHub(flags);
  const repositories = new Map(found.repositories.map((each) => [fullName(each.metadata), each]));
  const releases = found.releases.flatMap((release) => {
    if (!release.metadata.labels?.[LABELS.cluster])
      return importRelease(release, (id) => repositories.get(fullName(id)), note);
    note(fullName(release.metadata), "it is left out, because Tender manages it already");
    return [];
  });
  const [blueprint, ...clusters] = importFleet(releases, flags.name, note);
  for (const [text, ids] of notes) console.error(oneLine(`${someOf(ids, 20)}: ${text}.`));
  if (!blueprint) throw new Error(`found no HelmRelease to import${filename ? "" : ": try another -n, or -A for all"}`);
  const [problem] = schemaProblems(blueprintSpec, blueprint.spec, ["spec"]);
  if (problem)
    throw new Error(
      `one Blueprint cannot hold these releases (${formatProblem(problem)}): import them in parts, each with its own --name`,
    );
  const hub = filename ? undefined : openHub(flags).client;
  const objects = [blueprint, ...clusters];
  process.stdout.write(printYaml(hub ? await Promise.all(objects.map((each) => besideExisting(hub, each))) : objects));
  const { name, namespace } = clusters[0]?.metadata ?? {};
  console.error(
    `Wrote Blueprint ${fullName(blueprint.metadata)} and ${count(clusters.length, "TargetCluster")}. Check them with \`tender diff -f FILE\`. Applying them changes no release until you adopt each cluster, as with \`tender adopt ${name} -n ${namespace}\`.`,
  );
}
