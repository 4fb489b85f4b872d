// The fields in which an addon of each kind would change.

import { z } from "zod";
import { describe, fullName } from "../../api/object.ts";
import type { Patch } from "../../api/patches.ts";
import { specAfterAdoption } from "../../controllers/cluster/addons/adoption.ts";
import type { Inputs } from "../../controllers/cluster/inputs.ts";
import type { AddonView } from "../../controllers/cluster/snapshot.ts";
import type { HelmRelease, Kustomization } from "../../flux/types.ts";
import type { PlannedAddon } from "../../render/cluster-plan.ts";
import { withActionSettings } from "../../render/helm-actions.ts";
import type { RenderedRelease } from "../../render/helm-release.ts";
import type { RenderedKustomization } from "../../render/kustomization.ts";
import type { Edits } from "../../render/patches/apply.ts";
import { appliedPart } from "../../target/field-ownership.ts";
import type { Mapping } from "../../util/data.ts";
import { asStored, nonEmpty, parseStored } from "../../util/data.ts";
import { type FieldChange, fieldChanges, objectChanges } from "./fields.ts";

export interface Detail {
  summary: string;
  fields: FieldChange[];
}

export function chartOf(planned: PlannedAddon | undefined): { chart?: string; version?: string } {
  return planned?.rendered?.sources.at(-1)?.spec ?? {};
}

export function detailOf(
  { name, observed }: AddonView,
  { plan, existingAddons }: Inputs,
  earlier: Inputs | undefined,
): Detail {
  const planned = plan.addons.find((each) => each.name === name);
  const former = earlier?.plan.addons.find((each) => each.name === name);
  if (planned?.manifest) return manifestDetail(former?.manifest?.source, planned.manifest.source);
  const { release, foreign, kustomization } = existingAddons.find((each) => each.name === name) ?? {};
  if (planned?.kustomization) return kustomizationDetail(kustomization, planned.kustomization);
  const { version } = chartOf(planned);
  const desired = planned?.rendered?.release;
  const isSameChart = !!observed && !!planned?.rendered && observed.chartRef === describe(planned.rendered.chart);
  const summary = isSameChart
    ? ""
    : [observed && (observed.chartVersion ?? chartOf(former).version ?? "?"), version ?? planned?.rendered?.chart.name]
        .filter(Boolean)
        .join(" → ");
  if (!desired || !observed) return { summary, fields: [] };
  const visible = ({ chartRef: _chart, ...spec }: Mapping): Mapping => spec;
  const [from, to] = foreign
    ? [foreign.spec, specAfterAdoption(foreign, desired)]
    : [release && appliedPart(release).spec, specAfterUpdate(release, desired, version)];
  return { summary, fields: fieldChanges(visible({ ...(from as Mapping) }), visible({ ...to })) };
}

/** A preview fetches no chart, so it takes the chart to need the waits that its release has now. */
function specAfterUpdate(
  live: HelmRelease | undefined,
  desired: RenderedRelease["release"],
  version: string | undefined,
): object {
  const hooks = (["install", "upgrade"] as const).flatMap((action) =>
    live?.spec[action]?.disableWait ? [] : `post-${action}`,
  );
  return withActionSettings(desired, { contents: { hooks, crds: [] }, version, live }).spec;
}

type ManifestSource = NonNullable<PlannedAddon["manifest"]>["source"];

function shownEdits(edits: Edits | undefined): Mapping {
  return {
    patches: edits?.patches.map(({ target, body }) => ({ target, patch: body })),
    images: nonEmpty(edits?.images ?? []),
  };
}

function kustomizationDetail(live: Kustomization | undefined, { object, origin }: RenderedKustomization): Detail {
  const shown = ({ sourceRef: _source, patches = [], ...spec }: Mapping & { patches?: Patch[] }): Mapping => ({
    ...spec,
    patches: patches.map(({ target, patch }) => asStored({ target, patch: parseStored(z.json(), patch) })),
  });
  const isSameSource = live?.spec.sourceRef.name === object.spec.sourceRef.name;
  return {
    summary: isSameSource ? "" : `from ${describe(origin)}, as it is now`,
    fields: live ? fieldChanges(shown({ ...(appliedPart(live).spec as Mapping) }), shown({ ...object.spec })) : [],
  };
}

/** A Secret shows only by its name. */
export function prerequisiteChanges(name: string, { plan }: Inputs, earlier: Inputs | undefined): FieldChange[] {
  const [from, to] = [earlier?.plan, plan].map((each) => {
    const { metadata, secrets = [] } = each?.addons.find((addon) => addon.name === name)?.prerequisites ?? {};
    return { metadata, copies: new Map(secrets.map((secret) => [secret.name, `from ${fullName(secret.from)}`])) };
  });
  const copies = [...new Set([from, to].flatMap((each) => [...(each?.copies.keys() ?? [])]))]
    .map((copy) => ({ path: `Secret ${copy}`, from: from?.copies.get(copy), to: to?.copies.get(copy) }))
    .filter((change) => change.from !== change.to);
  const [before, after] = [from, to].map((each) => (each?.metadata ? { namespaceMetadata: each.metadata } : {}));
  return [...copies, ...fieldChanges(before, after).filter(({ path }) => path)];
}

function manifestDetail(before: ManifestSource | undefined, after: ManifestSource): Detail {
  if (!before) return { summary: "", fields: [] };
  if (before.url !== undefined || after.url !== undefined) {
    const [from, to] = [before, after].map((source) =>
      source.url === undefined ? { objects: "inline" } : { ...source, edits: undefined, ...shownEdits(source.edits) },
    );
    const fields = fieldChanges(asStored(from), asStored(to));
    return { summary: fields.some(({ path }) => /^(patches|images)/.test(path)) ? "" : "what its URL serves", fields };
  }
  return { summary: "", fields: objectChanges(before.objects, after.objects) };
}
