// Reads the HelmReleases to import, and their repositories, from a hub or from files.
import { basename, dirname } from "node:path";
import * as z from "zod";
import { kinds } from "../../api/kinds.ts";
import { describe, fullName, groupOf, type Kind } from "../../api/object.ts";
import { formatProblem, schemaProblems } from "../../api/problem.ts";
import { matches, parseSelectorQuery } from "../../api/selector.ts";
import type { HelmRelease, Source } from "../../flux/types.ts";
import { orUnknown } from "../../kube/reader.ts";
import { groupBy, isMapping } from "../../util/data.ts";
import { type ClusterFlags, namespaceOf, openHub, requireFlux, type ScopeFlags } from "../flags.ts";
import type { FileFlags } from "../input/files.ts";
import { type FileObject, type FileObjects, readObjects } from "../input/objects.ts";
import type { Note } from "./release.ts";

export interface Found {
  releases: HelmRelease[];
  repositories: Source[];
}

const reference = z.object({ kind: z.string(), name: z.string(), namespace: z.string().optional() });
const wholeRelease = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string() }),
  spec: z
    .object({
      chart: z
        .object({ spec: z.object({ chart: z.string(), version: z.string().optional(), sourceRef: reference }) })
        .optional(),
      chartRef: reference.optional(),
      dependsOn: z.array(reference.omit({ kind: true })).nullish(),
      values: z.record(z.string(), z.unknown()).nullish(),
      valuesFrom: z.array(z.looseObject({})).nullish(),
    })
    .refine(({ chart, chartRef }) => chart ?? chartRef, "names no chart"),
});

export async function readFromHub(flags: ClusterFlags & ScopeFlags): Promise<Found> {
  const hub = openHub(flags);
  await requireFlux(hub);
  const releases = await hub.client.list<HelmRelease>(kinds.helmRelease, {
    namespace: namespaceOf(flags, hub),
    labelSelector: flags.selector,
  });
  const namespaces = new Set(
    releases.map(({ metadata, spec }) => spec.chart?.spec.sourceRef.namespace ?? metadata.namespace),
  );
  const lists = await Promise.all(
    [...namespaces].map((namespace) => orUnknown(() => hub.client.list<Source>(kinds.helmRepository, { namespace }))),
  );
  return { releases, repositories: lists.flatMap((list) => list ?? []) };
}

export async function readFromFiles(flags: FileFlags & ScopeFlags, note: Note): Promise<Found> {
  const read = await readObjects(flags, { skipsBroken: true });
  const namespaceAt = namespacesByFolder(read);
  const ofKind = (kind: Kind): FileObject[] =>
    read.objects
      .filter(
        ({ object }) => object.kind === kind.kind && groupOf(object) === groupOf(kind) && isMapping(object.metadata),
      )
      .map((each) => {
        const metadata = each.object.metadata as { namespace?: string };
        const namespace = metadata.namespace ?? namespaceAt(each.file) ?? flags.namespace ?? "default";
        return { ...each, object: { ...each.object, metadata: { ...metadata, namespace } } };
      });
  const selector = parseSelectorQuery(flags.selector ?? "");
  const whole = ofKind(kinds.helmRelease).flatMap(({ object, placeOf }) => {
    const [problem] = schemaProblems(wholeRelease, object);
    if (problem) note(placeOf(problem.path), `it is left out, as no whole HelmRelease: ${formatProblem(problem)}`);
    return problem ? [] : { release: object as unknown as HelmRelease, placeOf };
  });
  const releases = [...groupBy(whole, ({ release }) => fullName(release.metadata)).values()].flatMap(
    ([first, ...twins]) => {
      for (const { release, placeOf } of twins)
        note(
          placeOf([]),
          `it is left out, because an earlier file has ${describe({ ...kinds.helmRelease, ...release.metadata })} too`,
        );
      return first && matches(selector, first.release.metadata.labels) ? first.release : [];
    },
  );
  for (const { metadata, spec } of releases)
    if (/(?<!\$)\$\{\w+/.test(JSON.stringify(spec)))
      note(
        fullName(metadata),
        "it holds variables that a Kustomization would replace. Replace them, or import from the hub",
      );
  return { releases, repositories: ofKind(kinds.helmRepository).map(({ object }) => object as unknown as Source) };
}

/** In Git, a namespace is often set by a kustomization.yaml above the file. The outermost one wins, as in Kustomize. */
function namespacesByFolder({ others }: FileObjects): (file: string) => string | undefined {
  const namespaces = new Map(
    others.flatMap(({ file, data }) =>
      /^kustomization\.ya?ml$/.test(basename(file)) && isMapping(data) && typeof data.namespace === "string"
        ? [[dirname(file), data.namespace]]
        : [],
    ),
  );
  const above = (path: string): string | undefined =>
    dirname(path) === path ? undefined : (above(dirname(path)) ?? namespaces.get(dirname(path)));
  return above;
}
