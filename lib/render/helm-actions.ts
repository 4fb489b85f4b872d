// The settings of Helm's actions that follow from the chart, and from what is installed. They change how Flux gets to
// a release and never what it installs, so they are no part of a release's digest.
import { ANNOTATIONS } from "../api/names.ts";
import { type ActionPolicy, FLUX_FINALIZER, type HelmRelease } from "../flux/types.ts";
import { asStored, contains } from "../util/data.ts";
import { type ChartContents, hookEventsIn } from "./chart-contents.ts";
import type { RenderedRelease } from "./helm-release.ts";
import { isNewer } from "./version-ranges.ts";

const ACTIONS = ["install", "upgrade"] as const;

type Release = RenderedRelease["release"];
type HelmAction = (typeof ACTIONS)[number];

export interface ActionFacts {
  /** Undefined for a chart that could not be inspected. */
  contents?: ChartContents;
  /** The chart version that is about to be released. */
  version?: string;
  live?: HelmRelease;
}

export function mayHaveHook({ spec }: Release, contents: ChartContents | undefined, event: string): boolean {
  if (spec[event.endsWith("install") ? "install" : "upgrade"]?.disableHooks) return false;
  const fromUser = JSON.stringify([spec.values, spec.postRenderers]);
  return !contents || contents.hooks.includes(event) || hookEventsIn(fromUser).includes(event);
}

/** The release to write. Flux waits for the pods wherever a hook may need them. */
export function withActionSettings(release: Release, { contents, version, live }: ActionFacts): Release {
  const { spec, metadata } = release;
  const waiting = (action: HelmAction): ActionPolicy | undefined =>
    mayHaveHook(release, contents, `post-${action}`) ? { ...spec[action], disableWait: undefined } : spec[action];
  const newer = version && newestOf(live, version);
  const annotations = { ...metadata.annotations, ...(newer && { [ANNOTATIONS.newestChart]: newer }) };
  const crds = spec.upgrade?.crds ?? crdPolicyOf(release, live, !!newer);
  // Flux would add it first, and then rest for 750 ms. A chart that could be inspected shows that Flux is running.
  const hasFinalizer = live ? live.metadata.finalizers?.includes(FLUX_FINALIZER) : !!contents;
  return asStored({
    ...release,
    metadata: { ...metadata, annotations, finalizers: hasFinalizer ? [FLUX_FINALIZER] : undefined },
    spec: { ...spec, install: waiting("install"), upgrade: { ...waiting("upgrade"), crds } },
  });
}

/** An older chart's CRDs would drop the fields that objects have gained since. From Flux 2.8, even Create overwrites. */
function crdPolicyOf({ spec, metadata }: Release, live: HelmRelease | undefined, isOlder: boolean): string | undefined {
  const isAdopted = !!metadata.annotations?.[ANNOTATIONS.adopted];
  const present = live?.metadata.annotations?.[ANNOTATIONS.newestChart] ? undefined : live?.spec.upgrade?.crds;
  // The choice of the release's former owner stays theirs.
  if (isAdopted && present && present !== "CreateReplace") return undefined;
  return isOlder || spec.install?.crds === "Skip" ? "Skip" : "CreateReplace";
}

/** The newest chart version that this release has had, if that is newer than `version`. */
function newestOf(live: HelmRelease | undefined, version: string): string | undefined {
  const had = [
    live?.metadata.annotations?.[ANNOTATIONS.newestChart],
    ...(live?.status?.history ?? []).map(({ chartVersion }) => chartVersion),
  ];
  const newest = had.reduce<string>((found, each) => (each && isNewer(each, found) ? each : found), version);
  return newest === version ? undefined : newest;
}

/** A live release is written again for these settings only where a hook is known to need a wait that it lacks. */
export function holdsRelease(live: HelmRelease, release: Release, contents: ChartContents | undefined): boolean {
  const lacksWait = (action: HelmAction): boolean =>
    !!contents && !!live.spec[action]?.disableWait && mayHaveHook(release, contents, `post-${action}`);
  const policies = ACTIONS.map((action) => {
    const { disableWait: _chosenByChart, ...policy } = release.spec[action] ?? {};
    return [action, policy];
  });
  const spec = { ...release.spec, ...Object.fromEntries(policies) };
  return (
    contains(live, { ...release, spec }) && !lacksWait("upgrade") && (!!live.status?.history || !lacksWait("install"))
  );
}
